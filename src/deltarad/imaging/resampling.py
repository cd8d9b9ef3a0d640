"""A lesion on an isotropic grid.

Positions are counted from the lesion's own box, in canonical axes and with rounded spacing. So the
arithmetic is the same to the last bit however the scan is stored, and however far it extends.
"""

import math
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging.crops import Crop, Voxels
from deltarad.imaging.geometry import Mask, times
from deltarad.imaging.interpolation import CUBIC_MARGIN, cubic, linear
from deltarad.imaging.limits import MAX_RESAMPLED_VOXELS
from deltarad.imaging.outline import Outline
from deltarad.settings.extraction import ExtractionSettings

MARGIN_VOXELS = {"linear": 1, "cubic": CUBIC_MARGIN}
_TIE = 1e-9  # far above rounding error, and far below any real difference


@dataclass(frozen=True)
class Sampled:
    """HU and mask on the grid that features are computed on."""

    hu: Floats
    inside: Mask
    spacing_mm: tuple[float, ...]


def resample(outline: Outline, crop: Crop, settings: ExtractionSettings) -> Sampled:
    """The crop's padding must have been raised. The mask comes back empty if the lesion is too thin."""
    if settings.spacing_mm == "native":
        hu = np.maximum(crop.within(outline.box), settings.lowest_hu, dtype=np.float64)
        return Sampled(hu, outline.inside, outline.grid.rounded_spacing_mm)
    positions = new_positions(outline, settings)
    if settings.interpolation == "linear":
        hu = linear(
            crop.values, positions, first=np.subtract(outline.box.start, crop.box.start), repeat_edge=True
        )
    else:
        hu = cubic(_with_margin(outline, crop), positions)
    if settings.round_hu:
        hu = np.rint(np.round(hu, 6))  # the first rounding makes a near tie an exact one
    # A spline can overshoot the floor.
    np.maximum(hu, settings.lowest_hu, out=hu)
    cover = linear(outline.inside.view(np.uint8), positions, first=(0, 0, 0), repeat_edge=False)
    return Sampled(hu, cover >= 0.5 - _TIE, (settings.spacing_mm,) * 3)


def new_positions(outline: Outline, settings: ExtractionSettings) -> list[Floats]:
    """Along each axis, the new voxels' centres that fall in the lesion's box, as indices of that box."""
    if settings.spacing_mm == "native":
        return [np.arange(float(side)) for side in outline.box.shape]
    positions = []
    for axis, spacing_mm in enumerate(outline.grid.rounded_spacing_mm):
        step, side = settings.spacing_mm / spacing_mm, outline.box.shape[axis]
        on_lesion = settings.grid == "lesion"
        first, span = (0, side) if on_lesion else (-outline.box.start[axis], outline.grid.shape[axis])
        count = math.ceil(span / step - _TIE)
        centres = first + (span - 1) / 2 + (np.arange(count) - (count - 1) / 2) * step
        positions.append(centres[(centres >= -0.5 - _TIE) & (centres <= side - 0.5 + _TIE)])
    shape = [len(centres) for centres in positions]
    if math.prod(shape) > MAX_RESAMPLED_VOXELS:
        raise InputError(
            f"would span {times(shape)} voxels of {settings.spacing_mm:g} mm, over the limit of "
            f"{MAX_RESAMPLED_VOXELS:,}. Check its outline and its scan's spacing, or raise spacing_mm."
        )
    return positions


def _with_margin(outline: Outline, crop: Crop) -> Voxels:
    """The lesion's box and the spline's margin. Outside the scan the image repeats its edge."""
    wanted = outline.box.grown((CUBIC_MARGIN,) * 3)
    held = wanted.cut_to(outline.grid.shape)
    lacking = [np.subtract(held.start, wanted.start), np.subtract(wanted.stop, held.stop)]
    return np.pad(crop.within(held), np.transpose(lacking), mode="edge")
