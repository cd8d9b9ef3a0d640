"""Any filter's response, and how far around a voxel it looks."""

import math
from collections.abc import Sequence

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging.filters import separable
from deltarad.imaging.filters.fourier import riesz, simoncelli
from deltarad.imaging.filters.gabor import gabor, gabor_reach
from deltarad.imaging.filters.separable import WHOLE, Part
from deltarad.imaging.limits import MAX_FILTER_PRODUCTS, MAX_GABOR_VOXELS, MAX_SCAN_VOXELS, MAX_STEERED_VALUES
from deltarad.settings.filters import (
    Filter,
    GaborFilter,
    LawsFilter,
    LogFilter,
    MeanFilter,
    SimoncelliFilter,
    WaveletFilter,
)

WHOLE_IMAGE = MAX_SCAN_VOXELS
_STEERING_ARRAYS = 10  # finding the direction costs about as much as this many components


def apply_filter(image: Floats, chosen: Filter, spacing_mm: tuple[float, ...], keep: Part = WHOLE) -> Floats:
    """The part `keep` of a filter's response."""
    match chosen:
        case MeanFilter():
            return separable.mean(image, chosen)[keep]
        case LawsFilter():
            return separable.laws(image, chosen)[keep]
        case WaveletFilter():
            return separable.wavelet(image, chosen, keep)
        case GaborFilter():
            return gabor(image, chosen, spacing_mm)[keep]
        case LogFilter() if not any(chosen.riesz):
            return separable.laplacian_of_gaussian(image, chosen, spacing_mm, keep)
        case LogFilter():
            response = separable.laplacian_of_gaussian(image, chosen, spacing_mm, WHOLE)
        case SimoncelliFilter():
            response = simoncelli(image, chosen)
    return (riesz(response, chosen, spacing_mm) if any(chosen.riesz) else response)[keep]


def filter_margins(
    chosen: Filter, spacing_mm: tuple[float, ...], fourier_margin_mm: float | str
) -> list[int]:
    """The voxels needed round a region for the whole image's response in it; nearly, for Fourier filters."""
    margins, in_slice = _reach(chosen, spacing_mm)
    if isinstance(chosen, SimoncelliFilter) or (isinstance(chosen, LogFilter) and any(chosen.riesz)):
        margins = [
            WHOLE_IMAGE if isinstance(fourier_margin_mm, str) else own + math.ceil(fourier_margin_mm / step)
            for own, step in zip(margins, spacing_mm, strict=True)
        ]
    elif chosen.boundary == "periodic":  # beyond one edge of the scan lies the other
        margins = [WHOLE_IMAGE] * 3
    return [0 if in_slice else margins[0], *margins[1:]]


def check_filter_size(
    chosen: Filter, shape: Sequence[int], spacing_mm: tuple[float, ...], *, allowance: int = 1
) -> None:
    """Refuse a filter that would take too long on an image of this shape.

    A message is the rest of a sentence about the image. `allowance` raises all limits but steering's.
    """
    reach, in_slice = _reach(chosen, spacing_mm)
    voxels, remedy = math.prod(shape), "Use a narrower filter"
    if isinstance(chosen, GaborFilter):
        padded = [side + 2 * own for side, own in zip(shape, reach, strict=True)]
        planes = range(1 if in_slice else 3)
        count = max(math.prod(padded) // padded[across] * shape[across] for across in planes)
        loads = [
            (count, MAX_GABOR_VOXELS * allowance, "voxels with its padding", f"{remedy} or a higher gamma")
        ]
    else:
        is_pooled = isinstance(chosen, LawsFilter | WaveletFilter) and chosen.rotation_invariant
        turns = (4 if in_slice else 24) if is_pooled else 1
        count = voxels * turns * sum(2 * own + 1 for own in reach[in_slice:])
        loads = [(count, MAX_FILTER_PRODUCTS * allowance, "multiplications", remedy)]
    if isinstance(chosen, LogFilter | SimoncelliFilter) and chosen.rotation_invariant:
        components = math.comb(sum(chosen.riesz) + 2 - in_slice, 2 - in_slice)
        count = voxels * (components + _STEERING_ARRAYS)
        loads.append(
            (count, MAX_STEERED_VALUES, "values to steer", "Use a lower riesz order or fourier_margin_mm")
        )
    for count, limit, what, remedy in loads:
        if count > limit:
            raise InputError(
                f"is too much for the filter {chosen.title}: {count:,} {what}, over the limit of {limit:,}. "
                f"{remedy}, or larger voxels (spacing_mm)."
            )


def _reach(chosen: Filter, spacing_mm: tuple[float, ...]) -> tuple[list[int], bool]:
    """Its kernel's half length along each axis, and whether it keeps to the slice."""
    match chosen:
        case MeanFilter():
            return [chosen.side_voxels // 2] * 3, chosen.in_slice
        case LawsFilter():
            return [2 + (chosen.energy_voxels or 0)] * 3, len(chosen.kernels) == 4
        case WaveletFilter():
            reach = sum(len(weights) // 2 for weights in separable.wavelet_chains(chosen)[0])
            return [reach] * 3, len(chosen.band) == 2
        case GaborFilter():
            return [gabor_reach(chosen, step) for step in spacing_mm], not chosen.three_planes
        case LogFilter():
            return [separable.log_reach(chosen, step) for step in spacing_mm], chosen.in_slice
        case SimoncelliFilter():
            return [0] * 3, chosen.in_slice
