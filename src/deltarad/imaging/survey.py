"""What is learnt of a whole scan as it streams past: its identity, its moments and its scale."""

import math

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from deltarad.compiled import summing_kernel
from deltarad.imaging.readers.volume import Slab

_SAMPLE_VOXELS = 20_000
_FAT_HU = -50
_PADDING_HU = -1500
_OFFSET_PADDING_HU = -2000 + 1024
_STRAY_SHARE = 0.001


class Survey:
    """`lowest_hu` is the floor for the moments, which are summed only when `moments` is set."""

    def __init__(self, shape: tuple[int, ...], *, lowest_hu: float, moments: bool) -> None:
        self._voxels = math.prod(shape)
        self._stride = self._voxels // _SAMPLE_VOXELS | 1  # odd, so as not to follow one column
        self._lowest_hu = lowest_hu
        self._sums = np.zeros(2) if moments else None
        self._checksum = 0
        self._samples: list[Slab] = []

    def add(self, slab: Slab) -> None:
        voxels = _narrowest(slab.ravel())
        self._checksum = isal_zlib.crc32(voxels.data, self._checksum)
        self._samples.append(voxels[:: self._stride].copy())
        if self._sums is not None:
            self._sums += _sum_powers(voxels.astype(np.float32), self._lowest_hu)

    @property
    def content_hash(self) -> str:
        """The same for the same voxels in the same order, in any format and number type."""
        return f"{self._checksum:08x}-{self._voxels}"

    def mean_and_sd(self) -> tuple[float, float]:
        assert self._sums is not None
        mean, mean_square = (self._sums / self._voxels).tolist()
        return mean, math.sqrt(max(mean_square - mean**2, 0))

    def lacks_air_and_fat(self) -> bool:
        """Whether all of the scan, apart from padding, is denser than fat."""
        sample = np.concatenate(self._samples).astype(np.float64)
        light = (sample < _FAT_HU) & (sample > _PADDING_HU) & (sample != _OFFSET_PADDING_HU)
        return bool(light.mean() < _STRAY_SHARE)


def _narrowest(voxels: Slab) -> Slab:
    """As 16-bit integers where that loses nothing, else in single precision."""
    if voxels.dtype == np.int16:
        return voxels
    with np.errstate(all="ignore"):
        whole = voxels.astype(np.int16)
        return whole if np.array_equal(whole, voxels) else voxels.astype(np.float32)


@summing_kernel
def _sum_powers(voxels: NDArray[np.float32], lowest_hu: float) -> tuple[float, float]:
    """Exact for whole HU, so the order of the voxels does not matter. NaN counts as padding."""
    total = squares = 0.0
    for index in range(len(voxels)):
        stored = np.float64(voxels[index])
        value = float(stored) if (stored > lowest_hu) & (stored < np.inf) else lowest_hu
        total += value
        squares += value * value
    return float(total), float(squares)
