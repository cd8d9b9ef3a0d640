"""Extraction's sentences of the methods text."""

from collections.abc import Iterator

from deltarad.features.catalogue import catalogue, view_columns
from deltarad.settings.extraction import ExtractionSettings, PerturbationSettings, width_hu

_FAMILY_WORDS = {
    "morphology": "morphology",
    "local-intensity": "local intensity",
    "statistics": "intensity statistics",
    "histogram": "histogram",
    "intensity-volume": "intensity-volume histogram",
}


def describe(settings: ExtractionSettings) -> str:
    """Describe the grid, the intensities, the features, and any filters and rings."""
    sentences = [_grid(settings), _intensities(settings), _features(settings), *_further_views(settings)]
    return " ".join([*_modality(settings), *sentences])


def describe_perturbation(chosen: PerturbationSettings, settings: ExtractionSettings) -> str:
    unit = "SD of the scan’s tissue" if settings.modality == "mr" else settings.kind.unit
    return (
        f"Each lesion was also measured in {chosen.copies} perturbed copies, with the grid and the "
        f"outline each shifted by up to {chosen.shift_mm:g} mm along each axis, Gaussian noise of "
        f"{chosen.noise_hu:g} {unit}, and the outline in turn grown by up to {chosen.grow_mm:g} mm and "
        f"shrunk by up to {chosen.shrink_mm:g} mm."
    )


def _modality(settings: ExtractionSettings) -> Iterator[str]:
    if settings.modality == "pet":
        yield (
            "PET was analysed in standardised uptake values (SUV) by body weight. SUVmax, SUVmean, SUVpeak "
            "(the highest mean in a 1 cm³ sphere centred in the lesion), metabolic volume (that of the "
            "outline) and total lesion glycolysis were measured on each scan’s own grid."
        )
    if settings.modality == "mr":
        has_maps = settings.intensities != "z-score"
        if settings.bias_correction == "n4":
            unless = ", unless its header marked it as a quantitative map" if has_maps else ""
            yield f"The bias field of each MRI scan was corrected by N4 (SimpleITK){unless}."
        if settings.keeps_values:
            yield "MRI values were taken as quantitative, and were not normalised."
        else:
            unless = "; a series that its header marked as a quantitative map kept its values"
            yield (
                "MRI intensities were z-scored over the tissue of each scan (voxels over a tenth of the "
                f"mean of those brighter than average){unless if has_maps else ''}."
            )


def _grid(settings: ExtractionSettings) -> str:
    spacing = settings.spacing_mm
    if spacing == "native":
        return "Each lesion was analysed on its scan's own grid, without resampling."
    method = {"nearest": "nearest-neighbour", "linear": "trilinear", "cubic": "tricubic spline"}[
        settings.interpolation
    ]
    rounding = f", rounded to whole {settings.kind.unit}" if settings.round_hu else ""
    if isinstance(spacing, tuple):
        voxels = " × ".join(map(_number, spacing)) + (
            " mm voxels" if len(spacing) == 3 else " mm pixels in its own slices"
        )
    else:
        voxels = f"{spacing:g} mm isotropic voxels"
    return (
        f"Each lesion was resampled to {voxels} on a grid centred on the "
        f"{settings.grid} ({method} interpolation{rounding}; the mask trilinear, kept from 0.5)."
    )


def _further_views(settings: ExtractionSettings) -> Iterator[str]:
    if settings.filters:
        yield (
            f"All but shape were also computed, with {settings.filtered_levels} equal bins, after each of "
            f"these IBSI filters: {', '.join(one.title for one in settings.filters)}."
        )
    if settings.rings_mm:
        rings = ", ".join(f"{_number(inner)} to {_number(outer)} mm" for inner, outer in settings.rings_mm)
        yield f"All but shape were also computed in rings at these distances from the lesion: {rings}."
    if settings.filters or settings.rings_mm:
        yield f"That makes {len(catalogue(settings))} features for each lesion."


def _intensities(settings: ExtractionSettings) -> str:
    unit, steps = settings.kind.unit, []
    if settings.lowest_hu != "none":
        steps.append(f"values under {_number(settings.lowest_hu)} {unit} were raised to it")
    if settings.range_hu != "all":
        low, high = map(_number, settings.range_hu)
        steps.append(f"voxels outside {low} to {high} {unit} were left out")
    if settings.outlier_sd != "keep":
        steps.append(f"voxels over {settings.outlier_sd:g} SD from the lesion's mean were left out")
    if settings.intensities == "z-score" and settings.modality != "mr":
        steps.append("intensities were z-scored over each whole scan")
    if isinstance(settings.grey_levels, int):
        bins = f"{settings.grey_levels} equal bins over each lesion's range"
    else:
        width = width_hu(settings.grey_levels)
        bins = f"bins {width:g} {unit} wide from {_number(settings.first_bin_hu)} {unit}"
    text = ", ".join([*steps, f"{'and ' if steps else ''}grey levels were {bins}."])
    return text[0].upper() + text[1:]


def _features(settings: ExtractionSettings) -> str:
    count = view_columns(settings)[1]
    if settings.features == "paper":
        return (
            f"We computed {count} histogram, co-occurrence, Haralick, run-length, shape and size-zone "
            "features, with the names and layout of GE's Analysis Kit and, where they exist, the "
            "definitions of the Image Biomarker Standardisation Initiative (IBSI)."
        )
    families = [_FAMILY_WORDS.get(family, family.upper()) for family in settings.families]
    return (
        f"We computed {count} {', '.join(settings.aggregations)} features as defined by the Image Biomarker "
        f"Standardisation Initiative (IBSI), in these families: {', '.join(families)}."
    )


def _number(value: float) -> str:
    return f"{value:g}".replace("-", "−")
