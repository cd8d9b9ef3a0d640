"""The convex hull of points with whole coordinates.

Qhull takes longer to start than a small lesion's other features take in all. With whole numbers every test
of a side is exact, so this needs none of its tolerances.
"""

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel
from deltarad.imaging.solid import Indices

# A face's row has its three corners, the faces across the edges that start at them, and then these.
_ACROSS, _FIRST_OUTSIDE, _IS_LIVE = 3, 6, 7
# A point's row: the face that it is outside, the next point outside that, and the newest face to start at it.
_OWNER, _NEXT, _STARTS = 0, 1, 2
_NONE = -1


def enclose(points: Floats) -> Floats:
    """By triangle: its outward normal, twice as long as its area, and that times any point in it."""
    room = 4 * len(points) + 8
    faces, planes = np.empty((room, 8), dtype=np.int64), np.empty((room, 4))
    links, (free, seen, made) = (
        np.empty((len(points), 3), dtype=np.int64),
        np.empty((3, room), dtype=np.int64),
    )
    return planes[: _grow(points, faces, planes, links, free, seen, made)]


@inner_kernel
def _set_face(
    points: Floats, faces: Indices, planes: Floats, face: int, a: int, b: int, c: int, across: int
) -> None:
    faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
    faces[face, _FIRST_OUTSIDE], faces[face, _IS_LIVE], planes[face, 3] = _NONE, 1, 0
    for axis in range(3):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        normal = (points[b, u] - points[a, u]) * (points[c, v] - points[a, v])
        normal -= (points[b, v] - points[a, v]) * (points[c, u] - points[a, u])
        planes[face, axis], faces[face, _ACROSS + axis] = normal, across
        planes[face, 3] += normal * points[a, axis]


@inner_kernel
def _height(points: Floats, planes: Floats, point: int, face: int) -> float:
    height: float = points[point, 0] * planes[face, 0] + points[point, 1] * planes[face, 1]
    return height + float(points[point, 2] * planes[face, 2] - planes[face, 3])


@kernel
def _grow(
    points: Floats,
    faces: Indices,
    planes: Floats,
    links: Indices,
    free: Indices,
    seen: Indices,
    made: Indices,
) -> int:
    """From the two sides of one triangle. The farthest point outside a face replaces all that it sees.

    Returns how many rows were used; those of faces that are gone are zero.
    """
    front, back, last, third = 0, 1, len(points) - 1, 0
    while not (third and (planes[0, 0] or planes[0, 1] or planes[0, 2])):
        third += 1
        _set_face(points, faces, planes, front, front, last, third, back)
    _set_face(points, faces, planes, back, last, front, third, front)
    start = front
    for point in range(len(points)):
        start = back if _height(points, planes, point, back) > 0 else start
    for point in range(len(points)):
        # Those in the triangle's plane go with the side that is built on first.
        owner = start if _height(points, planes, point, start) >= 0 else 1 - start
        links[point, _OWNER], links[point, _NEXT], faces[owner, _FIRST_OUTSIDE] = (
            owner,
            faces[owner, _FIRST_OUTSIDE],
            point,
        )
    used, spare, waiting, face = 2, 0, 0, start
    while face != _NONE:
        apex = point = faces[face, _FIRST_OUTSIDE]
        while point != _NONE:
            apex = (
                point if _height(points, planes, point, face) > _height(points, planes, apex, face) else apex
            )
            point = links[point, _NEXT]
        seen[0], faces[face, _IS_LIVE], hidden, count, at = face, 0, 1, 0, 0
        while at < hidden:
            for edge in range(3):
                other = faces[seen[at], _ACROSS + edge]
                if faces[other, _IS_LIVE] and _height(points, planes, apex, other) > 0:
                    seen[hidden], faces[other, _IS_LIVE], hidden = other, 0, hidden + 1
                elif faces[other, _IS_LIVE]:
                    new, used, spare = (free[spare - 1], used, spare - 1) if spare else (used, used + 1, 0)
                    a, b = faces[seen[at], edge], faces[seen[at], (edge + 1) % 3]
                    _set_face(points, faces, planes, new, a, b, apex, other)
                    faces[other, _ACROSS + (faces[other, 1] == b) + 2 * (faces[other, 2] == b)] = new
                    links[a, _STARTS], made[count], count = new, new, count + 1
            at += 1
        for at in range(count):
            following = links[faces[made[at], 1], _STARTS]
            faces[made[at], _ACROSS + 1], faces[following, _ACROSS + 2] = following, made[at]
        for at in range(hidden):
            point = faces[seen[at], _FIRST_OUTSIDE]
            while point != _NONE:
                later, links[point, _OWNER] = links[point, _NEXT], _NONE
                for tried in range(count):
                    new = made[tried]
                    if _height(points, planes, point, new) > 0:
                        links[point, _OWNER], links[point, _NEXT] = new, faces[new, _FIRST_OUTSIDE]
                        faces[new, _FIRST_OUTSIDE] = point
                        break
                point = later
            for column in range(4):
                planes[seen[at], column] = 0
            free[spare], spare = seen[at], spare + 1
        while waiting < last and links[waiting, _OWNER] == _NONE:
            waiting += 1
        face = links[waiting, _OWNER]
    return used
