"""Lay out the LIDC-IDRI nodule crops as a study with one time point.

    python examples/lidc_study.py DATA/images/lidc_nodules lidc
    deltarad run lidc -o lidc/results

With `readers` as a third argument, three radiologists' outlines of each nodule stand in for their union.

A patient's outcome is any malignant nodule. Malignancy is the LIDC radiologists' median rating,
not pathology and not response to treatment.
"""

import sys
from pathlib import Path

import pandas as pd
import SimpleITK as sitk

SETTINGS = """\
[outcome]
column = "diagnosis"
event = "malignant"

[report]
title = "Malignancy ratings of LIDC-IDRI lung nodules"
"""


def lay_out(data: Path, study: Path, readers: bool = False) -> None:
    nodules = pd.read_csv(data / "nodules.csv").rename(columns={"patient_id": "patient", "nodule": "lesion"})
    scans = nodules[["patient", "lesion"]].assign(timepoint="baseline")
    for column in ("image", "mask"):
        scans[column] = [data.resolve() / path for path in nodules[column]]

    ratings = nodules.groupby("patient")["malignant"]
    malignant = ratings.max() == 1
    unsettled = ~malignant & (ratings.count() < ratings.size())
    patients = pd.DataFrame(
        {
            "diagnosis": malignant.map({True: "malignant", False: "benign"}).mask(unsettled),
            "excluded": unsettled.map({True: "no malignant nodule, and some indeterminate", False: ""}),
        }
    )
    study.mkdir(parents=True)
    if readers:
        scans = by_reader(scans, data / "readers", study)
    scans.to_csv(study / "scans.csv", index=False)
    patients.to_csv(study / "patients.csv")
    (study / "study.toml").write_text(SETTINGS)


def by_reader(scans: pd.DataFrame, packed: Path, study: Path) -> pd.DataFrame:
    """LIDC's outlines are the bits of one image. A bit is not the same person throughout."""
    rows = []
    (study / "masks").mkdir()
    for row in scans.to_dict("records"):
        bits = sitk.ReadImage(packed / f"{row['lesion']}.nii.gz")
        for reader in (1, 2, 3):
            mask = f"masks/{row['lesion']}-{reader}.nii.gz"
            sitk.WriteImage(bits & (1 << (reader - 1)) > 0, study / mask)
            rows.append(row | {"mask": mask, "reader": f"reader {reader}"})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["readers"]):
        sys.exit(__doc__)
    lay_out(Path(sys.argv[1]), Path(sys.argv[2]), bool(sys.argv[3:]))
