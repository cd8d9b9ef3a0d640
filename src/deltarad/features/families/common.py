"""Arithmetic that several families share."""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel

_LOGS = np.log2(np.maximum(np.arange(2048), 1))


def ratio(numerator: float, denominator: float) -> float:
    """Divide, with NaN where the denominator is 0."""
    return float(numerator / denominator) if denominator else math.nan


@inner_kernel
def log_count(count: int) -> float:
    """The logarithm to base 2, and 0 for 0. Most counts are small, and looking them up is quicker."""
    return float(_LOGS[count]) if count < len(_LOGS) else math.log2(count)


def mean_of_defined(rows: Floats) -> Floats:
    """Each column's mean over the rows that have a value."""
    means = np.empty(rows.shape[1])
    fill_means(np.ascontiguousarray(rows), means)
    return means


@kernel
def fill_means(rows: Floats, means: Floats) -> None:
    for column in range(rows.shape[1]):
        total = count = 0.0
        for row in range(len(rows)):
            if not math.isnan(rows[row, column]):
                total += rows[row, column]
                count += 1
        means[column] = total / count
