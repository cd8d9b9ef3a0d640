"""Cross-validated LASSO logistic or Cox regression, with glmnet's objective and conventions."""

import math
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.cohort.outcome import Survival, Target, events_of
from deltarad.compiled import summing_kernel
from deltarad.modelling.learners.mrmr import LEAST_RELATIVE_SPREAD
from deltarad.modelling.regression.cox import martingale_residuals
from deltarad.modelling.regression.lasso_losses import (
    HELD_OUT_PROBABILITY_FLOOR,
    add_binomial_deviance,
    fill_cox_losses,
)
from deltarad.modelling.regression.lasso_solver import COLUMN_BLOCK, ROW_BLOCK, solve_path
from deltarad.modelling.regression.linear_algebra import aligned_zeros, by_column
from deltarad.settings.study import PenaltyRule

PENALTY_COUNT = 100
SMALLEST_PENALTY_SHARE = 0.01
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
    """Solve the path on all rows, and find each penalty's held-out deviance.

    Without `whole_path`, the path ends at the penalty of least deviance. No rule chooses a later one.
    """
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
        everyone = target.risk_sets[0]
        rest = everyone[~rows[everyone]]
        return _cox_deviance(features, target, path, everyone) - _cox_deviance(features, target, path, rest)
    deviance = np.zeros(len(path))
    add_binomial_deviance(features[rows] @ path[:, 1:].T + path[:, 0], 1.0 - 2.0 * target[rows], deviance)
    return deviance


def _cox_deviance(features: Floats, survival: Survival, path: Floats, rows: Ints) -> Floats:
    """The deviance of these rows at each penalty. Their times must descend."""
    times, events, losses = survival.time[rows], survival.happened[rows], np.empty(len(path))
    fill_cox_losses(path[:, 1:] @ features[rows].T, events.astype(np.float64), times, losses)
    tied = np.unique(times[events], return_counts=True)[1]
    return np.asarray(2 * (losses - tied @ np.log(tied)))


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
    design = aligned_zeros(size, len(rows) + -len(rows) % COLUMN_BLOCK)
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
