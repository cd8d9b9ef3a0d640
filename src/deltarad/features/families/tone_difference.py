"""NGTDM features. They are missing when no voxel has a neighbour; other degenerate cases are IBSI's."""

import math

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel
from deltarad.features.matrices.grey import Counts

_UNIFORM_COARSENESS = 1e6


def tone_difference(tones: NDArray[np.int64], dependence: Counts) -> Floats:
    """One row of features, from the two matrices of `Neighbourhoods`."""
    return np.array([tone_difference_of(tones, dependence[0], 0, np.empty((len(tones), 3)))])


@inner_kernel
def _list_levels(tones: NDArray[np.int64], dependence: Counts, below: int, present: Floats) -> int:
    """Fill the NGTDM, and return its number of rows.

    A row has a level that occurs, its voxels that have neighbours, and their summed distance from them.
    """
    used = 0
    for level in range(1, len(tones)):
        count, difference = -tones[level, 0], 0.0
        for column in range(dependence.shape[1]):
            count += dependence[level, column]
        for neighbours in range(1, tones.shape[1] if count else 0):
            difference += tones[level, neighbours] / neighbours
        present[used, 0], present[used, 1], present[used, 2] = level + below, count, difference
        used += count > 0
    return used


@kernel
def tone_difference_of(
    tones: NDArray[np.int64], dependence: Counts, below: int, present: Floats
) -> tuple[float, ...]:
    """The matrices leave out the lowest `below` grey levels. `present` is working space."""
    used = _list_levels(tones, dependence, below, present)
    if not used:
        return math.nan, math.nan, math.nan, math.nan, math.nan
    voxels = total = weighted = spread = imbalance = complexity = strength = 0.0
    for i in range(used):
        voxels, total = voxels + present[i, 1], total + present[i, 2]
        weighted += present[i, 1] * present[i, 2]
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
