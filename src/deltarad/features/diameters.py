"""RECIST's long and short axis, in the axial slices of the scan's own grid.

Chords end at the middles of the pixels' outer edges.
"""

import math
from typing import NamedTuple

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel
from deltarad.imaging.box import Mask
from deltarad.imaging.outline import Outline
from deltarad.imaging.solid import Indices, locate

# Beside the main piece, a piece this small is stray marks and no fragment of the lesion.
MIN_FRAGMENT_MM = 3.0
MIN_FRAGMENT_VOXELS = 3
_TIE = 1 + 1e-12
# A piece's row: its longest chord, in mm; the runs of the area that holds it; its voxels; its longest run.
_LENGTH, _RISE, _REACH, _FIRST_RUN, _STOP_RUN, _VOXELS, _LONGEST_RUN = range(7)
# After its start and stop, a run's row has its area (a connected part of a slice) and its piece.
_AREA, _PIECE = 2, 3


class Diameters(NamedTuple):
    """`slice_index` counts from the start of the lesion's box."""

    long_mm: float
    short_mm: float
    slice_index: int
    fragments: int


def measure_diameters(outline: Outline) -> Diameters:
    """Measure the long and the short axis.

    A diameter never spans a gap: each piece is measured alone, and a split lesion adds them up.
    """
    solid, (_, height, width) = outline.solid, outline.grid.rounded_spacing_mm
    _, rows, columns = solid.padded.shape
    pieces, areas = solid.pieces, solid.areas()
    runs = np.empty((len(areas), 4), dtype=np.int64)
    count = _sort_by_area(solid.runs, areas, pieces, np.zeros(len(areas) + 1, dtype=np.int64), runs)
    found = np.zeros((count, _LONGEST_RUN + 1))
    _longest_chords(runs, rows, columns, height, width, np.empty((rows, 3)), found)
    fragments = _fragments(found.tolist())
    long_mm = short_mm = 0.0
    for length, dy, dx, first, stop, voxels, _ in fragments:
        points = np.empty((2, 4 * min(int(voxels), rows * columns)))
        count = _turned_outline(
            solid.padded, runs[int(first) : int(stop)], dy / length, dx / length, height, width, points
        )
        ordered = points.take(points[0, :count].argsort(), axis=1)
        # At right angles to the long axis, to within half a pixel.
        across = _widest(ordered[0], ordered[1], max(height, width) / 2 + 1e-9)
        long_mm, short_mm = long_mm + length, short_mm + min(across, length)
    slice_index = int(runs[int(fragments[0][_FIRST_RUN]), 0]) // (rows * columns) - 1
    return Diameters(long_mm, short_mm, slice_index, len(fragments))


def _fragments(pieces: list[list[float]]) -> list[list[float]]:
    """The pieces that are no stray marks, longest first."""
    least = min(MIN_FRAGMENT_VOXELS, max(piece[_VOXELS] for piece in pieces))
    main, *others = sorted((one for one in pieces if one[_VOXELS] >= least), key=lambda one: -one[_LENGTH])
    return [main, *(one for one in others if one[_LENGTH] >= MIN_FRAGMENT_MM)]


@kernel
def _sort_by_area(runs: Indices, areas: Indices, pieces: Indices, starts: Indices, by_area: Indices) -> int:
    """Fill `by_area` by a counting sort, and return the number of pieces. `starts` must be zeros."""
    for run in range(len(runs)):
        starts[areas[run] + 1] += 1
    for area in range(1, len(starts)):
        starts[area] += starts[area - 1]
    count = 0
    for run in range(len(runs)):
        at, count = starts[areas[run]], max(count, pieces[run] + 1)
        by_area[at, 0], by_area[at, 1] = runs[run, 0], runs[run, 1]
        by_area[at, _AREA], by_area[at, _PIECE] = areas[run], pieces[run]
        starts[areas[run]] += 1
    return count


@kernel
def _longest_chords(
    runs: Indices, rows: int, columns: int, height: float, width: float, spans: Floats, found: Floats
) -> None:
    """Fill each piece's row of `found`. The runs are in order of their area."""
    for run in range(len(runs)):
        length, piece = runs[run, 1] - runs[run, 0], runs[run, _PIECE]
        found[piece, _VOXELS] += length
        found[piece, _LONGEST_RUN] = max(found[piece, _LONGEST_RUN], length)
    first = count = 0
    for run in range(len(runs)):
        (_, y, x), piece = locate(runs[run, 0], rows, columns), runs[run, _PIECE]
        if count == 0 or spans[count - 1, 0] != y:
            spans[count, 0], spans[count, 1] = y, x
            count += 1
        spans[count - 1, 2] = x + runs[run, 1] - runs[run, 0] - 1
        if run + 1 == len(runs) or runs[run + 1, _AREA] != runs[run, _AREA]:
            if _lengthen_chord(spans, count, height, width, found, piece):
                found[piece, _FIRST_RUN], found[piece, _STOP_RUN] = first, run + 1
            first, count = run + 1, 0


@inner_kernel
def _lengthen_chord(
    spans: Floats, count: int, height: float, width: float, found: Floats, piece: int
) -> bool:
    """Look in one area for a chord that is longer than the piece's so far, and return whether there is one.

    The first `count` of `spans` are the area's rows, each with its first and last column.
    """
    before = found[piece, _LENGTH]
    best, known = before**2 * _TIE, max(before, found[piece, _LONGEST_RUN] * width)
    if _enclosing_diameter(spans, count, height, width) < known:
        return False
    for left in range(count):
        for right in range(count):
            dy, dx = (spans[right, 0] - spans[left, 0]) * height, (spans[right, 2] - spans[left, 1]) * width
            # The chord leaves both pixels by their sides, or by the top and the bottom.
            for rise, reach in ((dy, dx + width), (dy + math.copysign(height, dy), dx)):
                if rise * rise + reach * reach > best:
                    best = (rise * rise + reach * reach) * _TIE
                    found[piece, _LENGTH] = math.hypot(rise, reach)
                    found[piece, _RISE], found[piece, _REACH] = rise, reach
    return bool(found[piece, _LENGTH] > before)


@inner_kernel
def _enclosing_diameter(spans: Floats, count: int, height: float, width: float) -> float:
    """The diameter of a circle that holds all of an area's pixels, and so bounds its chords."""
    leftmost, rightmost, largest = spans[0, 1], spans[0, 2], 0.0
    for row in range(count):
        leftmost, rightmost = min(leftmost, spans[row, 1]), max(rightmost, spans[row, 2])
    middle_y, middle_x = (spans[0, 0] + spans[count - 1, 0]) / 2, (leftmost + rightmost) / 2
    for row in range(count):
        dy, dx = abs(spans[row, 0] - middle_y), max(middle_x - spans[row, 1], spans[row, 2] - middle_x)
        largest = max(largest, ((dy + 0.5) * height) ** 2 + ((dx + 0.5) * width) ** 2)
    return 2 * math.sqrt(largest)


@kernel
def _turned_outline(
    mask: Mask, runs: Indices, sine: float, cosine: float, height: float, width: float, points: Floats
) -> int:
    """The middles of an area's outer edges, in mm along its long axis and across it."""
    count = 0
    for run in range(len(runs)):
        z, y, start = locate(runs[run, 0], mask.shape[1], mask.shape[2])
        for x in range(start, start + runs[run, 1] - runs[run, 0]):
            for dy, dx in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                if not mask[z, y + dy, x + dx]:
                    down, right = (y + dy / 2) * height, (x + dx / 2) * width
                    points[0, count], points[1, count] = (
                        down * sine + right * cosine,
                        down * cosine - right * sine,
                    )
                    count += 1
    return count


@kernel
def _widest(along: Floats, across: Floats, within: float) -> float:
    widest = 0.0
    for first in range(len(along)):
        second = first + 1
        while second < len(along) and along[second] <= along[first] + within:
            widest = max(widest, abs(across[second] - across[first]))
            second += 1
    return widest
