"""Lines and clicks as people place them, for training and for the benchmark."""

import numpy as np

_ANGLES = np.linspace(0, np.pi, 60, endpoint=False)
_DIRECTIONS = np.stack([np.sin(_ANGLES), np.cos(_ANGLES)])


def longest_chord(places, axis=0, rng=None):
    """The two voxel centres furthest apart within one slice across `axis`, to within 1.5 degrees.

    With `rng`, it is the line that a hurried reader draws: on any slice and at any angle that gives 90% of
    that length.
    """
    places = places[np.argsort(places[:, axis], kind="stable")]
    firsts = np.unique(places[:, axis], return_index=True)[1]
    along = np.delete(places, axis, axis=1) @ _DIRECTIONS
    widths = np.maximum.reduceat(along, firsts) - np.minimum.reduceat(along, firsts)
    choices = np.argwhere(widths >= widths.max() * (0.9 if rng else 1 - 1e-9))
    level, angle = choices[rng.integers(len(choices)) if rng else len(choices) // 2]
    rows = slice(firsts[level], [*firsts, len(places)][level + 1])
    return places[rows][[along[rows, angle].argmin(), along[rows, angle].argmax()]]


def hurried_line(places, rng, axis=0):
    """A chord that is not quite the longest, with each end off by about 5% of its length."""
    ends = longest_chord(places, axis, rng)
    slips = rng.normal(0, 0.05 * np.linalg.norm(ends[1] - ends[0]) + 0.2, (2, 3))
    slips[:, axis] = 0
    return ends + slips


def click(places, depths, rng):
    """A voxel of the lesion, most often well inside it."""
    odds = depths**6
    return places[rng.choice(len(places), p=odds / odds.sum())]
