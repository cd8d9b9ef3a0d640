"""A small synthetic study with every part that a report can show, for the tests of its pages and files."""

from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
from studies import TWO_VISITS, save_blank, two_visit_tables, write_feature_study

import deltarad

MARKUP = "<img src=x>&amp;"
LEFT_OUT = ["gone-1", MARKUP]
SETTINGS = TWO_VISITS | {
    "outcome": {"column": "outcome", "event_is_good": False},
    "clinical": {"factors": ["age", "stage"], "subgroups": ["stage"], "centre": "hospital"},
    "biomarker": {"column": "marker", "threshold": 1},
    "survival": {"time": "months", "event": "status"},
    "validation": {"repeats": 1, "folds": 3},
    "signature": {"mrmr_features": 8, "folds": 3},
    "report": {"synthetic": True},
}


def assessments(patients, seed=0):
    """One target, at baseline and at four visits."""
    random = np.random.default_rng(seed)
    rows = [
        (patient, day, "liver", "target", round(size))
        for patient in patients
        for day, size in zip(
            (0, 42, 84, 126, 183), 40 * np.cumprod([1, *random.lognormal(-0.05, 0.2, 4)]), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["patient", "day", "lesion", "role", "diameter_mm"])


def write_study(folder, patients=90, seed=0):
    people, features = two_visit_tables(patients, seed=seed)
    random = np.random.default_rng(seed)
    features["noise0"] += (
        1.5 * features.patient.map(people.set_index("patient").outcome) * (features.timepoint == "T1")
    )
    people = people.assign(
        hospital=random.choice(["North", "South"], patients),
        marker=random.exponential(2, patients).round(1),
        months=(3 + random.exponential(20 - 10 * people.outcome)).round(1),
        status=random.binomial(1, 0.7, patients),
    )
    left_out = people.head(2).assign(patient=LEFT_OUT, excluded="withdrew consent")
    write_feature_study(folder, pd.concat([people, left_out]), features)
    assessments(people.patient, seed).to_csv(folder / "assessments.csv", index=False)
    return folder


@cache
def reported(home):
    """The results of `run`, `predict` and `response`, made once. Figures are blank: they take longest."""
    study, new = write_study(home / "study"), write_study(home / "new", 30, seed=1)
    with patch("deltarad.results.report_files.save_figure", save_blank):
        finished = deltarad.run(study, home / "run", settings=SETTINGS, jobs=1)
        predicted = deltarad.predict(finished.model, new, home / "predict", jobs=1)
        deltarad.response(study, home / "response", settings=SETTINGS, jobs=1)
    return SimpleNamespace(home=home, finished=finished, predicted=predicted)
