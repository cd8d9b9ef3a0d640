"""Estimates with their 95% intervals."""

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from deltarad.arrays import Floats
from deltarad.record import Record

Z_95 = float(ndtri(0.975))


class Auc(Record):
    auc: float
    low: float
    high: float


class Difference(Record):
    """The first AUC minus the second."""

    difference: float
    low: float
    high: float
    p: float


def bounded_auc(auc: float, margin: float) -> Auc:
    return Auc(auc=auc, low=max(auc - margin, 0.0), high=min(auc + margin, 1.0))


def difference_test(difference: float, variance: float, degrees: float) -> Difference:
    error = np.sqrt(variance)
    margin = stdtrit(degrees, 0.975) * error
    p = 2 * stdtr(degrees, -abs(difference) / error) if error else float(difference == 0)
    return Difference(difference=difference, low=difference - margin, high=difference + margin, p=p)


def between_repeats(estimates: Floats) -> float:
    """What Rubin's rules add to the variance."""
    return float((1 + 1 / len(estimates)) * estimates.var(ddof=1)) if len(estimates) > 1 else 0.0
