"""Reading and checking a scan's values around its lesions, on the scale of its modality and settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deltarad.compiled import summing_kernel
from deltarad.errors import InputError, Problems
from deltarad.features.record import ScanRequest
from deltarad.features.refusals.recognition import check_values
from deltarad.features.region import Scale
from deltarad.features.selection import Selection
from deltarad.imaging.box import Box
from deltarad.imaging.coarse_copy import CoarseCopier
from deltarad.imaging.crops import Crop, Voxels, read_crops
from deltarad.imaging.mri.tissue import mean_and_sd, tissue_mask
from deltarad.imaging.outline import Outline
from deltarad.imaging.solid import Indices, locate
from deltarad.imaging.summarising import summarise
from deltarad.imaging.survey import Survey
from deltarad.imaging.value_summary import ValueSummary
from deltarad.settings.extraction import IMPOSSIBLE_HU, ExtractionSettings

KEPT_MAP = "a quantitative map kept its values"


@dataclass(frozen=True)
class ScanValues:
    """What was read of a scan. `scale` turns its values into intensities and grey levels."""

    crops: list[Crop]
    survey: Survey
    is_normalised: bool
    scale: Scale
    noise_unit: float
    """What `[perturbation] noise_hu` counts in."""
    steps: tuple[str, ...] = ()


def read_checked_values(
    request: ScanRequest,
    chosen: Selection,
    boxes: Sequence[Box],
    settings: ExtractionSettings,
    copier: CoarseCopier | None = None,
) -> tuple[ScanValues, ValueSummary, list[float]]:
    """Stream the image once, and refuse it if its values are unusable or not of the study's modality.

    `boxes` begin with one for each lesion. Returns their values, a summary of the scan's values, and each
    lesion's mean as stored.
    """
    values = (_read_mri if settings.modality == "mr" else _read_calibrated)(chosen, boxes, settings, copier)
    if boxes and not values.scale.unit:
        raise InputError(
            f"{chosen.image.name} has one value throughout, so it has no z-scores. Check the file."
        )
    problems, means = Problems(), []
    for lesion, crop in zip(chosen.lesions, values.crops, strict=False):
        with problems.gathering(lesion.subject):
            means.append(_stored_mean(lesion.outline, crop))
    problems.raise_if_any()
    scan_mm3 = math.prod(chosen.grid.shape) * math.prod(chosen.grid.spacing_mm)
    summary = summarise(values.survey.sample(), scan_mm3=scan_mm3, is_normalised=values.is_normalised)
    # Before the features, whose own limits would hide that the scan is of another kind.
    check_values(chosen.image, summary, means, settings, is_array=isinstance(request.image, np.ndarray))
    return values, summary, means


def _stored_mean(outline: Outline, crop: Crop) -> float:
    solid, (z, y, x) = outline.solid, outline.box.slices_in(crop.box)
    first = (z.start - solid.border, y.start - solid.border, x.start - solid.border)
    total, unusable = _sum_runs(crop.values, first, solid.runs, *solid.padded.shape[1:])
    if unusable:
        raise InputError(
            f"has {unusable} voxels whose value in the scan is NaN, infinite or absurdly large. "
            "Mend the scan, or take them out of the mask."
        )
    return total / solid.moments[0]


@summing_kernel
def _sum_runs(
    values: Voxels, first: tuple[int, ...], runs: Indices, rows: int, columns: int
) -> tuple[float, int]:
    """Sum the values in a solid that begins at `first`, and count those that are unusable."""
    total, unusable = 0.0, 0
    for run in range(len(runs)):
        z, y, x = locate(runs[run, 0], rows, columns)
        start = x + first[2]
        for column in range(np.uint64(start), np.uint64(start + runs[run, 1] - runs[run, 0])):
            value = np.float64(values[z + first[0], y + first[1], column])
            total += value
            unusable += not abs(value) < IMPOSSIBLE_HU
    return total, unusable


def _scale(settings: ExtractionSettings, centre: float, unit: float) -> Scale:
    return Scale(
        settings.grey_levels, settings.ivh_bins, settings.first_bin_hu, settings.range_hu, centre, unit
    )


def _read_calibrated(
    chosen: Selection, boxes: Sequence[Box], settings: ExtractionSettings, copier: CoarseCopier | None
) -> ScanValues:
    """Read a CT or a PET, of which only the boxes are held."""
    z_score = settings.intensities == "z-score"
    survey = Survey(chosen.image.grid.shape, lowest_hu=settings.floor, moments=z_score)
    crops = read_crops(chosen.image, boxes, grid=chosen.grid, survey=survey, copier=copier)
    centre, unit = survey.mean_and_sd() if z_score else (0.0, 1.0)
    return ScanValues(crops, survey, z_score, _scale(settings, centre, unit), noise_unit=1.0)


def _read_mri(
    chosen: Selection, boxes: Sequence[Box], settings: ExtractionSettings, copier: CoarseCopier | None
) -> ScanValues:
    """Read an MRI. The whole scan is held, since its tissue and its bias field need all of it."""
    image, grid = chosen.image, chosen.grid
    survey = Survey(image.grid.shape, lowest_hu=settings.floor, moments=False)
    (whole,) = read_crops(image, [Box.whole(grid.shape)], grid=grid, survey=survey, copier=copier)
    is_map = bool(image.details and image.details.is_quantitative) and settings.intensities != "z-score"
    tissue = tissue_mask(whole.values)
    if settings.bias_correction == "n4" and not is_map:
        # SimpleITK is slow to import, and most scans are read without it.
        from deltarad.imaging.mri.bias_field import without_bias

        whole = Crop(whole.box, without_bias(whole.values, tissue, grid.rounded_spacing_mm, image.name))
    mean, sd = mean_and_sd(whole.values, tissue)
    z_score = not (is_map or settings.keeps_values)
    crops = [Crop(box, whole.within(box).copy()) for box in boxes]
    centre, unit = (mean, sd) if z_score else (0.0, 1.0)
    return ScanValues(
        crops, survey, z_score, _scale(settings, centre, unit), noise_unit=sd, steps=(KEPT_MAP,) * is_map
    )
