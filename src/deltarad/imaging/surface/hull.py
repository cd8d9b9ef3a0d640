"""The convex hull of a mask's marching-cubes surface, whose vertices are whole numbers of half voxels."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel
from deltarad.imaging.solid import Indices, Solid, locate
from deltarad.imaging.surface.quickhull import enclose

_REACH = 3  # how far round a point is looked to rule it out as a corner
_UNSEEN = 2**20  # the depth of a line that misses the mask


class Hull(NamedTuple):
    volume_mm3: float
    area_mm2: float
    diameter_mm: float


def measure_hull(solid: Solid, spacing_mm: tuple[float, ...]) -> Hull:
    """Measure the hull. Even one voxel has one, since the surface lies half a voxel out from the centres."""
    shape = solid.padded.shape
    depth, rows, columns = (side + 2 * _REACH for side in shape)
    views = (
        np.empty((2, rows, columns), dtype=np.int32),
        np.empty((2, depth, columns), dtype=np.int32),
        np.empty((2, depth, rows), dtype=np.int32),
    )
    _depth_maps(solid.runs, shape[1], shape[2], views)
    found, count = np.empty((2 * (rows * columns + depth * (rows + columns)), 3), dtype=np.int32), 0
    for axis, view in enumerate(views):
        count = _add_peaks(view, axis, found, count)
    points = np.empty((count, 3))
    _sort_by_z(found, np.zeros(2 * depth, dtype=np.int64), points)
    volume, area = _to_mm(points, enclose(points), shape, tuple(map(float, spacing_mm)))
    return Hull(volume, area, _longest_chord(points))


@kernel
def _sort_by_z(found: NDArray[np.int32], starts: Indices, points: Floats) -> None:
    """Fill `points` from the first rows of `found`, by a counting sort. `starts` must be zeros."""
    for point in range(len(points)):
        starts[found[point, 0] + 1] += 1
    for z in range(1, len(starts)):
        starts[z] += starts[z - 1]
    for point in range(len(points)):
        for axis in range(3):
            points[starts[found[point, 0]], axis] = found[point, axis]
        starts[found[point, 0]] += 1


@kernel
def _to_mm(
    points: Floats, planes: Floats, shape: tuple[int, ...], spacing_mm: tuple[float, ...]
) -> tuple[float, float]:
    """Return the hull's volume and area, and convert the points to mm from the middle of the box."""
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
def _depth_maps(runs: Indices, rows: int, columns: int, views: tuple[NDArray[np.int32], ...]) -> None:
    """Fill the mask's depth as seen along each axis from either side.

    That is the first index on each line through the mask, and the last one negated.
    """
    for view in views:
        for side in range(2):
            for row in range(view.shape[1]):
                for column in range(view.shape[2]):
                    view[side, row, column] = _UNSEEN
    along_z, along_y, along_x = views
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
def _add_peaks(view: NDArray[np.int32], axis: int, points: NDArray[np.int32], count: int) -> int:
    """Append to the first `count` points those of a depth map that may be corners, and return the new count.

    A corner of the hull stands out from the middle of every pair of points around it. And the hull slopes by
    under 45° at a corner of this view, so none of the four points beside it stands out further.
    """
    row_axis, column_axis = (1 if axis == 0 else 0), (1 if axis == 2 else 2)
    for side in range(2):
        for row in range(_REACH, view.shape[1] - _REACH):
            for column in range(_REACH, view.shape[2] - _REACH):
                depth = view[side, row, column]
                above, below = view[side, row - 1, column], view[side, row + 1, column]
                left, right = view[side, row, column - 1], view[side, row, column + 1]
                is_highest = depth <= min(above, below, left, right)
                stands_out, down = is_highest & (2 * depth < min(above + below, left + right, _UNSEEN)), 0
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


@inner_kernel
def _farthest(points: Floats, z: float, y: float, x: float) -> tuple[int, float]:
    """The point that lies farthest from a place, and the square of its distance."""
    farthest, largest = 0, 0.0
    for i in range(len(points)):
        square = (points[i, 0] - z) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - x) ** 2
        if square > largest:
            farthest, largest = i, square
    return farthest, largest


@kernel
def _longest_chord(points: Floats) -> float:
    """The greatest distance between two points. They must lie about the origin, in order of z.

    By the parallelogram law |a + b|² = 2|a|² + 2|b|² - |a - b|², so the ends of a long chord are nearly
    opposite, and only a thin layer of partners need be tried. A point near the origin needs none.
    """
    end, _ = _farthest(points, 0.0, 0.0, 0.0)
    _, longest = _farthest(points, points[end, 0], points[end, 1], points[end, 2])
    opposite = len(points) - 1
    for i in range(len(points)):
        z, y, x = points[i, 0], points[i, 1], points[i, 2]
        # Each chord is found from its outer end.
        reach = 4 * (z * z + y * y + x * x)
        while opposite > 0 and points[opposite, 0] > -z:
            opposite -= 1
        for way in (1, -1):
            j = opposite + (way > 0)
            while 0 <= j < len(points) and (z + points[j, 0]) ** 2 < reach - longest:
                longest = max(
                    longest, (points[j, 0] - z) ** 2 + (points[j, 1] - y) ** 2 + (points[j, 2] - x) ** 2
                )
                j += way
    return math.sqrt(longest)
