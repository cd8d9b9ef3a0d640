"""The intensity-volume histogram: the share of the volume at or above each intensity."""

import math
from typing import Any

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.features.binning import bin_numbers
from deltarad.features.families.statistics import Distribution
from deltarad.imaging.solid import Indices
from deltarad.settings.extraction import width_hu


def intensity_volume(
    hu: Distribution, levels: int | str, range_hu: tuple[float, float] | str
) -> tuple[float, ...]:
    """The features in the catalogue's order. `levels` is a count, a width, or `auto` for whole HU."""
    steps, last_step, first, width = as_steps(hu.values, levels, range_hu)
    return from_fractions(fractions(steps, hu.counts, hu.voxels, float(last_step)), first, width)


def from_fractions(found: Any, first: float, width: float) -> tuple[Any, ...]:
    """The features, from the four numbers that `fractions` gives or from four arrays of them."""
    v10, v90, step10, step90 = found
    i10, i90 = first + width * step10, first + width * step90
    return v10, v90, i10, i90, v10 - v90, i10 - i90


def as_steps(
    hu: Floats, levels: int | str, range_hu: tuple[float, float] | str
) -> tuple[Floats, float, float, float]:
    """The values as whole steps from 0, the range's last step, step 0's intensity, and a step's width."""
    low, high = (float(hu[0]), float(hu[-1])) if isinstance(range_hu, str) else range_hu
    if isinstance(levels, int):
        steps = bin_numbers(hu, levels, hu[0], hu[-1], np.float64) - 1
        return steps, steps[-1], 1, 1
    if levels == "auto":
        return np.rint(hu) - round(low), round(high) - round(low), round(low), 1
    width = width_hu(levels)
    last_step = max(math.ceil(round((high - low) / width, 9)) - 1, 0)
    return (
        np.minimum(bin_numbers(hu, levels, low, high, np.float64) - 1, last_step),
        last_step,
        low + width / 2,
        width,
    )


@kernel
def fractions(
    steps: Floats, counts: Indices, voxels: int, last_step: float
) -> tuple[float, float, float, float]:
    """The shares of the volume that reach 10% and 90% of the range; the steps that 10% and 90% of it reach.

    The shares are missing when the range is one intensity. Each step is the lowest that at most that share
    reaches, or the top of the range if none is.
    """
    from_10 = from_90 = above = 0
    step10 = step90 = last_step
    for index in range(len(steps) - 1, -1, -1):
        from_10 += counts[index] * (10 * steps[index] >= last_step)
        from_90 += counts[index] * (10 * steps[index] >= 9 * last_step)
        step10 = steps[index] + 1 if 10 * above <= voxels else step10
        step90 = steps[index] + 1 if 10 * above <= 9 * voxels else step90
        above += counts[index]
    whole = voxels if last_step else math.nan
    return from_10 / whole, from_90 / whole, min(step10, last_step), min(step90, last_step)
