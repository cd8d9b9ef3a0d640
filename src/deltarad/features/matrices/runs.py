"""The grey-level run length matrices (GLRLM).

Only runs of three or more voxels are traced. The number of shorter ones follows from the co-occurrence
matrices, which hold each level's voxels and its pairs of equal neighbours.
"""

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel
from deltarad.features.matrices.grey import Counts, Field, Levels
from deltarad.imaging.solid import Directions, Places


def run_length_matrices(
    field: Field, directions: Directions, pairs: Counts, between: Levels, *, merged: int
) -> Counts:
    """Count runs by direction, grey level and length. One more matrix follows, the sum of the first `merged`.

    `pairs` and `between`, as in `Neighbourhoods`, must be of the same directions.
    """
    solid = field.solid
    runs = np.zeros((len(pairs), field.top + 1, max(solid.inside.shape) + 3), dtype=np.int32)
    lists, lengths = np.empty((3, len(between)), dtype=np.uint32), np.empty(len(field.levels), np.uint16)
    trace_runs(field.levels, solid.voxels, solid.steps(directions), between, lists, lengths, runs)
    finish_runs(pairs, runs, merged)
    return runs


@kernel
def trace_runs(
    levels: Levels,
    voxels: Places,
    steps: Places,
    between: Levels,
    lists: NDArray[np.uint32],
    lengths: Levels,
    runs: Counts,
) -> None:
    """Count the runs that reach each length from 3. `lists` and `lengths` are working space.

    A list is filtered by writing every item and counting those that stay, which mispredicts no branch.
    """
    candidates = np.uint64(0)
    for at in range(len(voxels)):
        lists[0, candidates], lists[1, candidates] = voxels[at], between[at]
        candidates += np.uint64(between[at] != 0)
    for direction in range(len(steps)):
        step, found = steps[direction], np.uint64(0)
        for at in range(candidates):
            lists[2, found] = lists[0, at]
            found += np.uint64((lists[1, at] >> direction) & 1)
        for at in range(found):
            voxel = lists[2, at]
            level, before = levels[voxel], lengths[voxel - step]
            goes_on = levels[voxel - step - step] == level
            # The run's length up to the voxel ahead.
            lengths[voxel] = length = np.uint16(goes_on * (before - 2) + 3)
            runs[direction, level, length] += 1


@kernel
def finish_runs(pairs: Counts, runs: Counts, merged: int) -> None:
    """Turn the counts of runs that reach each length into counts of runs that have that length."""
    last = len(pairs) - 1
    for level in range(1, pairs.shape[1]):
        voxels = 0
        for neighbour in range(pairs.shape[2]):
            voxels += pairs[0, level, neighbour]
        for direction in range(last):
            # A run of n voxels holds n - 1 equal pairs, and reaches n - 2 lengths from 3.
            equal_pairs, reaching_two, length = pairs[direction, level, level], 0, 3
            while runs[direction, level, length]:
                reaching_two -= runs[direction, level, length]
                length += 1
            runs[direction, level, 1] = voxels - equal_pairs
            runs[direction, level, 2] = reaching_two + equal_pairs
            for size in range(1, length):
                runs[direction, level, size] -= runs[direction, level, size + 1]
                runs[last, level, size] += runs[direction, level, size] * (direction < merged)
