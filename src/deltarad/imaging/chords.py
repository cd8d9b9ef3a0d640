"""The farthest pair among points."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel


def longest_chord(points: Floats, *, level: Floats | None = None, within: float = 0.0) -> Floats:
    """The vector between the two farthest of `points`, which are rows of three.

    With `level`, one number a point, only pairs whose levels differ by at most `within` count.
    """
    level = np.zeros(len(points)) if level is None else level
    order = np.argsort(level, kind="stable")
    points, level = points[order], level[order]
    first, second = _farthest_pair(points, np.searchsorted(level, level + within, side="right"))
    return np.asarray(points[second] - points[first])


@kernel
def _farthest_pair(points: Floats, partner_stops: np.ndarray) -> tuple[int, int]:
    best, first, second = 0.0, 0, 0
    for i in range(len(points)):
        z, y, x = points[i, 0], points[i, 1], points[i, 2]
        for j in range(i + 1, partner_stops[i]):
            dz, dy, dx = points[j, 0] - z, points[j, 1] - y, points[j, 2] - x
            squared = dz * dz + dy * dy + dx * dx
            if squared > best:
                best, first, second = squared, i, j
    return first, second
