"""Each voxel against its 26 neighbours."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.features.matrices.sizes import SizeMatrices
from deltarad.imaging.regions import DIRECTIONS_3D, Field, Indices, Levels

_MOST_DEPENDENT = 27


@dataclass(frozen=True)
class ToneDifferences:
    """By grey level from 0: the voxels that have a neighbour, and their summed distance from its mean."""

    counts: Floats
    differences: Floats


def compare_neighbours(field: Field) -> tuple[ToneDifferences, SizeMatrices]:
    """The NGTDM, and the NGLDM of coarseness 0, in which a voxel counts itself."""
    side = int(field.flat.max()) + 1
    counts, differences = np.zeros((2, side))
    dependence = np.zeros((side, _MOST_DEPENDENT), dtype=np.int64)
    _compare(field.flat, field.voxels, field.steps(DIRECTIONS_3D), counts, differences, dependence)
    sizes = np.arange(1, _MOST_DEPENDENT + 1)
    matrices = SizeMatrices(dependence[None, 1:], sizes, np.array([len(field.voxels)]))
    return ToneDifferences(counts, differences), matrices


@kernel
def _compare(
    levels: Levels,
    voxels: Indices,
    steps: Indices,
    counts: Floats,
    differences: Floats,
    dependence: NDArray[np.int64],
) -> None:
    for voxel in voxels:
        level = levels[voxel]
        total = inside = same = 0
        for step in steps:
            ahead, behind = levels[np.uint64(voxel + step)], levels[np.uint64(voxel - step)]
            total += ahead + behind
            inside += (ahead != 0) + (behind != 0)
            same += (ahead == level) + (behind == level)
        dependence[level, same] += 1
        if inside:
            counts[level] += 1
            differences[level] += abs(level - total / inside)
