"""A scan's values around its lesions, and the scale that its modality and the settings put them on."""

from collections.abc import Sequence
from dataclasses import dataclass

from deltarad.errors import InputError
from deltarad.features.selection import Selection
from deltarad.imaging.box import Box
from deltarad.imaging.coarse_copy import CoarseCopier
from deltarad.imaging.crops import Crop, read_crops
from deltarad.imaging.mri.tissue import mean_and_sd, tissue_mask
from deltarad.imaging.survey import Survey
from deltarad.settings.extraction import ExtractionSettings

KEPT_MAP = "a quantitative map kept its values"


@dataclass(frozen=True)
class ScanValues:
    """A value becomes the intensity (value - `centre`) / `unit`."""

    crops: list[Crop]
    survey: Survey
    is_normalised: bool
    centre: float
    unit: float
    noise_unit: float
    """What `[perturbation] noise_hu` counts in."""
    steps: tuple[str, ...] = ()


def read_values(
    chosen: Selection, boxes: Sequence[Box], settings: ExtractionSettings, copier: CoarseCopier | None
) -> ScanValues:
    found = (_read_mri if settings.modality == "mr" else _read_calibrated)(chosen, boxes, settings, copier)
    if boxes and not found.unit:
        raise InputError(
            f"{chosen.image.name} has one value throughout, so it has no z-scores. Check the file."
        )
    return found


def _read_calibrated(
    chosen: Selection, boxes: Sequence[Box], settings: ExtractionSettings, copier: CoarseCopier | None
) -> ScanValues:
    z_score = settings.intensities == "z-score"
    survey = Survey(chosen.image.grid.shape, lowest_hu=settings.floor, moments=z_score)
    crops = read_crops(chosen.image, boxes, grid=chosen.grid, survey=survey, copier=copier)
    centre, unit = survey.mean_and_sd() if z_score else (0.0, 1.0)
    return ScanValues(crops, survey, z_score, centre, unit, noise_unit=1.0)


def _read_mri(
    chosen: Selection, boxes: Sequence[Box], settings: ExtractionSettings, copier: CoarseCopier | None
) -> ScanValues:
    """The whole scan is held, since its tissue and its bias field cannot be found slab by slab."""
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
    return ScanValues(crops, survey, z_score, centre, unit, noise_unit=sd, steps=(KEPT_MAP,) * is_map)
