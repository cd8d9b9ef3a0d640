"""A mask laid out for kernels: in a border of zeros, so that no step needs a check of bounds, and as runs."""

from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel
from deltarad.imaging.box import Mask

Indices = NDArray[np.int64]
# Unsigned, which spares Numba its test for a negative index at every voxel.
Places = NDArray[np.uint64]
Directions = tuple[tuple[int, ...], ...]

# One of each opposite pair of a voxel's neighbours: those that come later in the array.
DIRECTIONS_3D = tuple(step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0))
DIRECTIONS_2D = DIRECTIONS_3D[:4]


class Solid:
    """`runs` has the flat start and stop of each stretch of voxels along the rows of `padded`."""

    def __init__(self, inside: Mask, *, border: int = 1) -> None:
        self.inside, self.border = inside, border
        self.padded: Mask = np.zeros([side + 2 * border for side in inside.shape], dtype=np.bool_)
        self.padded[border:-border, border:-border, border:-border] = inside
        flat = self.padded.reshape(-1)
        is_edge = np.zeros(len(flat), dtype=np.bool_)
        np.not_equal(flat[1:], flat[:-1], out=is_edge[1:])
        self.runs: Indices = is_edge.nonzero()[0].reshape(-1, 2)

    @cached_property
    def voxels(self) -> Places:
        """The flat index of each, ascending."""
        voxels = np.empty(np.count_nonzero(self.inside), dtype=np.uint64)
        _list_voxels(self.runs, voxels)
        return voxels

    def steps(self, directions: Directions) -> Places:
        """Each direction as a difference of flat indices."""
        return _steps(self.padded.shape[1], self.padded.shape[2], directions)

    @cached_property
    def moments(self) -> tuple[int, Floats, Floats]:
        """The count of voxels, and their indices' mean and covariance, which IBSI divides by N - 1."""
        centre, covariance = np.zeros(3), np.zeros((3, 3))
        _, rows, columns = self.padded.shape
        return _moments(self.runs, rows, columns, self.border, centre, covariance), centre, covariance

    @cached_property
    def pieces(self) -> Indices:
        """For each run, the number from 0 of its piece: voxels that touch, if only by a corner."""
        return self._joined(slice_step=self.padded[0].size)

    def areas(self) -> Indices:
        """Like `pieces`, for voxels that touch within their slice."""
        return self._joined(slice_step=0)

    def _joined(self, slice_step: int) -> Indices:
        parents = np.arange(len(self.runs))
        _join(self.runs, self.padded.shape[2], slice_step, parents)
        return parents

    def depths(self, *, in_slice: bool) -> NDArray[np.int16]:
        """Flat like `padded`: the fewest face-to-face steps from each voxel to the outside."""
        depths = np.zeros(self.padded.size, dtype=np.int16)
        _, rows, columns = self.padded.shape
        _deepen(depths, self.runs.view(np.uint64), columns, columns * (1 if in_slice else rows))
        return depths


@lru_cache(maxsize=1024)
def _steps(rows: int, columns: int, directions: Directions) -> Places:
    return np.array([abs((z * rows + y) * columns + x) for z, y, x in directions], dtype=np.uint64)


@inner_kernel
def locate(flat: int, rows: int, columns: int) -> tuple[int, int, int]:
    line = flat // columns
    return line // rows, line % rows, flat - line * columns


@inner_kernel
def root(parents: NDArray[Any], member: int) -> int:
    """Union-find, in which a parent always comes before its child."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel
def _list_voxels(runs: Indices, voxels: Places) -> None:
    listed = np.uint64(0)
    for run in range(len(runs)):
        start, length = np.uint64(runs[run, 0]), np.uint64(runs[run, 1] - runs[run, 0])
        for along in range(length):
            voxels[listed + along] = start + along
        listed += length


@kernel
def _moments(runs: Indices, rows: int, columns: int, border: int, centre: Floats, covariance: Floats) -> int:
    count = 0
    for run in range(len(runs)):
        (z, y, x), length = locate(runs[run, 0], rows, columns), runs[run, 1] - runs[run, 0]
        count += length
        middle = (float(z), float(y), x + (length - 1) / 2)
        for axis in range(3):
            centre[axis] += length * middle[axis]
    for axis in range(3):
        centre[axis] /= count
    divisor = max(count - 1, 1)
    for run in range(len(runs)):
        (z, y, x), length = locate(runs[run, 0], rows, columns), runs[run, 1] - runs[run, 0]
        offset = (z - centre[0], y - centre[1], x + (length - 1) / 2 - centre[2])
        for a in range(3):
            for b in range(3):
                covariance[a, b] += length * offset[a] * offset[b] / divisor
        covariance[2, 2] += length * (length * length - 1) / 12 / divisor
    for axis in range(3):
        centre[axis] -= border
    return count


@kernel
def _join(runs: Indices, row_step: int, slice_step: int, parents: Indices) -> None:
    """Each parent is replaced at last by its piece's number."""
    for earlier_row in range(4 if slice_step else 1):
        back = slice_step + (earlier_row - 2) * row_step if earlier_row else row_step
        first = 0  # the first run that does not end before the stretch that touches this one
        for run in range(len(runs)):
            while runs[first, 1] < runs[run, 0] - back:
                first += 1
            for other in range(first, run):
                if runs[other, 0] > runs[run, 1] - back:
                    break
                a, b = root(parents, run), root(parents, other)
                parents[max(a, b)] = min(a, b)
    count = 0
    for run in range(len(runs)):
        if parents[run] == run:
            parents[run] = count
            count += 1
        else:
            parents[run] = parents[parents[run]]


@kernel
def _deepen(depths: NDArray[np.int16], runs: Places, to_next_row: int, to_next_slice: int) -> None:
    """A pass each way. The ends of a run bound the depth along it, so no voxel waits for the one before."""
    row_step, slice_step = np.uint64(to_next_row), np.uint64(to_next_slice)
    for run in range(len(runs)):
        start, stop = runs[run, 0], runs[run, 1]
        for voxel in range(start, stop):
            along = min(np.int16(voxel - start), np.int16(stop - voxel - np.uint64(1)))
            depths[voxel] = 1 + min(along, depths[voxel - row_step], depths[voxel - slice_step])
    for run in range(len(runs) - 1, -1, -1):
        for voxel in range(runs[run, 0], runs[run, 1]):
            depths[voxel] = min(depths[voxel], 1 + min(depths[voxel + row_step], depths[voxel + slice_step]))
