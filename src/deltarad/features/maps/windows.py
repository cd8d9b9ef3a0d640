"""The window round each voxel of a region, as places in a flat array."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.imaging.box import Mask
from deltarad.imaging.solid import Places, Solid

_PLACES_A_BATCH = 2**16  # so that a batch's work stays in the processor's cache

Reach = tuple[int, int, int]
"""The voxels either side of a window's centre, along z, y and x."""


class Windows:
    """A window's voxels are at its corner plus each of `offsets`, in an array that `laid_out` gives."""

    def __init__(self, inside: Mask, reach: Reach) -> None:
        self.solid, self.shape = Solid(inside, border=max(reach)), tuple(2 * side + 1 for side in reach)
        self.indices = np.indices(self.shape).reshape(3, -1)
        offsets = np.ravel_multi_index(tuple(self.indices), self.solid.padded.shape)
        self.offsets: Places = np.asarray(offsets, dtype=np.uint64)
        self.corners: Places = self.solid.voxels - self.offsets[len(self.offsets) // 2]

    def laid_out(self, values: NDArray[Any], outside: float) -> NDArray[Any]:
        """Put the region's values, one a voxel, into a flat array with a border of `outside`."""
        flat = np.full(self.solid.padded.size, outside, dtype=values.dtype)
        flat[self.solid.padded.reshape(-1)] = values
        return flat

    def batches(self) -> Iterator[Places]:
        """The corners, some at a time."""
        size = max(_PLACES_A_BATCH // len(self.offsets), 16)
        return (self.corners[start : start + size] for start in range(0, len(self.corners), size))

    def gathered(self, values: NDArray[Any], outside: float) -> Iterator[NDArray[Any]]:
        """For each batch, a row of values for each window."""
        flat, offsets = self.laid_out(values, outside), self.offsets.view(np.int64)
        return (flat.take(corners.view(np.int64)[:, None] + offsets) for corners in self.batches())
