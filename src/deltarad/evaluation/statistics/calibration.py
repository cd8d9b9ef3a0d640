"""Whether predicted probabilities can be taken at their word."""

import numpy as np
from scipy.special import chdtrc, logit

from deltarad.arrays import Bools, Floats
from deltarad.cohort.outcome import Survival, Target
from deltarad.evaluation.statistics.censoring import cases_and_controls, censoring_weights, reaches_horizon
from deltarad.evaluation.statistics.classification import Proportion
from deltarad.evaluation.statistics.horizon import observed_risk
from deltarad.evaluation.statistics.smoothing import lowess
from deltarad.modelling.regression.cox import slope_and_curvature
from deltarad.modelling.regression.elimination import with_intercept
from deltarad.modelling.regression.linear_algebra import independent_columns
from deltarad.modelling.regression.logistic import maximum_likelihood
from deltarad.record import Record

PROBABILITY_FLOOR = 1e-15
LEAST_GROUP_SIZE = 15
LEAST_GROUP_EVENTS = 10
# Of a standardised score. Less than this is rounding error.
LEAST_INFORMATION = 1e-8
# With fewer distinct probabilities a smooth curve says nothing that the groups do not.
LEAST_DISTINCT_FOR_CURVE = 10


class RiskGroup(Record):
    predicted: float
    observed: Proportion


class Calibration(Record):
    """For survival it is judged at the horizon, without an intercept, a test or a curve."""

    brier: float | None
    """For survival it is weighted for censoring, and None if follow-up stops short of the horizon."""
    slope: float | None
    intercept: float | None
    """Fitted together with the slope. Both are None for constant or perfectly separating predictions."""
    in_the_large: float | None
    """The intercept with the slope held at 1. For survival, the log of observed over expected risk."""
    hosmer_lemeshow_p: float | None
    groups: list[RiskGroup]
    curve_predicted: list[float]
    curve_observed: list[float]


def calibration(target: Target, probability: Floats, *, held_out: bool = True) -> Calibration:
    """Compare predicted with observed risk. `held_out` is False for the model's training patients."""
    if isinstance(target, Survival):
        return _at_horizon(target, probability)
    return _of_outcome(target, probability, held_out=held_out)


def _of_outcome(outcome: Bools, probability: Floats, *, held_out: bool) -> Calibration:
    log_odds = logit(np.clip(probability, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))
    design = with_intercept([log_odds], len(outcome))
    line = maximum_likelihood(design, outcome)
    has_line = line.converged and independent_columns(design).all()
    shift = maximum_likelihood(design[:, :1], outcome, offset=log_odds)
    groups = risk_groups(outcome, probability, _group_count(len(outcome)))
    predicted = observed = np.empty(0)
    if len(np.unique(probability)) >= LEAST_DISTINCT_FOR_CURVE:
        predicted, observed = lowess(probability, outcome.astype(np.float64))
    return Calibration(
        brier=float(np.mean((probability - outcome) ** 2)),
        slope=line.coefficients[1] if has_line else None,
        intercept=line.coefficients[0] if has_line else None,
        in_the_large=shift.coefficients[0] if shift.converged else None,
        hosmer_lemeshow_p=hosmer_lemeshow_p(groups, held_out=held_out),
        groups=groups,
        curve_predicted=predicted.tolist(),
        curve_observed=observed.tolist(),
    )


def _at_horizon(survival: Survival, risk: Floats) -> Calibration:
    cases, is_known = cases_and_controls(survival)[0], reaches_horizon(survival)
    observed, expected = observed_risk(survival).value, risk.mean()
    count = min(max(int(cases.sum()) // LEAST_GROUP_EVENTS, 2), _group_count(len(survival)))
    return Calibration(
        brier=float(np.mean(censoring_weights(survival) * (risk - cases) ** 2)) if is_known else None,
        slope=_cox_slope(
            Survival(np.minimum(survival.time, survival.horizon), cases, survival.horizon), risk
        ),
        intercept=None,
        in_the_large=np.log(observed) - np.log(expected) if is_known and observed and expected else None,
        hosmer_lemeshow_p=None,
        groups=risk_groups(survival, risk, count),
        curve_predicted=[],
        curve_observed=[],
    )


def _cox_slope(survival: Survival, risk: Floats) -> float | None:
    log_hazard = np.log(-np.log1p(-np.clip(risk, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)))
    design = with_intercept([log_hazard], len(survival))
    if not survival.happened.any() or not independent_columns(design).all():
        return None
    with np.errstate(all="ignore"):
        fit = maximum_likelihood(design, survival)
        information = slope_and_curvature(design[:, 1:], design @ fit.coefficients, survival)[1].item()
    # Newton's method also settles on a flat likelihood, as when each event's risk set has one score.
    is_found = fit.converged and information > LEAST_INFORMATION * log_hazard.var()
    return float(fit.coefficients[1]) if is_found else None


def _group_count(patients: int) -> int:
    return 10 if patients >= 10 * LEAST_GROUP_SIZE else 5


def risk_groups(target: Target, probability: Floats, count: int) -> list[RiskGroup]:
    group = np.searchsorted(np.quantile(probability, np.arange(1, count) / count), probability)
    return [
        RiskGroup(predicted=probability[rows].mean(), observed=observed_risk(target[rows]))
        for rows in group == np.unique(group)[:, None]
    ]


def hosmer_lemeshow_p(groups: list[RiskGroup], *, held_out: bool = True) -> float | None:
    """The Hosmer-Lemeshow test. On the training patients it has two degrees of freedom fewer."""
    if len(groups) < 3 or any(group.predicted in (0, 1) for group in groups):
        return None
    statistic = sum(
        group.observed.of
        * (group.observed.value - group.predicted) ** 2
        / (group.predicted * (1 - group.predicted))
        for group in groups
    )
    return float(chdtrc(len(groups) if held_out else len(groups) - 2, statistic))
