"""The convex hull of a mask's marching-cubes surface, whose vertices are whole numbers of half voxels."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.imaging.solid import Indices, Solid, locate
from deltarad.imaging.surface.quickhull import enclose

_REACH = 3
_UNSEEN = 2**20


@dataclass(frozen=True)
class Hull:
    volume_mm3: float
    area_mm2: float
    diameter_mm: float


def measure_hull(solid: Solid, spacing_mm: tuple[float, ...]) -> Hull:
    """Even one voxel has a hull, since the surface lies half a voxel out from the centres."""
    shape = solid.padded.shape
    views = [
        np.empty((2, shape[down] + 2 * _REACH, shape[across] + 2 * _REACH), dtype=np.int32)
        for down, across in ((1, 2), (0, 2), (0, 1))
    ]
    for view in views:
        view.fill(_UNSEEN)
    _look(solid.runs, shape[1], shape[2], *views)
    points, count = np.empty((sum(view.size for view in views), 3)), 0
    for axis, view in enumerate(views):
        count = _add_peaks(view, axis, points, count)
    points = points.take(points[:count, 0].argsort(kind="stable"), axis=0)
    planes = enclose(points)
    volume, area = _to_mm(
        points, planes, shape, (float(spacing_mm[0]), float(spacing_mm[1]), float(spacing_mm[2]))
    )
    return Hull(volume, area, _longest_chord(points))


@kernel
def _to_mm(
    points: Floats, planes: Floats, shape: tuple[int, ...], spacing_mm: tuple[float, ...]
) -> tuple[float, float]:
    """The hull's volume and area. The points are left in mm from the middle."""
    for point in range(len(points)):
        for axis in range(3):
            points[point, axis] = (points[point, axis] - (shape[axis] - 1)) * spacing_mm[axis] / 2
    (z, y, x), volume, area = spacing_mm, 0.0, 0.0
    for face in range(len(planes)):
        volume += planes[face, 3]
        area += math.sqrt(
            (planes[face, 0] * y * x) ** 2 + (planes[face, 1] * z * x) ** 2 + (planes[face, 2] * z * y) ** 2
        )
    return volume * z * y * x / 48, area / 8


@kernel
def _look(
    runs: Indices,
    rows: int,
    columns: int,
    along_z: NDArray[np.int32],
    along_y: NDArray[np.int32],
    along_x: NDArray[np.int32],
) -> None:
    """The first index on each line through the mask, and the last one negated: its depth from either side."""
    for run in range(len(runs)):
        z, y, start = locate(runs[run, 0], rows, columns)
        stop = start + runs[run, 1] - runs[run, 0]
        along_x[0, z + _REACH, y + _REACH] = min(along_x[0, z + _REACH, y + _REACH], start)
        along_x[1, z + _REACH, y + _REACH] = 1 - stop
        for x in range(np.uint64(start + _REACH), np.uint64(stop + _REACH)):
            along_z[0, y + _REACH, x] = min(along_z[0, y + _REACH, x], z)
            along_y[0, z + _REACH, x] = min(along_y[0, z + _REACH, x], y)
            along_z[1, y + _REACH, x], along_y[1, z + _REACH, x] = -z, -y


@kernel
def _add_peaks(view: NDArray[np.int32], axis: int, points: Floats, count: int) -> int:
    """A corner of the hull stands out from every pair of points around it."""
    row_axis, column_axis = (1 if axis == 0 else 0), (1 if axis == 2 else 2)
    for side in range(2):
        for row in range(_REACH, view.shape[1] - _REACH):
            for column in range(_REACH, view.shape[2] - _REACH):
                depth = view[side, row, column]
                stands_out, down = depth < _UNSEEN, 0
                while stands_out and down <= _REACH:
                    for across in range(-_REACH, _REACH + 1):
                        pair = (
                            view[side, row + down, column + across] + view[side, row - down, column - across]
                        )
                        stands_out &= (2 * depth < pair) | ((down == 0) & (across == 0))
                    down += 1
                if stands_out:
                    points[count, axis] = (1 - 2 * side) * (2 * depth - 1)
                    points[count, row_axis], points[count, column_axis] = (
                        2 * (row - _REACH),
                        2 * (column - _REACH),
                    )
                    count += 1
    return count


@kernel
def _longest_chord(points: Floats) -> float:
    """The points are about their middle, in order of z.

    By the parallelogram law |a + b|² = 2|a|² + 2|b|² - |a - b|², so the ends of a long chord are nearly
    opposite, and only a thin layer of partners need be tried.
    """
    outermost = longest = 0.0
    for i in range(len(points)):
        outermost = max(outermost, points[i, 0] ** 2 + points[i, 1] ** 2 + points[i, 2] ** 2)
    opposite = len(points) - 1
    for i in range(len(points)):
        z, y, x = points[i, 0], points[i, 1], points[i, 2]
        while opposite > 0 and points[opposite, 0] > -z:
            opposite -= 1
        for way in (1, -1):
            j = opposite + (way > 0)
            reach = 2 * (z * z + y * y + x * x + outermost)
            while 0 <= j < len(points) and (z + points[j, 0]) ** 2 < reach - longest:
                longest = max(
                    longest, (points[j, 0] - z) ** 2 + (points[j, 1] - y) ** 2 + (points[j, 2] - x) ** 2
                )
                j += way
    return math.sqrt(longest)
