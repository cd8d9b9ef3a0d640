"""From a region's contours in the world to its voxels."""

import math
from collections.abc import Sequence

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid, span
from deltarad.imaging.limits import MAX_BOX_VOXELS, MAX_SIDE_VOXELS
from deltarad.imaging.masks.labels import Label
from deltarad.imaging.masks.planes import contour_grid
from deltarad.imaging.masks.polygons import fill_polygons

LEAST_POINTS = 3
# Of a voxel. Points that lie on a centre then do so exactly, whatever the arithmetic's rounding.
_DECIMALS = 9
# How far a pixel's centre moves when it is written to one decimal, and at most what share of a pixel.
_ROUNDING_MM, _ROUNDING_PIXELS = 0.06, 0.2
_MOST_SKIPPED = 3


def fill_contours(
    polygons: Sequence[Floats], scan: Grid, *, xor: bool = False, by_rt_utils: bool = False
) -> Label | None:
    """The voxels within polygons whose rows are x, y, z in mm. None if they hold no voxel's centre."""
    world = np.concatenate(polygons)
    points = (world - scan.origin_mm) @ scan.indices_per_mm
    misses = (points.max(axis=0) < -0.5) | (points.min(axis=0) > np.array(scan.shape) - 0.5)
    if misses.any() or not (np.abs(points) < 2 * MAX_SIDE_VOXELS).all():
        raise InputError(
            f"misses its scan. Its contours span {span(world)}; the scan spans {scan.extent()}. "
            "Check that they belong to this scan."
        )
    steps = []
    if by_rt_utils and (mended := _with_pixel_sides_swapped(polygons, scan)):
        polygons = mended
        steps.append("contours corrected for the pixel sides that rt-utils swaps")
    # A contour of one or two points is a stray click, unless the region was traced from a mask.
    is_traced = _is_traced(np.concatenate(polygons), scan)
    polygons = [polygon for polygon in polygons if is_traced or len(polygon) >= LEAST_POINTS]
    if not polygons:
        return None
    grid, in_slices = contour_grid(polygons, scan)
    runs, cross = fill_polygons(_distinct(polygons, grid), xor=xor)
    if not runs.size:
        return None
    skips = _skips_a_slice(Label(1, grid, runs.T.copy()))
    if skips and not is_traced:
        raise InputError(
            "has no contour on a slice through its middle, which would cut it in two. "
            "Interpolate its contours, and export it again."
        )
    doubts = {
        "contours cross each other": cross,
        "contours skip a slice through the lesion": skips,
        "contours were drawn on other slices than the scan's": not in_slices,
        "contours were traced on another grid, and may lack half a pixel all round": by_rt_utils
        and not is_traced,
    }
    return Label(1, grid, runs.T.copy(), tuple(steps), tuple(filter(doubts.get, doubts)))


def _is_traced(points_mm: Floats, grid: Grid, axes: slice = slice(None)) -> bool:
    """Whether all the points are voxels' centres, but for rounding."""
    points = (points_mm - grid.origin_mm) @ grid.indices_per_mm
    tolerance = np.minimum(_ROUNDING_MM / np.array(grid.spacing_mm), _ROUNDING_PIXELS)
    return bool((np.abs(points - np.rint(points)) <= tolerance)[:, axes].all())


def _with_pixel_sides_swapped(polygons: Sequence[Floats], scan: Grid) -> list[Floats]:
    """The polygons corrected for rt-utils' swap of a pixel's sides; nothing unless that fits every point."""
    _, height, width = scan.spacing_mm
    swapped = Grid(scan.shape, scan.origin_mm, scan.steps_mm * [[1], [width / height], [height / width]])
    world = np.concatenate(polygons)
    if _is_traced(world, scan) or not _is_traced(world, swapped):
        return []
    return [scan.to_world((polygon - scan.origin_mm) @ swapped.indices_per_mm) for polygon in polygons]


def _distinct(polygons: Sequence[Floats], grid: Grid) -> list[Floats]:
    """The polygons as indices of the grid, without repeats, which would be taken for holes."""
    distinct = {}
    for polygon in polygons:
        points, turn = np.round((polygon - grid.origin_mm) @ grid.indices_per_mm, _DECIMALS), 0.0
        points[:, 0] = np.rint(points[:, 0].mean())
        if _is_traced(polygon, grid, slice(1, None)):
            points = np.rint(points)
            # The two sides of a ring one pixel wide differ only in their direction.
            _, y, x = points.T
            turn = np.sign(x @ np.roll(y, 1) - y @ np.roll(x, 1))
        distinct[frozenset(map(tuple, points.tolist())), turn] = points
    return list(distinct.values())


def _skips_a_slice(label: Label) -> bool:
    """Whether a slice through the lesion has no contour, where a planning system would interpolate."""
    used = np.unique(label.runs[:, 0]) - label.box.start[0]
    gaps = np.flatnonzero((np.diff(used) > 1) & (np.diff(used) <= _MOST_SKIPPED + 1))
    if not len(gaps) or math.prod(label.box.shape) > MAX_BOX_VOXELS:
        return False
    inside = label.paint()
    shared = (inside[used[gaps]] & inside[used[gaps + 1]]).sum(axis=(1, 2))
    return bool(shared.max() > inside.sum(axis=(1, 2)).max() / 2)
