"""A permutation test of the headline's whole procedure."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial

import numpy as np

from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Outcome
from deltarad.evaluation.resampling import repeated_folds, validate_on_folds
from deltarad.modelling.plans import Plan
from deltarad.modelling.training import patients_of
from deltarad.record import Record
from deltarad.settings.study import Settings

PERMUTATION_STREAM = 3
# Of the cross-validation, for the real outcomes and for each shuffle alike.
REPEATS = 2


class PermutationResult(Record):
    observed: float
    shuffled: list[float]
    p: float

    @classmethod
    def of(cls, observed: float, *shuffled: float) -> "PermutationResult":
        as_good = sum(value >= observed - 1e-12 for value in shuffled)
        return cls(observed=observed, shuffled=list(shuffled), p=(1 + as_good) / (1 + len(shuffled)))


def permuted_aucs(
    plan: Plan, table: LesionTable, outcome: Outcome, settings: Settings, executor: Executor
) -> Iterator[float]:
    """The cross-validated AUC for the real outcomes, and then for each shuffle of them."""
    rows = patients_of(plan.timing, table)
    validate = partial(_mean_auc, plan, table[rows], outcome[rows], settings)
    return executor.map(validate, range(settings.validation.permutations + 1))


def _mean_auc(plan: Plan, table: LesionTable, outcome: Outcome, settings: Settings, shuffle: int) -> float:
    if shuffle:
        outcome = outcome[
            np.random.default_rng([settings.seed, PERMUTATION_STREAM, shuffle]).permutation(len(table))
        ]
    repeats = repeated_folds(table, outcome, settings)[:REPEATS]
    return float(
        np.mean(
            [
                validate_on_folds([plan], table, outcome, settings, folds)[plan.name].fold_aucs
                for folds in repeats
            ]
        )
    )
