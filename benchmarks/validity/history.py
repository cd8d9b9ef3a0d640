"""How often the test of added information credits the images at a second follow-up. All data is simulated.

    python benchmarks/validity/history.py [COHORTS]

The outcome follows one cause. The features reveal size, the scans' timing and a blood marker, and only the
last cause, a texture, is news. So P should be under 0.05 in at most 5% of cohorts for each of the others.
"""

import sys

import numpy as np
import pandas as pd

from deltarad.evaluation.added_information import added_information
from deltarad.settings.loading import load_settings
from deltarad.study.folder import StudyFiles
from deltarad.study.loading import load_study

SETTINGS = {
    "outcome": {"column": "outcome"},
    "columns": {"diameter": "diameter"},
    "visits": {"followup": ["T1", "T2"]},
}
LOG_ODDS_AN_SD = 1.5


def simulate(patients, random):
    """The study's tables, and each patient's value of each cause."""
    size = random.uniform(15, 50, (patients, 1)) * np.exp(
        random.normal(0, 0.25, (patients, 3)).cumsum(axis=1)
    )
    marker = np.exp(random.normal(0, 0.8, (patients, 3)).cumsum(axis=1))
    days = np.array([0, 42, 84]) + random.integers(-10, 11, (patients, 3)) * [0, 1, 1]
    texture, ids = random.normal(size=(patients, 3)), np.arange(patients)
    revealing = {
        "bulk": size**2,
        "ratio": 1 / size,
        "uptake": np.sqrt(marker),
        "drift": np.ones_like(size) * [1, 2, 3],
    }
    columns = {name: own * random.lognormal(0, 0.05, own.shape) for name, own in revealing.items()}
    columns |= {"diameter": size, "texture": texture}
    columns |= {f"noise{number}": random.normal(size=size.shape) for number in range(10)}
    rows = pd.DataFrame({"patient": ids.repeat(3), "day": days.ravel()})
    features = rows.assign(
        timepoint=["T0", "T1", "T2"] * patients, **{name: own.ravel() for name, own in columns.items()}
    )
    tables = {
        "patients": pd.DataFrame({"patient": ids, "outcome": ids % 2}),
        "features": features,
        "labs": rows.assign(CEA=marker.ravel()),
    }
    causes = {
        "size since the last visit": np.log(size[:, 2] / size[:, 1]),
        "size up to the last visit": np.log(size[:, 1] / size[:, 0]),
        "the day of the scan": days[:, 2],
        "the marker's change": np.log(marker[:, 2] / marker[:, 0]),
        "a texture": texture[:, 2] - texture[:, 0],
    }
    return tables, causes


def rejections(patients, seed):
    random = np.random.default_rng(seed)
    tables, causes = simulate(patients, random)
    study = load_study(StudyFiles(load_settings(SETTINGS), tables))
    table = study.sound_cohort().lesions
    for name, cause in causes.items():
        risk = LOG_ODDS_AN_SD * (cause - cause.mean()) / cause.std()
        outcome = (random.logistic(size=patients) < risk)[list(map(int, table.patients))]
        yield patients, name, added_information(table, "delta", outcome, study.settings).is_shown


if __name__ == "__main__":
    cohorts = int(sys.argv[1]) if sys.argv[1:] else 200
    found = [row for patients in (80, 200) for seed in range(cohorts) for row in rejections(patients, seed)]
    frame = pd.DataFrame(found, columns=["patients", "cause", "shown"])
    print(frame.pivot_table("shown", "cause", "patients", sort=False).to_string(float_format="{:.1%}".format))
