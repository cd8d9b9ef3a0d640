"""Labelled voxels laid out for kernels, and their connected zones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel

Indices = NDArray[np.int64]
Levels = NDArray[np.int16]

# One of each opposite pair of the 26 neighbours: those that come later in the array.
DIRECTIONS_3D = tuple(step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0))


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

    def zones(self, *, in_slice: bool = False) -> NDArray[np.int32]:
        """For each of `voxels`, the number from 0 of its zone: equal levels that touch, if only by a corner."""
        earlier_rows = [(0, -1, 0)] if in_slice else [(0, -1, 0), (-1, -1, 0), (-1, 0, 0), (-1, 1, 0)]
        parents = np.empty(len(self.voxels), dtype=np.int32)
        order = np.empty(self.levels.size, dtype=np.int32)
        _join_zones(self.flat, self.voxels, self.steps(earlier_rows), order, parents)
        return parents


@kernel
def _join_zones(
    levels: Levels, voxels: Indices, row_steps: Indices, order: NDArray[np.int32], parents: NDArray[np.int32]
) -> None:
    """Union-find in array order. A parent always comes before its child, and ends as a zone's number."""
    for index in range(len(voxels)):
        voxel = voxels[index]
        level = levels[voxel]
        order[voxel] = index
        continues_run = levels[voxel - 1] == level
        root = _root(parents, index - 1) if continues_run else index
        parents[index] = root
        for step in row_steps:
            # Three voxels of that row touch this one. Skip those already joined through a neighbour.
            middle = voxel + step
            if levels[middle] == level:
                if not continues_run:
                    root = _unite(parents, root, np.int64(order[middle]))
                continue
            if levels[middle + 1] == level:
                root = _unite(parents, root, np.int64(order[middle + 1]))
            if levels[middle - 1] == level and not continues_run:
                root = _unite(parents, root, np.int64(order[middle - 1]))
    count = 0
    for index in range(len(voxels)):
        if parents[index] == index:
            parents[index] = count
            count += 1
        else:
            parents[index] = parents[parents[index]]


@kernel
def _root(parents: NDArray[np.int32], index: int) -> int:
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


@kernel
def _unite(parents: NDArray[np.int32], root: int, other: np.int64) -> int:
    other_root = _root(parents, other)  # type: ignore[arg-type]
    if other_root < root:
        root, other_root = other_root, root
    parents[other_root] = root
    return root
