"""RECIST's long and short axis, in the axial slices of the scan's own grid."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deltarad.imaging.chords import longest_chord
from deltarad.imaging.geometry import Floats
from deltarad.imaging.outline import Outline
from deltarad.imaging.regions import Field
from deltarad.imaging.resampling import padded

# Beside the main piece, a piece this small is stray marks and no fragment of the lesion.
MIN_FRAGMENT_MM = 3.0
MIN_FRAGMENT_VOXELS = 3


@dataclass(frozen=True)
class Diameters:
    """`slice_index` counts from the start of the lesion's box."""

    long_mm: float
    short_mm: float
    slice_index: int


def measure_diameters(outline: Outline) -> Diameters:
    """A diameter never spans a gap: each piece is measured alone, and a split lesion adds them up."""
    field = Field(padded(outline.inside, 1, np.int16))
    pieces = field.zones()
    voxels_in_piece = np.bincount(pieces)
    counted = voxels_in_piece >= min(MIN_FRAGMENT_VOXELS, voxels_in_piece.max())
    spacing_mm = outline.grid.rounded_spacing_mm
    longest: dict[int, tuple[float, Floats, Floats]] = {}
    for bound_mm, voxel, points in _islands(field, spacing_mm):
        piece = int(pieces[voxel])
        best_mm = longest[piece][0] if piece in longest else 0.0
        if counted[piece] and bound_mm > best_mm:
            chord = longest_chord(points)
            if (length_mm := math.hypot(*chord)) > best_mm:
                longest[piece] = length_mm, chord, points
    main, *others = sorted(longest.values(), key=lambda found: -found[0])
    fragments = [main, *(found for found in others if found[0] >= MIN_FRAGMENT_MM)]
    return Diameters(
        long_mm=sum(length_mm for length_mm, _, _ in fragments),
        short_mm=sum(_across(chord, points, max(spacing_mm[1:])) for _, chord, points in fragments),
        slice_index=round(main[2][0, 0] / spacing_mm[0]) - 1,
    )


def _islands(field: Field, spacing_mm: tuple[float, ...]) -> list[tuple[float, int, Floats]]:
    """Each connected area of a slice: a bound on its diameter, one of its voxels, and its outline.

    They come in descending order of the bound, so that most need not be measured.
    """
    points, voxels = _outline_points(field)
    islands = field.zones(in_slice=True)[voxels]
    order = np.argsort(islands, kind="stable")
    points, islands = points[order] * spacing_mm, islands[order]
    counts = np.bincount(islands)
    starts = np.cumsum(counts) - counts
    centres = (np.minimum.reduceat(points, starts) + np.maximum.reduceat(points, starts)) / 2
    _, dy, dx = (points - np.repeat(centres, counts, axis=0)).T
    bounds = 2 * np.sqrt(np.maximum.reduceat(dy * dy + dx * dx, starts))
    found = zip(bounds.tolist(), voxels[order[starts]].tolist(), np.split(points, starts[1:]), strict=True)
    return sorted(found, key=lambda island: -island[0])


def _outline_points(field: Field) -> tuple[Floats, NDArray[np.intp]]:
    """The middles of the pixel edges between lesion and background, and the voxel that each belongs to."""
    points, owners = [], []
    for direction in ((0, 0, 1), (0, 1, 0)):
        (step,) = field.steps([direction])
        before = np.flatnonzero(field.flat[:-step] != field.flat[step:])
        points.append(np.column_stack(np.unravel_index(before, field.levels.shape)) + np.divide(direction, 2))
        owners.append(np.where(field.flat[before] != 0, before, before + step))
    return np.concatenate(points), np.searchsorted(field.voxels, np.concatenate(owners))


def _across(long_axis: Floats, points: Floats, pixel_mm: float) -> float:
    """The longest chord at right angles to the long axis, to within half a pixel."""
    _, dy, dx = long_axis / math.hypot(*long_axis)
    along, across = points[:, 1] * dy + points[:, 2] * dx, points[:, 1] * dx - points[:, 2] * dy
    on_line = np.zeros_like(points)
    on_line[:, 0] = across
    return abs(float(longest_chord(on_line, level=along, within=pixel_mm / 2 + 1e-9)[0]))
