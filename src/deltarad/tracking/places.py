"""Outlines and scans as places in the patient. Points are LPS millimetres."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from deltarad.arrays import Bools, Floats, Ints, Point
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.geometry import Grid
from deltarad.imaging.outline import Outline

_EDGE_MM = 5.0

OUTSIDE = "Its place lies outside the follow-up scan."
AT_THE_EDGE = "It lies at the edge of the follow-up scan, which may not show all of it."
UNRELIABLE = "The anatomy round it was not found again with certainty."


def as_point(values: ArrayLike) -> Point:
    x, y, z = np.asarray(values, dtype=np.float64).ravel().tolist()
    return x, y, z


def to_indices(grid: Grid, points: Floats) -> Floats:
    return np.asarray((points - grid.origin_mm) @ grid.indices_per_mm)


def lies_in(grid: Grid, points: Floats) -> Bools:
    indices = to_indices(grid, points)
    return np.asarray(((indices >= -0.5) & (indices <= np.array(grid.shape) - 0.5)).all(axis=-1))


def is_at_edge(grid: Grid, centre_mm: Floats, radius_mm: float) -> bool:
    """Whether a ball comes within the registration's error of the edge of the scan, or passes it."""
    return not lies_in(grid, centre_mm + (radius_mm + _EDGE_MM) * np.vstack([np.eye(3), -np.eye(3)])).all()


def volume_mm3(outline: Outline) -> float:
    return float(np.count_nonzero(outline.inside) * abs(np.linalg.det(outline.grid.steps_mm)))


def radius_mm(outline: Outline) -> float:
    """That of a ball of the same volume."""
    return float(np.cbrt(volume_mm3(outline) * 3 / (4 * np.pi)))


def sample_points(outline: Outline, most: int = 500) -> Floats:
    """The centres of its voxels, or of an even sample of them."""
    voxels = np.flatnonzero(outline.inside)
    chosen = voxels[np.linspace(0, len(voxels) - 1, min(most, len(voxels))).astype(np.intp)]
    return outline.grid.to_world(
        np.transpose(np.unravel_index(chosen, outline.inside.shape)) + outline.box.start
    )


def touches(outline: Outline, points: Floats, within_mm: float = 2.0) -> Bools:
    """Whether each point lies in the outline, or about this near to it."""
    margins = np.rint(within_mm / np.array(outline.grid.spacing_mm)).astype(int)
    near = ndimage.maximum_filter(np.pad(outline.inside, margins[:, None] + 1), 2 * margins + 1)
    indices = np.rint(to_indices(outline.grid, points)).astype(np.intp) - outline.box.start + margins + 1
    return np.asarray(near[tuple(np.clip(indices, 0, np.array(near.shape) - 1).T)])


def outline_of(voxels: Ints, grid: Grid) -> Outline:
    """`voxels` has one or more rows of indices."""
    box = Box(tuple(voxels.min(axis=0).tolist()), tuple((voxels.max(axis=0) + 1).tolist()))
    inside = np.zeros(box.shape, dtype=np.bool_)
    inside[tuple((voxels - box.start).T)] = True
    return Outline(grid, box, inside)


def with_room(outline: Outline, room_mm: float) -> tuple[Box, Mask]:
    """Its box, grown by this much within the scan, and its voxels in that box."""
    margins = np.ceil(room_mm / np.array(outline.grid.spacing_mm)).astype(int).tolist()
    box = outline.box.grown(margins).cut_to(outline.grid.shape)
    return box, voxels_in(outline, box)


def voxels_in(outline: Outline, box: Box) -> Mask:
    """The outline as a mask of a box that holds it."""
    inside = np.zeros(box.shape, dtype=np.bool_)
    inside[outline.box.slices_in(box)] = outline.inside
    return inside


def dice(one: Outline, other: Outline) -> float:
    counts = int(one.inside.sum()), int(other.inside.sum())
    return 2 * one.overlap(other) * min(counts) / sum(counts)
