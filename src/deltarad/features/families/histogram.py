"""The histogram of grey levels."""

import math

import numpy as np

from deltarad.features.families.common import entropy_bits
from deltarad.features.families.statistics import Distribution, statistics
from deltarad.imaging.regions import Levels


def histogram(levels: Levels) -> dict[str, float]:
    counts = np.bincount(levels)[1:]
    used = np.flatnonzero(counts)
    shares = counts / len(levels)
    found = statistics(Distribution(used.astype(np.float64) + 1, counts[used]))
    modes = np.flatnonzero(counts == counts.max()) + 1
    return (
        found
        | _gradients(counts)
        | {
            "mode": float(
                modes[np.argmin(np.abs(modes - found["mean"]))]
            ),  # of several, the nearest the mean
            "entropy": float(entropy_bits(shares)),
            "uniformity": float((shares * shares).sum()),
        }
    )


def _gradients(counts: np.ndarray) -> dict[str, float]:
    """Missing when the histogram is one bin, which has no slope."""
    if len(counts) == 1:
        return dict.fromkeys(("max_grad", "max_grad_g", "min_grad", "min_grad_g"), math.nan)
    gradient = np.gradient(counts)
    return {
        "max_grad": float(gradient.max()),
        "max_grad_g": float(gradient.argmax() + 1),
        "min_grad": float(gradient.min()),
        "min_grad_g": float(gradient.argmin() + 1),
    }
