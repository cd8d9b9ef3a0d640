"""The grey-level co-occurrence matrices (GLCM)."""

import numpy as np

from deltarad.compiled import kernel
from deltarad.features.matrices.grey import Counts, Field, Levels
from deltarad.imaging.solid import Directions, Places


def cooccurrence_matrices(field: Field, directions: Directions, *, merged: int) -> Counts:
    """Count pairs one way round, by direction, grey level and the neighbour's grey level.

    A neighbour outside the mask has level 0. One more matrix follows, the sum of the first `merged`.
    """
    pairs = np.zeros((len(directions) + 1, field.top + 1, field.top + 1), dtype=np.int32)
    count_pairs(field.levels, field.solid.voxels, field.solid.steps(directions), merged, pairs)
    return pairs


@kernel
def count_pairs(levels: Levels, voxels: Places, steps: Places, merged: int, pairs: Counts) -> None:
    """Fill `pairs`, which must be zeros. Two directions in a pass take little longer than one."""
    last = len(steps)
    for direction in range(0, last, 2):
        # An odd direction out is also counted into the last matrix, which is overwritten below.
        step, other_step = steps[direction], steps[min(direction + 1, last - 1)]
        matrix, other_matrix = pairs[direction], pairs[direction + 1]
        for at in range(len(voxels)):
            voxel = voxels[at]
            level, neighbour, other = levels[voxel], levels[voxel - step], levels[voxel - other_step]
            matrix[level, neighbour] += 1
            other_matrix[level, other] += 1
    for level in range(1, pairs.shape[1]):
        for column in range(pairs.shape[2]):
            pairs[last, level, column] = 0
        for direction in range(merged):
            for column in range(pairs.shape[2]):
                pairs[last, level, column] += pairs[direction, level, column]
