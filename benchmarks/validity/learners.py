"""Both learners on the six wide reference tables, on their saved folds.

python benchmarks/validity/learners.py REFERENCE_DATA
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

from deltarad import RadiomicsSignature

TABLES = ["carvalho2018", "dong2022", "granata2021", "li2020", "nsclc_multicentre", "ramella2018"]
LEARNERS = {"paper's": {"clip_outliers": False}, "standard": {}, "ensemble": {"learner": "ensemble"}}


def mean_aucs(data, name):
    entry = json.loads((data / "tables" / "manifest.json").read_text())[name]
    table = pd.read_csv(data / "tables" / entry["file"])
    features = table.drop(columns=entry["non_feature_columns"]).to_numpy(float)
    folds = pd.read_csv(data / "reference" / "baselines" / f"{name}_folds.csv")
    held_out = [folds[f"repeat{repeat}"] == fold for repeat in range(1, 6) for fold in range(1, 6)]
    splits = [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]
    return {
        title: cross_val_score(
            RadiomicsSignature(**options), features, table.outcome, cv=splits, scoring="roc_auc"
        ).mean()
        for title, options in LEARNERS.items()
    }


if __name__ == "__main__":
    found = pd.DataFrame({name: mean_aucs(Path(sys.argv[1]), name) for name in TABLES})
    print(found.assign(mean=found.mean(axis=1)).T.round(3))
