"""GLCM features, in the catalogue's order and with a row for each matrix. One with no pair has none."""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import inner_kernel, kernel
from deltarad.features.families.common import log_count
from deltarad.features.matrices.grey import Counts
from deltarad.features.names.terms import COOCCURRENCE
from deltarad.imaging.solid import Indices


def cooccurrence(pairs: Counts) -> Floats:
    """The features of each matrix. Its pairs are counted one way round, and made symmetric here."""
    found = np.empty((len(pairs), len(COOCCURRENCE)))
    margins = np.zeros((len(pairs), 3, 2 * pairs.shape[1]), dtype=np.int64)
    fill_cooccurrence(pairs, 0, pairs.shape[1] - 1, margins, found)
    return found


@inner_kernel
def _summarise(counts: Indices, total: int) -> tuple[float, float, float, float, float]:
    """The mean, the second to fourth central moments, and the entropy of a histogram."""
    mean = second = third = fourth = entropy = 0.0
    for index in range(len(counts)):
        mean += index * counts[index]
    mean /= total
    log_total = log_count(total)
    for index in range(len(counts)):
        share, deviation = counts[index] / total, index - mean
        second += share * deviation**2
        third += share * deviation**3
        fourth += share * deviation**4
        entropy += share * (log_total - log_count(counts[index]))
    return mean, second, third, fourth, entropy


@kernel
def fill_cooccurrence(pairs: Counts, below: int, top: int, margins: Indices, found: Floats) -> None:
    """Fill `found`. The matrices leave out the lowest `below` of `top` levels. `margins` must be zeros."""
    side = pairs.shape[1]
    for row in range(len(pairs)):
        by_level, by_difference, by_sum = margins[row, 0], margins[row, 1], margins[row, 2]
        total = largest = 0
        squares = n_log_n = 0.0
        for i in range(1, side):
            for j in range(1, i + 1):
                count = pairs[row, i, j] + pairs[row, j, i]  # of the symmetric matrix
                if count:
                    both = count if i == j else 2 * count
                    by_level[i] += count
                    by_level[j] += both - count
                    by_difference[i - j] += both
                    by_sum[i + j] += both
                    total, largest = total + both, max(largest, count)
                    squares += float(both) * count
                    n_log_n += both * log_count(count)
        if not total:
            for column in range(found.shape[1]):
                found[row, column] = math.nan
            continue
        mean, variance, _, _, level_entropy = _summarise(by_level[:side], total)
        diff_mean, diff_variance, _, _, diff_entropy = _summarise(by_difference[:side], total)
        sum_mean, sum_variance, shade, prominence, sum_entropy = _summarise(by_sum, total)
        mean, sum_mean = mean + below, sum_mean + 2 * below
        contrast = inverse = inverse_norm = moment = moment_norm = inverse_variance = 0.0
        for difference in range(side - 1):
            share, relative = by_difference[difference] / total, difference / top
            contrast += share * difference**2
            inverse += share / (1 + difference)
            inverse_norm += share / (1 + relative)
            moment += share / (1 + difference**2)
            moment_norm += share / (1 + relative**2)
            inverse_variance += share / difference**2 if difference else 0.0
        # In a symmetric matrix, E[(i + j - 2 mean)²] and E[(i - j)²] are twice the variance ± the covariance.
        covariance = (sum_variance - contrast) / 4
        entropy = log_count(total) - n_log_n / total if variance else 0.0
        # IBSI's HXY1 and HXY2 both equal twice the entropy of the levels.
        information = max(2 * level_entropy - entropy, 0.0)
        values = (
            largest / total, mean, variance, entropy,
            diff_mean, diff_variance, diff_entropy, sum_mean, sum_variance, sum_entropy,
            squares / total / total, contrast, diff_mean,
            inverse, inverse_norm, moment, moment_norm, inverse_variance,
            covariance / variance, covariance + mean**2, sum_variance, shade, prominence,
            -information / level_entropy, math.sqrt(1 - math.exp(-2 * information)),
        )  # fmt: skip
        for column in range(len(values)):
            found[row, column] = values[column]
