"""A feature's rank among the training patients, as a broken line that a model file can hold."""

from collections.abc import Sequence

import numpy as np

from deltarad.arrays import Floats

KNOTS = 21
_LEVELS = np.linspace(0, 1, KNOTS)


def learn_knots(values: Floats) -> Floats:
    """Each column's values at every fifth percentile, as a row."""
    return np.asarray(np.quantile(values, _LEVELS, axis=0).T)


def ranked(values: Floats, knots: Floats | Sequence[Sequence[float]]) -> Floats:
    """From 0 to 1. A value that several knots share takes the middle of their levels."""
    rows, result = np.reshape(knots, (values.shape[1], KNOTS)), np.empty(values.shape)
    levels = (
        (rows[:, :, None] > rows[:, None]).sum(axis=2) + (rows[:, :, None] >= rows[:, None]).sum(axis=2) - 1
    ) / 2
    for column, (at, level) in enumerate(zip(rows, levels / (KNOTS - 1), strict=True)):
        result[:, column] = np.interp(values[:, column], at, level)
    return result
