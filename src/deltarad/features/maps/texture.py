"""The texture families in every window, by the kernels that count and sum up a whole lesion.

A window's matrices span only its own range of grey levels, which keeps them small. The formulas are told
how many levels lie below.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel
from deltarad.features.families.common import fill_means
from deltarad.features.families.cooccurrence import fill_cooccurrence
from deltarad.features.families.emphasis import fill_emphasis
from deltarad.features.families.tone_difference import tone_difference_of
from deltarad.features.maps.windows import Windows
from deltarad.features.matrices.grey import Counts, Levels
from deltarad.features.matrices.neighbours import CHUNK, NEIGHBOURS, compare
from deltarad.features.matrices.pairs import count_pairs
from deltarad.features.matrices.runs import finish_runs, trace_runs
from deltarad.features.names.emphasis import FORMULAS
from deltarad.features.names.terms import COOCCURRENCE, NEIGHBOURHOOD_TONE
from deltarad.features.region import Intensities
from deltarad.imaging.solid import Directions, Indices, Places, Solid

MERGED, MEAN = -2, -1
"""The rows of `local_pairs` that follow those of the directions."""

_Cube = tuple[Places, Places, Levels, Places]
"""A window's offsets, their places in a cube with a border of zeros, the cube, and room for its voxels."""
_Comparing = tuple[Levels, Indices, Counts, Levels]
"""Room for the `sums`, `tones`, `dependence` and `bits` of `compare`."""


def local_pairs(
    found: Intensities, windows: Windows, directions: Directions, *, of_runs: bool
) -> Iterator[Floats]:
    """Batches of GLCM or GLRLM features: by window, by direction and then `MERGED` and `MEAN`, by feature."""
    levels, (cube, steps) = windows.laid_out(found.levels, 0), _cube(windows, directions)
    side, matrices, lengths = level_span(found) + 1, len(directions) + 1, np.arange(max(windows.shape) + 3)
    pairs, runs = (np.empty(matrices * side * columns, dtype=np.int32) for columns in (side, len(lengths)))
    margins, by_size = np.empty(matrices * 3 * 2 * side, dtype=np.int64), np.empty(matrices * len(lengths))
    tracing = np.empty((3, len(windows.offsets)), dtype=np.uint32), np.empty_like(cube[2])
    comparing, top = _room_to_compare(windows, side), len(found.level_counts) - 1
    for corners in windows.batches():
        rows = np.empty((len(corners), matrices + 1, len(FORMULAS if of_runs else COOCCURRENCE)))
        if of_runs:
            _runs(levels, corners, cube, steps, comparing, tracing, pairs, runs, lengths, by_size, rows)
        else:
            _pairs(levels, corners, cube, steps, pairs, margins, top, rows)
        yield rows


def local_neighbours(
    found: Intensities, windows: Windows, directions: Directions, *, of_tones: bool
) -> Iterator[Floats]:
    """Batches of NGTDM or NGLDM features, with a row a feature and a column a window."""
    levels, (cube, steps) = windows.laid_out(found.levels, 0), _cube(windows, directions)
    side, sizes = level_span(found) + 1, np.arange(NEIGHBOURS + 2)
    comparing, present, by_size = _room_to_compare(windows, side), np.empty((side, 3)), np.empty(len(sizes))
    for corners in windows.batches():
        rows = np.empty((len(corners), len(NEIGHBOURHOOD_TONE if of_tones else FORMULAS)))
        _neighbours(levels, corners, cube, steps, comparing, present, sizes, by_size, of_tones, rows)
        yield rows.T


def _room_to_compare(windows: Windows, side: int) -> _Comparing:
    return (
        np.empty((4, CHUNK), dtype=np.uint16),
        np.zeros((side, NEIGHBOURS + 1), dtype=np.int64),
        np.zeros((side, NEIGHBOURS + 2), dtype=np.int32),
        np.empty((2, len(windows.offsets)), dtype=np.uint16),
    )


def level_span(found: Intensities) -> int:
    """The grey levels from the region's lowest to its highest."""
    return len(found.level_counts) - int(found.level_counts.nonzero()[0][0])


def _cube(windows: Windows, directions: Directions) -> tuple[_Cube, Places]:
    """Make the cube that each window is copied into, and each direction as a step in it."""
    solid = Solid(np.ones(windows.shape, dtype=np.bool_), border=int(np.abs(directions).max()))
    levels = np.zeros(solid.padded.size, dtype=np.uint16)
    return (windows.offsets, solid.voxels, levels, np.empty_like(solid.voxels)), solid.steps(directions)


@inner_kernel
def zeros(room: NDArray[Any], count: int) -> NDArray[Any]:
    """The start of `room`, cleared."""
    used = room[:count]
    for at in range(len(used)):
        used[at] = 0
    return used


@inner_kernel
def _cut_out(levels: Levels, corner: np.uint64, cube: _Cube) -> tuple[int, int, int]:
    """Copy a window into the cube, with its lowest level as 1.

    Returns its count of voxels, the levels below its lowest, and the side of its matrices.
    """
    offsets, places, copy, voxels = cube
    below, highest, count = np.uint16(2**16 - 1), np.uint16(0), np.uint64(0)
    for at in range(len(offsets)):
        level = levels[corner + offsets[at]]
        # Level 0, outside the region, wraps round to the top.
        below, highest = min(below, np.uint16(level - np.uint16(1))), max(highest, level)
    for at in range(len(offsets)):
        level = levels[corner + offsets[at]]
        copy[places[at]], voxels[count] = max(level, below) - below, places[at]
        count += np.uint64(level != 0)
    return int(np.int64(count)), int(np.int64(below)), int(np.int64(highest) - np.int64(below) + 1)


@kernel
def _pairs(
    levels: Levels,
    corners: Places,
    cube: _Cube,
    steps: Places,
    for_pairs: Counts,
    for_margins: Indices,
    top: int,
    found: Floats,
) -> None:
    matrices = len(steps) + 1
    for window in range(len(corners)):
        count, below, side = _cut_out(levels, corners[window], cube)
        pairs = zeros(for_pairs, matrices * side * side).reshape((matrices, side, side))
        count_pairs(cube[2], cube[3][:count], steps, len(steps), pairs)
        rows, margins = (
            found[window],
            zeros(for_margins, matrices * 6 * side).reshape((matrices, 3, 2 * side)),
        )
        fill_cooccurrence(pairs, below, top, margins, rows)
        fill_means(rows[: len(steps)], rows[MEAN])


@kernel
def _runs(
    levels: Levels,
    corners: Places,
    cube: _Cube,
    steps: Places,
    comparing: _Comparing,
    tracing: tuple[NDArray[np.uint32], Levels],
    for_pairs: Counts,
    for_runs: Counts,
    lengths: Indices,
    for_sizes: Floats,
    found: Floats,
) -> None:
    (sums, tones, dependence, bits), matrices, width = comparing, len(steps) + 1, len(lengths)
    for window in range(len(corners)):
        count, below, side = _cut_out(levels, corners[window], cube)
        pairs = zeros(for_pairs, matrices * side * side).reshape((matrices, side, side))
        runs = zeros(for_runs, matrices * side * width).reshape((matrices, side, width))
        voxels, none = cube[3][:count], int(np.int64(0))
        count_pairs(cube[2], voxels, steps, none, pairs)
        compare(cube[2], voxels, steps, sums, tones, dependence, bits)
        trace_runs(cube[2], voxels, steps, bits[1], tracing[0], tracing[1], runs)
        finish_runs(pairs, runs, len(steps))
        rows, by_size = found[window], zeros(for_sizes, matrices * width).reshape((matrices, width))
        fill_emphasis(runs, below, lengths, none, by_size, rows)
        fill_means(rows[: len(steps)], rows[MEAN])


@kernel
def _neighbours(
    levels: Levels,
    corners: Places,
    cube: _Cube,
    steps: Places,
    comparing: _Comparing,
    present: Floats,
    sizes: Indices,
    for_sizes: Floats,
    of_tones: bool,
    found: Floats,
) -> None:
    sums, for_tones, for_dependence, bits = comparing
    flat_tones, flat_dependence = for_tones.reshape(-1), for_dependence.reshape(-1)
    for window in range(len(corners)):
        count, below, side = _cut_out(levels, corners[window], cube)
        tones = zeros(flat_tones, side * (NEIGHBOURS + 1)).reshape((side, NEIGHBOURS + 1))
        dependence = zeros(flat_dependence, side * len(sizes)).reshape((1, side, len(sizes)))
        compare(cube[2], cube[3][:count], steps, sums, tones, dependence[0], bits)
        if of_tones:
            own = tone_difference_of(tones, dependence[0], below, present)
            for feature in range(len(own)):
                found[window, feature] = own[feature]
        else:
            by_size = zeros(for_sizes, len(sizes)).reshape((1, len(sizes)))
            fill_emphasis(dependence, below, sizes, count, by_size, found[window : window + 1])
