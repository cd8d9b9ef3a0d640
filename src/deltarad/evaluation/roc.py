"""ROC curves, and DeLong's intervals and tests as in pROC. A higher score means the event.

Scores may have one row for each repeat of a cross-validation. The repeats are then pooled by Rubin's
rules, since DeLong's variance alone leaves out how much the fitted model itself varies.
"""

import numpy as np
from scipy import stats

from deltarad.arrays import Bools, Floats
from deltarad.record import Record

Z_95 = float(stats.norm.ppf(0.975))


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


class RocCurve(Record):
    false_positive_rate: list[float]
    sensitivity: list[float]


def area_under_curve(outcome: Bools, scores: Floats) -> float:
    return float(_placements(outcome, scores)[0].mean())


def auc_with_interval(outcome: Bools, scores: Floats) -> Auc:
    auc, variance = auc_and_variance(outcome, scores)
    return bounded_auc(auc, Z_95 * np.sqrt(variance))


def auc_and_variance(outcome: Bools, scores: Floats) -> tuple[float, float]:
    return _mean_and_variance(*_placements(outcome, scores))


def bounded_auc(auc: float, margin: float) -> Auc:
    return Auc(auc=auc, low=max(auc - margin, 0.0), high=min(auc + margin, 1.0))


def paired_delong(outcome: Bools, first: Floats, second: Floats) -> Difference:
    (cases, controls), (other_cases, other_controls) = (
        _placements(outcome, first),
        _placements(outcome, second),
    )
    return difference_test(*_mean_and_variance(cases - other_cases, controls - other_controls), np.inf)


def unpaired_delong(outcome: Bools, scores: Floats, other_outcome: Bools, other_scores: Floats) -> Difference:
    auc, variance = _mean_and_variance(*_placements(outcome, scores))
    other_auc, other_variance = _mean_and_variance(*_placements(other_outcome, other_scores))
    spread = variance**2 / (len(outcome) - 1) + other_variance**2 / (len(other_outcome) - 1)
    welch_degrees = (variance + other_variance) ** 2 / spread if spread else np.inf
    return difference_test(auc - other_auc, variance + other_variance, welch_degrees)


def difference_test(difference: float, variance: float, degrees: float) -> Difference:
    error = np.sqrt(variance)
    margin = stats.t.ppf(0.975, degrees) * error
    p = 2 * stats.t.sf(abs(difference) / error, degrees) if error else float(difference == 0)
    return Difference(difference=difference, low=difference - margin, high=difference + margin, p=p)


def roc_curve(outcome: Bools, scores: Floats) -> RocCurve:
    _, sensitivity, specificity = _operating_points(outcome, scores)
    return RocCurve(false_positive_rate=(1 - specificity).tolist(), sensitivity=sensitivity.tolist())


def youden_threshold(outcome: Bools, probability: Floats) -> float:
    """The midpoint between probabilities at which sensitivity + specificity is greatest."""
    thresholds, sensitivity, specificity = _operating_points(outcome, probability)
    return float(np.clip(thresholds[np.argmax((sensitivity + specificity).round(12))], 0, 1))


def _operating_points(outcome: Bools, scores: Floats) -> tuple[Floats, Floats, Floats]:
    distinct = np.unique(scores)
    thresholds = np.concatenate([[-np.inf], (distinct[1:] + distinct[:-1]) / 2, [np.inf]])
    lowest_positive = np.append(distinct, np.inf)
    missed, cleared = (
        np.searchsorted(np.sort(scores[rows]), lowest_positive) for rows in (outcome, ~outcome)
    )
    return thresholds, 1 - missed / outcome.sum(), cleared / (~outcome).sum()


def _placements(outcome: Bools, scores: Floats) -> tuple[Floats, Floats]:
    """For each case the share of controls below it, and for each control the share of cases above."""

    def share_below(these: Floats, those: Floats) -> Floats:
        those = np.sort(those)
        return (np.searchsorted(those, these, "left") + np.searchsorted(those, these, "right")) / (
            2 * len(those)
        )

    repeats = np.atleast_2d(scores)
    cases = np.array([share_below(repeat[outcome], repeat[~outcome]) for repeat in repeats])
    return cases, 1 - np.array([share_below(repeat[~outcome], repeat[outcome]) for repeat in repeats])


def _mean_and_variance(cases: Floats, controls: Floats) -> tuple[float, float]:
    within = sum(
        placements.var(axis=1, ddof=1).mean() / placements.shape[1] for placements in (cases, controls)
    )
    return float(cases.mean()), float(within + between_repeats(cases.mean(axis=1)))


def between_repeats(estimates: Floats) -> float:
    """What Rubin's rules add to the variance."""
    return float((1 + 1 / len(estimates)) * estimates.var(ddof=1)) if len(estimates) > 1 else 0.0
