"""Accuracy at a threshold, and McNemar's test."""

from scipy import stats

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
    low = stats.beta.ppf(0.025, count, total - count + 1) if count else 0.0
    high = stats.beta.ppf(0.975, count + 1, total - count) if count < total else 1.0
    return Proportion(count=count, of=total, value=count / total, low=low, high=high)


def classification(outcome: Bools, called: Bools) -> Classification:
    return Classification(
        accuracy=proportion(called == outcome),
        sensitivity=proportion(called[outcome]),
        specificity=proportion(~called[~outcome]),
    )


def mcnemar_p(first_right: Bools, second_right: Bools) -> float:
    """The exact test, since few patients are called differently."""
    discordant = int((first_right != second_right).sum())
    wins = int((first_right & ~second_right).sum())
    return float(stats.binomtest(wins, discordant).pvalue) if discordant else 1.0
