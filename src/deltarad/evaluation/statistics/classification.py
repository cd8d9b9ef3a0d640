"""Accuracy at a threshold, and McNemar's test."""

from scipy.special import bdtr, betaincinv

from deltarad.arrays import Bools
from deltarad.record import Record


class Proportion(Record):
    """With its exact (Clopper-Pearson) 95% interval."""

    count: int
    of: int
    value: float
    low: float
    high: float


class Classification(Record):
    accuracy: Proportion
    sensitivity: Proportion
    specificity: Proportion


def proportion(hits: Bools) -> Proportion:
    count, total = int(hits.sum()), len(hits)
    low = betaincinv(count, total - count + 1, 0.025) if count else 0.0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return Proportion(count=count, of=total, value=count / total, low=low, high=high)


def classification(outcome: Bools, called: Bools) -> Classification:
    return Classification(
        accuracy=proportion(called == outcome),
        sensitivity=proportion(called[outcome]),
        specificity=proportion(~called[~outcome]),
    )


def mcnemar_p(first_right: Bools, second_right: Bools) -> float:
    """McNemar's exact test, since few patients are called differently."""
    discordant = int((first_right != second_right).sum())
    wins = int((first_right & ~second_right).sum())
    return min(2 * float(bdtr(min(wins, discordant - wins), discordant, 0.5)), 1.0)
