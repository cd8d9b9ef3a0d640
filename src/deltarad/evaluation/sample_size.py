"""Whether the sample is large enough, by the three criteria of Riley et al. (2020) for a binary outcome."""

import math

import numpy as np
from scipy.special import log_expit, logit, ndtri

from deltarad.evaluation.intervals import Z_95
from deltarad.record import Record

SHRINKAGE, OPTIMISM, MARGIN = 0.9, 0.05, 0.05
# What Riley et al. advise where nothing is known, as a share of the largest possible R².
LEAST_EXPLAINED = 0.15


class SampleSize(Record):
    patients: int
    r_squared: float
    """Cox and Snell's."""
    candidates: int
    kept: int
    needed: int
    """For all the candidate parameters."""
    needed_for_kept: int


def judge_sample(patients: int, event_rate: float, auc: float, *, candidates: int, kept: int) -> SampleSize:
    r_squared = max(r_squared_of(auc, event_rate), LEAST_EXPLAINED * _largest_r_squared(event_rate))
    needed, needed_for_kept = (patients_needed(count, r_squared, event_rate) for count in (candidates, kept))
    return SampleSize(
        patients=patients,
        r_squared=r_squared,
        candidates=candidates,
        kept=kept,
        needed=needed,
        needed_for_kept=needed_for_kept,
    )


def patients_needed(parameters: int, r_squared: float, event_rate: float) -> int:
    shrinkages = (SHRINKAGE, r_squared / (r_squared + OPTIMISM * _largest_r_squared(event_rate)))
    for_overfitting = [parameters / ((s - 1) * math.log(1 - r_squared / s)) for s in shrinkages]
    return math.ceil(max(*for_overfitting, (Z_95 / MARGIN) ** 2 * event_rate * (1 - event_rate)))


def r_squared_of(auc: float, event_rate: float) -> float:
    """For scores that are normal with one variance under both outcomes."""
    gap = math.sqrt(2) * ndtri(min(max(auc, 0.5), 0.99))
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    fit = sum(
        share
        * (weights / weights.sum())
        @ log_expit(sign * (logit(event_rate) + gap * (points + sign * gap / 2)))
        for share, sign in ((event_rate, 1), (1 - event_rate, -1))
    )
    return float(1 - math.exp(2 * (_null_fit(event_rate) - fit)))


def _null_fit(event_rate: float) -> float:
    return event_rate * math.log(event_rate) + (1 - event_rate) * math.log(1 - event_rate)


def _largest_r_squared(event_rate: float) -> float:
    return 1 - math.exp(2 * _null_fit(event_rate))
