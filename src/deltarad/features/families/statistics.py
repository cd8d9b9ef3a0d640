"""Intensity statistics, of intensities or of grey levels."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel, summing_kernel
from deltarad.imaging.solid import Indices

QUANTILE_SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


class Distribution(NamedTuple):
    """Distinct values, ascending, with their counts: for whole HU, far fewer than the voxels."""

    values: Floats
    counts: Indices
    voxels: int

    @classmethod
    def of(cls, voxels: NDArray[Any]) -> "Distribution":
        values, counts = np.sort(voxels).astype(np.float64, copy=False), np.empty(len(voxels), dtype=np.int64)
        distinct = gather_distinct(values, counts)
        return cls(values[:distinct], counts[:distinct], len(voxels))

    def quantiles(self, shares: Floats) -> Floats:
        """The quantiles at ascending shares, linear between ranks as in NumPy and R by default."""
        found = np.empty(len(shares))
        fill_quantiles(self.values, self.counts, self.voxels, shares, found)
        return found


def statistics(distribution: Distribution) -> tuple[float, ...]:
    """The intensity statistics, in the catalogue's order."""
    quantiles = distribution.quantiles(QUANTILE_SHARES)
    return statistics_of(distribution.values, distribution.counts, distribution.voxels, quantiles)


@kernel
def statistics_of(values: Floats, counts: Indices, voxels: int, quantiles: Floats) -> tuple[float, ...]:
    """The statistics, given the `QUANTILE_SHARES`. A uniform lesion has skewness and kurtosis 0, by IBSI."""
    p10, p25, median, p75, p90 = quantiles[0], quantiles[1], quantiles[2], quantiles[3], quantiles[4]
    low, high = values[0], values[-1]
    mean, variance, third, fourth, deviation, robust, from_median, square = _moments(
        values, counts, voxels, p10, median, p90
    )
    skewness, kurtosis = (third / variance**1.5, fourth / variance**2 - 3) if variance**2 else (0.0, 0.0)
    variation = math.sqrt(variance) / mean if mean else math.nan
    dispersion = (p75 - p25) / (p75 + p25) if p75 + p25 else math.nan
    return (
        mean, variance, skewness, kurtosis, median, low, p10, p90, high, p75 - p25, high - low,
        deviation, robust, from_median, variation, dispersion, square * voxels, math.sqrt(square),
    )  # fmt: skip


@kernel
def gather_distinct(values: Floats, counts: Indices) -> int:
    """Move the distinct ones of sorted values to the front, count each, and return how many there are."""
    last, count, before = np.uint64(0), 0, values[0]
    for index in range(len(values)):
        value = values[index]
        last += np.uint64(value != before)
        count = count * (value == before) + 1
        values[last], counts[last], before = value, count, value
    return int(np.int64(last)) + 1


@kernel
def fill_quantiles(values: Floats, counts: Indices, voxels: int, shares: Floats, found: Floats) -> None:
    index, end = 0, counts[0]
    for at in range(len(shares)):
        rank = np.rint(shares[at] * (voxels - 1) * 1e6) / 1e6  # so that a whole rank is whole
        while end <= math.floor(rank):
            index += 1
            end += counts[index]
        above = values[index + 1] if end <= math.ceil(rank) else values[index]
        found[at] = values[index] + (above - values[index]) * (rank - math.floor(rank))


@summing_kernel
def _moments(
    values: Floats, counts: Indices, voxels: int, p10: float, median: float, p90: float
) -> tuple[float, ...]:
    """The mean; three central moments; the mean, robust and median absolute deviations; the mean square.

    The robust deviation is missing for two unequal voxels, as neither lies between the percentiles.
    """
    total = middle_total = middle_count = 0.0
    for index in range(len(values)):
        in_middle = counts[index] * ((values[index] >= p10) & (values[index] <= p90))
        total += counts[index] * values[index]
        middle_total += in_middle * values[index]
        middle_count += in_middle
    mean, middle = total / voxels if len(values) > 1 else values[0], middle_total / middle_count
    second = third = fourth = deviation = robust = from_median = square = 0.0
    for index in range(len(values)):
        value, count = values[index], counts[index]
        second += count * (value - mean) ** 2
        third += count * (value - mean) ** 3
        fourth += count * (value - mean) ** 4
        deviation += count * abs(value - mean)
        robust += count * ((value >= p10) & (value <= p90)) * abs(value - middle)
        from_median += count * abs(value - median)
        square += count * value * value
    return (
        mean, second / voxels, third / voxels, fourth / voxels, deviation / voxels,
        robust / middle_count, from_median / voxels, square / voxels,
    )  # fmt: skip
