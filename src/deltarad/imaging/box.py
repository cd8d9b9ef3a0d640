"""Boxes of voxels, in array order."""

import operator
from collections.abc import Sequence
from itertools import product, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats

Mask = NDArray[np.bool_]


class Box(NamedTuple):
    """The voxels from `start` up to, but not including, `stop`."""

    start: tuple[int, ...]
    stop: tuple[int, ...]

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "Box":
        return cls((0, 0, 0), tuple(shape))

    @classmethod
    def enclosing(cls, boxes: Sequence["Box"]) -> "Box":
        starts, stops = (
            zip(*(box.start for box in boxes), strict=True),
            zip(*(box.stop for box in boxes), strict=True),
        )
        return cls(tuple(map(min, starts)), tuple(map(max, stops)))

    @classmethod
    def around(cls, mask: Mask) -> "Box":
        """The tightest box around a mask that is not empty."""
        plane = np.asarray(mask.any(axis=0))
        lines = (mask.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0))
        used = [np.asarray(line).nonzero()[0] for line in lines]
        return cls(tuple(int(axis[0]) for axis in used), tuple(int(axis[-1]) + 1 for axis in used))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(operator.sub, self.stop, self.start))

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    @property
    def corners(self) -> Floats:
        """The indices of the eight corner voxels."""
        ends = [(start, stop - 1) for start, stop in zip(self.start, self.stop, strict=True)]
        return np.array(list(product(*ends)), dtype=np.float64)

    def slices_in(self, outer: "Box") -> tuple[slice, ...]:
        """Where it lies in the array of a box around it."""
        starts, stops = map(operator.sub, self.start, outer.start), map(operator.sub, self.stop, outer.start)
        return tuple(map(slice, starts, stops))

    def grown(self, margins: Sequence[int]) -> "Box":
        return Box(
            tuple(map(operator.sub, self.start, margins)), tuple(map(operator.add, self.stop, margins))
        )

    def cut_to(self, shape: Sequence[int]) -> "Box":
        return Box(tuple(map(max, self.start, repeat(0))), tuple(map(min, self.stop, shape)))
