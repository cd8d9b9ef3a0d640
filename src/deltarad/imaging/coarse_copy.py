"""A coarse copy of a whole scan, kept as it streams past. It shows where in the body a lesion lies."""

from dataclasses import dataclass

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from deltarad.arrays import Bools, Floats
from deltarad.imaging.box import Box
from deltarad.imaging.geometry import Grid
from deltarad.imaging.lattice import place
from deltarad.imaging.readers.volume import Slab

SPACING_MM = 6.0
_LEAST_WIDTH_MM, _LEAST_LENGTH_MM = 120.0, 30.0
_AIR_HU = -1024.0


@dataclass(frozen=True, eq=False)
class CoarseCopy:
    """On a canonical grid, in a byte for each voxel, and compressed: a study holds thousands."""

    packed: bytes
    shape: tuple[int, ...]
    origin_mm: Floats
    steps_mm: Floats
    lowest: float
    level: float

    @property
    def grid(self) -> Grid:
        return Grid(self.shape, self.origin_mm, self.steps_mm)

    def values(self) -> NDArray[np.float32]:
        levels = np.frombuffer(isal_zlib.decompress(self.packed), np.uint8).reshape(self.shape)
        return levels * np.float32(self.level) + np.float32(self.lowest)


def shows_anatomy(grid: Grid) -> bool:
    """Whether a scan on this canonical grid is more than a crop round a lesion."""
    length, *widths = np.multiply(grid.shape, grid.spacing_mm).tolist()
    return bool(length >= _LEAST_LENGTH_MM and min(widths) >= _LEAST_WIDTH_MM)


class CoarseCopier:
    """Builds a coarse copy from one slice in every 6 mm, averaged within the slice."""

    def __init__(self, grid: Grid) -> None:
        factors = np.clip(np.rint(SPACING_MM / np.array(grid.spacing_mm)).astype(int), 1, grid.shape)
        shape = np.array(grid.shape) // factors
        first = np.array([factors[0] // 2, *(factors[1:] - 1) / 2])
        self._grid = Grid(tuple(shape.tolist()), grid.to_world(first), grid.steps_mm * factors[:, None])
        self._factors, self._slices = factors.tolist(), np.zeros(grid.shape[0], dtype=np.bool_)
        self._slices[factors[0] // 2 : shape[0] * factors[0] : factors[0]] = True
        self._values = np.zeros(self._grid.shape, dtype=np.float32)

    def slices_needed(self) -> Bools:
        return self._slices

    def add(self, first: int, slab: Slab) -> None:
        (_, rows, columns), (every, down, across) = self._grid.shape, self._factors
        for index in np.flatnonzero(self._slices[first : first + len(slab)]).tolist():
            plane = slab[index, : rows * down, : columns * across]
            with np.errstate(all="ignore"):
                bands = plane.reshape(rows, down, -1).mean(axis=1, dtype=np.float32)
                self._values[(first + index) // every] = bands.reshape(rows, columns, across).mean(axis=2)

    def copy(self) -> CoarseCopy:
        grid = self._grid.canonical()
        values = place(Box.whole(self._grid.shape), source=self._grid, target=grid).turn(self._values)
        values = np.fmax(np.nan_to_num(values, nan=-np.inf, posinf=_AIR_HU), _AIR_HU)
        lowest = float(values.min())
        level = (float(np.percentile(values, 99.9)) - lowest) / 255 or 1.0
        levels = np.rint(np.clip((values - lowest) / level, 0, 255)).astype(np.uint8)
        packed = isal_zlib.compress(levels.tobytes(), 2)
        return CoarseCopy(packed, grid.shape, grid.origin_mm, grid.steps_mm, lowest, level)
