"""Co-occurrence and run lengths, counted together: a run grows only where a pair is equal."""

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel
from deltarad.features.matrices.grey import Counts, Field, Levels
from deltarad.imaging.solid import Directions, Places


def count_pairs_and_runs(field: Field, directions: Directions, *, merged: int) -> tuple[Counts, Counts]:
    """By direction, level, and the neighbour's level or the run's length. Level 0 and length 0 are void.

    A last matrix is the sum of the first `merged`. Pairs are counted one way round.
    """
    solid, side, count = field.solid, field.top + 1, len(directions) + 1
    pairs = np.zeros((count, side, side), dtype=np.int32)
    runs = np.zeros((count, side, max(solid.inside.shape) + 2), dtype=np.int32)
    behind, equal = np.zeros(len(field.levels), dtype=np.uint16), np.empty(len(solid.voxels), dtype=np.uint32)
    count_pairs(field.levels, solid.voxels, solid.steps(directions), behind, equal, pairs, runs)
    finish_runs(pairs, runs, merged)
    return pairs, runs


@kernel
def count_pairs(
    levels: Levels,
    voxels: Places,
    steps: Places,
    behind: Levels,
    equal: NDArray[np.uint32],
    pairs: Counts,
    runs: Counts,
) -> None:
    """Counts the runs that reach each length from 2. There is no branch to mispredict."""
    for direction in range(len(steps)):
        step, found = steps[direction], np.uint64(0)
        for voxel in voxels:
            level, neighbour = levels[voxel], levels[voxel - step]
            pairs[direction, level, neighbour] += 1
            equal[found] = voxel
            found += np.uint64(level == neighbour)
        for at in range(found):
            behind[equal[at]] = further = behind[equal[at] - step] + np.uint16(1)
            runs[direction, levels[equal[at]], further + np.uint16(1)] += 1
        for at in range(found):
            behind[equal[at]] = 0


@kernel
def finish_runs(pairs: Counts, runs: Counts, merged: int) -> None:
    """From the runs that reach each length to those that end there."""
    last = len(pairs) - 1
    for direction in range(last):
        for level in range(1, pairs.shape[1]):
            beginning, is_merged = -pairs[direction, level, level], direction < merged
            for neighbour in range(pairs.shape[2]):
                beginning += pairs[direction, level, neighbour]
                pairs[last, level, neighbour] += pairs[direction, level, neighbour] * is_merged
            runs[direction, level, 1], length = beginning, 1
            while runs[direction, level, length]:
                runs[direction, level, length] -= runs[direction, level, length + 1]
                runs[last, level, length] += runs[direction, level, length] * is_merged
                length += 1
