"""Minimum redundancy, maximum relevance, in mRMRe's classic form."""

import math

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.compiled import summing_kernel
from deltarad.modelling.regression.linear_algebra import by_column, dot

# Scores this close are a tie, which the earlier column wins; so rounding error decides nothing.
TIE = 1e-10
# A column that another explains this fully is a copy of it.
LEAST_UNEXPLAINED = 1e-12
# A column whose spread is this small beside its mean is constant but for rounding.
LEAST_RELATIVE_SPREAD = 1e-12


def rank_by_mrmr(features: Floats, outcome: Floats, count: int) -> Ints:
    """The positions of up to `count` columns, in order of selection. No constant or copy is chosen."""
    columns = by_column(features)
    means = columns.mean(axis=1)
    centred, response = columns - means[:, None], outcome - outcome.mean()
    lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    varies = lengths > LEAST_RELATIVE_SPREAD * np.abs(means) * np.sqrt(len(features))
    lengths[~varies] = np.inf
    correlations = centred @ response / (lengths * math.sqrt(response @ response))
    information = -0.5 * np.log(np.maximum(1 - correlations * correlations, LEAST_UNEXPLAINED))
    chosen = np.empty(min(count, len(columns)), dtype=np.intp)
    return chosen[: _choose(centred, lengths, np.where(varies, information, -np.inf), chosen)]


@summing_kernel
def _choose(centred: Floats, lengths: Floats, relevance: Floats, chosen: Ints) -> int:
    """Fill `chosen` as far as there are columns to choose, and return how many there were.

    Redundancy only grows, so a column is compared with the chosen ones only while it could still win.
    """
    redundancy, scores = np.zeros(len(centred)), np.zeros(len(centred))
    compared = np.zeros(len(centred), dtype=np.intp)
    for count in range(len(chosen)):
        highest, weight = -math.inf, 1 / max(count, 1)
        for j in range(len(centred)):
            scores[j] = relevance[j] - redundancy[j] * weight
            while compared[j] < count and scores[j] > highest - 2 * TIE:
                other = chosen[compared[j]]
                correlation = dot(centred[j], centred[other]) / (lengths[j] * lengths[other])
                unexplained = 1 - correlation * correlation
                # The mutual information of two normal variables.
                redundancy[j] += math.inf if unexplained < LEAST_UNEXPLAINED else -0.5 * math.log(unexplained)
                compared[j] += 1
                scores[j] = relevance[j] - redundancy[j] * weight
            highest = max(highest, scores[j])
        if highest == -math.inf:
            return count
        chosen[count] = 0
        while scores[chosen[count]] < highest - TIE:
            chosen[count] += 1
    return len(chosen)
