"""Whether predicted probabilities can be taken at their word."""

import numpy as np
from scipy import stats
from scipy.special import logit
from statsmodels.nonparametric.smoothers_lowess import lowess

from deltarad.arrays import Bools, Floats
from deltarad.cohort.target import Target
from deltarad.evaluation.classification import Proportion
from deltarad.evaluation.horizon import observed_risk
from deltarad.modelling.elimination import with_intercept
from deltarad.modelling.logistic import independent_columns, maximum_likelihood
from deltarad.record import Record

PROBABILITY_FLOOR = 1e-15
LEAST_GROUP_SIZE = 15
# With fewer distinct probabilities a smooth curve says nothing that the groups do not.
LEAST_DISTINCT_FOR_CURVE = 10


class RiskGroup(Record):
    predicted: float
    observed: Proportion


class Calibration(Record):
    brier: float
    slope: float | None
    intercept: float | None
    """Fitted together with the slope. Both are None for constant or perfectly separating predictions."""
    in_the_large: float | None
    """The intercept with the slope held at 1."""
    hosmer_lemeshow_p: float | None
    groups: list[RiskGroup]
    curve_predicted: list[float]
    curve_observed: list[float]


def calibration(outcome: Bools, probability: Floats) -> Calibration:
    log_odds = logit(np.clip(probability, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))
    design = with_intercept([log_odds], len(outcome))
    line = maximum_likelihood(design, outcome)
    has_line = line.converged and independent_columns(design).all()
    shift = maximum_likelihood(design[:, :1], outcome, offset=log_odds)
    groups = risk_groups(outcome, probability, 10 if len(outcome) >= 10 * LEAST_GROUP_SIZE else 5)
    curve = np.empty((0, 2))
    if len(np.unique(probability)) >= LEAST_DISTINCT_FOR_CURVE:
        with np.errstate(invalid="ignore"):
            curve = lowess(
                outcome.astype(np.float64), probability, frac=2 / 3, it=0, delta=0.01 * np.ptp(probability)
            )
    return Calibration(
        brier=float(np.mean((probability - outcome) ** 2)),
        slope=line.coefficients[1] if has_line else None,
        intercept=line.coefficients[0] if has_line else None,
        in_the_large=shift.coefficients[0] if shift.converged else None,
        hosmer_lemeshow_p=hosmer_lemeshow_p(groups),
        groups=groups,
        curve_predicted=curve[:, 0].tolist(),
        curve_observed=curve[:, 1].tolist(),
    )


def risk_groups(target: Target, probability: Floats, count: int) -> list[RiskGroup]:
    group = np.searchsorted(np.quantile(probability, np.arange(1, count) / count), probability)
    return [
        RiskGroup(predicted=probability[rows].mean(), observed=observed_risk(target[rows]))
        for rows in group == np.unique(group)[:, None]
    ]


def hosmer_lemeshow_p(groups: list[RiskGroup]) -> float | None:
    if len(groups) < 3 or any(group.predicted in (0, 1) for group in groups):
        return None
    statistic = sum(
        group.observed.of
        * (group.observed.value - group.predicted) ** 2
        / (group.predicted * (1 - group.predicted))
        for group in groups
    )
    return float(stats.chi2.sf(statistic, len(groups) - 2))
