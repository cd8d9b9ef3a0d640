"""Intensity statistics, of intensities or of grey levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.features.families.common import ratio


@dataclass(frozen=True)
class Distribution:
    """Distinct values, ascending, with their counts: far fewer than the voxels."""

    values: Floats
    counts: NDArray[np.intp]

    @classmethod
    def of(cls, voxels: NDArray[Any]) -> "Distribution":
        values, counts = np.unique(voxels, return_counts=True)
        return cls(values.astype(np.float64), counts)

    def scaled(self, centre: float, scale: float) -> "Distribution":
        return Distribution((self.values - centre) / scale, self.counts)

    def quantiles(self, shares: Sequence[float]) -> list[float]:
        """Linear between ranks, as NumPy and R do by default."""
        ends = np.cumsum(self.counts)
        ranks = np.round(np.array(shares) * (ends[-1] - 1), 6)  # so that a whole rank is whole
        below, above = self.values[np.searchsorted(ends, [np.floor(ranks), np.ceil(ranks)], side="right")]
        return list((below + (above - below) * (ranks % 1)).tolist())

    def mean(self, of: Floats) -> float:
        """The mean over voxels of a quantity given for each distinct value."""
        return float((of * self.counts).sum() / self.counts.sum())


def statistics(distribution: Distribution) -> dict[str, float]:
    """A uniform lesion has skewness and kurtosis 0, as IBSI rules."""
    values, mean_of = distribution.values, distribution.mean
    low, p10, p25, median, p75, p90, high = distribution.quantiles((0, 0.1, 0.25, 0.5, 0.75, 0.9, 1))
    mean = mean_of(values) if high > low else low
    deviations = values - mean
    squares = deviations * deviations
    variance, mean_square = mean_of(squares), mean_of(values * values)
    return {
        "mean": mean,
        "var": variance,
        "skew": mean_of(squares * deviations) / variance**1.5 if variance else 0.0,
        "kurt": mean_of(squares * squares) / variance**2 - 3 if variance else 0.0,
        "median": median,
        "min": low,
        "p10": p10,
        "p90": p90,
        "max": high,
        "iqr": p75 - p25,
        "range": high - low,
        "mad": mean_of(np.abs(deviations)),
        "rmad": _robust_deviation(distribution, p10, p90),
        "medad": mean_of(np.abs(values - median)),
        "cov": ratio(math.sqrt(variance), mean),
        "qcod": ratio(p75 - p25, p75 + p25),
        "energy": mean_square * int(distribution.counts.sum()),
        "rms": math.sqrt(mean_square),
    }


def _robust_deviation(distribution: Distribution, low: float, high: float) -> float:
    """Missing for two unequal voxels, since neither lies between their 10th and 90th percentile."""
    chosen = (distribution.values >= low) & (distribution.values <= high)
    if not chosen.any():
        return math.nan
    middle = Distribution(distribution.values[chosen], distribution.counts[chosen])
    return middle.mean(np.abs(middle.values - middle.mean(middle.values)))
