"""Moran's I and Geary's C, with weights of 1 / distance.

Their sums over all pairs of voxels are convolutions, so Parseval's theorem gives them exactly from
Fourier transforms, in N log N time.
"""

import numpy as np
from scipy import fft

from deltarad.features.region import Region
from deltarad.imaging.geometry import Floats

_CHUNK_VOXELS = 2**15  # of the spectrum at a time, which stays in the cache and bounds the memory


def autocorrelation(region: Region) -> dict[str, float]:
    """Both are missing when all intensities are equal."""
    if region.hu.min() == region.hu.max():
        return {}
    deviations = region.hu - region.hu.mean()
    deviations /= np.sqrt((deviations**2).mean())
    fields = np.zeros((3, *region.kept.shape))
    for field, values in zip(fields, (1.0, deviations, deviations**2), strict=True):
        field[region.kept] = values
    weight, products, squares = _pair_sums(fields, region.spacing_mm)
    count = len(deviations)
    return {"moran_i": products / weight, "geary_c": (count - 1) / count * (squares - products) / weight}


def _pair_sums(fields: Floats, spacing_mm: tuple[float, ...]) -> tuple[float, float, float]:
    """For fields 1, d and d²: the sums of w, w d(i) d(j) and w d(i)² over pairs, times one common factor."""
    # Twice the longest lag keeps lags from wrapping round, since a lag and its opposite weigh the same.
    halves = tuple(fft.next_fast_len(max(side - 1, 1), real=True) for side in fields.shape[1:])
    weights = _weight_spectrum(halves, spacing_mm)
    rows, columns = (np.minimum(np.arange(2 * half), 2 * half - np.arange(2 * half)) for half in halves[1:])
    along_z = fft.rfft(fields, 2 * halves[0], axis=1)
    sums, depth = np.zeros(3), max(1, _CHUNK_VOXELS // (len(rows) * len(columns)))
    for start in range(0, len(weights), depth):
        part = slice(start, start + depth)
        along_y = fft.fft(along_z[:, part], len(rows), axis=2)
        one, first, second = fft.fft(along_y, len(columns), axis=3).view(np.float64)
        weight = weights[part].take(rows, axis=1).take(columns.repeat(2), axis=2)
        pairs = ((one, one), (first, first), (one, second))
        sums += [np.einsum("zyx,zyx->", weight * left, right) for left, right in pairs]
    return float(sums[0]), float(sums[1]), float(sums[2])


def _weight_spectrum(halves: tuple[int, ...], spacing_mm: tuple[float, ...]) -> Floats:
    """One octant, as the weights are even. Planes that stand for their mirror image too are doubled."""
    z, y, x = ((np.arange(half + 1) * spacing) ** 2 for half, spacing in zip(halves, spacing_mm, strict=True))
    squared = z[:, None, None] + y[:, None] + x
    squared[0, 0, 0] = np.inf
    spectrum: Floats = fft.dctn(1 / np.sqrt(squared), type=1)
    spectrum[1:-1] *= 2
    return spectrum
