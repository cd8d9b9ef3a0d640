"""P values of the classical tests between groups.

`scipy.stats` is slow to import, so it is only their test oracle.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import chdtrc, ndtr, ndtri, stdtr

from deltarad.arrays import Floats, Ints
from deltarad.cohort.rank_statistics import midranks

# Royston's (1992) corrections to the two outermost weights of the Shapiro-Wilk test, in powers of 1/sqrt(n).
_OUTER_WEIGHTS = (
    (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
)


def expected_counts(counts: Ints) -> Floats:
    return np.asarray(np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum())


def chi_square_p(counts: Ints, *, yates: bool) -> float:
    """Pearson's test of independence, with or without Yates' continuity correction."""
    expected = expected_counts(counts)
    gaps = np.maximum(np.abs(counts - expected) - (0.5 if yates else 0), 0)
    return float(chdtrc((counts.shape[0] - 1) * (counts.shape[1] - 1), (gaps**2 / expected).sum()))


def welch_p(first: Floats, second: Floats) -> float:
    """The two-sided t test for unequal variances."""
    one, other = first.var(ddof=1) / len(first), second.var(ddof=1) / len(second)
    degrees = (one + other) ** 2 / (one**2 / (len(first) - 1) + other**2 / (len(second) - 1))
    return float(2 * stdtr(degrees, -abs(first.mean() - second.mean()) / math.sqrt(one + other)))


def mann_whitney_p(first: Floats, second: Floats) -> float:
    """Two-sided, by the normal approximation with corrections for ties and continuity."""
    ranks = midranks(np.concatenate([first, second]))
    excess = abs((ranks[: len(first)] - ranks.mean()).sum())
    spread = math.sqrt(len(first) * len(second) / len(ranks) * ranks.var(ddof=1))
    return min(float(2 * ndtr((0.5 - excess) / spread)), 1.0)


def kruskal_wallis_p(groups: Sequence[Floats]) -> float:
    """By the chi-square approximation, corrected for ties."""
    ranks = midranks(np.concatenate(groups))
    by_group = np.split(ranks - ranks.mean(), np.cumsum([len(group) for group in groups[:-1]]))
    between = sum(own.sum() ** 2 / len(own) for own in by_group)
    return float(chdtrc(len(groups) - 1, between / ranks.var(ddof=1)))


def shapiro_wilk_p(values: Floats) -> float:
    """The test of normality for 3 to 5,000 values that vary, by Royston's (1992) approximations."""
    count, centred = len(values), np.sort(values) - values.mean()
    statistic = min((_shapiro_weights(count) @ centred) ** 2 / (centred @ centred), 1.0)
    if count == 3:
        return max(6 / math.pi * math.asin(math.sqrt(statistic)) - 2, 0.0)
    misfit = math.log(max(1 - statistic, 1e-300))
    if count <= 11:
        misfit = -math.log(max(0.459 * count - 2.273 - misfit, 1e-300))
        mean = polyval(count, (0.5440, -0.39978, 0.025054, -0.0006714))
        log_spread = polyval(count, (1.3822, -0.77857, 0.062767, -0.0020322))
    else:
        mean = polyval(math.log(count), (-1.5861, -0.31082, -0.083751, 0.0038915))
        log_spread = polyval(math.log(count), (-0.4803, -0.082676, 0.0030302))
    return float(ndtr((mean - misfit) / math.exp(log_spread)))


def _shapiro_weights(count: int) -> Floats:
    scores = ndtri((np.arange(1, count + 1) - 0.375) / (count + 0.25))
    weights: Floats = scores / np.linalg.norm(scores)
    corrected = 0 if count == 3 else 1 if count <= 5 else 2
    for at, correction in enumerate(_OUTER_WEIGHTS[:corrected]):
        weights[at] -= polyval(count**-0.5, correction)
        weights[-1 - at] = -weights[at]
    inner = weights[corrected : count - corrected]
    inner *= math.sqrt((1 - 2 * (weights[:corrected] ** 2).sum()) / (inner @ inner))
    return weights
