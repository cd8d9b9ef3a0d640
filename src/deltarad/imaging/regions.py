"""Labelled voxels laid out for kernels, and their connected zones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel

Indices = NDArray[np.int64]
Levels = NDArray[np.int16]

# One of each opposite pair of the 26 neighbours: those that come later in the array.
DIRECTIONS_3D = tuple(step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0))


@dataclass(frozen=True)
class Runs:
    """Stretches of one level along the rows, as flat indices from `starts` up to `stops`."""

    starts: Indices
    stops: Indices
    levels: Levels

    @cached_property
    def lengths(self) -> Indices:
        return self.stops - self.starts

    def voxels(self, chosen: Indices) -> Indices:
        """The flat indices of the chosen runs' voxels."""
        lengths = self.lengths[chosen]
        return np.repeat(self.stops[chosen] - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


@dataclass(frozen=True)
class Field:
    """Positive levels in a 3D array with a border of zeros, so that no step needs a check of bounds."""

    levels: Levels

    @property
    def flat(self) -> Levels:
        return self.levels.reshape(-1)

    @cached_property
    def voxels(self) -> Indices:
        """The flat indices of the voxels that have a level, ascending."""
        return np.flatnonzero(self.flat != 0)

    def steps(self, directions: Sequence[Sequence[int]]) -> Indices:
        """Each direction as a difference of flat indices."""
        _, rows, columns = self.levels.shape
        return np.array([(z * rows + y) * columns + x for z, y, x in directions], dtype=np.int64)

    def indices(self, voxels: Indices) -> Indices:
        """Flat indices as rows of z, y, x."""
        return np.transpose(np.unravel_index(voxels, self.levels.shape))

    @cached_property
    def runs(self) -> Runs:
        changes = np.flatnonzero(self.flat[1:] != self.flat[:-1]) + 1
        levels = self.flat[changes]
        begins = np.flatnonzero(levels != 0)
        return Runs(changes[begins], changes[begins + 1], levels[begins])

    def zones(self, *, in_slice: bool = False) -> Indices:
        """For each run, the number from 0 of its zone: equal levels that touch, if only by a corner."""
        earlier_rows = [(0, -1, 0)] if in_slice else [(0, -1, 0), (-1, -1, 0), (-1, 0, 0), (-1, 1, 0)]
        parents = np.arange(len(self.runs.starts), dtype=np.int64)
        _join_zones(self.runs.starts, self.runs.stops, self.runs.levels, self.steps(earlier_rows), parents)
        return parents


def padded(array: NDArray[Any], border: int, dtype: type) -> NDArray[Any]:
    """A copy within a border of zeros. `np.pad` is far slower on a small lesion."""
    result: NDArray[Any] = np.zeros([side + 2 * border for side in array.shape], dtype=dtype)
    result[border:-border, border:-border, border:-border] = array
    return result


@kernel
def _join_zones(
    starts: Indices, stops: Indices, levels: Levels, row_steps: Indices, parents: Indices
) -> None:
    """Union-find. A parent always comes before its child, and is replaced at last by its zone's number."""
    for step in row_steps:
        first = 0  # the first run that does not end before the stretch that touches this one
        for run in range(len(starts)):
            while stops[first] < starts[run] + step:
                first += 1
            for other in range(first, run):
                if starts[other] > stops[run] + step:
                    break
                if levels[other] == levels[run]:
                    a, b = _root(parents, run), _root(parents, other)
                    parents[a if a > b else b] = b if a > b else a
    count = 0
    for run in range(len(starts)):
        if parents[run] == run:
            parents[run] = count
            count += 1
        else:
            parents[run] = parents[parents[run]]


@kernel
def _root(parents: Indices, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run
