"""Who is known to have had the event by the horizon, weighted for those who were lost before it (IPCW)."""

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.cohort.outcome import Survival


def cases_and_controls(survival: Survival) -> tuple[Bools, Bools]:
    """Who had the event by the horizon, and who reached it free. Unlike in R, censoring on it counts."""
    cases = survival.happened & (survival.time <= survival.horizon)
    return cases, (survival.time >= survival.horizon) & ~cases


def reaches_horizon(survival: Survival) -> bool:
    """False if the longest follow-up was censored before the horizon, so that the risk by then is unknown."""
    known = np.logical_or(*cases_and_controls(survival))
    return bool(known.any() and survival.time[known].max() > survival.time[~known].max(initial=-np.inf))


def censoring_weights(survival: Survival) -> Floats:
    """One over the Kaplan-Meier chance of being followed until the outcome is known, and 0 if it is not."""
    lost, times, counts = _losses(survival)
    # An event comes before a censoring at the same time, so it is no longer at risk of it.
    at_risk = counts + len(survival) - np.searchsorted(np.sort(survival.time), times, "right")
    followed = np.append(1, np.cumprod(1 - counts / at_risk))
    return np.asarray(~lost / followed[np.searchsorted(times, survival.time)])


def pull_through_weights(survival: Survival, shares: Floats) -> Floats:
    """Each patient's influence, by way of the censoring curve, on a sum of terms that carry its weights."""
    lost, times, counts = _losses(survival)
    before, up_to = np.searchsorted(times, survival.time), np.searchsorted(times, survival.time, "right")
    # Here tied events do count as at risk, as in R's `riskRegression`.
    at_risk = len(survival) - np.searchsorted(np.sort(survival.time), times)
    later = shares.sum() - np.bincount(before, shares, len(times) + 1).cumsum()[:-1]
    jump = later / at_risk
    expected = np.append(0, np.cumsum(jump * counts / at_risk))[up_to]
    return np.asarray(lost * np.append(jump, 0)[before] - expected)


def _losses(survival: Survival) -> tuple[Bools, Floats, Ints]:
    """Who was censored before the horizon, at which times, and how many at each."""
    lost = ~np.logical_or(*cases_and_controls(survival))
    times, counts = np.unique(survival.time[lost], return_counts=True)
    return lost, times, counts
