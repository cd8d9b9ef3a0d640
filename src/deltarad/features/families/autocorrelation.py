"""Moran's I and Geary's C, with weights of 1 / distance.

Their sums over all pairs of voxels are convolutions, so Parseval's theorem gives them exactly from Fourier
transforms. At a lesion's size, products of real matrices are quicker than the FFT. Along each axis, two
symmetries each halve their work:

- The weights are even, so cosines of the data's even part and sines of its odd part serve.
- The voxels at even and at odd offsets from the middle are transformed apart, at the lower half of the
  frequencies. Their sum is the spectrum there, and their difference is that at the mirrored frequency.

Either way, the three axes make eight parts, and `_butterflies` gives their sums and differences.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel, summing_kernel
from deltarad.imaging.box import Mask
from deltarad.imaging.solid import Indices

_CHUNK_FREQUENCIES = 2**12  # of the spectrum at a time, which stays in the cache and bounds the memory
_Eight = tuple[float, float, float, float, float, float, float, float]


def autocorrelation(kept: Mask, values: Floats, spacing_mm: tuple[float, ...]) -> tuple[float, float]:
    """Moran's I and Geary's C of the `values` at the `kept` voxels. Both are missing when all are equal."""
    # Each transform doubles the data, so the last and dearest is along the shortest axis.
    axes = sorted(range(3), key=lambda axis: -kept.shape[axis])
    sides = [kept.shape[axis] for axis in axes]
    parts, variance = _even_and_odd_parts(kept, values, axes)
    if not variance:
        return math.nan, math.nan
    weights = _weight_spectrum(sides, [spacing_mm[axis] for axis in axes])
    sums = np.zeros(3)
    for part, bases in zip(parts, product(*map(_data_bases, sides)), strict=True):
        for spectra, chunk in zip(_transform(part, bases), weights, strict=True):
            _add_products(spectra, chunk, sums)
    weight, products, squares = sums.tolist()
    scale, count = weight * variance, len(values)
    return products / scale, (count - 1) / count * (squares - products) / scale


def _transform(fields: Floats, bases: Sequence[Floats]) -> Iterator[Floats]:
    """Yield the spectra a chunk at a time: by field, by the eight parities of offsets, and by frequency.

    `fields` is by field, and then by parity and place along the first, the third and the second axis. Each
    axis has a basis by parity, frequency and place. In this order, few and large products serve.
    """
    (first, second, third), count = bases, len(fields)
    planes = first @ fields.reshape(count, 2, first.shape[2], -1)
    step = max(1, _CHUNK_FREQUENCIES // (second.shape[1] * third.shape[1]))
    for start in range(0, first.shape[1], step):
        lines = planes[:, :, start : start + step].reshape(count, 2, -1, 2, second.shape[2])
        halfway = np.matmul(second[:, None], lines.transpose(0, 3, 1, 4, 2), order="C")
        lines = halfway.reshape(count, -1, 2, third.shape[2]).transpose(0, 2, 1, 3)
        yield np.matmul(lines, third.transpose(0, 2, 1), order="C").reshape(count, 8, -1)


def _even_and_odd_parts(kept: Mask, values: Floats, axes: list[int]) -> tuple[Floats, float]:
    """The eight parts of 1, d and d², where d is a value's deviation, for `_transform`; and the variance."""
    first, second, third = (kept.shape[axis] // 4 + 1 for axis in axes)
    parts = np.zeros((2, 2, 2, 3, 2, first, 2, third, 2, second))
    steps = [stride // parts.itemsize for stride in parts.strides]
    places = tuple(np.empty(side, dtype=np.int64) for side in kept.shape)
    for axis, sign, parity in zip(axes, (0, 1, 2), (4, 8, 6), strict=True):  # its dimensions of `parts`
        _place_offsets(steps[sign], steps[parity], steps[parity + 1], places[axis])
    variance = _lay_out(np.ascontiguousarray(kept), values, places, steps[3], parts.reshape(-1))
    _combine(parts.reshape(8, -1))
    return parts.reshape(8, 3, -1), variance


@kernel
def _place_offsets(other_side: int, odd: int, next_place: int, places: Indices) -> None:
    """Fill in where the voxels along one axis go, by the sign, parity and size of their offset."""
    for index in range(len(places)):
        offset = index - (len(places) - 1) // 2
        places[index] = (offset < 0) * other_side + (offset & 1) * odd + (abs(offset) >> 1) * next_place


@kernel
def _lay_out(kept: Mask, values: Floats, places: tuple[Indices, ...], field: int, parts: Floats) -> float:
    """Put 1, d and d² at each voxel's place, `field` apart, and return the mean of d²."""
    shift = squares = 0.0
    for voxel in range(len(values)):
        shift += values[voxel] - values[0]  # so that equal values have no deviation at all
    mean, voxel = values[0] + shift / len(values), 0
    for z in range(kept.shape[0]):
        for y in range(kept.shape[1]):
            for x in range(kept.shape[2]):
                if kept[z, y, x]:
                    at, deviation = places[0][z] + places[1][y] + places[2][x], values[voxel] - mean
                    parts[at], parts[at + field], parts[at + 2 * field] = 1, deviation, deviation**2
                    squares, voxel = squares + deviation**2, voxel + 1
    return squares / len(values)


@lru_cache(maxsize=256)
def _data_bases(side: int) -> tuple[Floats, Floats]:
    """The cosines and the sines of one axis."""
    angles, _ = _angles(side, places=side // 4 + 1)
    return np.cos(angles), np.sin(angles)


@lru_cache(maxsize=256)
def _weight_basis(side: int) -> Floats:
    """The cosines of one axis, for the lags from 0. What stands for its negative too counts twice."""
    longest = max(side - 1, 1)
    angles, lags = _angles(side, places=longest // 2 + 1)
    frequencies = np.arange(angles.shape[1])[:, None]
    # The middle frequency is its own mirror image, and so is met twice anyway.
    of_frequency = np.where((frequencies == 0) | (2 * frequencies == longest), 1, 2)
    return np.asarray(np.cos(angles) * of_frequency * np.where(lags % longest, 2, 1) * (lags <= longest))


def _angles(side: int, places: int) -> tuple[Floats, Indices]:
    """The angles by parity, frequency and place; and the places' offsets."""
    # With a period of twice the longest lag, no lag wraps round.
    longest, offsets = max(side - 1, 1), np.arange(2)[:, None, None] + 2 * np.arange(places)
    return np.arange(longest // 2 + 1)[:, None] * offsets * (np.pi / longest), offsets


def _weight_spectrum(sides: list[int], spacing_mm: list[float]) -> list[Floats]:
    """The spectrum of 1 / distance in `_transform`'s chunks: by the eight mirror images, and by frequency."""
    bases = list(map(_weight_basis, sides))
    first, second, third = (2 * basis.shape[2] for basis in bases)
    weights = np.empty((first, third, second))
    _inverse_distances(float(spacing_mm[0]), float(spacing_mm[2]), float(spacing_mm[1]), weights)
    chunks = [chunk[0] for chunk in _transform(weights[None], bases)]
    for chunk in chunks:
        _combine(chunk)
    return chunks


@kernel
def _inverse_distances(first_mm: float, second_mm: float, third_mm: float, weights: Floats) -> None:
    """Fill `weights`, in which each axis has its even lags and then its odd ones. The lag 0 has no weight."""
    planes, rows, columns = weights.shape
    for plane in range(planes):
        for row in range(rows):
            across = (_lag(plane, planes) * first_mm) ** 2 + (_lag(row, rows) * second_mm) ** 2
            for column in range(columns):
                weights[plane, row, column] = 1 / math.sqrt(across + (_lag(column, columns) * third_mm) ** 2)
    weights[0, 0, 0] = 0


@inner_kernel
def _lag(place: int, places: int) -> int:
    return int(np.int32(2 * place - (2 * place >= places) * (places - 1)))


@inner_kernel
def _butterflies(parts: Floats, at: int) -> _Eight:
    """The sums and differences of a column's eight numbers along three axes: their Hadamard transform."""
    a, b, c, d = parts[0, at], parts[1, at], parts[2, at], parts[3, at]
    e, f, g, h = parts[4, at], parts[5, at], parts[6, at], parts[7, at]
    a, b, c, d, e, f, g, h = a + b, a - b, c + d, c - d, e + f, e - f, g + h, g - h
    a, b, c, d, e, f, g, h = a + c, b + d, a - c, b - d, e + g, f + h, e - g, f - h
    return a + e, b + f, c + g, d + h, a - e, b - f, c - g, d - h


@kernel
def _combine(parts: Floats) -> None:
    """Replace eight rows by their sums and differences."""
    for at in range(parts.shape[1]):
        combined = _butterflies(parts, at)
        for row in range(8):
            parts[row, at] = combined[row]


@summing_kernel
def _add_products(spectra: Floats, weights: Floats, sums: Floats) -> None:
    """Add to the sums of w, w d(i) d(j) and w d(i)² over pairs of voxels, times one common factor."""
    of_ones, of_deviations, of_squares = spectra[0], spectra[1], spectra[2]
    weight_sum = products = squares = 0.0
    # In two loops, each of which has the registers that it needs.
    for at in range(weights.shape[1]):
        deviation = _butterflies(of_deviations, at)
        for row in range(8):
            products += weights[row, at] * deviation[row] * deviation[row]
    for at in range(weights.shape[1]):
        one, square = _butterflies(of_ones, at), _butterflies(of_squares, at)
        for row in range(8):
            weight_sum += weights[row, at] * one[row] * one[row]
            squares += weights[row, at] * one[row] * square[row]
    sums[0] += weight_sum
    sums[1] += products
    sums[2] += squares
