"""Extraction's sentences of the methods text."""

from deltarad.features.catalogue import catalogue
from deltarad.settings.extraction import ExtractionSettings, width_hu


def describe(settings: ExtractionSettings) -> str:
    """Three sentences, filled from the settings: the grid, the intensities and the features."""
    return " ".join([_grid(settings), _intensities(settings), _features(settings)])


def _grid(settings: ExtractionSettings) -> str:
    if settings.spacing_mm == "native":
        return "Each lesion was analysed on its scan's own grid, without resampling."
    method = "trilinear" if settings.interpolation == "linear" else "tricubic spline"
    rounding = ", rounded to whole HU" if settings.round_hu else ""
    return (
        f"Each lesion was resampled to {settings.spacing_mm:g} mm isotropic voxels on a grid centred on the "
        f"{settings.grid} ({method} interpolation{rounding}; the mask trilinear, kept from 0.5)."
    )


def _intensities(settings: ExtractionSettings) -> str:
    steps = [f"Values under {_number(settings.lowest_hu)} HU were raised to it"]
    if settings.range_hu != "all":
        low, high = map(_number, settings.range_hu)
        steps.append(f"voxels outside {low} to {high} HU were left out")
    if settings.outlier_sd != "keep":
        steps.append(f"voxels over {settings.outlier_sd:g} SD from the lesion's mean were left out")
    if settings.intensities == "z-score":
        steps.append("intensities were z-scored over each whole scan")
    if isinstance(settings.grey_levels, int):
        bins = f"{settings.grey_levels} equal bins over each lesion's range"
    else:
        bins = f"bins {width_hu(settings.grey_levels):g} HU wide from {_number(settings.first_bin_hu)} HU"
    return f"{', '.join(steps)}, and grey levels were {bins}."


def _features(settings: ExtractionSettings) -> str:
    count = len(catalogue(settings))
    if settings.features == "paper":
        return (
            f"We computed {count} histogram, co-occurrence, Haralick, run-length, shape and size-zone "
            "features, with the names and layout of GE's Analysis Kit and, where they exist, the "
            "definitions of the Image Biomarker Standardisation Initiative (IBSI)."
        )
    return (
        f"We computed {count} 3D features as defined by the Image Biomarker Standardisation Initiative "
        "(IBSI): morphology, intensity statistics, histogram, intensity-volume histogram, and GLCM, GLRLM, "
        "GLSZM, GLDZM, NGTDM and NGLDM texture."
    )


def _number(value: float) -> str:
    return f"{value:g}".replace("-", "−")
