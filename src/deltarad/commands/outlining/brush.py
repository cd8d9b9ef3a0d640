"""Painting and erasing an outline, one slice at a time."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from deltarad.arrays import Floats
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.geometry import Grid
from deltarad.imaging.outline import Outline


def stroke(grid: Grid, axis: int, path_mm: Sequence[Sequence[float]], radius_mm: float) -> Outline | None:
    """The voxels within the radius of a path, in the slice across `axis` where the path starts."""
    path = (np.asarray(path_mm, dtype=np.float64) - grid.origin_mm) @ grid.indices_per_mm
    path[:, axis] = np.round(path[0, axis])
    spacing = np.array(grid.spacing_mm)
    reach = np.where(np.arange(3) == axis, 0, radius_mm / spacing)
    box = _box_round(path, reach, grid)
    if min(box.shape) <= 0:
        return None
    painted = np.zeros(box.shape, dtype=np.bool_)
    for start, end in pairwise([path[0], *path]):
        part = _box_round(np.array([start, end]), reach, grid)
        if min(part.shape) > 0:
            offsets = (np.moveaxis(np.indices(part.shape), 0, -1) + part.start - start) * spacing
            step = (end - start) * spacing
            along = np.clip(offsets @ step / (step @ step or 1), 0, 1)
            distances = np.linalg.norm(offsets - along[..., None] * step, axis=-1)
            # However small the brush, it paints the voxel under it.
            is_under = (np.abs(offsets) <= spacing / 2).all(axis=-1)
            painted[part.slices_in(box)] |= (distances <= radius_mm) | is_under
    return cropped(grid, box, painted)


def without(outline: Outline, other: Outline) -> Outline | None:
    box = Box.enclosing([outline.box, other.box])
    return cropped(outline.grid, box, spread(outline, box) & ~spread(other, box))


def spread(outline: Outline, box: Box) -> Mask:
    """The outline's voxels as an array of the shape of `box`, which must enclose it."""
    inside = np.zeros(box.shape, dtype=np.bool_)
    inside[outline.box.slices_in(box)] = outline.inside
    return inside


def cropped(grid: Grid, box: Box, inside: Mask) -> Outline | None:
    if not inside.any():
        return None
    tight = Box.around(inside)
    start, stop = (tuple(np.add(box.start, end).tolist()) for end in (tight.start, tight.stop))
    return Outline(grid, Box(start, stop), np.ascontiguousarray(inside[tight.slices]))


def _box_round(indices: Floats, reach: Floats, grid: Grid) -> Box:
    low, high = np.floor(indices.min(axis=0) - reach), np.ceil(indices.max(axis=0) + reach) + 1
    return Box(tuple(map(int, low)), tuple(map(int, high))).cut_to(grid.shape)
