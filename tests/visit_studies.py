"""Synthetic studies with three follow-ups, and laboratory values."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from deltarad.evaluation.findings import gather_results
from deltarad.evaluation.model_evaluation import choose_design, run_trials
from deltarad.evaluation.visits.landmarks import ValidatedVisit, results_by_visit, validate_earlier_visits
from deltarad.execution.workers import InThisProcess
from deltarad.modelling.plans import Design
from deltarad.results.model_files import stored_models, with_earlier_models
from deltarad.settings.loading import load_settings
from deltarad.study.folder import StudyFiles
from deltarad.study.loading import load_study

START = date(2020, 1, 6)
SETTINGS = {
    "outcome": {"column": "outcome"},
    "columns": {"diameter": "diameter"},
    "clinical": {"factors": ["age"]},
    "visits": {"followup": ["T1", "T2", "T3"]},
    "validation": {"repeats": 1},
}


def on_day(day):
    return (START + timedelta(int(day))).isoformat()


def visit_tables(patients=100, *, seed=0, planted=0.0, lesions=1):
    """Size wanders and says nothing. From T2 on, `texture` is `planted` higher in patients with the event."""
    random = np.random.default_rng(seed)
    ids, outcome = [f"P{n:03}" for n in range(patients)], np.arange(patients) % 2
    people = pd.DataFrame({"patient": ids, "outcome": outcome, "age": random.integers(40, 85, patients)})
    rows = []
    for patient, event in zip(ids, outcome, strict=True):
        days = [-3, *(42 * np.arange(1, 4) + random.integers(-6, 7, 3))]
        for lesion in range(lesions):
            sizes = random.uniform(15, 50) * np.exp(random.normal(0, 0.2, 4).cumsum())
            for visit, day in enumerate(days):
                row = {
                    "patient": patient,
                    "timepoint": f"T{visit}",
                    "lesion": f"L{lesion}",
                    "date": on_day(day),
                }
                row |= {"diameter": sizes[visit], "texture": random.normal() + planted * event * (visit >= 2)}
                rows.append(row | {f"noise{n}": random.normal() for n in range(3)})
    return people, pd.DataFrame(rows)


def lab_table(features, values):
    """A value of CEA two days before each scan. `values` has one for each row of a one-lesion study."""
    drawn = (pd.to_datetime(features.date) - pd.Timedelta(days=2)).dt.strftime("%Y-%m-%d")
    return pd.DataFrame({"patient": features.patient, "date": drawn, "CEA": values})


def loaded(people, features, *changes, **tables):
    sources = {"patients": people, "features": features, **tables}
    return load_study(StudyFiles(load_settings(SETTINGS, *changes), sources))


def errors_of(*arguments, **tables):
    return [str(problem) for problem in loaded(*arguments, **tables).problems.errors]


def analysed(*arguments, **tables):
    """`by_visit`, and the headline's model, without the models that only the report shows."""
    study = loaded(*arguments, **tables)
    cohort, settings, here = study.sound_cohort(), study.settings, InThisProcess()
    plans = choose_design(cohort, settings).plans
    design = Design(
        [one for one in plans if (one.timing, one.approach) == ("delta", "TL") and one.kind != "sparse"]
    )
    trials = run_trials(cohort, design, settings, here)
    last = ValidatedVisit(cohort, trials, gather_results(cohort, design, trials, settings))
    earlier = validate_earlier_visits(cohort, settings, here)
    models = with_earlier_models(stored_models(cohort, trials, last.results), design.headline, earlier)
    return results_by_visit([*earlier, last], here), models[design.headline]
