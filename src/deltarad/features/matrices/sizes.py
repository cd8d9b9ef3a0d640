"""Things counted by grey level and size: runs, zones, zone distances and dependent neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel
from deltarad.imaging.geometry import Mask
from deltarad.imaging.regions import Field, Indices, Levels, padded


@dataclass(frozen=True)
class SizeMatrices:
    """`counts` is by matrix, grey level from 1, and size. `voxels` is the number behind each matrix."""

    counts: NDArray[Any]
    sizes: NDArray[Any]
    voxels: NDArray[Any]

    def with_merged(self) -> "SizeMatrices":
        """These matrices, and their sum as one more."""
        counts = np.concatenate([self.counts, self.counts.sum(axis=0, keepdims=True)])
        return SizeMatrices(counts, self.sizes, np.append(self.voxels, self.voxels.sum()))


def tally(levels: Levels, sizes: NDArray[Any], *, voxels: int) -> SizeMatrices:
    """One matrix from each thing's level and size, with a column for each size that occurs."""
    occurs = np.bincount(sizes) > 0
    columns, top = np.cumsum(occurs) - 1, int(levels.max())
    width = int(columns[-1]) + 1
    counts = np.bincount((levels - 1).astype(np.intp) * width + columns[sizes], minlength=top * width)
    return SizeMatrices(counts.reshape(1, top, width), np.flatnonzero(occurs), np.array([voxels]))


def count_runs(field: Field, directions: Sequence[Sequence[int]]) -> SizeMatrices:
    """A run goes on while a step in its direction meets the same level inside the lesion."""
    # Lengths come before levels, so that the memory of the long runs that never occur is never touched.
    counts = np.zeros((len(directions), max(field.levels.shape), int(field.flat.max()) + 1), dtype=np.int32)
    lengths = np.zeros(field.levels.size, dtype=np.uint16)
    longest = _count_runs(field.flat, field.voxels, np.abs(field.steps(directions)), lengths, counts)
    by_level = counts[:, 1 : longest + 1, 1:].transpose(0, 2, 1)
    return SizeMatrices(by_level, np.arange(1, longest + 1), np.full(len(directions), len(field.voxels)))


@dataclass(frozen=True)
class Zones:
    """`of_run` gives the zone of each of the field's runs, and `levels` the level of each zone."""

    field: Field
    of_run: Indices
    levels: Levels

    @classmethod
    def find(cls, field: Field) -> "Zones":
        of_run = field.zones()
        levels = np.empty(of_run.max() + 1, dtype=np.int16)
        levels[of_run] = field.runs.levels
        return cls(field, of_run, levels)

    def by_size(self) -> SizeMatrices:
        sizes = np.bincount(self.of_run, self.field.runs.lengths).astype(np.int64)
        return tally(self.levels, sizes, voxels=len(self.field.voxels))

    def by_distance(self, shape: Mask) -> SizeMatrices:
        """By the fewest face-to-face steps from a zone out of `shape`. The field's border must be 1."""
        depth = Field(padded(shape, 1, np.int16))
        _deepen(depth.flat, depth.voxels, depth.steps([(1, 0, 0), (0, 1, 0), (0, 0, 1)]))
        nearest = np.full(len(self.levels), np.iinfo(np.int16).max, dtype=np.int16)
        np.minimum.at(nearest, np.repeat(self.of_run, self.field.runs.lengths), depth.flat[self.field.voxels])
        return tally(self.levels, nearest, voxels=len(self.field.voxels))


@kernel
def _count_runs(
    levels: Levels, voxels: Indices, steps: Indices, lengths: NDArray[np.uint16], counts: NDArray[np.int32]
) -> int:
    """Each voxel extends the run behind it, and counts it if it ends there. No branch to mispredict."""
    longest = 0
    for direction in range(len(steps)):
        step = steps[direction]
        for voxel in voxels:
            here, behind, ahead = np.uint64(voxel), np.uint64(voxel - step), np.uint64(voxel + step)
            level = levels[here]
            length = np.int64(lengths[behind]) * (levels[behind] == level) + 1
            lengths[here] = length
            counts[direction, np.uint64(length), np.uint16(level)] += levels[ahead] != level
            longest = length if length > longest else longest
    return longest


@kernel
def _deepen(depth: Levels, voxels: Indices, steps: Indices) -> None:
    """Turn a mask into city-block distances from its outside, by a pass each way."""
    slice_step, row_step = steps[0], steps[1]
    for voxel in voxels:
        depth[voxel] = 1 + min(depth[voxel - slice_step], depth[voxel - row_step], depth[voxel - 1])
    for index in range(len(voxels) - 1, -1, -1):
        voxel = voxels[index]
        ahead = 1 + min(depth[voxel + slice_step], depth[voxel + row_step], depth[voxel + 1])
        if ahead < depth[voxel]:
            depth[voxel] = ahead
