"""Calibration and net benefit of a risk by a horizon, where Kaplan-Meier estimates stand in for shares."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.survival import Survival
from deltarad.evaluation.calibration import RiskGroup
from deltarad.evaluation.classification import Proportion
from deltarad.evaluation.decision import THRESHOLDS
from deltarad.evaluation.survival import kaplan_meier

GROUPS = 3


def risk_by_horizon(survival: Survival) -> Proportion:
    """`count` is the events that were seen by then; `value` also allows for censoring."""
    count, total = int((survival.happened & (survival.time <= survival.horizon)).sum()), len(survival)
    if not count:
        # The exact bound for no event, among those who were followed that long.
        followed = int((survival.time >= survival.horizon).sum())
        return Proportion(
            count=0, of=total, value=0, low=0, high=1 - 0.025 ** (1 / followed) if followed else 1
        )
    curve = kaplan_meier(survival)
    at = int(np.searchsorted(curve.times, survival.horizon, "right")) - 1
    return Proportion(
        count=count, of=total, value=1 - curve.survival[at], low=1 - curve.high[at], high=1 - curve.low[at]
    )


def groups_by_horizon(survival: Survival, risk: Floats) -> list[RiskGroup]:
    group = np.searchsorted(np.quantile(risk, np.arange(1, GROUPS) / GROUPS), risk)
    return [
        RiskGroup(predicted=risk[rows].mean(), observed=risk_by_horizon(survival[rows]))
        for rows in group == np.unique(group)[:, None]
    ]


def net_benefit_by_horizon(survival: Survival, risk: Floats) -> list[float]:
    called = risk >= THRESHOLDS[:, None]
    observed = np.array([risk_by_horizon(survival[rows]).value for rows in called])
    benefits = called.mean(axis=1) * (observed - (1 - observed) * THRESHOLDS / (1 - THRESHOLDS))
    return [float(benefit) for benefit in benefits]
