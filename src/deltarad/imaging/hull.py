"""The convex hull of a mask's marching-cubes surface."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.imaging.chords import longest_chord
from deltarad.imaging.geometry import Mask

_REACH = 3


@dataclass(frozen=True)
class Hull:
    volume_mm3: float
    area_mm2: float
    diameter_mm: float


def measure_hull(inside: Mask, spacing_mm: tuple[float, ...]) -> Hull:
    """Even one voxel has a hull, since the surface lies half a voxel out from the centres."""
    points = _candidates(inside) * spacing_mm
    hull = ConvexHull(points)
    return Hull(float(hull.volume), float(hull.area), math.hypot(*longest_chord(points[hull.vertices])))


def _candidates(inside: Mask) -> Floats:
    """The surface's vertices, less most that cannot be corners, which Qhull is slow to discard."""
    points = np.empty((sum(2 * inside.size // side for side in inside.shape), 3))
    count = 0
    for axis in range(3):
        seen = inside.any(axis=axis)
        for sign, lines in ((-1, inside), (1, np.flip(inside, axis))):
            depths = np.full(np.add(seen.shape, 2 * _REACH), np.inf)
            np.copyto(depths[_REACH:-_REACH, _REACH:-_REACH], lines.argmax(axis=axis), where=seen)
            outermost = sign * inside.shape[axis] / 2 + (inside.shape[axis] - 1) / 2
            count = _add_peaks(depths, axis, outermost, sign, points, count)
    return points[:count]


@kernel
def _add_peaks(depths: Floats, axis: int, outermost: float, sign: int, points: Floats, count: int) -> int:
    """`depths` is the surface as seen along one axis. A corner stands out from every pair around it."""
    row_axis, column_axis = (1 if axis == 0 else 0), (1 if axis == 2 else 2)
    for row in range(_REACH, depths.shape[0] - _REACH):
        for column in range(_REACH, depths.shape[1] - _REACH):
            depth = depths[row, column]
            stands_out = depth < np.inf
            for down in range(_REACH + 1):
                for across in range(-_REACH if down else 1, _REACH + 1):
                    around = depths[row + down, column + across] + depths[row - down, column - across]
                    stands_out &= 2 * depth < around
            if stands_out:
                points[count, axis] = outermost - sign * depth
                points[count, row_axis], points[count, column_axis] = row - _REACH, column - _REACH
                count += 1
    return count
