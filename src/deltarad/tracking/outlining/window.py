"""The cube of a scan that the network sees, and how values pass between the two.

Places here are millimetres along the scan's own array axes, from its first voxel. The cube is never
turned, so resampling is one small matrix product for each axis.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats

Cube = NDArray[np.float32]

CELLS = 32
MIN_SIDE_MM = 16.0
SIDE_PER_LENGTH = 1.9
# Padding lies far below air, and metal far above bone. Either would swamp the cell that it falls in.
HU_RANGE = (-1024, 1000)
_MAX_SAMPLES_A_CELL = 4


@dataclass(frozen=True, eq=False)
class Window:
    centre_mm: Floats
    side_mm: float

    @classmethod
    def around(cls, centre_mm: Floats, length_mm: float) -> "Window":
        """The window for a lesion of this length."""
        return cls(centre_mm, max(MIN_SIDE_MM, SIDE_PER_LENGTH * length_mm))

    @property
    def cell_mm(self) -> float:
        return self.side_mm / CELLS

    @property
    def cell_centres_mm(self) -> Floats:
        """One row for each axis."""
        return self.centre_mm[:, None] + (np.arange(CELLS) - (CELLS - 1) / 2) * self.cell_mm

    def covered(self, shape: Sequence[int], spacing_mm: Floats) -> NDArray[np.bool_]:
        """The cells that lie in the scan."""
        indices = self.cell_centres_mm / spacing_mm[:, None]
        reach = np.maximum(0.5, self.cell_mm / spacing_mm / 2)[:, None]
        z, y, x = (indices >= -reach) & (indices <= np.array(shape)[:, None] - 1 + reach)
        return np.asarray(z[:, None, None] & y[:, None] & x)

    def sample(self, values: NDArray[Any], spacing_mm: Floats) -> Cube:
        """Each cell's mean value. Beyond the scan, its outermost voxels are repeated."""
        parts, matrices = [], []
        for centres, spacing, count in zip(self.cell_centres_mm, spacing_mm, values.shape, strict=True):
            indices, width = np.clip(centres / spacing, 0, count - 1), self.cell_mm / spacing
            stride = math.ceil(width / _MAX_SAMPLES_A_CELL)
            first = max(0, math.floor(indices[0] - width / 2))
            stop = min(count, math.ceil(indices[-1] + width / 2) + 1)
            parts.append(slice(first, stop, stride))
            samples = len(range(first, stop, stride))
            matrices.append(averaging_matrix((indices - first) / stride, samples, width / stride))
        region = values[tuple(parts)].astype(np.float32, order="C")
        return along_axes(np.clip(region, *HU_RANGE, out=region), matrices)

    def interpolate(self, cube: Cube, places_mm: Sequence[Floats]) -> Cube:
        """The cube's values on the grid that has these places along each axis."""
        firsts = self.cell_centres_mm[:, 0]
        indices = [(places - first) / self.cell_mm for places, first in zip(places_mm, firsts, strict=True)]
        return along_axes(cube, [averaging_matrix(axis, CELLS, 1.0) for axis in indices])


def averaging_matrix(indices: Floats, count: int, width: float) -> Cube:
    """Weights that average `count` samples over a span round each index. Up to a width of 1 it is linear
    interpolation."""
    distances = np.abs(np.clip(indices, 0, count - 1)[:, None] - np.arange(count))
    weights = np.clip((max(width, 1.0) + 1) / 2 - distances, 0, 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), dtype=np.float32)


def along_axes(values: Cube, matrices: Sequence[Cube]) -> Cube:
    """Apply one matrix to each axis."""
    z, y, x = matrices
    planes = (z @ values.reshape(len(values), -1)).reshape(len(z), *values.shape[1:])
    return np.asarray(((y @ planes).reshape(-1, values.shape[2]) @ x.T).reshape(len(z), len(y), len(x)))
