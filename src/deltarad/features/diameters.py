"""RECIST's long and short axis, in the axial slices of the scan's own grid.

Chords end at the middles of the pixels' outer edges.
"""

import math
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.imaging.box import Mask
from deltarad.imaging.outline import Outline
from deltarad.imaging.solid import Indices, locate

# Beside the main piece, a piece this small is stray marks and no fragment of the lesion.
MIN_FRAGMENT_MM = 3.0
MIN_FRAGMENT_VOXELS = 3
_TIE = 1 + 1e-12


@dataclass(frozen=True)
class Diameters:
    """`slice_index` counts from the start of the lesion's box."""

    long_mm: float
    short_mm: float
    slice_index: int
    fragments: int


def measure_diameters(outline: Outline) -> Diameters:
    """A diameter never spans a gap: each piece is measured alone, and a split lesion adds them up."""
    solid, (_, height, width) = outline.solid, outline.grid.rounded_spacing_mm
    _, rows, columns = solid.padded.shape
    pieces, areas = solid.pieces(), solid.pieces(in_slice=True)
    order = areas.argsort(kind="stable")
    runs, found = solid.runs[order], np.zeros((pieces.max() + 1, 6))
    _longest_chords(
        runs, areas[order], pieces[order], rows, columns, height, width, np.empty((rows, 3)), found
    )
    sections = found.tolist()
    least_voxels = min(MIN_FRAGMENT_VOXELS, max(section[5] for section in sections))
    main, *others = sorted((one for one in sections if one[5] >= least_voxels), key=lambda one: -one[0])
    long_mm = short_mm = 0.0
    fragments = [main, *(one for one in others if one[0] >= MIN_FRAGMENT_MM)]
    for length, dy, dx, first, last, voxels in fragments:
        points = np.empty((2, 4 * min(int(voxels), rows * columns)))
        count = _turned_outline(
            solid.padded, runs[int(first) : int(last)], dy / length, dx / length, height, width, points
        )
        along = points[0, :count].argsort()
        # At right angles to the long axis, to within half a pixel.
        across = _widest(points[0, along], points[1, along], max(height, width) / 2 + 1e-9)
        long_mm, short_mm = long_mm + length, short_mm + min(across, length)
    return Diameters(long_mm, short_mm, int(runs[int(main[3]), 0]) // (rows * columns) - 1, len(fragments))


@kernel
def _longest_chords(
    runs: Indices,
    areas: Indices,
    pieces: Indices,
    rows: int,
    columns: int,
    height: float,
    width: float,
    spans: Floats,
    found: Floats,
) -> None:
    """For each piece: its longest chord's length, rise and run, its area's runs, and its voxels."""
    first = count = 0
    for run in range(len(runs)):
        (_, y, x), length, piece = (
            locate(runs[run, 0], rows, columns),
            runs[run, 1] - runs[run, 0],
            pieces[run],
        )
        found[piece, 5] += length
        if count == 0 or spans[count - 1, 0] != y:
            spans[count, 0], spans[count, 1] = y, x
            count += 1
        spans[count - 1, 2] = x + length - 1
        if run + 1 < len(runs) and areas[run + 1] == areas[run]:
            continue
        best = found[piece, 0] ** 2 * _TIE
        for left in range(count):
            for right in range(count):
                dy, dx = (
                    (spans[right, 0] - spans[left, 0]) * height,
                    (spans[right, 2] - spans[left, 1]) * width,
                )
                # The chord leaves both pixels by their sides, or by the top and the bottom.
                for rise, reach in ((dy, dx + width), (dy + math.copysign(height, dy), dx)):
                    if rise * rise + reach * reach > best:
                        best = (rise * rise + reach * reach) * _TIE
                        found[piece, 0], found[piece, 1], found[piece, 2] = (
                            math.hypot(rise, reach),
                            rise,
                            reach,
                        )
                        found[piece, 3], found[piece, 4] = first, run + 1
        first, count = run + 1, 0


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
