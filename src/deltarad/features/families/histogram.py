"""The histogram of grey levels."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from deltarad.compiled import kernel
from deltarad.features.families.common import log_count
from deltarad.features.families.statistics import Distribution, statistics
from deltarad.imaging.solid import Indices

_BEFORE_MODE, _SHARED = 9, 16
Value = TypeVar("Value")


def histogram(counts: Indices, voxels: int) -> tuple[float, ...]:
    """In the catalogue's order, from the voxels at each level from 0."""
    used = counts.nonzero()[0]
    shared = statistics(Distribution(used.astype(np.float64), counts[used], voxels))
    return in_order(shared, histogram_of(counts, voxels, shared[0]))


def in_order(shared: Sequence[Value], own: Sequence[Value]) -> tuple[Value, ...]:
    """The statistics of the grey levels, and what `histogram_of` gives, as the catalogue has them."""
    return (*shared[:_BEFORE_MODE], own[0], *shared[_BEFORE_MODE:_SHARED], *own[1:])


@kernel
def histogram_of(counts: Indices, voxels: int, mean: float) -> tuple[float, ...]:
    """Of several modes, the nearest to the mean. One bin has no gradient."""
    top, mode = len(counts) - 1, 1
    entropy = uniformity = 0.0
    steepest = lowest = steepest_at = lowest_at = math.nan
    for level in range(1, top + 1):
        if counts[level] > counts[mode] or (
            counts[level] == counts[mode] and abs(level - mean) < abs(mode - mean)
        ):
            mode = level
        entropy += counts[level] / voxels * (log_count(voxels) - log_count(counts[level]))
        uniformity += (counts[level] / voxels) ** 2
        below, above = max(level - 1, 1), min(level + 1, top)
        gradient = (counts[above] - counts[below]) / (above - below)
        if top > 1 and not gradient <= steepest:
            steepest, steepest_at = gradient, float(level)
        if top > 1 and not gradient >= lowest:
            lowest, lowest_at = gradient, float(level)
    return float(mode), entropy, uniformity, steepest, steepest_at, lowest, lowest_at
