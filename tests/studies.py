"""Small synthetic studies, and the analysis without its report."""

import numpy as np
import pandas as pd
from PIL import Image

from deltarad.evaluation.model_evaluation import choose_design, run_trials
from deltarad.evaluation.resampling import corrected_auc
from deltarad.evaluation.validation import validate
from deltarad.execution.workers import InThisProcess
from deltarad.modelling.plans import Design
from deltarad.report.figures.saving import page_picture
from deltarad.settings.loading import load_settings
from deltarad.study.folder import WIDE, StudyFiles
from deltarad.study.loading import load_study

QUICK = {"outcome": {"column": "outcome"}, "validation": {"repeats": 1}}
TWO_VISITS = QUICK | {
    "columns": {"diameter": "diameter", "volume": "volume"},
    "clinical": {"factors": ["age", "stage"]},
}


def wide_table(patients=60, features=12, *, effect=1.2, seed=0):
    random = np.random.default_rng(seed)
    outcome = (np.arange(patients) % 5 < 2).astype(int)
    values = random.normal(size=(patients, features))
    values[:, 0] += effect * outcome
    table = pd.DataFrame(values.round(5), columns=[f"f{number}" for number in range(features)])
    return pd.concat(
        [pd.DataFrame({"patient": [f"{n:03}" for n in range(patients)], "outcome": outcome}), table], axis=1
    )


def two_visit_tables(patients=80, *, seed=0, vanished=()):
    """Responders' lesions shrink. `bulk` follows size closely, but is not known to be a size."""
    random = np.random.default_rng(seed)
    people = wide_table(patients, 1, seed=seed)[["patient", "outcome"]]
    people["age"] = random.integers(40, 85, patients)
    people["stage"] = np.where(random.random(patients) < 0.3 + 0.4 * people.outcome, "IV", "III")
    rows = []
    for number, (patient, outcome) in enumerate(zip(people.patient, people.outcome, strict=True)):
        growth = random.normal(0.05 if outcome else -0.25, 0.15)
        for lesion in range(1 + number % 3):
            first = random.uniform(12, 50)
            for timepoint, diameter in (("T0", first), ("T1", first * np.exp(growth))):
                row = {"patient": patient, "timepoint": timepoint, "lesion": f"L{lesion}"}
                if timepoint == "T1" and patient in vanished:
                    rows.append(row | {"state": "vanished"})
                elif timepoint == "T0" or number % 10 != 7:
                    sizes = {"diameter": diameter, "volume": diameter**3 / 2}
                    noisy = {name: size * random.lognormal(0, 0.12) for name, size in sizes.items()}
                    noise = {f"noise{n}": random.normal() for n in range(4)}
                    rows.append(row | noisy | {"bulk": diameter**2} | noise)
    return people, pd.DataFrame(rows)


def write_feature_study(folder, people, features):
    folder.mkdir(parents=True, exist_ok=True)
    people.to_csv(folder / "patients.csv", index=False)
    features.to_csv(folder / "features.csv", index=False)
    return folder


def cohort_of(people, features=None, settings=QUICK, preset=None):
    sources = {WIDE: people} if features is None else {"patients": people, "features": features}
    study = load_study(StudyFiles(load_settings(settings, preset=preset), sources))
    return study.sound_cohort(), study.settings


def trials_of(people, features=None, settings=QUICK, preset=None):
    cohort, chosen = cohort_of(people, features, settings, preset)
    return run_trials(cohort, choose_design(cohort, chosen), chosen, InThisProcess())


def results_of(people, features=None, settings=QUICK, preset=None):
    cohort, chosen = cohort_of(people, features, settings, preset)
    return validate(cohort, chosen, InThisProcess())[1]


def auc_of_noise(seed):
    """In every other cohort, one of the columns of noise is taken for a size."""
    table = wide_table(100, 100, effect=0, seed=seed)
    chosen = QUICK | {"validation": {"repeats": 10}, "columns": {"volume": "f0"} if seed % 2 else {}}
    cohort, settings = cohort_of(table.assign(f0=table.f0 + 10), settings=chosen)
    design = choose_design(cohort, settings)
    trials = run_trials(cohort, Design(design.plans[:1]), settings, InThisProcess())
    return corrected_auc(trials[design.headline].out_of_fold.fold_aucs, settings.validation)


def save_blank(draw, stem, scratch, settings):
    for path in {page_picture(stem, scratch, settings), *(f"{stem}.{kind}" for kind in settings.formats)}:
        Image.new("L", (1, 1)).save(path, "PNG")
