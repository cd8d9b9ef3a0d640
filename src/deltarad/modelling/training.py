"""The whole fitting procedure. It is handed training rows, and never sees any others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deltarad.arrays import Bools
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Outcome, Target
from deltarad.modelling.plans import Plan
from deltarad.modelling.preprocessing.aggregation import Approach, Timing, chosen_lesions
from deltarad.modelling.preprocessing.reliability import unreliable_features
from deltarad.modelling.trainer import Fitted, Trainer
from deltarad.settings.study import Settings


def patients_of(timing: Timing, table: LesionTable) -> Bools:
    return np.ones(len(table), dtype=bool) if timing == "baseline" else table.has_followup


def cohort_of(timing: Timing, table: LesionTable) -> LesionTable:
    return table if timing == "baseline" else table.followed


def target_of(timing: Timing, outcome: Outcome) -> Target:
    return outcome.target(from_followup=timing != "baseline")


def fit_models(
    plans: Sequence[Plan], table: LesionTable, outcome: Outcome, settings: Settings
) -> dict[str, Fitted]:
    """Fit each plan's model on those of these patients whom its timing takes."""
    fitted = {}
    for timing in dict.fromkeys(plan.timing for plan in plans):
        patients, target = cohort_of(timing, table), target_of(timing, outcome)[patients_of(timing, table)]
        unreliable = unreliable_features(patients, settings.reliability.least_icc)
        trainers: dict[Approach, Trainer] = {}
        for plan in (plan for plan in plans if plan.timing == timing):
            # With one lesion each, LL and TL are the same model.
            approach = plan.approach if patients.lesion_counts.max() > 1 else "TL"
            if approach not in trainers:
                trainers[approach] = Trainer(
                    chosen_lesions(patients, approach), timing, target, settings, unreliable
                )
            fitted[plan.name] = replace(trainers[approach].fit(plan), approach=plan.approach)
    return fitted
