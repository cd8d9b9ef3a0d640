"""Decision curves: the net benefit of acting on a model at each threshold probability."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.outcome import Survival, Target
from deltarad.evaluation.statistics.horizon import risks_by_horizon

THRESHOLDS = np.arange(1, 100) / 100


def net_benefit(target: Target, probability: Floats) -> list[float]:
    # A group's event rate can be a threshold exactly, and rounding error must not decide its side.
    called = probability >= THRESHOLDS[:, None] - 1e-10
    if isinstance(target, Survival):
        gained = called.mean(axis=1) * risks_by_horizon(target, called)
    else:
        gained = (called & target).mean(axis=1)
    lost = called.mean(axis=1) - gained
    return [float(benefit) for benefit in gained - lost * THRESHOLDS / (1 - THRESHOLDS)]
