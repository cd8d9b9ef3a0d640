"""What is learnt of a scan as it streams past: its identity, its moments and its scale."""

import math
from hashlib import sha256

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from deltarad.arrays import Bools
from deltarad.compiled import summing_kernel
from deltarad.imaging.box import Box
from deltarad.imaging.lattice import place
from deltarad.imaging.readers.volume import Slab, Volume

_STRIDES = (101, 53, 23, 11, 5, 3)  # primes, of which one is taken that does not follow a column
_LEAST_SLAB_SAMPLE, _MOST_SAMPLE = 1000, 20_000
_HASHED_EVERY = 8


class Survey:
    """Gathers a fingerprint and a sample from the slabs, and with `moments` their mean and SD.

    `lowest_hu` is the floor for the moments.
    """

    def __init__(self, shape: tuple[int, ...], *, lowest_hu: float, moments: bool) -> None:
        self._shape = shape
        self._middle = {(shape[0] - 1) // 2, shape[0] // 2}
        self._lowest_hu = lowest_hu
        self._sums = np.zeros(2) if moments else None
        self._middle_slices: list[Slab] = []
        self._samples: list[Slab] = []
        self._ends: list[Slab] = []
        self._fits_a_byte = True

    def slices_needed(self) -> Bools:
        needed = np.zeros(self._shape[0], dtype=np.bool_)
        needed[slice(min(self._middle), max(self._middle) + 1) if self._sums is None else slice(None)] = True
        return needed

    def add(self, first: int, slab: Slab) -> None:
        for index in self._middle:
            if first <= index < first + len(slab):
                self._middle_slices.append(slab[index - first].copy())
        fitting = (one for one in _STRIDES if slab.size >= one * _LEAST_SLAB_SAMPLE and slab.shape[2] % one)
        self._samples.append(slab.ravel()[:: next(fitting, 1)].copy())
        # A picture stretched to 0 to 255 has single voxels at its ends. A CT leaves that range at once.
        if self._fits_a_byte:
            low, high = slab.argmin(), slab.argmax()
            self._fits_a_byte = 0 <= slab.item(low) <= slab.item(high) <= 255
            if self._fits_a_byte:
                self._ends.append(slab.take([low, high]))
        if self._sums is not None:
            self._sums += _sum_powers(slab.ravel().astype(np.float32), self._lowest_hu)

    def fingerprint(self) -> str:
        """A checksum of the middle slices, which copies of a scan share in any format."""
        planes = [plane.astype(np.float32).reshape(-1) for plane in self._middle_slices]
        for values in planes:
            values.sort()
        checksums = sorted(isal_zlib.crc32(values.data) for values in planes)
        return "-".join(f"{number:x}" for number in (*checksums, math.prod(self._shape)))

    def mean_and_sd(self) -> tuple[float, float]:
        assert self._sums is not None
        mean, mean_square = (self._sums / math.prod(self._shape)).tolist()
        return mean, math.sqrt(max(mean_square - mean**2, 0))

    def sample(self) -> Slab:
        """Values from all over what was read."""
        sample = self._samples[0] if len(self._samples) == 1 else np.concatenate(self._samples)
        sample = sample[:: len(sample) // _MOST_SAMPLE | 1]
        if not self._fits_a_byte:
            return sample
        return np.concatenate([sample, np.sort(np.concatenate(self._ends))[[0, -1]]])


def content_hash(scan: Volume) -> str:
    """A hash of each plane's sum, to which the file's format and the order of its axes make no difference."""
    profiles = [np.zeros(side) for side in scan.grid.shape]
    for first, slab in scan.all_slabs():
        # Whole numbers add up exactly in any order.
        whole = np.rint(np.nan_to_num(slab.astype(np.float32)).clip(-1e6, 1e6) * 16, dtype=np.float64)
        profiles[0][first : first + len(slab)] = whole.sum(axis=(1, 2))
        profiles[1] += whole.sum(axis=(0, 2))
        profiles[2] += whole.sum(axis=(0, 1))
    turn = place(Box.whole(scan.grid.shape), source=scan.grid, target=scan.grid.canonical())
    upright = [profiles[axis][::sign] for axis, sign in zip(turn.source_axes, turn.signs, strict=True)]
    return sha256((np.concatenate(upright) + 0.0).tobytes()).hexdigest()


def sampled_hash(scan: Volume) -> str:
    """A hash of every eighth slice, as whole numbers. It spares a compressed series most of its decoding."""
    wanted, found = np.arange(scan.grid.shape[0]) % _HASHED_EVERY == 0, sha256()
    for first, slab in scan.slabs(wanted):
        for plane in slab[wanted[first : first + len(slab)]]:
            found.update(np.rint(plane).astype("<i4").tobytes())
    return found.hexdigest()


@summing_kernel
def _sum_powers(voxels: NDArray[np.float32], lowest_hu: float) -> tuple[float, float]:
    """The sum of the values and of their squares, which is exact for whole HU. NaN counts as padding."""
    total = squares = 0.0
    padding = lowest_hu if lowest_hu > -np.inf else 0.0
    for index in range(len(voxels)):
        stored = np.float64(voxels[index])
        value = float(stored) if (stored > lowest_hu) & (stored < np.inf) else padding
        total += value
        squares += value * value
    return float(total), float(squares)
