"""Grey-level co-occurrence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.imaging.regions import Field, Indices, Levels

Counts = NDArray[np.int32]


@dataclass(frozen=True)
class Cooccurrence:
    """All that the formulas need of some symmetric matrices, as counts. One row a matrix.

    The columns of `by_level`, `by_difference` and `by_sum` are i, |i - j| and i + j, each from 0.
    """

    by_level: Floats
    by_difference: Floats
    by_sum: Floats
    largest: Floats
    sum_of_squares: Floats
    sum_of_n_log_n: Floats


def count_pairs(field: Field, directions: Sequence[Sequence[int]]) -> Counts:
    """Ordered pairs by direction, level and the neighbour's level. Level 0 is outside the lesion."""
    side = int(field.flat.max()) + 1
    counts = np.zeros((len(directions), side, side), dtype=np.int32)
    _count_pairs(field.flat, field.voxels, field.steps(directions), counts)
    return counts


def summarise(counts: Counts, *, merged: int) -> Cooccurrence:
    """Make each matrix symmetric. A last row is added, of the first `merged` matrices summed."""
    rows, side = len(counts) + 1, counts.shape[1]
    by_level, by_difference = np.zeros((2, rows, side))
    by_sum, cells = np.zeros((rows, 2 * side - 1)), np.zeros((rows, 3))
    together = counts[:merged].sum(axis=0, dtype=np.int32, keepdims=True)
    for matrices, part in ((counts, slice(-1)), (together, slice(-1, None))):
        _summarise(matrices, by_level[part], by_difference[part], by_sum[part], cells[part])
    return Cooccurrence(by_level, by_difference, by_sum, *cells.T)


@kernel
def _count_pairs(levels: Levels, voxels: Indices, steps: Indices, counts: Counts) -> None:
    for direction in range(len(steps)):
        step = steps[direction]
        for voxel in voxels:
            # Unsigned indices spare Numba its test for negative ones.
            level, neighbour = levels[np.uint64(voxel)], levels[np.uint64(voxel + step)]
            counts[direction, np.uint16(level), np.uint16(neighbour)] += 1


@kernel
def _summarise(
    counts: Counts, by_level: Floats, by_difference: Floats, by_sum: Floats, cells: Floats
) -> None:
    for row in range(len(counts)):
        largest = squares = n_log_n = 0.0
        for i in range(1, counts.shape[1]):
            for j in range(1, i + 1):
                count = counts[row, i, j] + counts[row, j, i]
                if count == 0:
                    continue
                both_sides = count if i == j else 2 * count
                by_level[row, i] += count
                by_level[row, j] += both_sides - count
                by_difference[row, i - j] += both_sides
                by_sum[row, i + j] += both_sides
                largest = count if count > largest else largest
                squares += float(both_sides) * count
                n_log_n += both_sides * math.log2(count)
        cells[row, 0], cells[row, 1], cells[row, 2] = largest, squares, n_log_n
