"""The volume and area of a mask's marching-cubes surface.

On a binary mask each cube of eight voxels is one of 256 cases, and every vertex is the middle of an
edge. So both measures are sums over a histogram of cases, and the mesh itself is never built.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.imaging.solid import Indices, Solid

Point = tuple[float, ...]
Triangle = tuple[Point, Point, Point]

_CORNERS = list(product((0, 1), repeat=3))  # corner z, y, x is bit 4z + 2y + x of a case
_ALL_FULL = np.uint64(2**64 - 1)


def volume_and_area(solid: Solid, spacing_mm: tuple[float, ...]) -> tuple[float, float]:
    """In mm³ and mm²."""
    (_, rows, columns), mask = solid.padded.shape, solid.padded.view(np.uint8).reshape(-1)
    words, counts = np.zeros(len(mask) // 8 + 1, dtype=np.uint64), np.zeros(256, dtype=np.int64)
    _count_cases(mask, columns, rows * columns, words.view(np.uint8), words, counts)
    return _add_up(counts, _case_measures(spacing_mm))


@kernel
def _add_up(counts: Indices, measures: Floats) -> tuple[float, float]:
    volume = area = 0.0
    for case in range(256):
        volume, area = volume + counts[case] * measures[0, case], area + counts[case] * measures[1, case]
    return volume, area


@kernel
def _count_cases(
    mask: NDArray[np.uint8],
    row_step: int,
    slice_step: int,
    cases: NDArray[np.uint8],
    words: NDArray[np.uint64],
    counts: Indices,
) -> None:
    """Count the cubes of each case but the empty one. `words` views `cases` eight at a time.

    Cubes that wrap round the end of a row or a slice lie in the border, and are empty.
    """
    one, row, plane = np.uint64(1), np.uint64(row_step), np.uint64(slice_step)
    both = plane + row
    for at in range(np.uint64(len(mask)) - both - one):
        left = mask[at] + 4 * mask[at + row] + 16 * mask[at + plane] + 64 * mask[at + both]
        on = at + one
        right = mask[on] + 4 * mask[on + row] + 16 * mask[on + plane] + 64 * mask[on + both]
        cases[at] = left + 2 * right
    full = 0
    for word in range(len(words)):
        full += words[word] == _ALL_FULL
        if words[word] + one > one:
            for byte in range(8):
                counts[cases[8 * word + byte]] += 1
    counts[255] += 8 * full


@lru_cache(maxsize=64)
def _case_measures(spacing_mm: tuple[float, ...]) -> Floats:
    """Each case's volume in mm³, and in a second row its area in mm²."""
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
    """The share of a cube's face that is inside the surface, given the bits of its four corners."""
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
    """Triangulate a ring as the classic marching-cubes table does: for the most area, or seven as a fan."""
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
