"""Split the study that `lidc_study.py` lays out: 232 patients to develop a model, and 100 to validate it.

    python examples/lidc_split.py lidc
    deltarad run lidc/development -o lidc/trained
    deltarad predict lidc/trained/model.json lidc/held-out -o lidc/validated

The 100 are drawn at random from the same collection, so this tests `predict` and not a change of hospital.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

HELD_OUT, SEED = 100, 0


def split(study: Path) -> None:
    patients, scans = (pd.read_csv(study / f"{name}.csv") for name in ("patients", "scans"))
    labelled = patients.dropna(subset="diagnosis")
    held_out = labelled.sample(HELD_OUT, random_state=SEED).sort_index()
    for name, own in (("development", labelled.drop(held_out.index)), ("held-out", held_out)):
        (study / name).mkdir()
        own.to_csv(study / name / "patients.csv", index=False)
        scans[scans["patient"].isin(own["patient"])].to_csv(study / name / "scans.csv", index=False)
    shutil.copy(study / "study.toml", study / "development")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    split(Path(sys.argv[1]))
