"""Small pictures of a lesion in three planes, for the review page."""

import math

import numpy as np

from deltarad.features.record import Spot, Thumbnail
from deltarad.imaging.box import Box
from deltarad.imaging.coarse_copy import CoarseCopy
from deltarad.imaging.crops import Crop
from deltarad.imaging.geometry import Grid
from deltarad.imaging.outline import Outline

CONTEXT_MM = 12.0
_SIDE_PIXELS = 96


def thumbnails(outline: Outline, crop: Crop, axial_slice: int, count: int = 3) -> tuple[Thumbnail, ...]:
    """The axial slice of the long axis, and the coronal and sagittal planes with the most of the lesion."""
    inside = outline.inside
    planes = [axial_slice, *(inside.sum(axis=(0, summed)).argmax() for summed in (2, 1)[: count - 1])]
    margins = [math.ceil(CONTEXT_MM / spacing) for spacing in outline.grid.rounded_spacing_mm]
    shown = outline.box.grown(margins).cut_to(outline.grid.shape)
    values, first = crop.within(shown), np.subtract(outline.box.start, shown.start)
    placed, views = outline.box.slices_in(shown), []
    for axis, plane in enumerate(planes):
        down, across = (other for other in range(3) if other != axis)
        hu, section = values[(slice(None),) * axis + (first[axis] + plane,)], inside.take(plane, axis)
        drawn = np.zeros(hu.shape, dtype=np.bool_)
        drawn[placed[down], placed[across]] = section
        rows, columns = (math.ceil(side / _SIDE_PIXELS) for side in hu.shape)
        sampled = np.s_[:: rows if axis == 0 else -rows, ::columns]  # the head goes at the top
        spacing = outline.grid.rounded_spacing_mm
        views.append(
            Thumbnail(
                hu[sampled].copy(),
                drawn[sampled].copy(),
                (spacing[across] * columns, spacing[down] * rows),
            )
        )
    return tuple(views)


def locator(outline: Outline, coarse: CoarseCopy, *, is_ct: bool) -> Thumbnail:
    """The whole coronal plane through the lesion, in grey levels from 0 to 255, with the lesion's extent."""
    grid, values = coarse.grid, coarse.values()
    corners = (outline.grid.to_world(outline.box.corners) - grid.origin_mm) @ grid.indices_per_mm
    indices = np.rint(corners).astype(int).clip(0, np.array(grid.shape) - 1)
    (low, front, left), (high, back, right) = indices.min(axis=0), indices.max(axis=0)
    plane = values[:, (front + back) // 2]
    inside = np.zeros(plane.shape, dtype=np.bool_)
    inside[low : high + 1, left : right + 1] = True
    # A CT's soft tissue gets most of the grey scale, so that organs show as well as lung and bone.
    levels = (-1000, -150, 300) if is_ct else np.interp((0, 0.25, 1), (0, 1), (plane.min(), plane.max()))
    greys = np.interp(plane, levels, (0, 64, 255)).astype(np.uint8)
    return Thumbnail(greys[::-1].copy(), inside[::-1].copy(), (grid.spacing_mm[2], grid.spacing_mm[0]))


def ball_at(spot: Spot, grid: Grid) -> Outline | None:
    """The spot as an outline on a canonical grid, or None if its centre lies outside."""
    centre = np.rint((np.array(spot.centre_mm) - grid.origin_mm) @ grid.indices_per_mm)
    if not ((centre >= 0) & (centre < grid.shape)).all():
        return None
    middle, radii = (
        centre.astype(int).tolist(),
        np.maximum(spot.diameter_mm / 2 / np.array(grid.spacing_mm), 1),
    )
    box = (
        Box(tuple(middle), tuple(at + 1 for at in middle))
        .grown(radii.astype(int).tolist())
        .cut_to(grid.shape)
    )
    z, y, x = (
        (axis - at) / radius for axis, at, radius in zip(np.ogrid[box.slices], middle, radii, strict=True)
    )
    return Outline(grid, box, z**2 + y**2 + x**2 <= 1)
