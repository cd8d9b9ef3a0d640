"""Each voxel against its neighbours: 26, or 8 in the slice."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel
from deltarad.features.matrices.grey import Counts, Field, Levels
from deltarad.imaging.solid import Directions, Places

CHUNK = 2048  # voxels at a time, whose sums stay in the nearest cache
NEIGHBOURS = 26


@dataclass(frozen=True)
class Neighbourhoods:
    tones: NDArray[np.int64]
    """By level and number of neighbours: the voxels, and that number times their distance from the mean."""
    dependence: Counts
    """By level, and the equal voxels in the neighbourhood, itself among them."""
    equal: Levels
    """For each voxel, a bit for each direction in which the neighbour behind it is equal."""


def compare_neighbours(field: Field, directions: Directions) -> Neighbourhoods:
    voxels, side = field.solid.voxels, field.top + 1
    found = Neighbourhoods(
        np.zeros((side, NEIGHBOURS + 1, 2), dtype=np.int64),
        np.zeros((1, side, NEIGHBOURS + 2), dtype=np.int32),
        np.empty(len(voxels), dtype=np.uint16),
    )
    totals, tallies, bits = np.empty((3, CHUNK), dtype=np.uint16)
    compare(
        field.levels,
        voxels,
        field.solid.steps(directions),
        totals,
        tallies,
        bits,
        found.tones,
        found.dependence[0],
        found.equal,
    )
    return found


@kernel
def compare(
    levels: Levels,
    voxels: Places,
    steps: Places,
    totals: Levels,
    tallies: Levels,
    bits: Levels,
    tones: NDArray[np.int64],
    dependence: Counts,
    equal: Levels,
) -> None:
    """Sums are taken along a stretch of the array, in or out of the mask, which vector instructions suit."""
    at = 0
    while at < len(voxels):
        first = voxels[at]
        count = min(np.uint64(CHUNK), voxels[-1] + np.uint64(1) - first)
        for i in range(count):
            totals[i] = tallies[i] = bits[i] = 0
        for direction in range(len(steps)):
            back, forth, bit = first - steps[direction], first + steps[direction], np.uint16(1 << direction)
            for i in range(count):
                level, behind, ahead = levels[first + i], levels[back + i], levels[forth + i]
                totals[i] += behind + ahead
                # Neighbours in the mask in the low byte, and equal ones in the high.
                tallies[i] += (behind != 0) + (ahead != 0) + 256 * ((behind == level) + (ahead == level))
                bits[i] |= bit * (behind == level)
        while at < len(voxels) and voxels[at] < first + count:
            level, i = levels[voxels[at]], voxels[at] - first
            inside = np.uint8(tallies[i])
            tones[level, inside, 0] += 1
            tones[level, inside, 1] += abs(np.int64(level) * np.int64(inside) - np.int64(totals[i]))
            dependence[level, np.uint8((tallies[i] >> 8) + 1)] += 1
            equal[at] = bits[i]
            at += 1
