"""RECIST's long and short axis, in the axial slices of the scan's own grid."""

import math
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats
from deltarad.imaging.chords import longest_chord
from deltarad.imaging.outline import Outline
from deltarad.imaging.regions import Field, Indices, padded

# Beside the main piece, a piece this small is stray marks and no fragment of the lesion.
MIN_FRAGMENT_MM = 3.0
MIN_FRAGMENT_VOXELS = 3

_SIDES = [(0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]


@dataclass(frozen=True)
class Diameters:
    """`slice_index` counts from the start of the lesion's box."""

    long_mm: float
    short_mm: float
    slice_index: int


@dataclass(frozen=True)
class _Section:
    """A connected area of one slice: its outline in mm, and its longest chord."""

    points: Floats
    chord: Floats

    @property
    def length_mm(self) -> float:
        return math.hypot(*self.chord)


def measure_diameters(outline: Outline) -> Diameters:
    """A diameter never spans a gap: each piece is measured alone, and a split lesion adds them up."""
    spacing_mm = outline.grid.rounded_spacing_mm
    sections = _longest_sections(Field(padded(outline.inside, 1, np.int16)), spacing_mm)
    main, *others = sorted(sections, key=lambda section: -section.length_mm)
    fragments = [main, *(section for section in others if section.length_mm >= MIN_FRAGMENT_MM)]
    return Diameters(
        long_mm=sum(section.length_mm for section in fragments),
        short_mm=sum(_across(section, max(spacing_mm[1:])) for section in fragments),
        slice_index=round(main.points[0, 0] / spacing_mm[0]) - 1,
    )


def _longest_sections(field: Field, spacing_mm: tuple[float, ...]) -> list[_Section]:
    """One for each piece. Areas are taken in descending order of a bound, so most need no measuring."""
    pieces, areas = field.zones(), field.zones(in_slice=True)
    voxels_in_piece = np.bincount(pieces, field.runs.lengths)
    counted = voxels_in_piece >= min(MIN_FRAGMENT_VOXELS, voxels_in_piece.max())
    by_area = np.argsort(areas, kind="stable")
    edges = np.searchsorted(areas[by_area], np.arange(areas.max() + 2))
    bounds_mm = _bounds_mm(field, by_area, edges, spacing_mm)
    longest: dict[int, _Section] = {}
    for area in np.argsort(-bounds_mm, kind="stable").tolist():
        runs = by_area[edges[area] : edges[area + 1]]
        piece = int(pieces[runs[0]])
        best_mm = longest[piece].length_mm if piece in longest else 0.0
        if counted[piece] and bounds_mm[area] > best_mm:
            points = _outline_points(field, field.runs.voxels(runs)) * spacing_mm
            section = _Section(points, longest_chord(points))
            if section.length_mm > best_mm:
                longest[piece] = section
    return list(longest.values())


def _bounds_mm(field: Field, by_area: Indices, edges: Indices, spacing_mm: tuple[float, ...]) -> Floats:
    """The diameter of a circle around each area, centred on its box."""
    _, rows, firsts = field.indices(field.runs.starts[by_area]).T
    lasts, starts, counts = firsts + field.runs.lengths[by_area] - 1, edges[:-1], np.diff(edges)
    # Twice each run's distance from the centre, to the voxel at its farther end.
    twice_y = np.repeat(rows[starts] + rows[edges[1:] - 1], counts)
    twice_x = np.repeat(np.minimum.reduceat(firsts, starts) + np.maximum.reduceat(lasts, starts), counts)
    dy, dx = np.abs(2 * rows - twice_y), np.maximum(twice_x - 2 * firsts, 2 * lasts - twice_x)
    _, height, width = spacing_mm
    reach = np.maximum(np.hypot((dy + 1) * height, dx * width), np.hypot(dy * height, (dx + 1) * width))
    return np.asarray(np.maximum.reduceat(reach, starts))


def _outline_points(field: Field, voxels: Indices) -> Floats:
    """The middles of the pixel edges between these voxels and the background."""
    side, voxel = np.nonzero(field.flat[field.steps(_SIDES)[:, None] + voxels] == 0)
    return np.asarray(field.indices(voxels[voxel]) + np.divide(_SIDES, 2)[side])


def _across(section: _Section, pixel_mm: float) -> float:
    """The longest chord at right angles to the long axis, to within half a pixel."""
    points, (_, dy, dx) = section.points, section.chord / section.length_mm
    along, across = points[:, 1] * dy + points[:, 2] * dx, points[:, 1] * dx - points[:, 2] * dy
    on_line = np.zeros_like(points)
    on_line[:, 0] = across
    width_mm = abs(float(longest_chord(on_line, level=along, within=pixel_mm / 2 + 1e-9)[0]))
    return min(width_mm, section.length_mm)  # which rounding error could pass
