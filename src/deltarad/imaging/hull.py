"""The convex hull of a mask's marching-cubes surface."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from deltarad.imaging.chords import longest_chord
from deltarad.imaging.geometry import Floats, Mask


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
    """The outer face centres of the voxels that end their line along all three axes. No other can be a corner."""
    voxels = np.unravel_index(np.flatnonzero(inside), inside.shape)
    ends = []
    for axis in range(3):
        line = voxels[:axis] + voxels[axis + 1 :]
        first, last = (
            inside.argmax(axis=axis),
            inside.shape[axis] - 1 - np.flip(inside, axis).argmax(axis=axis),
        )
        is_first, is_last = voxels[axis] == first[line], voxels[axis] == last[line]
        kept = is_first | is_last
        voxels = tuple(index[kept] for index in voxels)
        ends = [end[kept] for end in (*ends, is_first, is_last)]
    centres = np.column_stack(voxels)
    return np.concatenate([centres[end] + face for end, face in zip(ends, _FACES, strict=True)])


_FACES = np.kron(np.eye(3), [[-0.5], [0.5]])
