"""Cox's partial likelihood with Breslow's ties, for the thousands of small fits of a cross-validation."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.outcome import Survival


def log_partial_likelihood(scores: Floats, survival: Survival) -> float:
    scores = scores - scores.max()
    return float((scores - np.log(_at_risk(np.exp(scores), survival)))[survival.happened].sum())


def cumulative_hazard(scores: Floats, survival: Survival, times: Floats) -> Floats:
    """Breslow's baseline cumulative hazard at these times, for a score of 0."""
    steps = survival.happened / _at_risk(np.exp(scores), survival)
    order = survival.risk_sets[0][::-1]
    return np.asarray(
        np.append(0, steps[order].cumsum())[np.searchsorted(survival.time[order], times, "right")]
    )


def martingale_residuals(survival: Survival) -> Floats:
    """Each patient's events less those expected in their time: what a feature must follow to be relevant."""
    return survival.happened - cumulative_hazard(np.zeros(len(survival)), survival, survival.time)


def log_hazard_at_horizon(scores: Floats, survival: Survival) -> float:
    """The log of the baseline cumulative hazard at the horizon, which serves as a Cox model's intercept."""
    horizon = _horizon(survival)
    return float(
        np.log(max(cumulative_hazard(scores - scores.max(), survival, np.array([horizon]))[0], 1e-300))
        - scores.max()
    )


def slope_and_curvature(design: Floats, scores: Floats, survival: Survival) -> tuple[Floats, Floats]:
    """The gradient of the log partial likelihood, and its information matrix."""
    scores, design = scores - scores.max(), design - design.mean(axis=0)
    risks = np.exp(scores)
    expected = risks * cumulative_hazard(scores, survival, survival.time)
    means = (_at_risk(design * risks[:, None], survival) / _at_risk(risks, survival)[:, None])[
        survival.happened
    ]
    return (survival.happened - expected) @ design, (design.T * expected) @ design - means.T @ means


def covariance_at_horizon(
    design: Floats, scores: Floats, survival: Survival, penalty: Floats | float = 0.0
) -> Floats:
    """The covariance of that intercept and the coefficients, as R's `survfit` has it (Tsiatis 1981)."""
    risks, counted = np.exp(scores - scores.max()), survival.happened & (survival.time <= _horizon(survival))
    steps = 1 / _at_risk(risks, survival)[counted]
    centre = steps**2 @ _at_risk(design * risks[:, None], survival)[counted] / steps.sum()
    pull = np.vstack([-centre, np.eye(design.shape[1])])
    covariance = pull @ np.linalg.pinv(slope_and_curvature(design, scores, survival)[1] + penalty) @ pull.T
    covariance[0, 0] += steps @ steps / steps.sum() ** 2
    return np.asarray(covariance)


def _horizon(survival: Survival) -> float:
    return float(max(survival.horizon, survival.time[survival.happened].min(initial=np.inf)))


def _at_risk(values: Floats, survival: Survival) -> Floats:
    """For each patient, the sum over those who were still followed at their time."""
    order, last = survival.risk_sets
    return np.asarray(values[order].cumsum(axis=0)[last])
