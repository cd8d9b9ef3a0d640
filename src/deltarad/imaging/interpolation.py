"""Values of a 3D array at every combination of positions along its three axes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel

CUBIC_MARGIN = 16  # a voxel's pull on the spline falls by 3.7 a step, so here it is under 1e-9

Taps = tuple[NDArray[np.int64], Floats]


def cubic(values: NDArray[Any], positions: list[Floats]) -> Floats:
    """Positions count from just inside a margin of `CUBIC_MARGIN`."""
    from scipy.ndimage import map_coordinates

    points = np.meshgrid(*(axis + CUBIC_MARGIN for axis in positions), indexing="ij")
    return np.asarray(map_coordinates(values, points, output=np.float64, order=3, mode="nearest"))


def linear(values: NDArray[Any], positions: list[Floats], *, first: ArrayLike, repeat_edge: bool) -> Floats:
    """Positions count from the voxel `first`. Outside the array is its edge, or else 0."""
    z, y, x = (
        _taps(*axis, repeat_edge=repeat_edge)
        for axis in zip(positions, np.asarray(first), values.shape, strict=True)
    )
    result = np.empty([len(axis) for axis in positions])
    _blend(values, z, y, x, result)
    return result


def _taps(positions: Floats, first: int, side: int, *, repeat_edge: bool) -> Taps:
    """The two indices either side of each position, and their weights, which do not depend on `first`."""
    below = np.floor(positions)
    weights = np.array([1 - (positions - below), positions - below])
    indices = below.astype(np.int64) + np.array([[first], [first + 1]])
    nearest = np.minimum(np.maximum(indices, 0), side - 1)
    return nearest, weights if repeat_edge else weights * (nearest == indices)


@kernel
def _blend(values: NDArray[Any], z_taps: Taps, y_taps: Taps, x_taps: Taps, result: Floats) -> None:
    """Blend four rows into `line`, then blend along it."""
    (zs, z_weights), (ys, y_weights), (xs, x_weights) = z_taps, y_taps, x_taps
    line = np.empty(values.shape[2])
    for k in range(result.shape[0]):
        z0, z1, lower, upper = zs[0, k], zs[1, k], z_weights[0, k], z_weights[1, k]
        for j in range(result.shape[1]):
            y0, y1, front, back = ys[0, j], ys[1, j], y_weights[0, j], y_weights[1, j]
            for x in range(len(line)):
                below = front * values[z0, y0, x] + back * values[z0, y1, x]
                above = front * values[z1, y0, x] + back * values[z1, y1, x]
                line[x] = lower * below + upper * above
            for i in range(result.shape[2]):
                result[k, j, i] = x_weights[0, i] * line[xs[0, i]] + x_weights[1, i] * line[xs[1, i]]
