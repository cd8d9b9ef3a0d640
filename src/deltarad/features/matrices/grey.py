"""A region's grey levels, laid out as the counting kernels take them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel
from deltarad.imaging.solid import Places, Solid

Levels = NDArray[np.uint16]
Counts = NDArray[np.int32]


class Field(NamedTuple):
    """`levels` is flat like the solid's padded array, with 0 outside it. `top` is the highest level."""

    solid: Solid
    levels: Levels
    top: int

    @classmethod
    def of(cls, solid: Solid, voxel_levels: Levels, top: int) -> "Field":
        levels = np.zeros(solid.padded.size, dtype=np.uint16)
        _scatter(voxel_levels, solid.voxels, levels)
        return cls(solid, levels, top)


@kernel
def _scatter(voxel_levels: Levels, voxels: Places, levels: Levels) -> None:
    for at in range(len(voxels)):
        levels[voxels[at]] = voxel_levels[at]
