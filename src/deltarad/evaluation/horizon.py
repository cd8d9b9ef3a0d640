"""The share of patients with the event. For survival it is the Kaplan-Meier estimate at the horizon."""

import numpy as np

from deltarad.cohort.target import Survival, Target
from deltarad.evaluation.classification import Proportion, proportion
from deltarad.evaluation.survival import kaplan_meier


def observed_risk(target: Target) -> Proportion:
    return risk_by_horizon(target) if isinstance(target, Survival) else proportion(target)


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
