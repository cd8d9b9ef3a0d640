"""A feature's rank among the training patients: piecewise-linear quantile normalisation."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.modelling.preprocessing.imputation import column_quantiles
from deltarad.modelling.regression.linear_algebra import by_column

KNOTS = 21
LEVELS = np.linspace(0, 1, KNOTS)
# It keeps a slope finite between tied knots.
_LEAST_WIDTH = 1e-308


def learn_knots(values: Floats) -> Floats:
    """Each column's values at every fifth percentile, as a row."""
    return np.ascontiguousarray(column_quantiles(values, LEVELS).T)


def ranked(values: Floats, knots: Floats) -> Floats:
    """Each value's rank from 0 to 1 between its column's knots. Tied knots share their middle level."""
    result = np.empty(values.shape[::-1])
    _interpolate(by_column(values), np.ascontiguousarray(knots).reshape(-1, KNOTS), LEVELS, result)
    return result.T


@kernel
def _interpolate(columns: Floats, knots: Floats, levels: Floats, result: Floats) -> None:
    # The straight piece above each number of knots. The first and the last are level.
    starts, bases, slopes = np.zeros(KNOTS + 1), np.zeros(KNOTS + 1), np.zeros(KNOTS + 1)
    passed = np.empty(columns.shape[1], dtype=np.uintp)
    for j in range(len(columns)):
        _fill_pieces(knots[j], levels, starts, bases, slopes)
        for i in range(len(passed)):
            count = 0
            for k in range(KNOTS):
                count += starts[k + 1] <= columns[j, i]
            passed[i] = count
        for i in range(len(passed)):
            piece = passed[i]
            result[j, i] = bases[piece] + (columns[j, i] - starts[piece]) * slopes[piece]


@kernel
def _fill_pieces(knots: Floats, levels: Floats, starts: Floats, bases: Floats, slopes: Floats) -> None:
    first = 0
    for k in range(1, KNOTS + 1):
        starts[k] = knots[k - 1]
        if k == KNOTS or knots[k] != knots[first]:
            for tied in range(first, k):
                bases[tied + 1] = (levels[first] + levels[k - 1]) / 2
            first = k
    starts[0], bases[0] = starts[1], bases[1]
    for k in range(1, KNOTS):
        slopes[k] = (bases[k + 1] - bases[k]) / max(knots[k] - knots[k - 1], _LEAST_WIDTH)
