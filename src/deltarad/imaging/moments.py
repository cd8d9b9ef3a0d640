"""Centre and spread of a mask, from its projections. All are in indices."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.imaging.geometry import Mask


def centre_of_mass(weights: NDArray[Any]) -> Floats:
    """NaN when the weights sum to 0."""
    dtype = np.int32 if weights.dtype == np.bool_ else np.float64
    plane = weights.sum(axis=0, dtype=dtype)
    lines = (weights.sum(axis=(1, 2), dtype=dtype), plane.sum(axis=1), plane.sum(axis=0))
    total = lines[0].sum()
    return np.array([line @ np.arange(len(line)) / total if total else np.nan for line in lines])


def covariance(inside: Mask) -> Floats:
    """Of the voxels' indices, divided by N - 1 as in IBSI's reference values; 0 for a single voxel."""
    centre = centre_of_mass(inside)
    offsets = [np.arange(side) - centre[axis] for axis, side in enumerate(inside.shape)]
    sums = np.empty((3, 3))
    for a, b in combinations(range(3), 2):
        plane = inside.sum(axis=3 - a - b, dtype=np.int32)
        sums[a, a], sums[b, b] = plane.sum(axis=1) @ offsets[a] ** 2, plane.sum(axis=0) @ offsets[b] ** 2
        sums[a, b] = sums[b, a] = offsets[a] @ plane @ offsets[b]
    return sums / max(int(np.count_nonzero(inside)) - 1, 1)
