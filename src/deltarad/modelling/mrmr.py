"""Minimum redundancy, maximum relevance, in mRMRe's classic form."""

import numpy as np

from deltarad.arrays import Floats, Ints

# Scores this close are a tie, which the earlier column wins; so rounding error decides nothing.
TIE = 1e-10
# Keeps the mutual information of identical columns finite.
LEAST_UNEXPLAINED = 1e-12
# A column whose spread is this small beside its mean is constant but for rounding.
LEAST_RELATIVE_SPREAD = 1e-12


def rank_by_mrmr(features: Floats, outcome: Floats, count: int) -> Ints:
    """The positions of up to `count` columns, in order of selection. Constant columns are never chosen."""
    means = features.mean(axis=0)
    centred = features - means
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    varies = lengths > LEAST_RELATIVE_SPREAD * np.abs(means) * np.sqrt(len(features))
    lengths[~varies] = np.inf

    def information_with(column: Floats) -> Floats:
        correlation = (column / np.linalg.norm(column)) @ centred / lengths
        return np.asarray(-0.5 * np.log(np.maximum(1 - correlation**2, LEAST_UNEXPLAINED)))

    relevance = np.where(varies, information_with(outcome - outcome.mean()), -np.inf)
    redundancy = np.zeros_like(relevance)
    chosen: list[int] = []
    for step in range(min(count, int(varies.sum()))):
        score = relevance - redundancy / max(step, 1)
        best = int(np.argmax(score >= score.max() - TIE))
        chosen.append(best)
        relevance[best] = -np.inf
        redundancy += information_with(centred[:, best])
    return np.array(chosen, dtype=np.intp)
