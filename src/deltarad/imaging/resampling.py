"""A lesion on an isotropic grid.

Positions are counted from the lesion's own box, in canonical axes and with rounded spacing. So the
arithmetic is the same to the last bit however the scan is stored, and however far it extends.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel
from deltarad.errors import InputError
from deltarad.imaging.crops import Crop, raise_padding
from deltarad.imaging.geometry import Floats, Mask, times
from deltarad.imaging.limits import MAX_RESAMPLED_VOXELS
from deltarad.imaging.outline import Outline
from deltarad.settings.extraction import ExtractionSettings

# A cubic spline's reach falls by 3.7 a voxel, so at 16 it is under 1e-9.
MARGIN_VOXELS = {"linear": 1, "cubic": 16}
_TIE = 1e-9  # far above rounding error, and far below any real difference


@dataclass(frozen=True)
class Sampled:
    """HU and mask on the grid that features are computed on."""

    hu: Floats
    inside: Mask
    spacing_mm: tuple[float, ...]


def resample(outline: Outline, crop: Crop, settings: ExtractionSettings) -> Sampled:
    """The mask comes back empty if the lesion is too thin for the new grid."""
    if settings.spacing_mm == "native":
        hu = raise_padding(crop.within(outline.box), settings.lowest_hu).astype(np.float64)
        return Sampled(hu, outline.inside, outline.grid.rounded_spacing_mm)
    positions = new_positions(outline, settings)
    margin = MARGIN_VOXELS[settings.interpolation]
    interpolate = _linear if settings.interpolation == "linear" else _cubic
    hu = interpolate(_with_margin(outline, crop, margin, settings.lowest_hu), [p + margin for p in positions])
    if settings.round_hu:
        hu = np.rint(np.round(hu, 6))  # the first rounding makes a near tie an exact one
    # A spline can overshoot the floor.
    np.maximum(hu, settings.lowest_hu, out=hu)
    cover = _linear(padded(outline.inside, 1, np.float32), [p + 1 for p in positions])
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


def padded(array: NDArray[Any], margin: int, dtype: type) -> NDArray[Any]:
    """A copy within a border of zeros. `np.pad` takes ten times as long on a small lesion."""
    result: NDArray[Any] = np.zeros([side + 2 * margin for side in array.shape], dtype=dtype)
    result[margin:-margin, margin:-margin, margin:-margin] = array
    return result


def _with_margin(outline: Outline, crop: Crop, margin: int, lowest_hu: float) -> NDArray[np.float32]:
    """The lesion's box and its margin. Outside the scan the image repeats its edge."""
    wanted = outline.box.grown((margin,) * 3)
    held = wanted.cut_to(outline.grid.shape)
    values = raise_padding(crop.within(held), lowest_hu)
    if held == wanted:
        return values
    lacking = [np.subtract(held.start, wanted.start), np.subtract(wanted.stop, held.stop)]
    return np.pad(values, np.transpose(lacking), mode="edge")


def _cubic(values: NDArray[np.float32], positions: list[Floats]) -> Floats:
    from scipy.ndimage import map_coordinates

    points = np.meshgrid(*positions, indexing="ij")
    return np.asarray(map_coordinates(values, points, output=np.float64, order=3, mode="nearest"))


def _linear(values: NDArray[np.float32], positions: list[Floats]) -> Floats:
    result = np.empty([len(axis) for axis in positions])
    _interpolate(values, positions[0], positions[1], positions[2], result)
    return result


@kernel
def _interpolate(values: NDArray[np.float32], zs: Floats, ys: Floats, xs: Floats, result: Floats) -> None:
    """Trilinear: blend four rows into `line`, then blend along it."""
    line = np.empty(values.shape[2])
    for k in range(len(zs)):
        z = int(zs[k])
        up = zs[k] - z
        for j in range(len(ys)):
            y = int(ys[j])
            back = ys[j] - y
            for x in range(len(line)):
                below = (1 - back) * values[z, y, x] + back * values[z, y + 1, x]
                above = (1 - back) * values[z + 1, y, x] + back * values[z + 1, y + 1, x]
                line[x] = (1 - up) * below + up * above
            for i in range(len(xs)):
                x = int(xs[i])
                along = xs[i] - x
                result[k, j, i] = (1 - along) * line[x] + along * line[x + 1]
