"""From one lesion's outline and crop to its record."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.features.catalogue import catalogue
from deltarad.features.record import LesionRecord, Thumbnail
from deltarad.features.region import Intensities, Scale, region_of, resegment
from deltarad.features.selection import Lesion
from deltarad.features.support import UNSUPPORTED, is_supported
from deltarad.features.thin import TOO_THIN, as_drawn, corrected_alike, is_distorted, with_drawn_shape
from deltarad.features.thumbnails import CONTEXT_MM, thumbnails
from deltarad.features.uptake import measure_uptake, sphere_margins
from deltarad.features.values import ScanValues
from deltarad.features.views import compute_features, margins_needed
from deltarad.imaging.box import Box
from deltarad.imaging.crops import Crop, Voxels
from deltarad.imaging.interpolation import MARGIN_VOXELS
from deltarad.imaging.outline import Outline
from deltarad.imaging.perturbation import perturbed_copies
from deltarad.imaging.resampling import Sampled, new_spacing, resample
from deltarad.settings.extraction import ExtractionSettings, Perturbation


@dataclass(frozen=True)
class Wanted:
    """What to compute of each lesion, besides its measurements. Without `features` they are NaN."""

    settings: ExtractionSettings
    features: bool
    pictures: bool
    perturbation: Perturbation | None
    planes: int = 3
    """How many of the axial, coronal and sagittal pictures."""

    def margins(self, outline: Outline, *, perturbed: bool) -> tuple[int, ...]:
        """The voxels of the new grid that the features draw on, around the lesion's box."""
        chosen = self.perturbation
        extra_mm = chosen.reach_mm if perturbed and chosen else 0
        return margins_needed(
            self.settings, new_spacing(outline.grid.rounded_spacing_mm, self.settings), extra_mm
        )

    def box_to_read(self, outline: Outline, *, perturbed: bool = True, pictures: bool = True) -> Box:
        """The part of the scan that the lesion's features, measurements and pictures need."""
        scan_mm, chosen = outline.grid.rounded_spacing_mm, self.perturbation
        shift_mm = 2 * chosen.shift_mm if perturbed and chosen else 0
        context_mm = CONTEXT_MM if self.pictures and pictures else 0
        each_axis = zip(
            self.margins(outline, perturbed=perturbed),
            new_spacing(scan_mm, self.settings),
            scan_mm,
            strict=True,
        )
        margins = [
            max(
                math.ceil((count * new + shift_mm) / old) + MARGIN_VOXELS[self.settings.interpolation],
                math.ceil(context_mm / old),
            )
            for count, new, old in each_axis
        ]
        if self.settings.modality == "pet":
            margins = list(map(max, margins, sphere_margins(scan_mm)))
        return outline.box.grown(margins).cut_to(outline.grid.shape)


def measure_lesion(
    lesion: Lesion, values: ScanValues, mean: float, wanted: Wanted, located: Thumbnail | None = None
) -> LesionRecord:
    """Measure one lesion, whose crop is taken off the front of `values.crops`.

    `mean` is that of its values as the scan stores them, and `located` is its record's `locator`.
    """
    outline, settings, crop, scale = lesion.outline, wanted.settings, values.crops.pop(0), values.scale
    voxels = outline.solid.moments[0]
    uptake = measure_uptake(outline, crop) if settings.modality == "pet" else None
    clear_padding(crop, settings)
    centre, unit = _shown_scale(settings, scale)
    diameters, doubts = lesion.diameters, lesion.doubts
    views = _views(outline, crop, diameters.slice_index, wanted, scale) if wanted.pictures else ()
    if wanted.pictures and settings.modality == "ct" and not is_supported(outline, crop):
        doubts += (UNSUPPORTED,)
    copies = _perturbed_features(outline, crop, wanted, scale)
    sampled = resample(outline, crop, settings, wanted.margins(outline, perturbed=False))
    del crop  # for a large lesion, its memory is needed for the features
    features = _features(outline, sampled, wanted, scale)
    if is_distorted(outline, sampled):
        doubts += (TOO_THIN,)
        if wanted.features:
            resampled, features = features, with_drawn_shape(features, outline, settings, scale)
            copies = [corrected_alike(copy, resampled, features) for copy in copies]
    return LesionRecord(
        name=lesion.name,
        mask_index=lesion.mask_index,
        voxels=voxels,
        volume_mm3=voxels * math.prod(outline.grid.spacing_mm),
        mean_hu=(mean - centre) / unit,
        long_axis_mm=diameters.long_mm,
        short_axis_mm=diameters.short_mm,
        centroid_mm=outline.centroid_mm,
        features=features,
        perturbed=tuple(copies),
        fragments=diameters.fragments,
        touches_edge=outline.touches_edge,
        thumbnails=views,
        steps=lesion.steps + values.steps,
        doubts=doubts,
        modality=settings.modality,
        uptake=uptake,
        locator=located,
    )


def _perturbed_features(outline: Outline, crop: Crop, wanted: Wanted, scale: Scale) -> list[Floats]:
    """The features of each perturbed copy, if any are wanted."""
    if not (wanted.perturbation and wanted.features):
        return []
    box = wanted.box_to_read(outline, pictures=False)  # the pictures' surroundings need no noise
    margins, near = wanted.margins(outline, perturbed=True), Crop(box, crop.within(box))
    copies = perturbed_copies(outline, near, wanted.settings, margins, wanted.perturbation)
    return [_features(outline, copy, wanted, scale) for copy in copies]


def picture_spot(ball: Outline, crop: Crop, wanted: Wanted, scale: Scale) -> tuple[Thumbnail, ...]:
    """Three planes through the middle of a ball, which is not drawn in them."""
    clear_padding(crop, wanted.settings)
    views = _views(ball, crop, ball.box.shape[0] // 2, wanted, scale)
    return tuple(replace(view, inside=np.zeros_like(view.inside)) for view in views)


def clear_padding(crop: Crop, settings: ExtractionSettings) -> None:
    """Raise the crop's padding to `lowest_hu`, in place. With no floor, what is no number becomes 0."""
    if settings.lowest_hu == "none":
        np.nan_to_num(crop.values, copy=False, posinf=0, neginf=0)
    else:
        crop.raise_padding(settings.lowest_hu)


def _shown_scale(settings: ExtractionSettings, scale: Scale) -> tuple[float, float]:
    """The centre and unit of the values that are shown. MRI is z-scored, as its own scale is arbitrary."""
    return (scale.centre, scale.unit) if settings.modality == "mr" else (0.0, 1.0)


def _views(
    outline: Outline, crop: Crop, axial_slice: int, wanted: Wanted, scale: Scale
) -> tuple[Thumbnail, ...]:
    settings = wanted.settings
    centre, unit = _shown_scale(settings, scale)
    return tuple(
        replace(view, hu=_whole(view.hu) if settings.modality == "ct" else (view.hu - centre) / unit)
        for view in thumbnails(outline, crop, axial_slice, wanted.planes)
    )


def _whole(hu: Voxels) -> NDArray[np.int16]:
    """Round to whole HU in 16 bits, which halves what a record takes to store and to send."""
    return np.asarray(np.rint(np.clip(hu, -(2**15), 2**15 - 1)), dtype=np.int16)


def _features(outline: Outline, sampled: Sampled, wanted: Wanted, scale: Scale) -> Floats:
    """The sampled lesion's features. If none are wanted they are NaN, but its grey levels are checked."""
    settings, whole = wanted.settings, Box.whole(outline.box.shape)
    if sampled.inside is outline.inside:
        region = resegment(sampled, whole, outline.solid, settings)
    elif (found := region_of(sampled, sampled.inside, settings)) is not None:
        region = found
    else:
        # Too thin for the new grid: it has no intensities, but keeps its shape as drawn.
        sampled, region = as_drawn(outline)
    if wanted.features:
        return compute_features(sampled, region, settings, scale)
    if len(region.kept.runs):
        Intensities(region, sampled.hu, Box.whole(sampled.hu.shape), scale).level_counts  # noqa: B018 (its limit)
    return np.full(len(catalogue(settings)), np.nan)
