"""Lay out the LIDC-IDRI nodule crops as a study with one time point.

    python examples/lidc_study.py DATA/images/lidc_nodules lidc
    deltarad run lidc -o lidc/results

A patient's outcome is any malignant nodule. Malignancy is the LIDC radiologists' median rating,
not pathology and not response to treatment.
"""

import sys
from pathlib import Path

import pandas as pd

SETTINGS = """\
[outcome]
column = "diagnosis"
event = "malignant"

[report]
title = "Malignancy ratings of LIDC-IDRI lung nodules"
"""


def lay_out(data: Path, study: Path) -> None:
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
    scans.to_csv(study / "scans.csv", index=False)
    patients.to_csv(study / "patients.csv")
    (study / "study.toml").write_text(SETTINGS)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    lay_out(Path(sys.argv[1]), Path(sys.argv[2]))
