"""Zones: voxels of one grey level that touch, if only by a corner."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel
from deltarad.features.matrices.grey import Counts, Field, Levels
from deltarad.imaging.solid import DIRECTIONS_3D, Directions, Indices, Places, Solid, root

Zones = NDArray[np.int32]
"""A row for each: its level, its voxels, and its least depth in the mask."""
SIZE, DEPTH = 1, 2


def find_zones(field: Field, directions: Directions, equal: Levels, depths: NDArray[np.int16]) -> Zones:
    voxels = field.solid.voxels
    steps = zone_steps(field.solid, directions)
    numbers, parents = np.empty(len(field.levels), dtype=np.int32), np.empty(len(voxels) + 1, dtype=np.int64)
    zones = np.empty((len(voxels) + 1, 3), dtype=np.int32)
    return zones[
        : label_zones(field.levels, voxels, steps, equal, zone_joins(), depths, numbers, parents, zones)
    ]


def zone_steps(solid: Solid, directions: Directions) -> Places:
    """With 0 for each direction that is not taken, and for no neighbour."""
    steps = np.zeros(len(DIRECTIONS_3D) + 1, dtype=np.uint64)
    steps[: len(directions)] = solid.steps(directions)
    return steps


def tally(zones: Zones, column: int, top: int) -> tuple[Counts, Indices]:
    """One matrix by level and by the values in `column`, and those values: only the ones that occur."""
    occurs = np.bincount(zones[:, column]) > 0
    values = occurs.nonzero()[0]
    counts = np.zeros((1, top + 1, len(values)), dtype=np.int32)
    tally_zones(zones, column, occurs.cumsum() - 1, counts[0])
    return counts, values


@cache
def zone_joins() -> NDArray[np.uint8]:
    """For each set of equal neighbours, one from each group that touch, and so are one zone already.

    The rest of a row is 13, for none.
    """
    none = len(DIRECTIONS_3D)
    offsets = np.array(DIRECTIONS_3D)
    touching = (np.abs(offsets[:, None] - offsets).max(axis=2) <= 1) @ (1 << np.arange(none))
    reached, lowest = np.zeros(1, dtype=np.int64), np.full(1, none)
    for bit in range(none):
        reached, lowest = (
            np.append(reached, reached | touching[bit]),
            np.append(lowest, np.minimum(lowest, bit)),
        )
    left: Indices = np.arange(2**none)
    joins = np.empty((2**none, 5), dtype=np.uint8)
    for column in joins.T:
        column[:], group = lowest[left], left & -left
        for _ in range(none):
            group = reached[group] & left
        left = left & ~group
    return joins


@kernel
def label_zones(
    levels: Levels,
    voxels: Places,
    steps: Places,
    equal: Levels,
    joins: NDArray[np.uint8],
    depths: NDArray[np.int16],
    numbers: NDArray[np.int32],
    parents: Indices,
    zones: Zones,
) -> int:
    """A voxel takes its first equal neighbour's number, or a new one. Other groups are joined to that."""
    count = 0
    for at in range(len(voxels)):
        voxel, neighbours = voxels[at], equal[at]
        # As if it began a zone, which is kept only if it does. With no neighbour, the step is 0.
        numbers[voxel] = parents[count] = count
        zones[count, 0], zones[count, 1], zones[count, 2] = levels[voxel], 0, depths[voxel]
        count += neighbours == 0
        number = numbers[voxel] = numbers[voxel - steps[joins[neighbours, 0]]]
        zones[number, 1] += 1
        zones[number, 2] = min(zones[number, 2], depths[voxel])
        group = 1
        while joins[neighbours, group] < len(steps) - 1:
            other = numbers[voxel - steps[joins[neighbours, group]]]
            a, b = root(parents, int(number)), root(parents, int(other))
            parents[max(a, b)] = min(a, b)
            group += 1
    for number in range(count - 1, -1, -1):
        parent = parents[number]
        zones[parent, 1] += zones[number, 1] * (parent != number)
        zones[parent, 2] = min(zones[parent, 2], zones[number, 2])
    kept = 0
    for number in range(count):
        for column in range(3):
            zones[kept, column] = zones[number, column]
        kept += parents[number] == number
    return kept


@kernel
def tally_zones(zones: Zones, column: int, places: Indices, counts: Counts) -> None:
    for zone in range(len(zones)):
        counts[zones[zone, 0], places[zones[zone, column]]] += 1
