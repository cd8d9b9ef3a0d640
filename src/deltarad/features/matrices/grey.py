"""Grey levels in place, as the counting kernels take them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deltarad.imaging.solid import Solid

Levels = NDArray[np.uint16]
Counts = NDArray[np.int32]


@dataclass(frozen=True)
class Field:
    """`levels` is flat like the solid's padded array, with 0 outside it. `top` is the highest level."""

    solid: Solid
    levels: Levels
    top: int

    @classmethod
    def of(cls, solid: Solid, voxel_levels: Levels, top: int) -> "Field":
        levels = np.zeros(solid.padded.size, dtype=np.uint16)
        levels[solid.padded.reshape(-1)] = voxel_levels
        return cls(solid, levels, top)
