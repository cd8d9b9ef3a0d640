"""From one lesion's outline and crop to its record."""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.features.catalogue import catalogue
from deltarad.features.diameters import measure_diameters
from deltarad.features.record import LesionRecord
from deltarad.features.region import Region, prepare
from deltarad.features.selection import Lesion
from deltarad.features.sets.ibsi import ibsi_features
from deltarad.features.sets.paper import paper_features
from deltarad.features.thumbnails import CONTEXT_MM, thumbnails
from deltarad.imaging.crops import Crop
from deltarad.imaging.geometry import Box
from deltarad.imaging.outline import Outline
from deltarad.imaging.resampling import MARGIN_VOXELS, resample
from deltarad.settings.extraction import ExtractionSettings

_IMPOSSIBLE_HU = 1e9


def box_to_read(outline: Outline, settings: ExtractionSettings, *, pictures: bool) -> Box:
    context_mm, margin = CONTEXT_MM if pictures else 0, MARGIN_VOXELS[settings.interpolation]
    margins = [max(margin, math.ceil(context_mm / step)) for step in outline.grid.rounded_spacing_mm]
    return outline.box.grown(margins).cut_to(outline.grid.shape)


def measure_lesion(
    lesion: Lesion,
    crop: Crop,
    settings: ExtractionSettings,
    *,
    centre: float,
    scale: float,
    features: bool,
    pictures: bool,
) -> LesionRecord:
    """Intensities are (HU - `centre`) / `scale`."""
    outline = lesion.outline
    voxels, mean_hu = _count_and_mean(outline, crop)
    crop.raise_padding(settings.lowest_hu)
    diameters = measure_diameters(outline)
    views = thumbnails(outline, crop, diameters.slice_index) if pictures else ()
    region = _region(outline, crop, settings, centre=centre, scale=scale)
    del crop  # for a large lesion, its memory is needed for the features
    if not features and len(region.hu):
        region.levels  # noqa: B018 (refuses too many grey levels)
    return LesionRecord(
        name=lesion.name,
        mask_index=lesion.mask_index,
        voxels=voxels,
        volume_mm3=voxels * math.prod(outline.grid.spacing_mm),
        mean_hu=mean_hu,
        long_axis_mm=diameters.long_mm,
        short_axis_mm=diameters.short_mm,
        centroid_mm=outline.centroid_mm,
        features=_features(region) if features else np.full(len(catalogue(settings)), np.nan),
        touches_edge=outline.touches_edge,
        thumbnails=views,
    )


def _count_and_mean(outline: Outline, crop: Crop) -> tuple[int, float]:
    hu = crop.within(outline.box)[outline.inside]
    if unusable := len(hu) - np.count_nonzero(np.abs(hu) < _IMPOSSIBLE_HU):
        raise InputError(
            f"has {unusable} voxels whose value in the scan is NaN, infinite or absurdly large. "
            "Mend the scan, or take them out of the mask."
        )
    return len(hu), float(hu.mean(dtype=np.float64))


def _features(region: Region) -> Floats:
    settings = region.settings
    found = (ibsi_features if settings.features == "ibsi" else paper_features)(region)
    return np.array([found.get(feature.name, math.nan) for feature in catalogue(settings)], dtype=np.float64)


def _region(
    outline: Outline, crop: Crop, settings: ExtractionSettings, *, centre: float, scale: float
) -> Region:
    sampled = resample(outline, crop, settings)
    if sampled.inside.any():
        return prepare(sampled, settings, centre=centre, scale=scale)
    # Too thin for the new grid: it has no intensities, but keeps its shape as drawn.
    nothing, spacing_mm = np.zeros_like(outline.inside), outline.grid.rounded_spacing_mm
    return Region(outline.inside, nothing, spacing_mm, np.empty(0), centre, scale, settings)
