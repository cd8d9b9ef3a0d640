"""The intensity-volume histogram: the share of the volume at or above each intensity."""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.features.families.statistics import Distribution
from deltarad.features.region import bin_numbers
from deltarad.settings.extraction import ExtractionSettings, width_hu

_Z_SCORE_BINS = 1000


def intensity_volume(hu: Distribution, settings: ExtractionSettings) -> dict[str, float]:
    steps, last_step, first, width = _steps(hu.values, settings)
    up_to = np.cumsum(hu.counts)
    voxels = int(up_to[-1])

    def volume_at(percent: int) -> float:
        """Missing when the range is a single intensity."""
        return float(hu.counts[100 * steps >= percent * last_step].sum() / voxels) if last_step else math.nan

    def intensity_at(percent: int) -> float:
        """The lowest intensity that at most this share reaches, or the top of the range if none does."""
        step = steps[np.argmax(100 * (voxels - up_to) <= percent * voxels)] + 1
        return float(first + width * min(step, last_step))

    v10, v90, i10, i90 = volume_at(10), volume_at(90), intensity_at(10), intensity_at(90)
    return {
        "v10": v10,
        "v90": v90,
        "i10": i10,
        "i90": i90,
        "diff_v10_v90": v10 - v90,
        "diff_i10_i90": i10 - i90,
    }


def _steps(hu: Floats, settings: ExtractionSettings) -> tuple[Floats, float, float, float]:
    """The values as whole steps from 0, the range's last step, step 0's intensity, and a step's width."""
    levels = settings.ivh_levels
    if levels == "auto" and settings.intensities == "z-score":
        levels = _Z_SCORE_BINS
    if isinstance(levels, int):
        steps = bin_numbers(hu, levels, first_hu=0) - 1
        return steps, steps[-1], 1, 1
    low, high = (hu[0], hu[-1]) if settings.range_hu == "all" else settings.range_hu
    if levels == "auto":
        return np.rint(hu) - round(low), round(high) - round(low), round(low), 1
    width = width_hu(levels)
    last_step = max(math.ceil(round((high - low) / width, 9)) - 1, 0)
    return np.minimum(bin_numbers(hu, levels, first_hu=low) - 1, last_step), last_step, low + width / 2, width
