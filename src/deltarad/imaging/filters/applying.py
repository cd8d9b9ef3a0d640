"""Any filter's response, and how far around a voxel it looks."""

import math

from deltarad.arrays import Floats
from deltarad.imaging.filters import separable
from deltarad.imaging.filters.fourier import riesz, simoncelli
from deltarad.imaging.filters.gabor import gabor, gabor_reach
from deltarad.imaging.limits import MAX_SCAN_VOXELS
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


def apply_filter(image: Floats, chosen: Filter, spacing_mm: tuple[float, ...]) -> Floats:
    match chosen:
        case MeanFilter():
            return separable.mean(image, chosen)
        case LawsFilter():
            return separable.laws(image, chosen)
        case WaveletFilter():
            return separable.wavelet(image, chosen)
        case GaborFilter():
            return gabor(image, chosen, spacing_mm)
        case LogFilter():
            response = separable.laplacian_of_gaussian(image, chosen, spacing_mm)
        case SimoncelliFilter():
            response = simoncelli(image, chosen)
    return riesz(response, chosen, spacing_mm) if any(chosen.riesz) else response


def filter_margins(
    chosen: Filter, spacing_mm: tuple[float, ...], fourier_margin_mm: float | str
) -> list[int]:
    """In voxels. Within them a filter's response is the whole image's, unless it is a Fourier filter."""
    match chosen:
        case MeanFilter():
            margins, in_slice = [chosen.side_voxels // 2] * 3, chosen.in_slice
        case LawsFilter():
            margins, in_slice = [2 + (chosen.energy_voxels or 0)] * 3, len(chosen.kernels) == 4
        case WaveletFilter():
            reach = sum(len(weights) // 2 for weights in separable.wavelet_chains(chosen)[0])
            margins, in_slice = [reach] * 3, len(chosen.band) == 2
        case GaborFilter():
            margins, in_slice = [gabor_reach(chosen, step) for step in spacing_mm], not chosen.three_planes
        case LogFilter():
            margins, in_slice = [separable.log_reach(chosen, step) for step in spacing_mm], chosen.in_slice
        case SimoncelliFilter():
            margins, in_slice = [0] * 3, chosen.in_slice
    if isinstance(chosen, SimoncelliFilter) or (isinstance(chosen, LogFilter) and any(chosen.riesz)):
        margins = [
            WHOLE_IMAGE if isinstance(fourier_margin_mm, str) else own + math.ceil(fourier_margin_mm / step)
            for own, step in zip(margins, spacing_mm, strict=True)
        ]
    elif chosen.boundary == "periodic":  # beyond one edge of the scan lies the other
        margins = [WHOLE_IMAGE] * 3
    return [0 if in_slice else margins[0], *margins[1:]]
