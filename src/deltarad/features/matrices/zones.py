"""Zones, which are connected voxels of one grey level, for the GLSZM and the GLDZM."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import inner_kernel, kernel
from deltarad.features.matrices.grey import Counts, Field, Levels
from deltarad.imaging.solid import DIRECTIONS_3D, Directions, Indices, Places, Solid

Zones = NDArray[np.uint32]
"""A row for each: its grey level, its voxels, and its least distance from the mask's edge."""
Numbers = NDArray[np.uint32]
SIZE, DEPTH = 1, 2
_NO_NEIGHBOUR = len(DIRECTIONS_3D)
_MOST_GROUPS = 5  # of a voxel's 13 earlier neighbours, of which no two touch


def find_zones(field: Field, directions: Directions, equal: Levels, depths: NDArray[np.int16]) -> Zones:
    """`equal` is as in `Neighbourhoods`, and `depths` is laid out like the field's levels."""
    voxels, steps = field.solid.voxels, zone_steps(field.solid, directions)
    numbers, lists = np.empty(len(field.levels), np.uint32), np.empty((2, len(voxels) + 1), np.uint32)
    count = label_zones(voxels, steps, equal, zone_joins(), numbers, lists)
    zones = np.empty((count, 3), dtype=np.uint32)
    measure_zones(field.levels, voxels, depths, numbers, lists[0], zones)
    return zones


def zone_steps(solid: Solid, directions: Directions) -> Places:
    """The step in each direction, then 0 for those that are not taken and for no neighbour."""
    steps = np.zeros(_NO_NEIGHBOUR + 1, dtype=np.uint64)
    steps[: len(directions)] = solid.steps(directions)
    return steps


def zone_matrix(zones: Zones, column: int, top: int) -> tuple[Counts, Indices]:
    """Count zones by grey level and by `SIZE` or `DEPTH`. Returns the matrix and its columns' values."""
    room = largest_value(zones, column) + 1
    places, values = np.zeros(room, dtype=np.uint32), np.empty(room, dtype=np.int64)
    width = assign_columns(zones, column, places, values)
    counts = np.zeros((1, top + 1, width), dtype=np.int32)
    count_zones(zones, column, places, counts[0])
    return counts, values[:width]


@cache
def zone_joins() -> NDArray[np.uint8]:
    """For each set of equal earlier neighbours, as bits: one direction from each group of them that touch.

    Those that touch are one zone already. There is a row for each group, and a last row of no neighbours.
    """
    offsets = np.array(DIRECTIONS_3D)
    touching = (np.abs(offsets[:, None] - offsets).max(axis=2) <= 1) @ (1 << np.arange(len(offsets)))
    reached, lowest = np.zeros(1, dtype=np.int64), np.full(1, _NO_NEIGHBOUR)
    for bit in range(len(offsets)):
        reached = np.append(reached, reached | touching[bit])
        lowest = np.append(lowest, np.minimum(lowest, bit))
    left: Indices = np.arange(len(reached))
    joins = np.empty((_MOST_GROUPS + 1, len(left)), dtype=np.uint8)
    for row in joins:
        row[:], group = lowest[left], left & -left
        while ((grown := reached[group] & left) != group).any():
            group = grown
        left = left & ~group
    return joins


@kernel
def label_zones(
    voxels: Places, steps: Places, equal: Levels, joins: NDArray[np.uint8], numbers: Numbers, lists: Numbers
) -> int:
    """Find the zones by union-find, and return their number.

    `numbers` takes each voxel's part, laid out like the grey levels, and `lists[0]` each part's zone.
    A voxel joins its first equal neighbour's part, or begins one. The few voxels that have several groups of
    equal neighbours are listed, and unite them afterwards. So the pass over all voxels has no branch.
    """
    parents, waiting = lists[0], lists[1]
    parts = listed = np.uint64(0)
    for at in range(len(voxels)):
        voxel, neighbours = voxels[at], equal[at]
        theirs, begins = numbers[voxel - steps[joins[0, neighbours]]], np.uint64(neighbours == 0)
        numbers[voxel] = parts if begins else theirs
        parts += begins
        waiting[listed] = at
        listed += np.uint64(joins[1, neighbours] != _NO_NEIGHBOUR)
    for part in range(parts):
        parents[part] = part
    for group in range(1, _MOST_GROUPS):
        still = np.uint64(0)
        for item in range(listed):
            waiting[still] = index = waiting[item]
            voxel, neighbours = voxels[index], equal[index]
            _unite(parents, numbers[voxel], numbers[voxel - steps[joins[group, neighbours]]])
            still += np.uint64(joins[group + 1, neighbours] != _NO_NEIGHBOUR)
        listed = still
    count = 0
    for part in range(parts):
        parent = parents[part]  # which comes no later, so it has its zone's number already
        parents[part] = count
        parents[part] = parents[parent]
        count += parent == part
    return count


@inner_kernel
def _unite(parents: Numbers, first: int, second: int) -> None:
    """Join two sets under the lower root. Roots are seldom over two steps away, so the loop seldom runs."""
    a, b = parents[parents[first]], parents[parents[second]]
    while (parents[a] != a) | (parents[b] != b):
        parents[a], parents[b] = parents[parents[a]], parents[parents[b]]
        a, b = parents[a], parents[b]
    parents[a] = parents[b] = parents[first] = parents[second] = min(a, b)


@kernel
def measure_zones(
    levels: Levels, voxels: Places, depths: NDArray[np.int16], numbers: Numbers, owners: Numbers, zones: Zones
) -> None:
    """Fill `zones` from what `label_zones` found. `owners` has each part's zone."""
    for row in range(len(zones)):
        zones[row, SIZE], zones[row, DEPTH] = 0, 2**16
    for at in range(len(voxels)):
        voxel = voxels[at]
        zone, level, depth = owners[numbers[voxel]], levels[voxel], np.uint16(depths[voxel])
        zones[zone, 0] = level
        zones[zone, SIZE] += 1
        zones[zone, DEPTH] = min(zones[zone, DEPTH], depth)


@kernel
def largest_value(zones: Zones, column: int) -> int:
    largest = 0
    for zone in range(len(zones)):
        largest = max(largest, zones[zone, column])
    return largest


@kernel
def assign_columns(zones: Zones, column: int, places: Numbers, values: Indices) -> int:
    """List the distinct `values` of a column, and return their number.

    `places` must be zeros. It takes each value's place in the list, from 1.
    """
    width = 0
    for zone in range(len(zones)):
        value = zones[zone, column]
        if not places[value]:
            values[width], places[value] = value, width + 1
            width += 1
    return width


@kernel
def count_zones(zones: Zones, column: int, places: Numbers, counts: Counts) -> None:
    for zone in range(len(zones)):
        counts[zones[zone, 0], places[zones[zone, column]] - np.uint32(1)] += 1
