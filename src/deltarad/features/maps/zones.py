"""The zone families in every window. Which neighbours are equal is found once, for the whole region."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.features.families.emphasis import fill_emphasis
from deltarad.features.maps.texture import level_span, zeros
from deltarad.features.maps.windows import Windows
from deltarad.features.matrices.grey import Counts, Field, Levels
from deltarad.features.matrices.neighbours import compare_neighbours
from deltarad.features.matrices.zones import (
    DEPTH,
    Numbers,
    Zones,
    assign_columns,
    count_zones,
    label_zones,
    measure_zones,
    zone_joins,
    zone_steps,
)
from deltarad.features.names.emphasis import FORMULAS
from deltarad.features.region import Intensities
from deltarad.imaging.solid import DIRECTIONS_3D, Directions, Indices, Places

_Region = tuple[Levels, Levels, NDArray[np.int16], Numbers]
"""Laid out flat: the levels, the bits of equal neighbours, the depths, and room for the zones' numbers."""
_Window = tuple[Places, Levels, Places, Levels]
"""Its offsets, the bits of each one's neighbours within it, and room for its voxels and their bits."""


def local_zones(
    found: Intensities, windows: Windows, directions: Directions, column: int
) -> Iterator[Floats]:
    """Batches of GLSZM or GLDZM features, with a row a feature and a column a window.

    A zone ends at the window's edge, but its distance is still to the edge of the whole region.
    """
    grey, size = Field.of(windows.solid, found.levels, len(found.level_counts) - 1), len(windows.offsets)
    equal = windows.laid_out(compare_neighbours(grey, directions).equal, 0)
    depths = np.zeros(len(equal), dtype=np.int16)
    if column == DEPTH:
        shape = found.region.shape
        own = shape.depths(in_slice=directions != DIRECTIONS_3D).reshape(shape.padded.shape)
        depths = windows.laid_out(own[1:-1, 1:-1, 1:-1][found.region.kept.inside], 0)
    region = grey.levels, equal, depths, np.empty(len(equal), dtype=np.uint32)
    window = (
        windows.offsets,
        _within(windows, directions),
        np.empty(size, np.uint64),
        np.empty(size, np.uint16),
    )
    labelling = zone_steps(windows.solid, directions), zone_joins(), np.empty((2, size + 1), dtype=np.uint32)
    zones = np.empty((size + 1, 3), dtype=np.uint32)
    places = np.zeros(max(size, int(depths.max())) + 1, dtype=np.uint32)
    sizes, by_size = np.empty(size + 1, dtype=np.int64), np.empty(size)
    counts = np.empty((level_span(found) + 1) * size, dtype=np.int32)
    for corners in windows.batches():
        rows = np.empty((len(corners), len(FORMULAS)))
        _zones(region, corners, window, *labelling, zones, column, places, sizes, counts, by_size, rows)
        yield rows.T[:-1]  # IBSI has the energy for dependence only


def _within(windows: Windows, directions: Directions) -> Levels:
    behind = windows.indices.T[:, None] - np.array(directions)
    is_within = ((behind >= 0) & (behind < windows.shape)).all(axis=2)
    return np.asarray(is_within @ (1 << np.arange(len(directions))), dtype=np.uint16)


@kernel
def _zones(
    region: _Region,
    corners: Places,
    window: _Window,
    steps: Places,
    joins: NDArray[np.uint8],
    lists: Numbers,
    room: Zones,
    column: int,
    places: Numbers,
    sizes: Indices,
    for_counts: Counts,
    for_sizes: Floats,
    found: Floats,
) -> None:
    """Fill a row of `found` for each window. Its matrix has a column for each size that occurs."""
    (levels, equal, depths, numbers), (offsets, within, voxels, bits) = region, window
    for row in range(len(corners)):
        used = np.uint64(0)
        for at in range(len(offsets)):
            voxel = corners[row] + offsets[at]
            voxels[used], bits[used] = voxel, equal[voxel] & within[at]
            used += np.uint64(levels[voxel] != 0)
        count = int(np.int64(used))
        zones = room[: label_zones(voxels[:count], steps, bits, joins, numbers, lists)]
        measure_zones(levels, voxels[:count], depths, numbers, lists[0], zones)
        lowest = highest = int(np.int64(zones[0, 0]))
        for zone in range(len(zones)):
            lowest, highest = min(lowest, zones[zone, 0]), max(highest, zones[zone, 0])
        width = assign_columns(zones, column, places, sizes)
        for zone in range(len(zones)):
            zones[zone, 0] -= lowest - 1
        side = highest - lowest + 2
        counts, by_size = zeros(for_counts, side * width).reshape((1, side, width)), zeros(for_sizes, width)
        count_zones(zones, column, places, counts[0])
        fill_emphasis(counts, lowest - 1, sizes, count, by_size.reshape((1, width)), found[row : row + 1])
        for at in range(width):
            places[sizes[at]] = 0
