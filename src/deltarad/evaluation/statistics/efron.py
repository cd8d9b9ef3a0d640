"""Cox regression with Efron's ties, as R's `coxph`, for the hazard ratios that a study reports."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.outcome import Survival

MOST_STEPS, SETTLED = 35, 1e-8


def efron_regression(design: Floats, survival: Survival) -> tuple[Floats, Floats] | None:
    """Return the log hazard ratios and their variances, or None if the likelihood has no single maximum."""
    order = np.argsort(-survival.time, kind="stable")
    design, survival = design[order] - design.mean(axis=0), survival[order]
    estimates = np.zeros(design.shape[1])
    for _ in range(MOST_STEPS):
        with np.errstate(all="ignore"):
            slope, information = _slope_and_information(design, design @ estimates, survival)
        try:
            covariance = np.asarray(np.linalg.inv(information), dtype=np.float64)
        except np.linalg.LinAlgError:
            return None
        step = covariance @ slope
        estimates = estimates + step
        if np.abs(step).max() < SETTLED:
            return (estimates, covariance.diagonal()) if (covariance.diagonal() > 0).all() else None
    return None


def _slope_and_information(design: Floats, scores: Floats, survival: Survival) -> tuple[Floats, Floats]:
    """Of the log partial likelihood. The times must descend."""
    terms = np.column_stack([np.ones(len(design)), design])
    moments = np.exp(scores - scores.max())[:, None, None] * terms[:, :, None] * terms[:, None, :]
    times, first, group, tied = np.unique(
        -survival.time[survival.happened], return_index=True, return_inverse=True, return_counts=True
    )
    at_risk = moments.cumsum(axis=0)[np.searchsorted(-survival.time, times, "right") - 1]
    of_events = np.add.reduceat(moments[survival.happened], first)
    # Tied events leave the risk set in equal parts, one part for each event.
    left_already = (np.arange(len(group)) - first[group]) / tied[group]
    sums = at_risk[group] - left_already[:, None, None] * of_events[group]
    sums /= sums[:, :1, :1]
    means = sums[:, 0, 1:]
    return (design[survival.happened] - means).sum(axis=0), sums[:, 1:, 1:].sum(axis=0) - means.T @ means
