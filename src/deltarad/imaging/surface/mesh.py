"""The volume and area of a mask's marching-cubes surface.

On a binary mask each cube of eight voxels is one of 256 cases, and every vertex is the middle of an
edge. So both measures are sums over a histogram of cases, and the mesh itself is never built.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product

import numpy as np

from deltarad.arrays import Floats
from deltarad.imaging.solid import Solid

Point = tuple[float, ...]
Triangle = tuple[Point, Point, Point]

_CORNERS = list(product((0, 1), repeat=3))  # corner z, y, x is bit 4z + 2y + x of a case


def volume_and_area(solid: Solid, spacing_mm: tuple[float, ...]) -> tuple[float, float]:
    _, rows, columns = solid.padded.shape
    cases = solid.padded.view(np.uint8).reshape(-1)
    # Cubes that wrap round the end of a row or a slice lie in the border, and are empty.
    for step, weight in ((1, 2), (columns, 4), (rows * columns, 16)):
        cases = cases[:-step] + cases[step:] * np.uint8(weight)
    counts = np.bincount(cases[cases + np.uint8(1) > 1], minlength=256)
    counts[255] = np.count_nonzero(cases == 255)
    volume, area = (_case_measures(spacing_mm) * counts).sum(axis=1).tolist()
    return volume, area


@lru_cache(maxsize=64)
def _case_measures(spacing_mm: tuple[float, ...]) -> Floats:
    volumes, triangle_cases, normals = _table()
    voxel_mm3 = math.prod(spacing_mm)
    areas = np.sqrt(((normals * (voxel_mm3 / np.array(spacing_mm))) ** 2).sum(axis=1))
    return np.array([volumes * voxel_mm3, np.bincount(triangle_cases, areas, minlength=256)])


@cache
def _table() -> tuple[Floats, np.ndarray, Floats]:
    """Each case's volume; and for every triangle its case and its normal, as long as its area."""
    found = [(case, triangle) for case in range(256) for ring in _rings(case) for triangle in _tile(ring)]
    cases, corners = np.array([case for case, _ in found]), np.array([triangle for _, triangle in found])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    # The divergence theorem along z: the flux through the triangles, and through the cube's top face.
    flux = np.bincount(cases, corners[:, :, 0].mean(axis=1) * normals[:, 0], minlength=256)
    return flux + [_face_area(case >> 4) for case in range(256)], cases, normals


def _face_area(corners: int) -> float:
    diagonal = corners in (0b0110, 0b1001)
    return 1 / 4 if diagonal else (0, 1 / 8, 1 / 2, 7 / 8, 1)[corners.bit_count()]


@cache
def _faces() -> list[list[int]]:
    """The corners of each face, anticlockwise as seen from outside."""
    faces = []
    for axis, side in product(range(3), (0, 1)):
        square = [(side, 0, 0), (side, 1, 0), (side, 1, 1), (side, 0, 1)][:: 1 if side else -1]
        faces.append([_CORNERS.index(corner[-axis:] + corner[:-axis]) for corner in square])
    return faces


@cache
def _middle(first: int, second: int) -> Point:
    return tuple((a + b) / 2 for a, b in zip(_CORNERS[first], _CORNERS[second], strict=True))


def _rings(case: int) -> Iterator[tuple[Point, ...]]:
    """The closed outlines of the surface on the cube's faces. Diagonal corners of a face are kept apart."""
    following = {}
    for face in _faces():
        is_in = [case >> corner & 1 for corner in face]
        for entry in range(4):
            if is_in[entry] and not is_in[entry - 1]:
                leave = next(i % 4 for i in range(entry, entry + 4) if not is_in[i % 4])
                following[_middle(face[entry - 1], face[entry])] = _middle(face[leave - 1], face[leave])
    while following:
        ring = [min(following)]
        while (point := following.pop(ring[-1])) != ring[0]:
            ring.append(point)
        yield tuple(ring)


@cache
def _tile(ring: tuple[Point, ...]) -> tuple[Triangle, ...]:
    """The classic table's triangles: the cut with the greatest area, or for a ring of seven a fan."""
    if len(ring) < 3:
        return ()
    if len(ring) == 7:
        # Four of its points lie in one face. The fan starts from the one half way to the opposite face.
        faces = [[p[axis] for p in ring] for axis in range(3)]
        tip = next(f.index(0.5) for f in faces for side in (0, 1) if f.count(side) == 4)
        return tuple((ring[tip], ring[tip - k - 1], ring[tip - k]) for k in range(1, 6))
    options = [
        (*_tile(ring[: apex + 1]), (ring[0], ring[apex], ring[-1]), *_tile(ring[apex:]))
        for apex in range(1, len(ring) - 1)
    ]
    return max(options, key=lambda triangles: round(sum(map(_area, triangles)), 9))


@cache
def _area(triangle: Triangle) -> float:
    a, b, c = (math.dist(triangle[i - 1], triangle[i]) for i in range(3))
    return math.sqrt((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c)) / 4
