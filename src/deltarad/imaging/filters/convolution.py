"""Convolution along one axis. SciPy's takes several times as long, and is the tests' oracle."""

import math
from functools import lru_cache
from typing import Literal

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.compiled import kernel
from deltarad.settings.filters import Boundary

NUMPY_MODES: dict[Boundary, Literal["symmetric", "edge", "constant", "wrap"]] = {
    "mirror": "symmetric",
    "nearest": "edge",
    "zero": "constant",
    "periodic": "wrap",
}
_TAPS_AT_ONCE = 4
_STRETCH = 1024  # of the result, short enough to stay in the processor's cache for all the taps


def convolve(
    values: Floats, weights: Floats, axis: int, boundary: Boundary, keep: slice = slice(None)
) -> Floats:
    """Convolve with an odd number of weights, and return only the part `keep` of that axis."""
    axis %= values.ndim
    before, side, after = values.shape[:axis], values.shape[axis], values.shape[axis + 1 :]
    (start, stop, _), reach = keep.indices(side), len(weights) // 2
    sources = _sources(side, reach, boundary)[start : stop + 2 * reach]
    stacked = np.ascontiguousarray(values, dtype=np.float64).reshape(math.prod(before), -1)
    result = np.zeros((len(stacked), (stop - start) * math.prod(after)))
    flipped = np.zeros(math.ceil(len(weights) / _TAPS_AT_ONCE) * _TAPS_AT_ONCE)
    flipped[: len(weights)] = weights[::-1]
    line = np.zeros((len(sources) + _TAPS_AT_ONCE) * math.prod(after))
    _convolve_lines(stacked, sources, math.prod(after), flipped, line, result)
    return result.reshape(*before, stop - start, *after)


@lru_cache(maxsize=1024)
def _sources(side: int, reach: int, boundary: Boundary) -> Ints:
    """For each place on the padded axis, the index whose value it has; -1 for zero."""
    return np.pad(np.arange(1, side + 1), reach, NUMPY_MODES[boundary]) - 1


@kernel
def _convolve_lines(
    values: Floats, sources: Ints, step: int, weights: Floats, line: Floats, result: Floats
) -> None:
    """Neighbours along the axis are `step` apart in a row of `values`. Each row is padded into `line`.

    The sum is in the same order at every voxel, so it does not depend on where the array begins.
    """
    one = np.uint64(step)
    two, three = one + one, one + one + one
    for row in range(len(values)):
        for place in range(len(sources)):
            if sources[place] >= 0:
                source, target = np.uint64(sources[place] * step), np.uint64(place * step)
                for at in range(one):
                    line[target + at] = values[row, source + at]
        for start in range(0, result.shape[1], _STRETCH):
            for tap in range(0, len(weights), _TAPS_AT_ONCE):
                a, b, c, d = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
                shift = np.uint64(tap * step)
                for at in range(np.uint64(start), np.uint64(min(start + _STRETCH, result.shape[1]))):
                    first = at + shift
                    result[row, at] += (a * line[first] + b * line[first + one]) + (
                        c * line[first + two] + d * line[first + three]
                    )
