"""Outlines and scans as places in the patient. Points are LPS millimetres."""

import numpy as np
from numpy.typing import ArrayLike

from deltarad.arrays import Bools, Floats
from deltarad.imaging.geometry import Grid
from deltarad.imaging.outline import Outline

Point = tuple[float, float, float]

OUTSIDE = "Its place lies outside the follow-up scan."


def as_point(values: ArrayLike) -> Point:
    x, y, z = np.asarray(values, dtype=np.float64).ravel().tolist()
    return x, y, z


def to_indices(grid: Grid, points: Floats) -> Floats:
    return np.asarray((points - grid.origin_mm) @ grid.indices_per_mm)


def lies_in(grid: Grid, points: Floats) -> Bools:
    indices = to_indices(grid, points)
    return np.asarray(((indices >= -0.5) & (indices <= np.array(grid.shape) - 0.5)).all(axis=-1))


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
