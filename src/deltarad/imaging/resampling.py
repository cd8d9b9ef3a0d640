"""A lesion and its surroundings on the grid that features are computed on.

Positions are counted from the lesion's own box, in canonical axes and with rounded spacing. So the
arithmetic is the same to the last bit however the scan is stored, and however far it extends.
"""

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.imaging.box import Mask
from deltarad.imaging.crops import Crop
from deltarad.imaging.interpolation import TIE, interpolate
from deltarad.imaging.outline import Outline
from deltarad.settings.extraction import ExtractionSettings


class Sampled(NamedTuple):
    """Values and mask, of one shape. It ends at the margin, or where the scan does."""

    hu: NDArray[Any]
    inside: Mask
    spacing_mm: tuple[float, ...]


def new_spacing(scan_mm: tuple[float, ...], settings: ExtractionSettings) -> tuple[float, ...]:
    """The voxel size that features are computed at, in array order, as `scan_mm` is."""
    wanted = settings.spacing_mm
    if wanted == "native":
        return scan_mm
    return (*wanted, scan_mm[0])[2::-1] if isinstance(wanted, tuple) else (wanted,) * 3


def resample(outline: Outline, crop: Crop, settings: ExtractionSettings, margins: Sequence[int]) -> Sampled:
    """Sample the scan and the mask on the new grid, with `margins` voxels round the lesion.

    The crop's padding must have been raised. The mask comes back empty if the lesion is too thin.
    """
    spacing_mm = new_spacing(outline.grid.rounded_spacing_mm, settings)
    if settings.spacing_mm != "native":
        positions = new_positions(outline, settings, margins)
        return Sampled(
            sample_hu(outline, crop, positions, settings), sample_mask(outline, positions), spacing_mm
        )
    if not any(margins):
        return Sampled(crop.within(outline.box), outline.inside, spacing_mm)
    box = outline.box.grown(margins).cut_to(outline.grid.shape)
    inside = np.zeros(box.shape, dtype=np.bool_)
    inside[outline.box.slices_in(box)] = outline.inside
    return Sampled(crop.within(box), inside, spacing_mm)


def sample_mask(outline: Outline, positions: Sequence[Floats]) -> Mask:
    """The new voxels that the lesion covers by half or more."""
    cover = interpolate(
        outline.inside.view(np.uint8), positions, "linear", first=(0, 0, 0), repeat_edge=False
    )
    return cover >= 0.5 - TIE


def sample_hu(
    outline: Outline, crop: Crop, positions: Sequence[Floats], settings: ExtractionSettings
) -> Floats:
    """The scan's values at the new voxels."""
    first = [own - held for own, held in zip(outline.box.start, crop.box.start, strict=True)]
    method = settings.interpolation if all(map(len, positions)) else "linear"
    is_native = settings.spacing_mm == "native"
    if is_native and not any((axis % 1).any() for axis in positions):
        method = "nearest"  # a spline gives the scan's own values only nearly
    hu = interpolate(crop.values, positions, method, first=first, repeat_edge=True)
    _settle(hu.reshape(-1), settings.round_hu and not is_native, float(settings.floor))
    return hu


def new_positions(outline: Outline, settings: ExtractionSettings, margins: Sequence[int]) -> list[Floats]:
    """Along each axis, the new voxels' centres in the lesion's box and its margin, as indices of that box."""
    return [
        middle + np.arange(low, high + 0.5) * step
        for middle, step, low, high in _new_axes(outline, settings, margins)
    ]


def _new_axes(
    outline: Outline, settings: ExtractionSettings, margins: Sequence[int]
) -> list[tuple[float, float, float, float]]:
    """Each axis' middle, its step, and the steps from there to the first and the last new voxel."""
    scan_mm, box = outline.grid.rounded_spacing_mm, outline.box
    steps = map(operator.truediv, new_spacing(scan_mm, settings), scan_mm)
    return list(
        map(_new_axis, steps, box.start, box.stop, outline.grid.shape, margins, repeat(settings.grid))
    )


@lru_cache(maxsize=16)  # the limits are checked on the same axes that are then sampled
def _new_axis(
    step: float, start: int, stop: int, scan_side: int, margin: int, centred_on: str
) -> tuple[float, float, float, float]:
    side = stop - start
    first, span = (0, side) if centred_on == "lesion" else (-start, scan_side)
    middle, half = first + (span - 1) / 2, (math.ceil(span / step - TIE) - 1) / 2
    ends = [(edge - 0.5 - middle) / step + half for edge in (0, side, -start, scan_side - start)]
    low = max(max(math.ceil(ends[0] - TIE), 0) - margin, math.ceil(ends[2] - TIE))
    high = min(min(math.floor(ends[1] + TIE), 2 * half) + margin, math.floor(ends[3] + TIE))
    if centred_on == "image":
        low, high = max(low, 0), min(high, 2 * half)
    return middle, step, low - half, high - half


def new_shape(outline: Outline, settings: ExtractionSettings, margins: Sequence[int]) -> list[int]:
    """The shape that `resample` will give."""
    return [round(high - low) + 1 for _, _, low, high in _new_axes(outline, settings, margins)]


@kernel
def _settle(hu: Floats, whole: bool, lowest_hu: float) -> None:
    """Round to whole HU, with a near tie made exact first; and keep to the floor, which a spline can pass."""
    for index in range(len(hu)):
        hu[index] = max(np.rint(np.rint(hu[index] * 1e6) / 1e6) if whole else hu[index], lowest_hu)
