"""The histogram of grey levels."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.features.families.common import log_count
from deltarad.features.families.statistics import Distribution, statistics
from deltarad.imaging.solid import Indices

_BEFORE_MODE, _SHARED = 9, 16
Value = TypeVar("Value")


def histogram(counts: Indices, voxels: int) -> tuple[float, ...]:
    """The histogram features in the catalogue's order. `counts` has the voxels at each level from 0."""
    levels, used_counts = np.empty(len(counts)), np.empty(len(counts), dtype=np.int64)
    used = _list_used(counts, levels, used_counts)
    shared = statistics(Distribution(levels[:used], used_counts[:used], voxels))
    return in_order(shared, histogram_of(counts, voxels, shared[0]))


@kernel
def _list_used(counts: Indices, levels: Floats, used_counts: Indices) -> int:
    """List the levels that have voxels, with their counts, and return how many there are."""
    used = 0
    for level in range(len(counts)):
        levels[used], used_counts[used] = level, counts[level]
        used += counts[level] > 0
    return used


def in_order(shared: Sequence[Value], own: Sequence[Value]) -> tuple[Value, ...]:
    """Put the statistics of the grey levels, and what `histogram_of` gives, in the catalogue's order."""
    return (*shared[:_BEFORE_MODE], own[0], *shared[_BEFORE_MODE:_SHARED], *own[1:])


@kernel
def histogram_of(counts: Indices, voxels: int, mean: float) -> tuple[float, ...]:
    """The mode, entropy and uniformity, and the highest and the lowest gradient, each with its level.

    Of several modes, the nearest to the mean is taken. One bin has no gradient.
    """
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
