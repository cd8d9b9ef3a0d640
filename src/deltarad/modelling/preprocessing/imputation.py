"""Imputation and clipping, with values learnt in training."""

import math
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel

# Tukey's outer fences: they leave normal data alone, and unlike a percentile they hold in small samples.
FENCE_IQRS = 3.0
_QUARTILES = np.linspace(0, 1, 5)


@dataclass(frozen=True)
class Limits:
    missing: Floats
    low: Floats
    high: Floats

    def apply(self, values: Floats) -> Floats:
        bounded = np.maximum(values, self.low)
        np.minimum(bounded, self.high, out=bounded)
        np.copyto(bounded, self.missing, where=~np.isfinite(values))
        return bounded


def learn_limits(values: Floats, *, clip: bool, unclipped: tuple[int, ...] = ()) -> Limits:
    """Each column's median, and Tukey's outer fences if it is clipped. An empty column has a median of 0."""
    quartiles = column_quantiles(values, _QUARTILES)
    least, lower, median, upper, most = np.where(np.isnan(quartiles), 0.0, quartiles)
    clipped = np.full(len(median), clip)
    clipped[list(unclipped)] = False
    reach = FENCE_IQRS * (upper - lower)
    # A mostly constant column has no spread to judge outliers by, so it keeps to its training range.
    low, high = np.where(reach > 0, lower - reach, least), np.where(reach > 0, upper + reach, most)
    return Limits(median, np.where(clipped, low, -np.inf), np.where(clipped, high, np.inf))


def column_quantiles(values: Floats, shares: Floats) -> Floats:
    """Share x column: the quantiles of the finite values, or NaN. `np.nanquantile` is far slower."""
    ordered = np.array(values.T, dtype=np.float64, order="C")
    ordered.sort(axis=1)
    quantiles = np.empty((len(ordered), len(shares)))
    _pick_quantiles(ordered, shares, quantiles)
    return quantiles.T


@kernel
def _pick_quantiles(ordered: Floats, shares: Floats, quantiles: Floats) -> None:
    for j in range(len(ordered)):
        first, last = 0, ordered.shape[1] - 1
        while last >= 0 and not math.isfinite(ordered[j, last]):
            last -= 1
        while first < last and not math.isfinite(ordered[j, first]):
            first += 1
        for k in range(len(shares)):
            quantiles[j, k] = math.nan
            if last >= 0:
                position = shares[k] * (last - first)
                below, above = ordered[j, first + int(position)], ordered[j, first + math.ceil(position)]
                quantiles[j, k] = below + (position - int(position)) * (above - below)
