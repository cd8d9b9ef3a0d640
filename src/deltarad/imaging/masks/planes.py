"""The grid that a region's contours are filled on: its scan's, or else one through their own planes."""

from collections.abc import Sequence

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid
from deltarad.imaging.lattice import MAX_DRIFT_VOXELS

MAX_PITCH_MM = 10.5  # outlines further apart than any scan's slices are not of one stack
_SAME_PLANE_MM = 0.15  # coordinates may be written to one decimal
_LEAST_SPARSE_PLANES = 3
_OBLIQUE_PIXELS_A_VOXEL = 3


def plane_numbers(heights_mm: Floats, pitch_mm: float) -> Ints | None:
    """The plane of each ascending height in an even stack, or None if they fit no such stack."""
    gaps = np.diff(heights_mm) / pitch_mm
    counts = np.rint(gaps).astype(np.intp)
    if (counts < 1).any() or (np.abs(gaps - counts) > MAX_DRIFT_VOXELS).any():
        return None
    numbers = np.concatenate([[0], counts.cumsum()])
    even = np.linspace(heights_mm[0], heights_mm[-1], numbers[-1] + 1)[numbers]
    return numbers if np.abs(heights_mm - even).max() <= MAX_DRIFT_VOXELS * pitch_mm else None


def contour_grid(polygons: Sequence[Floats], scan: Grid) -> tuple[Grid, bool]:
    """A grid whose slices hold the polygons, and whether they are the scan's. Only its lattice counts."""
    within = np.concatenate([polygon - polygon[0] for polygon in polygons])
    spread = np.abs(within @ scan.indices_per_mm).max(axis=0)
    across = 0 if spread[0] <= MAX_DRIFT_VOXELS else int(spread.argmin())
    axes = [across, *(axis for axis in range(3) if axis != across)]
    steps, shape = scan.steps_mm[axes], tuple(scan.shape[axis] for axis in axes)
    is_parallel = spread[across] <= MAX_DRIFT_VOXELS
    if not is_parallel:
        steps = _oblique_steps(within, scan)
    thickness_mm = float(np.linalg.norm(steps[0]))
    normal = np.linalg.inv(steps)[:, 0] * thickness_mm
    heights = np.sort([(polygon.mean(axis=0) - scan.origin_mm) @ normal for polygon in polygons])
    heights = heights[np.diff(heights, prepend=-np.inf) > min(_SAME_PLANE_MM, thickness_mm / 2)]
    if is_parallel and _are_scans_slices(heights / thickness_mm, polygons, scan, axes):
        return Grid(shape, scan.origin_mm, steps), True
    count, pitch_mm = _own_planes(heights, thickness_mm, unevenness_mm=np.abs(within @ normal).max())
    direction = steps[0] / thickness_mm
    origin_mm = scan.origin_mm + direction * heights[0]
    return Grid((count, 1, 1), origin_mm, np.vstack([direction * pitch_mm, steps[1:]])), False


def _are_scans_slices(places: Floats, polygons: Sequence[Floats], scan: Grid, axes: list[int]) -> bool:
    """Whether planes at these fractional slice indices are the scan's, and not those of a thicker series."""
    slices = np.rint(places)
    gaps = np.diff(slices)
    if not (np.abs(places - slices).max() <= MAX_DRIFT_VOXELS and gaps.all()):
        return False
    return len(slices) < _LEAST_SPARSE_PLANES or gaps.min() == 1 or not _pile_up(polygons, scan, axes)


def _own_planes(heights: Floats, thickness_mm: float, *, unevenness_mm: float) -> tuple[int, float]:
    """The count and the pitch of even planes through the heights. `unevenness_mm` is within one polygon."""
    pitch_mm = float(np.diff(heights).min()) if len(heights) > 1 else thickness_mm
    numbers = plane_numbers(heights, pitch_mm) if pitch_mm <= max(MAX_PITCH_MM, thickness_mm) else None
    if numbers is None or unevenness_mm > MAX_DRIFT_VOXELS * max(pitch_mm, thickness_mm):
        raise InputError(
            "has contours that lie neither in its scan's slices nor in evenly spaced planes of their own. "
            "Give the series that it was drawn on, or interpolate its contours and export it again."
        )
    return int(numbers[-1]) + 1, np.ptp(heights) / numbers[-1] if numbers[-1] else pitch_mm


def _pile_up(polygons: Sequence[Floats], scan: Grid, axes: list[int]) -> bool:
    """Whether any lies over one of the next plane, as a lesion's sections do and separate spots do not."""
    indices = [((polygon - scan.origin_mm) @ scan.indices_per_mm)[:, axes] for polygon in polygons]
    low, high = (np.array([end(one, axis=0) for one in indices]) for end in (np.min, np.max))
    planes = np.unique(np.rint(low[:, 0]), return_inverse=True)[1]
    return any(
        ((low[planes == plane + 1] <= high[at]) & (high[planes == plane + 1] >= low[at]))[:, 1:].all(1).any()
        for at, plane in enumerate(planes)
    )


def _oblique_steps(within: Floats, scan: Grid) -> Floats:
    """One of the scan's voxels along the contours' normal, and fine pixels in their plane."""
    normal, *in_plane = np.linalg.eigh(within.T @ within)[1].T
    pixel_mm = min(scan.spacing_mm) / _OBLIQUE_PIXELS_A_VOXEL
    return np.vstack([normal * np.abs(scan.steps_mm @ normal).max(), np.multiply(in_plane, pixel_mm)])
