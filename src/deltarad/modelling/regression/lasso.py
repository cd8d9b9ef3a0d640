"""Cross-validated LASSO logistic or Cox regression, with glmnet's objective and conventions."""

import math
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.cohort.outcome import Survival, Target, events_of
from deltarad.compiled import summing_kernel
from deltarad.modelling.learners.mrmr import LEAST_RELATIVE_SPREAD
from deltarad.modelling.regression.cox import log_partial_likelihood, martingale_residuals
from deltarad.modelling.regression.lasso_solver import COLUMN_BLOCK, PRODUCT_LENGTH, ROW_BLOCK, solve_path
from deltarad.modelling.regression.linear_algebra import by_column, exp_of_minus
from deltarad.settings.study import PenaltyRule

PENALTY_COUNT = 100
SMALLEST_PENALTY_SHARE = 0.01
HELD_OUT_PROBABILITY_FLOOR = 1e-5
# The error in the optimality conditions, as a share of the penalty, before the last Newton step.
PATH_TOLERANCE = 1e-6
# The folds only rank penalties, which takes fewer digits than the coefficients do.
FOLD_TOLERANCE = 1.5e-3


@dataclass(frozen=True)
class LassoFit:
    penalties: Floats
    path: Floats
    """Penalty x (intercept, then each feature's coefficient), on the features' own scales."""
    scales: Floats
    deviance: Floats
    deviance_error: Floats

    def index_of(self, rule: PenaltyRule) -> int:
        least = int(np.argmin(self.deviance))
        if rule == "min":
            return least
        return int(np.argmax(self.deviance <= self.deviance[least] + self.deviance_error[least]))


def cross_validate_lasso(
    features: Floats, target: Target, folds: Ints, penalties: Floats | None = None, *, whole_path: bool = True
) -> LassoFit:
    """Without `whole_path`, the path ends at the penalty of least deviance. No rule chooses a later one."""
    columns, events = by_column(features), events_of(target)
    if penalties is None:
        penalties = penalty_grid(columns, as_response(target))
    held_out = folds == np.unique(folds)[:, None]
    sums = np.empty((len(held_out), len(penalties)))
    for fold, rows in enumerate(held_out):
        path = lasso_path(columns, target, np.flatnonzero(~rows), penalties, FOLD_TOLERANCE)
        sums[fold] = _held_out_deviance(features, target, path, rows)
    sizes = held_out.sum(axis=1)
    deviance = sums.sum(axis=0) / len(events)
    spread = sizes @ (sums / sizes[:, None] - deviance) ** 2 / len(events)
    solved = penalties if whole_path else penalties[: np.argmin(deviance) + 1]
    path = lasso_path(columns, target, np.arange(len(events)), solved, PATH_TOLERANCE)
    return LassoFit(penalties, path, columns.std(axis=1), deviance, np.sqrt(spread / (len(sizes) - 1)))


def _held_out_deviance(features: Floats, target: Target, path: Floats, rows: Bools) -> Floats:
    if isinstance(target, Survival):
        # What the fold adds to the partial likelihood of the rest, as a fold alone has too few at risk.
        scores = features @ path[:, 1:].T
        return _cox_deviance(scores, target) - _cox_deviance(scores[~rows], target[~rows])
    deviance = np.zeros(len(path))
    _add_binomial_deviance(features[rows] @ path[:, 1:].T + path[:, 0], 1.0 - 2.0 * target[rows], deviance)
    return deviance


@summing_kernel
def _add_binomial_deviance(scores: Floats, signs: Floats, deviance: Floats) -> None:
    """`scores` is patient x penalty, and `signs` is -1 for an event and 1 otherwise."""
    limit = math.log(1 / HELD_OUT_PROBABILITY_FLOOR - 1)
    for start in range(0, len(scores), PRODUCT_LENGTH):
        products = np.ones(len(deviance))
        for i in range(start, min(start + PRODUCT_LENGTH, len(scores))):
            for k in range(len(deviance)):
                against = signs[i] * scores[i, k]
                size = abs(against) if abs(against) < limit else limit
                products[k] *= 1 + exp_of_minus(size)
                deviance[k] += 2 * size if against > 0 else 0.0
        for k in range(len(deviance)):
            deviance[k] += 2 * math.log(products[k])


def _cox_deviance(scores: Floats, survival: Survival) -> Floats:
    tied = np.unique(survival.time[survival.happened], return_counts=True)[1]
    return np.asarray(-2 * (log_partial_likelihood(scores, survival) + tied @ np.log(tied)))


def lasso_path(columns: Floats, target: Target, rows: Ints, penalties: Floats, tolerance: float) -> Floats:
    """The path for `rows` of `columns` (feature x row), which are standardised on those rows alone."""
    times = np.empty(0)
    if isinstance(target, Survival):
        rows = rows[np.argsort(-target.time[rows], kind="stable")]
        times = target.time[rows]
    design, means, scales = _standardised(columns, rows)
    events = np.zeros(design.shape[1])
    events[: len(rows)] = events_of(target)[rows]
    rate = float(events.sum()) / len(rows)
    bounded = min(max(rate, HELD_OUT_PROBABILITY_FLOOR), 1 - HELD_OUT_PROBABILITY_FLOOR)
    path = np.zeros((len(penalties), len(design)))
    path[:, 0] = math.log(bounded / (1 - bounded))
    if 0 < rate < 1 + len(times):
        solve_path(design, events, times, penalties, tolerance, path)
    path /= scales
    path[:, 0] -= path @ means
    return path[:, : len(columns) + 1]


def _standardised(columns: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
    """The padded design that the solver takes, with each of its rows' mean and standard deviation."""
    size = ROW_BLOCK * (len(columns) // ROW_BLOCK + 1)
    design = np.zeros((size, len(rows) + -len(rows) % COLUMN_BLOCK))
    means, scales = np.zeros(size), np.ones(size)
    design[0, : len(rows)] = 1
    _standardise_into(columns, rows, design[1:], means[1:], scales[1:])
    return design, means, scales


@summing_kernel
def _standardise_into(columns: Floats, rows: Ints, design: Floats, means: Floats, scales: Floats) -> None:
    count = len(rows)
    for j in range(len(columns)):
        total = squares = 0.0
        for i in range(count):
            design[j, i] = columns[j, rows[i]]
            total += design[j, i]
        mean = total / count
        for i in range(count):
            squares += (design[j, i] - mean) * (design[j, i] - mean)
        spread = math.sqrt(squares / count)
        means[j], scales[j] = mean, spread if spread > LEAST_RELATIVE_SPREAD * abs(mean) else math.inf
        inverse = 1 / scales[j]
        for i in range(count):
            design[j, i] = (design[j, i] - mean) * inverse


def penalty_grid(columns: Floats, outcome: Floats) -> Floats:
    """From the least penalty that keeps no feature, down in even steps of its logarithm."""
    design = _standardised(columns, np.arange(len(outcome)))[0]
    largest = np.abs(design[1:, : len(outcome)] @ (outcome - outcome.mean()) / len(outcome)).max(initial=1e-6)
    return np.asarray(largest * SMALLEST_PENALTY_SHARE ** np.linspace(0, 1, PENALTY_COUNT))


def as_response(target: Target) -> Floats:
    """One number for each patient, which a relevant feature follows."""
    return martingale_residuals(target) if isinstance(target, Survival) else target.astype(np.float64)
