"""Ranks and the log-rank test, which the study's checks and its evaluation both need.

SciPy's `stats` and statsmodels take a second to import, so they are only the test oracles.
"""

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.outcome import Survival


def midranks(values: Floats) -> Floats:
    """Rank each column from 1. Ties share the mean of their ranks, and NaN stays NaN."""
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    places = np.arange(1.0, len(values) + 1).reshape(-1, *[1] * (values.ndim - 1))
    starts, ends = np.ones((2, *values.shape), dtype=bool)
    starts[1:] = ends[:-1] = ordered[1:] != ordered[:-1]
    first = np.maximum.accumulate(np.where(starts, places, 0))
    last = np.minimum.accumulate(np.where(ends, places, np.inf)[::-1])[::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last) / 2, axis=0)
    return np.where(np.isnan(values), np.nan, ranks)


def log_rank_z(survival: Survival, group: Bools) -> float | None:
    """The log-rank statistic as a z score, which is positive if `group` has more events than expected.

    None if no event was seen while both groups were followed.
    """
    times, events = np.unique(survival.time[survival.happened], return_counts=True)
    at_risk, of_group = (
        len(followed) - np.searchsorted(np.sort(followed), times)
        for followed in (survival.time, survival.time[group])
    )
    share = of_group / at_risk
    variance = (events * share * (1 - share) * (at_risk - events) / np.maximum(at_risk - 1, 1)).sum()
    excess = survival.happened[group].sum() - events @ share
    return float(excess / np.sqrt(variance)) if variance > 0 else None
