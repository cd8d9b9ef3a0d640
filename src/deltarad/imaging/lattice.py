"""Moving boxes and arrays between two grids whose voxels coincide in the world."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarad.imaging.box import Box
from deltarad.imaging.geometry import Axes, Grid

# Headers with rounded spacing drift by a fraction of a voxel over a scan; half a voxel is a real shift.
MAX_DRIFT_VOXELS = 0.25
MAX_STEP_ERROR = 0.01
_SAME_POINT_MM = 1e-3


class Placement(NamedTuple):
    """Where a box of one grid lies on another, and how to turn its array to match.

    `low` and `high` are its extreme voxels there as fractional indices. The rest holds only `on_lattice`.
    """

    low: Sequence[float]
    high: Sequence[float]
    on_lattice: bool
    box: Box
    source_axes: tuple[int, ...]
    signs: tuple[int, ...]

    def turn(self, array: NDArray[Any]) -> NDArray[Any]:
        z, y, x = self.signs
        return array.transpose(self.source_axes)[::z, ::y, ::x]


def place(box: Box, *, source: Grid, target: Grid) -> Placement:
    """Find where a box of the grid `source` lies on the grid `target`."""
    if source is target:
        return Placement(box.start, [stop - 1 for stop in box.stop], True, box, (0, 1, 2), (1, 1, 1))
    columns, are_whole, source_axes, signs = _turn(source.axes, target.axes)
    first = ((source.to_world(box.start) - target.origin_mm) @ target.indices_per_mm).tolist()
    z, y, x = lengths = [side - 1 for side in box.shape]
    low, high, start, stop = [], [], [], []
    for at, (a, b, c), axis in zip(first, columns, source_axes, strict=True):
        low.append(at + min(a * z, 0) + min(b * y, 0) + min(c * x, 0))
        high.append(at + max(a * z, 0) + max(b * y, 0) + max(c * x, 0))
        start.append(round(low[-1]))
        stop.append(start[-1] + lengths[axis] + 1)
        are_whole = (
            are_whole and max(abs(low[-1] - start[-1]), abs(high[-1] + 1 - stop[-1])) <= MAX_DRIFT_VOXELS
        )
    return Placement(low, high, are_whole, Box(tuple(start), tuple(stop)), source_axes, signs)


def has_lost_geometry(mask: Grid, scan: Grid, *, on_lattice: bool) -> bool:
    """Whether two arrays of one shape differ as they do when one was saved without its place or spacing."""
    if mask is scan:
        return False
    if sorted(mask.shape) != sorted(scan.shape) or (on_lattice and mask.axes.lengths_mm != [1, 1, 1]):
        return False
    whole = Box.whole(mask.shape)
    if on_lattice:
        return _is_at_origin(mask) and place(whole, source=mask, target=scan).box != Box.whole(scan.shape)
    if _is_at_origin(mask) and not _is_at_origin(scan):
        return True
    if _is_at_origin(scan) and scan.spacing_mm == (1, 1, 1) != mask.spacing_mm:
        return True
    # A mask that was truly resampled to another spacing has another shape.
    is_parallel = (np.abs(mask.steps_mm @ scan.indices_per_mm) > MAX_STEP_ERROR).sum() == 3
    return bool(is_parallel and _has_corner_at(scan, mask.origin_mm))


def _is_at_origin(grid: Grid) -> bool:
    return _has_corner_at(grid, np.zeros(3))


def _has_corner_at(grid: Grid, point_mm: NDArray[Any]) -> bool:
    corners = grid.to_world(Box.whole(grid.shape).corners)
    return bool(np.abs(corners - point_mm).max(axis=1).min() < _SAME_POINT_MM)


@lru_cache(maxsize=256)
def _turn(source: Axes, target: Axes) -> tuple[list[list[float]], bool, tuple[int, ...], tuple[int, ...]]:
    """By the target's axis: how far each of the source's steps moves along it, which does, and how."""
    columns: list[list[float]] = (source.steps_mm @ target.indices_per_mm).T.tolist()
    axes = tuple(max(range(3), key=lambda axis: abs(column[axis])) for column in columns)
    errors = (
        abs(abs(step) - (at == axis))
        for column, axis in zip(columns, axes, strict=True)
        for at, step in enumerate(column)
    )
    signs = tuple(1 if column[axis] > 0 else -1 for column, axis in zip(columns, axes, strict=True))
    return columns, len(set(axes)) == 3 and max(errors) <= MAX_STEP_ERROR, axes, signs
