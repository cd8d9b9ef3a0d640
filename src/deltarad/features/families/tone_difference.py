"""NGTDM features. They are missing when no voxel has a neighbour; other degenerate cases are IBSI's."""

import math

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel

_UNIFORM_COARSENESS = 1e6


def tone_difference(tones: NDArray[np.int64]) -> Floats:
    return np.array([tone_difference_of(tones, 0, np.zeros((len(tones), 3)))])


@kernel
def tone_difference_of(tones: NDArray[np.int64], below: int, present: Floats) -> tuple[float, ...]:
    """The matrix leaves out the lowest `below` grey levels.

    `present` takes each level that occurs, its voxels, and their summed distance from their neighbours.
    """
    used = 0
    voxels = total = weighted = 0.0
    for level in range(1, len(tones)):
        count = difference = 0.0
        for neighbours in range(1, tones.shape[1]):
            count += tones[level, neighbours, 0]
            difference += tones[level, neighbours, 1] / neighbours
        present[used, 0], present[used, 1], present[used, 2] = level + below, count, difference
        used += count > 0
        voxels, total, weighted = voxels + count, total + difference, weighted + count * difference
    if not used:
        return math.nan, math.nan, math.nan, math.nan, math.nan
    spread = imbalance = complexity = strength = 0.0
    for i in range(used):
        for j in range(i):
            gap, first, second = present[i, 0] - present[j, 0], present[i, 1], present[j, 1]
            spread += 2 * first * second * gap**2
            imbalance += 2 * abs(present[i, 0] * first - present[j, 0] * second)
            complexity += 2 * gap * (first * present[i, 2] + second * present[j, 2]) / (first + second)
            strength += 2 * (first + second) * gap**2
    return (
        voxels / weighted if total else _UNIFORM_COARSENESS,
        spread * total / (used * (used - 1) * voxels**3) if used > 1 else 0.0,
        (weighted / imbalance if imbalance else math.nan) if used > 1 else 0.0,
        complexity / voxels,
        strength / (voxels * total) if total else 0.0,
    )
