"""Decision curves: the net benefit of acting on a model at each threshold probability."""

import numpy as np

from deltarad.arrays import Bools, Floats

THRESHOLDS = np.arange(1, 100) / 100


def net_benefit(outcome: Bools, probability: Floats) -> list[float]:
    called = probability >= THRESHOLDS[:, None]
    gained, lost = (called & outcome).mean(axis=1), (called & ~outcome).mean(axis=1)
    return [float(benefit) for benefit in gained - lost * THRESHOLDS / (1 - THRESHOLDS)]
