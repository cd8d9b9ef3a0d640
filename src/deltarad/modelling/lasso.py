"""Cross-validated LASSO logistic regression, with glmnet's objective and conventions."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.modelling.lasso_solver import ROW_BLOCK, solve_path
from deltarad.modelling.mrmr import LEAST_RELATIVE_SPREAD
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


def cross_validate_lasso(features: Floats, outcome: Floats, folds: Ints) -> LassoFit:
    columns = np.ascontiguousarray(features.T)
    penalties = _penalty_grid(columns, outcome)
    scores = np.empty((len(outcome), len(penalties)))
    held_out = folds == np.unique(folds)[:, None]
    for rows in held_out:
        path = lasso_path(columns.compress(~rows, axis=1), outcome[~rows], penalties, FOLD_TOLERANCE)
        scores[rows] = path[:, 0] + features[rows] @ path[:, 1:].T
    limit = np.log(1 / HELD_OUT_PROBABILITY_FLOOR - 1)
    losses = 2 * np.log1p(np.exp(np.clip(scores * (1 - 2 * outcome)[:, None], -limit, limit)))
    sizes = held_out.sum(axis=1)
    deviance = losses.mean(axis=0)
    spread = sizes @ (held_out @ losses / sizes[:, None] - deviance) ** 2 / len(outcome)
    path = lasso_path(columns, outcome, penalties, PATH_TOLERANCE)
    return LassoFit(penalties, path, columns.std(axis=1), deviance, np.sqrt(spread / (len(sizes) - 1)))


def lasso_path(columns: Floats, outcome: Floats, penalties: Floats, tolerance: float) -> Floats:
    """The path for `columns` (feature x row), which are standardised on these rows alone."""
    design, means, scales = _standardised(columns)
    path = np.zeros((len(penalties), len(design)))
    rate = np.clip(outcome.mean(), HELD_OUT_PROBABILITY_FLOOR, 1 - HELD_OUT_PROBABILITY_FLOOR)
    path[:, 0] = np.log(rate / (1 - rate))
    if outcome.min() < outcome.max():
        solve_path(design, outcome, penalties, tolerance, path)
    path = path[:, : len(columns) + 1]
    path[:, 1:] /= scales
    path[:, 0] -= path[:, 1:] @ means
    return path


def _standardised(columns: Floats) -> tuple[Floats, Floats, Floats]:
    design = np.zeros((ROW_BLOCK * (len(columns) // ROW_BLOCK + 1), columns.shape[1]))
    design[0] = 1
    means = columns.mean(axis=1)
    centred = np.subtract(columns, means[:, None], out=design[1 : len(columns) + 1])
    scales = np.sqrt(np.einsum("ij,ij->i", centred, centred) / columns.shape[1])
    scales[scales <= LEAST_RELATIVE_SPREAD * np.abs(means)] = np.inf
    centred /= scales[:, None]
    return design, means, scales


def _penalty_grid(columns: Floats, outcome: Floats) -> Floats:
    """From the least penalty that keeps no feature, down in even steps of its logarithm."""
    gradient = _standardised(columns)[0][1:] @ (outcome - outcome.mean()) / len(outcome)
    largest = np.abs(gradient).max(initial=1e-6)
    return np.asarray(largest * SMALLEST_PENALTY_SHARE ** np.linspace(0, 1, PENALTY_COUNT))
