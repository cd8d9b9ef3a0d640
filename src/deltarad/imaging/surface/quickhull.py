"""The convex hull of points with whole coordinates, by the Quickhull algorithm.

Qhull takes longer to start than a small lesion's other features take in all. With whole numbers every test
of a side is exact, so this needs none of its tolerances.
"""

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel

Table = NDArray[np.uint32]  # unsigned, which spares Numba its tests for a negative index
Row = np.uint32

# A face's row has its three corners, the faces across the edges that start at them, and then these.
_ACROSS, _FIRST_OUTSIDE, _IS_LIVE = 3, 6, 7
# A point's row: the face that it is outside, the next point outside that, and the newest face to start at it.
_OWNER, _NEXT, _STARTS = 0, 1, 2
# Lists of faces: rows that are free, those that the newest corner sees, and those that replace them.
_FREE, _SEEN, _MADE = 0, 1, 2
_NONE = np.uint32(2**32 - 1)


def enclose(points: Floats) -> Floats:
    """A row for each triangle: its outward normal, twice as long as its area, and that times any point in it.

    Some rows are zeros, and stand for no triangle.
    """
    room = 4 * len(points) + 8
    faces, planes = np.empty((room, 8), dtype=np.uint32), np.empty((room, 4))
    links, lists = np.empty((len(points), 3), dtype=np.uint32), np.empty((3, room), dtype=np.uint32)
    return planes[: _grow(points, faces, planes, links, lists)]


@kernel
def _grow(points: Floats, faces: Table, planes: Floats, links: Table, lists: Table) -> int:
    """Build the hull, and return how many rows were used.

    Again and again, the farthest point outside a face becomes a corner, and replaces all faces that it sees.
    """
    face = _begin(points, faces, planes, links)
    used, spare, waiting = 2, 0, 0
    while face != _NONE:
        apex = _farthest_outside(points, faces, planes, links, face)
        lists[_SEEN, 0], faces[face, _IS_LIVE] = face, 0
        seen, made, at = 1, 0, 0
        while at < seen:
            old = lists[_SEEN, at]
            for edge in range(3):
                other = faces[old, _ACROSS + edge]
                if not faces[other, _IS_LIVE]:
                    continue
                if _height(points, planes, apex, other) > 0:
                    lists[_SEEN, seen], faces[other, _IS_LIVE], seen = other, 0, seen + 1
                    continue
                # An edge of the horizon, on which a new face stands.
                new = lists[_FREE, spare - 1] if spare else np.uint32(used)
                used, spare = used + (spare == 0), max(spare - 1, 0)
                a, b = faces[old, edge], faces[old, (edge + 1) % 3]
                _set_face(points, faces, planes, new, a, b, apex, other)
                faces[other, _ACROSS + (faces[other, 1] == b) + 2 * (faces[other, 2] == b)] = new
                links[a, _STARTS], lists[_MADE, made], made = new, new, made + 1
            at += 1
        _replace_seen(points, faces, planes, links, lists, seen, made, spare)
        spare += seen
        while waiting < len(points) - 1 and links[waiting, _OWNER] == _NONE:
            waiting += 1
        face = links[waiting, _OWNER]
    return used


@inner_kernel
def _begin(points: Floats, faces: Table, planes: Floats, links: Table) -> Row:
    """Start from the two sides of one triangle, and return a side that has a point outside it."""
    front, back, last, third = np.uint32(0), np.uint32(1), np.uint32(len(points) - 1), 0
    while not (third and (planes[0, 0] or planes[0, 1] or planes[0, 2])):
        third += 1
        _set_face(points, faces, planes, front, front, last, np.uint32(third), back)
    _set_face(points, faces, planes, back, last, front, np.uint32(third), front)
    start, other = front, back
    for point in range(len(points)):
        if _height(points, planes, np.uint32(point), back) > 0:
            start, other = back, front
    for point in range(len(points)):
        # Those in the triangle's plane go with the side that is built on first.
        owner = start if _height(points, planes, np.uint32(point), start) >= 0 else other
        links[point, _OWNER], links[point, _NEXT] = owner, faces[owner, _FIRST_OUTSIDE]
        faces[owner, _FIRST_OUTSIDE] = point
    return start


@inner_kernel
def _farthest_outside(points: Floats, faces: Table, planes: Floats, links: Table, face: Row) -> Row:
    apex: Row = faces[face, _FIRST_OUTSIDE]
    point, highest = apex, -1.0
    while point != _NONE:
        height = _height(points, planes, point, face)
        apex, highest = point if height > highest else apex, max(height, highest)
        point = links[point, _NEXT]
    return apex


@inner_kernel
def _replace_seen(
    points: Floats, faces: Table, planes: Floats, links: Table, lists: Table, seen: int, made: int, spare: int
) -> None:
    """Link the new faces, hand them the points outside the old ones, and free the old ones' rows."""
    for at in range(made):
        new = lists[_MADE, at]
        following = links[faces[new, 1], _STARTS]
        faces[new, _ACROSS + 1], faces[following, _ACROSS + 2] = following, new
    for at in range(seen):
        old = lists[_SEEN, at]
        point = faces[old, _FIRST_OUTSIDE]
        while point != _NONE:
            later, owner = links[point, _NEXT], _NONE
            for tried in range(made):
                new = lists[_MADE, tried]
                owner = new if _height(points, planes, point, new) > 0 else owner
            links[point, _OWNER] = owner
            if owner != _NONE:
                links[point, _NEXT], faces[owner, _FIRST_OUTSIDE] = faces[owner, _FIRST_OUTSIDE], point
            point = later
        planes[old, 0] = planes[old, 1] = planes[old, 2] = planes[old, 3] = 0
        lists[_FREE, spare + at] = old


@inner_kernel
def _set_face(
    points: Floats, faces: Table, planes: Floats, face: Row, a: Row, b: Row, c: Row, across: Row
) -> None:
    """Make a face of three corners, with one face across all its edges."""
    z, y, x = points[a, 0], points[a, 1], points[a, 2]
    bz, by, bx = points[b, 0] - z, points[b, 1] - y, points[b, 2] - x
    cz, cy, cx = points[c, 0] - z, points[c, 1] - y, points[c, 2] - x
    nz, ny, nx = by * cx - bx * cy, bx * cz - bz * cx, bz * cy - by * cz
    planes[face, 0], planes[face, 1], planes[face, 2], planes[face, 3] = nz, ny, nx, nz * z + ny * y + nx * x
    faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
    faces[face, _ACROSS] = faces[face, _ACROSS + 1] = faces[face, _ACROSS + 2] = across
    faces[face, _FIRST_OUTSIDE], faces[face, _IS_LIVE] = _NONE, 1


@inner_kernel
def _height(points: Floats, planes: Floats, point: Row, face: Row) -> float:
    """How far a point is outside a face, times the length of the face's normal."""
    height: float = points[point, 0] * planes[face, 0] + points[point, 1] * planes[face, 1]
    return height + float(points[point, 2] * planes[face, 2] - planes[face, 3])
