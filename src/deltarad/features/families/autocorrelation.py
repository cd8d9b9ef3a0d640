"""Moran's I and Geary's C, with weights of 1 / distance.

Their sums over all pairs of voxels are convolutions, so Parseval's theorem gives them exactly from
Fourier transforms, in N log N time.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.features.region import Region
from deltarad.imaging.geometry import Mask

_CHUNK_VOXELS = 2**14  # of the spectrum at a time, which stays in the cache and bounds the memory


def autocorrelation(region: Region) -> dict[str, float]:
    """Both are missing when all intensities are equal."""
    if region.hu.min() == region.hu.max():
        return {}
    deviations = region.hu - region.hu.mean()
    deviations /= np.sqrt((deviations**2).mean())
    weight, products, squares = _pair_sums(region.kept, deviations, region.spacing_mm)
    count = len(deviations)
    return {"moran_i": products / weight, "geary_c": (count - 1) / count * (squares - products) / weight}


def _pair_sums(kept: Mask, deviations: Floats, spacing_mm: tuple[float, ...]) -> list[float]:
    """The sums of w, w d(i) d(j) and w d(i)² over pairs of voxels, times one common factor."""
    # Twice the longest lag keeps lags from wrapping round, since a lag and its opposite weigh the same.
    halves = tuple(fft.next_fast_len(max(side - 1, 1), real=True) for side in kept.shape)
    weights = _weight_spectrum(halves, spacing_mm)
    along_z = _transform_along_z(kept, deviations, 2 * halves[0])
    sums, depth = np.zeros(3), max(1, _CHUNK_VOXELS // (4 * halves[1] * halves[2]))
    for start in range(0, len(weights), depth):
        along_y = fft.fft(along_z[:, start : start + depth], 2 * halves[1], axis=2)
        _add_products(fft.fft(along_y, 2 * halves[2], axis=3), weights[start : start + depth], sums)
    return list(sums.tolist())


def _transform_along_z(kept: Mask, deviations: Floats, length: int) -> NDArray[np.complex128]:
    """Of 1, d and d² in the mask."""
    transformed = np.empty((3, length // 2 + 1, *kept.shape[1:]), dtype=np.complex128)
    field = kept.astype(np.float64)
    np.fft.rfft(field, length, axis=0, out=transformed[0])
    field[kept] = deviations
    np.fft.rfft(field, length, axis=0, out=transformed[1])
    np.fft.rfft(np.square(field, out=field), length, axis=0, out=transformed[2])
    return transformed


@kernel
def _add_products(spectra: NDArray[np.complex128], weights: Floats, sums: Floats) -> None:
    """`spectra` are those of 1, d and d² in the mask."""
    _, depth, rows, columns = spectra.shape
    weight_sum = products = squares = 0.0
    for z in range(depth):
        for y in range(rows):
            row = y if 2 * y < rows else rows - y
            for x in range(columns):
                weight = weights[z, row, x if 2 * x < columns else columns - x]
                one, first, second = spectra[0, z, y, x], spectra[1, z, y, x], spectra[2, z, y, x]
                weight_sum += weight * (one.real * one.real + one.imag * one.imag)
                products += weight * (first.real * first.real + first.imag * first.imag)
                squares += weight * (one.real * second.real + one.imag * second.imag)
    sums[0] += weight_sum
    sums[1] += products
    sums[2] += squares


def _weight_spectrum(halves: tuple[int, ...], spacing_mm: tuple[float, ...]) -> Floats:
    """One octant, as the weights are even. Planes that stand for their mirror image too are doubled."""
    z, y, x = ((np.arange(half + 1) * spacing) ** 2 for half, spacing in zip(halves, spacing_mm, strict=True))
    weights = z[:, None, None] + y[:, None] + x
    weights[0, 0, 0] = np.inf
    np.reciprocal(np.sqrt(weights, out=weights), out=weights)
    spectrum: Floats = fft.dctn(weights, type=1, overwrite_x=True)
    spectrum[1:-1] *= 2
    return spectrum
