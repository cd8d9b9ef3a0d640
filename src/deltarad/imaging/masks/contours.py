"""Filling contours. A voxel counts if its centre is inside or on them.

Inside is by the even-odd rule, so that inner rings are holes.
"""

import math
from collections.abc import Sequence

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid, span
from deltarad.imaging.lattice import MAX_DRIFT_VOXELS
from deltarad.imaging.limits import MAX_BOX_VOXELS, MAX_MASK_RUNS, MAX_SIDE_VOXELS
from deltarad.imaging.masks.labels import Label, check_slices_adjoin

# Of a voxel. Points that lie on a centre then do so exactly, whatever the arithmetic's rounding.
_DECIMALS = 9
_MOST_SKIPPED = 3


def fill_contours(polygons: Sequence[Floats], scan: Grid) -> Label | None:
    """Each polygon is rows of x, y, z in mm. None if they hold no voxel's centre."""
    # The even-odd rule would take a contour that was saved twice for its own hole.
    polygons = list({frozenset(map(tuple, polygon.tolist())): polygon for polygon in polygons}.values())
    world, counts = np.concatenate(polygons), np.array([len(polygon) for polygon in polygons])
    points = np.round((world - scan.origin_mm) @ scan.indices_per_mm, _DECIMALS)
    misses = (points.max(axis=0) < -0.5) | (points.min(axis=0) > np.array(scan.shape) - 0.5)
    if misses.any() or not (np.abs(points) < 2 * MAX_SIDE_VOXELS).all():
        raise InputError(
            f"misses its scan. Its contours span {span(world)}; the scan spans {scan.extent()}. "
            "Check that they belong to this scan."
        )
    firsts = counts.cumsum() - counts
    drift = np.abs(points - np.repeat(np.rint(points[firsts]), counts, axis=0)).max(axis=0)
    if drift.min() > MAX_DRIFT_VOXELS:
        raise InputError(
            "has contours that lie between its scan's slices, or across them. "
            "Give the series that it was drawn on."
        )
    across = 0 if drift[0] <= MAX_DRIFT_VOXELS else int(drift.argmin())
    axes = [across, *(axis for axis in range(3) if axis != across)]
    points = points[:, axes]
    check_slices_adjoin(np.unique(np.rint(points[:, 0])), least=3)
    following = np.arange(1, len(points) + 1)
    following[firsts + counts - 1] = firsts
    # An edge that runs along a row of centres is seen only from one side, so rows are tried from both.
    runs = np.hstack([_runs(points * (1, side, 1), following) * [[1], [side], [1], [1]] for side in (1, -1)])
    if not runs.size:
        return None
    grid = Grid(tuple(scan.shape[axis] for axis in axes), scan.origin_mm, scan.steps_mm[axes])
    label = Label(1, grid, _merged(runs.astype(np.intp)).T.copy())
    _check_none_skipped(label)
    return label


def _check_none_skipped(label: Label) -> None:
    """Planning systems interpolate over a slice that was not drawn. Here it would cut the lesion in two."""
    used = np.unique(label.runs[:, 0]) - label.box.start[0]
    gaps = np.flatnonzero((np.diff(used) > 1) & (np.diff(used) <= _MOST_SKIPPED + 1))
    if len(gaps) and math.prod(label.box.shape) <= MAX_BOX_VOXELS:
        inside = label.paint()
        for below, above in zip(used[gaps], used[gaps + 1], strict=True):
            if (inside[below] & inside[above]).sum() > inside.sum(axis=(1, 2)).max() / 2:
                raise InputError(
                    "has no contour on a slice through its middle, which would cut it in two. "
                    "Interpolate its contours, and export it again."
                )


def _runs(points: Floats, following: Ints) -> Ints:
    """Four rows: the slice, row, start and stop of each stretch between two crossings of the contours."""
    low, high = np.ceil(np.sort([points[:, 1], points[following, 1]], axis=0)).astype(np.intp)
    counts = high - low
    if counts.sum() > 2 * MAX_MASK_RUNS:
        raise InputError("has contours far more intricate than any lesion. Check the file.")
    edges = np.repeat(np.arange(len(counts)), counts)
    rows = np.arange(len(edges)) + (high - counts.cumsum())[edges]
    (slices, y0, x0), (_, y1, x1) = points[edges].T, points[following[edges]].T
    columns = np.round(x0 + (rows - y0) * (x1 - x0) / (y1 - y0), _DECIMALS - 2)
    order = np.lexsort((columns, rows, np.rint(slices)))
    entries, exits = order[::2], order[1::2]
    runs = np.array(
        [np.rint(slices[entries]), rows[entries], np.ceil(columns[entries]), np.floor(columns[exits]) + 1]
    )
    return runs[:, runs[3] > runs[2]].astype(np.intp)


def _merged(runs: Ints) -> Ints:
    """In reading order, with no voxel in two runs."""
    runs = runs[:, np.lexsort(runs[2::-1])]
    lines = np.cumsum(np.diff(runs[:2], prepend=0).any(axis=0)) * 8 * MAX_SIDE_VOXELS
    reach = np.maximum.accumulate(lines + runs[3]) - lines
    runs[2, 1:] = np.maximum(runs[2, 1:], reach[:-1] + lines[:-1] - lines[1:])
    return runs[:, runs[3] > runs[2]]
