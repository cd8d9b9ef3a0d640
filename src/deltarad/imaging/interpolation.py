"""Values of a 3D array at every combination of positions along its three axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel

TAPS = {"nearest": 1, "linear": 2, "cubic": 4}
# For the spline: a voxel's pull on it falls by 3.7 a step, so at 16 it is under 1e-9.
MARGIN_VOXELS = {"nearest": 1, "linear": 1, "cubic": 16}
TIE = 1e-9  # far above rounding error, and far below any real difference


def interpolate(
    values: NDArray[Any], positions: Sequence[Floats], method: str, *, first: Sequence[int], repeat_edge: bool
) -> Floats:
    """Interpolate at positions counted from the voxel `first`. Outside the array is its edge, or else 0."""
    if method == "cubic":
        from scipy.ndimage import spline_filter

        margin = MARGIN_VOXELS[method]
        wanted = [
            (start + math.floor(axis[0]) - margin + 1, start + math.ceil(axis[-1]) + margin)
            for start, axis in zip(first, positions, strict=True)
        ]
        # Exactly the margin, so that the spline does not depend on how much more was read.
        held = np.ix_(
            *(np.arange(*ends).clip(0, side - 1) for ends, side in zip(wanted, values.shape, strict=True))
        )
        first = [start - low for start, (low, _) in zip(first, wanted, strict=True)]
        values = spline_filter(values[held], order=3, output=np.float64)
    counts = [len(axis) for axis in positions]
    indices, weights = (
        np.empty((3, max(counts), TAPS[method]), np.uint64),
        np.empty((3, max(counts), TAPS[method])),
    )
    for axis in range(3):
        _taps(positions[axis], first[axis], values.shape[axis], repeat_edge, indices[axis], weights[axis])
    result = np.empty(counts)
    _blend(values, indices, weights, np.empty(values.shape[2]), result)
    return result


@kernel
def _taps(
    positions: Floats, first: int, side: int, repeat_edge: bool, indices: NDArray[np.uint64], weights: Floats
) -> None:
    """The indices around each position, and their weights, which do not depend on `first`."""
    count = indices.shape[1]
    for at in range(len(positions)):
        lowest = (
            math.floor(positions[at] + 0.5 + TIE)
            if count == 1
            else math.floor(positions[at]) + 1 - count // 2
        )
        for tap in range(count):
            gap = abs(positions[at] - lowest - tap)
            if count == 4:  # the cubic B-spline
                weight = (max(2 - gap, 0.0) ** 3 - 4 * max(1 - gap, 0.0) ** 3) / 6
            else:
                weight = 1.0 if count == 1 else 1 - gap
            index = first + lowest + tap
            indices[at, tap] = min(max(index, 0), side - 1)
            weights[at, tap] = weight if repeat_edge or 0 <= index < side else 0.0


@kernel
def _blend(
    values: NDArray[Any], indices: NDArray[np.uint64], weights: Floats, line: Floats, result: Floats
) -> None:
    """Blend the rows around each new row into `line`, then blend along it."""
    taps = indices.shape[2]
    if result.size == 0:
        return
    start, stop = indices[2, 0, 0], indices[2, result.shape[2] - 1, taps - 1] + np.uint64(1)
    for k in range(result.shape[0]):
        for j in range(result.shape[1]):
            for x in range(start, stop):
                line[x] = 0
            for a in range(taps):
                for b in range(taps):
                    z, y, weight = indices[0, k, a], indices[1, j, b], weights[0, k, a] * weights[1, j, b]
                    for x in range(start, stop):
                        line[x] += weight * values[z, y, x]
            for i in range(result.shape[2]):
                total = 0.0
                for c in range(taps):
                    total += weights[2, i, c] * line[indices[2, i, c]]
                result[k, j, i] = total
