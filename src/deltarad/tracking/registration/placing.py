"""Where one scan may lie in the other, searched over every translation: table positions say nothing."""

import numpy as np
from scipy import fft

from deltarad.arrays import Floats, Singles
from deltarad.tracking.registration.copies import Copy

_LEAST_OVERLAP = 0.08
_PEAK_VOXELS = 3
_MOST_TRIED = 3
_RIVAL_SHARE = 0.6


def evidence(correlation: Floats | float, overlap: Floats | float) -> Floats:
    """A correlation counts for more over a larger overlap, but a good short one beats a poor long one."""
    return np.asarray(correlation * overlap**0.25)


def likely_shifts(fixed: Copy, moving: Copy) -> list[Floats]:
    """The translations at which the two structures correlate best: one, or a few close rivals."""
    first, second = np.nan_to_num(fixed.values), np.nan_to_num(moving.values)
    shape = [fft.next_fast_len(a + b - 1, real=True) for a, b in zip(first.shape, second.shape, strict=True)]

    def cross(one: Singles, other: Singles) -> Floats:
        return np.asarray(
            fft.irfftn(fft.rfftn(one[::-1, ::-1, ::-1], shape) * fft.rfftn(other, shape), shape)
        )

    overlap = cross(*((np.abs(values) > 1e-3).astype(np.float32) for values in (first, second)))
    least = max(_LEAST_OVERLAP * float(overlap.max()), 1.0)
    shared = np.maximum(overlap, least)
    scores = np.where(overlap >= least, evidence(cross(first, second) / shared, shared), 0)
    shifts: list[Floats] = []
    best = scores.max()
    for _ in range(_MOST_TRIED):
        peak = np.array(np.unravel_index(scores.argmax(), scores.shape))
        if shifts and scores[tuple(peak)] <= _RIVAL_SHARE * best:
            break
        scores[tuple(slice(max(index - _PEAK_VOXELS, 0), index + _PEAK_VOXELS + 1) for index in peak)] = 0
        shifts.append((peak + 1 - first.shape) * fixed.spacing_mm + moving.origin_mm - fixed.origin_mm)
    return shifts
