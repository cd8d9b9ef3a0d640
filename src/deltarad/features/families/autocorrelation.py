"""Moran's I and Geary's C, with weights of 1 / distance.

Their sums over all pairs of voxels are convolutions, so Parseval's theorem gives them exactly from Fourier
transforms. The weights are even along each axis, so cosines and sines serve, and at a lesion's size a
product of real matrices is quicker than the FFT.
"""

import math
from functools import lru_cache

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel, summing_kernel
from deltarad.imaging.box import Mask

_CHUNK_VOXELS = 2**13  # of the spectrum at a time, which stays in the cache and bounds the memory


def autocorrelation(kept: Mask, values: Floats, spacing_mm: tuple[float, ...]) -> tuple[float, float]:
    """Both are missing when all intensities are equal."""
    if values.min() == values.max():
        return math.nan, math.nan
    deviations = values - values.mean()
    deviations /= math.sqrt((deviations * deviations).mean())
    weight, products, squares = _pair_sums(kept, deviations, spacing_mm)
    return products / weight, (len(values) - 1) / len(values) * (squares - products) / weight


def _pair_sums(kept: Mask, deviations: Floats, spacing_mm: tuple[float, ...]) -> list[float]:
    """The sums of w, w d(i) d(j) and w d(i)² over pairs of voxels, times one common factor."""
    along_z, along_y, along_x = map(_basis, kept.shape)
    depth, rows, columns = (basis.shape[2] for basis in (along_z, along_y, along_x))
    field, parts = np.zeros(kept.shape), np.empty((2, 2, 2, 3, depth, rows, columns))
    field[kept] = deviations
    _fold(np.ascontiguousarray(kept), field, parts.reshape(8, 3, depth, rows, columns))
    weights = _weight_spectrum(kept.shape, spacing_mm)
    sums, step = np.zeros(3), max(1, _CHUNK_VOXELS // weights[0].size)
    for z, y, x in np.ndindex(2, 2, 2):
        planes, across = along_z[z] @ parts[z, y, x].reshape(3, depth, -1), along_x[x].T.copy()
        for start in range(0, len(weights), step):
            lines = planes[:, start : start + step].reshape(3, -1, columns) @ across
            spectra = along_y[y] @ lines.reshape(3, -1, rows, across.shape[1])
            _add_products(spectra.reshape(3, -1), weights[start : start + step].reshape(-1), sums)
    return list(sums.tolist())


@lru_cache(maxsize=256)
def _basis(side: int) -> Floats:
    """Cosines and sines about the middle, by frequency and for half the places.

    Their period is twice the longest lag, which keeps lags from wrapping round.
    """
    half, offsets = max(side - 1, 1), np.arange((side + 1) // 2) - (side - 1) / 2
    angles = np.outer(np.arange(half + 1), offsets) * (np.pi / half)
    # Folding adds the middle voxel to itself.
    return np.asarray([np.cos(angles) / (1 + (offsets == 0)), np.sin(angles)])


@kernel
def _fold(kept: Mask, field: Floats, parts: Floats) -> None:
    """The parts of 1, d and d² that are even or odd along each axis. Cosines see the even."""
    last_z, last_y, last_x = field.shape[0] - 1, field.shape[1] - 1, field.shape[2] - 1
    for z in range(parts.shape[2]):
        for y in range(parts.shape[3]):
            for part in range(8):
                k, j = last_z - z if part & 4 else z, last_y - y if part & 2 else y
                for x in range(parts.shape[4]):
                    i = last_x - x if part & 1 else x
                    parts[part, 0, z, y, x] = kept[k, j, i]
                    parts[part, 1, z, y, x], parts[part, 2, z, y, x] = field[k, j, i], field[k, j, i] ** 2
            for bit in (1, 2, 4):
                for part in range(8):
                    for power in range(0 if part & bit else 3):
                        for x in range(parts.shape[4]):
                            near, far = parts[part, power, z, y, x], parts[part + bit, power, z, y, x]
                            parts[part, power, z, y, x], parts[part + bit, power, z, y, x] = (
                                near + far,
                                near - far,
                            )


@lru_cache(maxsize=256)
def _even_transform(half: int) -> Floats:
    """Lags and frequencies that stand for their mirror image too count twice."""
    twice = np.where(np.arange(half + 1) % half, 2, 1)
    return np.asarray(np.cos(np.outer(*[np.arange(half + 1)] * 2) * (np.pi / half)) * np.outer(twice, twice))


def _weight_spectrum(shape: tuple[int, ...], spacing_mm: tuple[float, ...]) -> Floats:
    z, y, x = (
        (np.arange(max(side, 2)) * spacing) ** 2 for side, spacing in zip(shape, spacing_mm, strict=True)
    )
    weights = z[:, None, None] + y[:, None] + x
    weights[0, 0, 0] = np.inf
    np.reciprocal(np.sqrt(weights, out=weights), out=weights)
    along_z, along_y, along_x = (_even_transform(side - 1) for side in weights.shape)
    return np.asarray(along_y @ (along_z @ weights.reshape(len(z), -1)).reshape(weights.shape) @ along_x)


@summing_kernel
def _add_products(spectra: Floats, weights: Floats, sums: Floats) -> None:
    """`spectra` are those of 1, d and d² in the mask."""
    weight_sum = products = squares = 0.0
    for at in range(len(weights)):
        weight_sum += weights[at] * spectra[0, at] ** 2
        products += weights[at] * spectra[1, at] ** 2
        squares += weights[at] * spectra[0, at] * spectra[2, at]
    sums[0] += weight_sum
    sums[1] += products
    sums[2] += squares
