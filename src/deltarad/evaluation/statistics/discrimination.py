"""The AUC for an outcome with two values, and Harrell's C for survival, which it is a special case of."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.outcome import Survival, Target, rarer_count
from deltarad.evaluation.statistics import roc
from deltarad.evaluation.statistics.intervals import (
    Z_95,
    Auc,
    Difference,
    between_repeats,
    bounded_auc,
    difference_test,
)

_BLOCK = 256  # events at a time, which bounds the memory


def discrimination(target: Target, scores: Floats) -> float:
    return (
        _concordance(target, scores)[0]
        if isinstance(target, Survival)
        else roc.area_under_curve(target, scores)
    )


def estimate_and_variance(target: Target, scores: Floats) -> tuple[float, float]:
    """The AUC or C-index, and its variance. Several rows of `scores` are pooled by Rubin's rules."""
    if not isinstance(target, Survival):
        return roc.auc_and_variance(target, scores)
    found = [_concordance(target, repeat) for repeat in np.atleast_2d(scores)]
    values = np.array([value for value, _ in found])
    return float(values.mean()), float(np.mean([pull @ pull for _, pull in found]) + between_repeats(values))


def with_interval(target: Target, scores: Floats) -> Auc:
    value, variance = estimate_and_variance(target, scores)
    if value in (0, 1):
        # Every pair agrees, so the estimate of the variance is 0. This takes one more pair each way, as
        # Laplace did.
        share = 1 / (comparable_pairs(target) + 2)
        variance = share * (1 - share) / rarer_count(target)
    return bounded_auc(value, Z_95 * np.sqrt(variance))


def paired_difference(target: Target, first: Floats, second: Floats) -> Difference:
    if not isinstance(target, Survival):
        return roc.paired_delong(target, first, second)
    gaps, variances = [], []
    for own, rival in zip(*np.broadcast_arrays(*np.atleast_2d(first, second)), strict=True):
        (one, pull), (other, other_pull) = _concordance(target, own), _concordance(target, rival)
        gaps.append(one - other)
        variances.append(((pull - other_pull) ** 2).sum())
    return difference_test(
        float(np.mean(gaps)), float(np.mean(variances)) + between_repeats(np.array(gaps)), np.inf
    )


def unpaired_difference(
    target: Target, scores: Floats, other_target: Target, other_scores: Floats
) -> Difference:
    """Compare two groups' AUCs, with Welch's degrees of freedom as in pROC."""
    value, variance = estimate_and_variance(target, scores)
    other, other_variance = estimate_and_variance(other_target, other_scores)
    spread = variance**2 / (len(target) - 1) + other_variance**2 / (len(other_target) - 1)
    degrees = (variance + other_variance) ** 2 / spread if spread else np.inf
    return difference_test(value - other, variance + other_variance, degrees)


def comparable_pairs(target: Target) -> int:
    if not isinstance(target, Survival):
        return int(target.sum() * (~target).sum())
    return int(_pair_counts(target, np.zeros(len(target)))[1].sum()) // 2


def _concordance(survival: Survival, scores: Floats) -> tuple[float, Floats]:
    """Harrell's C, and each patient's influence on it, whose squares add up to its variance as in R."""
    agreeing, pairs = _pair_counts(survival, scores)
    if not pairs.any():
        return 0.5, pairs
    value = agreeing.sum() / pairs.sum()
    return float(value), 2 * (agreeing - value * pairs) / pairs.sum()


def _pair_counts(survival: Survival, scores: Floats) -> tuple[Floats, Floats]:
    """For each patient: the pairs that the scores put in order, with ties as halves, and all their pairs."""
    agreeing, pairs = np.zeros((2, len(survival)))
    events, time = np.flatnonzero(survival.happened), survival.time
    for start in range(0, len(events), _BLOCK):
        rows = events[start : start + _BLOCK]
        outlived = (time > time[rows, None]) | ((time == time[rows, None]) & ~survival.happened)
        right = outlived * (np.sign(scores[rows, None] - scores) + 1) / 2
        for sums, of in ((agreeing, right), (pairs, outlived)):
            sums += of.sum(axis=0)
            sums[rows] += of.sum(axis=1)
    return agreeing, pairs
