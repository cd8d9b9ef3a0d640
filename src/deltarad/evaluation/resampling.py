"""The one split, and cross-validation of the whole procedure."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.cohort.cohort import LEAST_IN_CLASS, LEAST_IN_TEST_CLASS, Cohort
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Outcome, Survival, Target
from deltarad.evaluation.statistics.discrimination import discrimination
from deltarad.evaluation.statistics.intervals import Auc, Difference, bounded_auc, difference_test
from deltarad.evaluation.statistics.roc import youden_threshold
from deltarad.modelling.held_out import HeldOut
from deltarad.modelling.plans import Plan
from deltarad.modelling.regression.folds import stratified_folds
from deltarad.modelling.training import fit_models, patients_of, target_of
from deltarad.settings.study import Settings, ValidationSettings

# Separate random streams, so that changing the number of repeats leaves the split alone.
SPLIT_STREAM, FOLD_STREAM = 1, 2


@dataclass(frozen=True)
class OutOfFold:
    """One model's held-out results. Patients outside the model's cohort are NaN."""

    fold_aucs: Floats
    probabilities: Floats
    """Repeat x patient."""
    margins: Floats
    """The probability less the Youden threshold of the fold's own training rows."""
    selected: list[str]
    """Each feature, once for every fit that selected it."""
    radscores: Floats
    """Fit x patient, whether or not the fit saw them. NaN without a Radscore, or outside the cohort."""

    @property
    def probability(self) -> Floats:
        return np.asarray(self.probabilities.mean(axis=0))

    @property
    def called(self) -> Bools:
        return np.asarray(self.margins.mean(axis=0) >= 0)

    def among_all(self, development: Bools) -> "OutOfFold":
        """With NaN for the patients that were not cross-validated."""

        def widened(values: Floats) -> Floats:
            wide = np.full((len(values), len(development)), np.nan)
            wide[:, development] = values
            return wide

        return replace(
            self,
            probabilities=widened(self.probabilities),
            margins=widened(self.margins),
            radscores=widened(self.radscores),
        )


def strata(table: LesionTable, outcome: Bools) -> Ints:
    """Group patients by outcome and by having a follow-up, so that one split suits every model."""
    return np.asarray(2 * outcome + table.has_followup, dtype=np.intp)


def training_split(groups: Ints, settings: Settings) -> Bools:
    random = np.random.default_rng([settings.seed, SPLIT_STREAM])
    training = np.ones(len(groups), dtype=bool)
    dealt = 0
    for group in np.unique(groups):
        members = random.permutation(np.flatnonzero(groups == group))
        dealt += len(members)
        # Rounding the running total keeps the whole test set, too, at its share.
        training[members[: round(settings.split.test_share * dealt) - (~training).sum()]] = False
    # A small share of a small cohort could leave too few of one outcome for an interval.
    for rows in (groups == 1, groups == 3, groups < 2, groups >= 2):
        if rows.sum() >= LEAST_IN_CLASS:
            lacking = max(0, LEAST_IN_TEST_CLASS - int((rows & ~training).sum()))
            training[random.permutation(np.flatnonzero(rows & training))[:lacking]] = False
    return training


def repeated_folds(table: LesionTable, outcome: Outcome, settings: Settings) -> list[Ints]:
    random = np.random.default_rng([settings.seed, FOLD_STREAM])
    groups, wanted = strata(table, outcome.happened), settings.validation
    return [stratified_folds(groups, wanted.folds, random) for _ in range(wanted.repeats)]


def study_folds(cohort: Cohort, settings: Settings) -> Ints:
    """Repeat x patient: the cross-validation's folds, with -1 for the user's own test set."""
    rows = cohort.patients.development
    folds = np.full((settings.validation.repeats, len(rows)), -1)
    folds[:, rows] = repeated_folds(cohort.lesions[rows], cohort.patients.outcome[rows], settings)
    return folds


def cross_validate(
    plans: Sequence[Plan], table: LesionTable, outcome: Outcome, settings: Settings, executor: Executor
) -> Iterator[dict[str, OutOfFold]]:
    """Cross-validate the plans on the executor, and give each repeat's results in order."""
    validate = partial(validate_on_folds, plans, table, outcome, settings)
    return executor.map(validate, repeated_folds(table, outcome, settings))


def risk_threshold(target: Target, probability: Floats) -> float:
    """Youden's threshold, or for survival the median risk."""
    return (
        float(np.median(probability))
        if isinstance(target, Survival)
        else youden_threshold(target, probability)
    )


def validate_on_folds(
    plans: Sequence[Plan], table: LesionTable, outcome: Outcome, settings: Settings, folds: Ints
) -> dict[str, OutOfFold]:
    """One repeat: fit every model without each fold in turn, and score that fold."""
    numbers = np.unique(folds)
    results = {
        plan.name: OutOfFold(
            np.empty(len(numbers)),
            np.full((1, len(table)), np.nan),
            np.full((1, len(table)), np.nan),
            [],
            np.full((len(numbers), len(table)), np.nan),
        )
        for plan in plans
    }
    for position, number in enumerate(numbers):
        training = folds != number
        others = HeldOut(table[~training])
        for name, fitted in fit_models(plans, table[training], outcome[training], settings).items():
            eligible, target = patients_of(fitted.timing, table), target_of(fitted.timing, outcome)
            seen, held_out, result = eligible & training, eligible & ~training, results[name]
            own, new = fitted.training_scores(int(seen.sum())), others.score(fitted)
            result.radscores[position, seen], result.radscores[position, held_out] = (
                own.radscore,
                new.radscore,
            )
            result.selected.extend(fitted.selected)
            result.fold_aucs[position] = discrimination(target[held_out], new.probability)
            result.probabilities[0, held_out] = new.probability
            result.margins[0, held_out] = new.probability - risk_threshold(target[seen], own.probability)
    return results


def pooled(repeats: Sequence[OutOfFold]) -> OutOfFold:
    return OutOfFold(
        fold_aucs=np.concatenate([repeat.fold_aucs for repeat in repeats]),
        probabilities=np.concatenate([repeat.probabilities for repeat in repeats]),
        margins=np.concatenate([repeat.margins for repeat in repeats]),
        selected=[name for repeat in repeats for name in repeat.selected],
        radscores=np.concatenate([repeat.radscores for repeat in repeats]),
    )


def corrected_difference(fold_differences: Floats, validation: ValidationSettings) -> Difference:
    """Nadeau and Bengio's t test, whose variance allows for the overlap of training sets.

    That is too little for a model that changes with its training set: on noise it has half the true variance.
    The variance between repeats measures that change, and twice it makes up the rest.
    """
    count, folds = len(fold_differences), validation.folds
    variance = fold_differences.var(ddof=1) * (1 / count + 1 / (folds - 1))
    if validation.interval == "widened" and count > folds:
        variance += 2 * fold_differences.reshape(-1, folds).mean(axis=1).var(ddof=1)
    return difference_test(float(fold_differences.mean()), float(variance), count - 1)


def corrected_auc(fold_aucs: Floats, validation: ValidationSettings) -> Auc:
    mean = corrected_difference(fold_aucs, validation)
    return bounded_auc(mean.difference, mean.high - mean.difference)
