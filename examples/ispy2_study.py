"""Lay out the I-SPY2 breast MRI tables as a study of features at four visits.

    python examples/ispy2_study.py DATA/tables ispy2
    deltarad run ispy2 -o ispy2/results

The outcome is pathological complete response (pCR). The follow-ups are early in treatment (T1), between
the two regimens (T2) and before surgery (T3).
"""

import sys
from pathlib import Path

import pandas as pd

SETTINGS = """\
[outcome]
column = "response"
event = "pCR"

[columns]
diameter = "LD"
volume = "FTV"

[visits]
baseline = "T0"
followup = ["T1", "T2", "T3"]

[clinical]
factors = ["age", "HR", "HER2", "MP"]
subgroups = ["HR"]

[report]
title = "Change on MRI and response in I-SPY2"
"""


def lay_out(data: Path, study: Path) -> None:
    patients = pd.read_csv(data / "ispy2_wide.csv.gz").rename(columns={"id": "patient"})
    patients["response"] = patients["outcome"].map({1: "pCR", 0: "residual disease"})
    features = pd.read_csv(data / "ispy2_long.csv").rename(columns={"id": "patient"})
    study.mkdir(parents=True)
    patients[["patient", "response", "age", "HR", "HER2", "MP"]].to_csv(study / "patients.csv", index=False)
    features.to_csv(study / "features.csv", index=False)
    (study / "study.toml").write_text(SETTINGS)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    lay_out(Path(sys.argv[1]), Path(sys.argv[2]))
