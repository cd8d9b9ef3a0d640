"""Comparing each voxel with its neighbours, for the NGTDM and the NGLDM, and to find runs and zones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel
from deltarad.features.matrices.grey import Counts, Field, Levels
from deltarad.imaging.solid import Directions, Places

# Voxels at a time, whose sums stay in the nearest cache. With a power of two their rows would collide there.
CHUNK = 1920
NEIGHBOURS = 26


class Neighbourhoods(NamedTuple):
    tones: NDArray[np.int64]
    """By level and number of neighbours: that number times the voxels' distance from their neighbours' mean.

    The column for no neighbours counts those voxels instead.
    """
    dependence: Counts
    """By level, and the equal voxels in the neighbourhood, itself among them."""
    equal: Levels
    """For each voxel, a bit for each direction in which the neighbour behind it is equal."""
    between: Levels
    """Likewise, where the neighbours behind and ahead are both equal."""


def compare_neighbours(field: Field, directions: Directions) -> Neighbourhoods:
    """A voxel's neighbours lie one step either way in each direction."""
    voxels, side = field.solid.voxels, field.top + 1
    tones = np.zeros((side, NEIGHBOURS + 1), dtype=np.int64)
    dependence = np.zeros((1, side, NEIGHBOURS + 2), dtype=np.int32)
    sums, bits = np.empty((4, CHUNK), dtype=np.uint16), np.empty((2, len(voxels)), dtype=np.uint16)
    compare(field.levels, voxels, field.solid.steps(directions), sums, tones, dependence[0], bits)
    return Neighbourhoods(tones, dependence, bits[0], bits[1])


@kernel
def compare(
    levels: Levels,
    voxels: Places,
    steps: Places,
    sums: Levels,
    tones: NDArray[np.int64],
    dependence: Counts,
    bits: Levels,
) -> None:
    """Fill the arrays of `Neighbourhoods`. `bits` takes `equal` and `between`, and `sums` is working space.

    Sums are taken along a stretch of the array, in or out of the mask, which vector instructions suit.
    """
    at, count, end = np.uint64(0), np.uint64(len(voxels)), np.uint64(voxels[-1]) + np.uint64(1)
    while at < count:
        first = np.uint64(voxels[at])
        span = min(np.uint64(CHUNK), end - first)
        for i in range(span):
            sums[0, i] = sums[1, i] = sums[2, i] = sums[3, i] = 0
        for direction in range(len(steps)):
            back, forth, bit = first - steps[direction], first + steps[direction], np.uint16(1 << direction)
            for i in range(span):
                level, behind, ahead = levels[first + i], levels[back + i], levels[forth + i]
                sums[0, i] += behind + ahead
                # Neighbours in the mask in the low byte, and equal ones in the high.
                sums[1, i] += (behind != 0) + (ahead != 0) + 256 * ((behind == level) + (ahead == level))
                sums[2, i] |= bit * (behind == level)
                sums[3, i] |= bit * (ahead == level)
        for i in range(span):
            inside, total = np.uint8(sums[1, i]), sums[0, i]
            own = np.uint16(levels[first + i] * inside)
            sums[0, i] = max(own, total) - min(own, total) + (inside == 0)
            sums[3, i] &= sums[2, i]
        while at < count and voxels[at] < first + span:
            level, i = levels[voxels[at]], voxels[at] - first
            distance, tally, bits[0, at], bits[1, at] = sums[0, i], sums[1, i], sums[2, i], sums[3, i]
            tones[level, np.uint8(tally)] += distance
            dependence[level, np.uint8(tally >> 8) + np.uint8(1)] += 1
            at += np.uint64(1)
