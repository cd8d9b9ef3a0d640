"""From one lesion's outline and crop to its record."""

import math

import numpy as np

from deltarad.errors import InputError
from deltarad.features.catalogue import catalogue
from deltarad.features.diameters import measure_diameters
from deltarad.features.record import LesionRecord, Thumbnail
from deltarad.features.region import Region, prepare
from deltarad.features.selection import Lesion
from deltarad.features.sets.ibsi import ibsi_features
from deltarad.features.sets.paper import paper_features
from deltarad.imaging.crops import Crop, raise_padding
from deltarad.imaging.geometry import Box, Floats
from deltarad.imaging.moments import centre_of_mass
from deltarad.imaging.outline import Outline
from deltarad.imaging.resampling import MARGIN_VOXELS, resample
from deltarad.settings.extraction import ExtractionSettings

_THUMBNAIL_MARGIN_PIXELS = 8
_THUMBNAIL_SIDE_PIXELS = 64
_IMPOSSIBLE_HU = 1e9


def box_to_read(outline: Outline, settings: ExtractionSettings) -> Box:
    margin = MARGIN_VOXELS[settings.interpolation]
    in_plane = max(margin, _THUMBNAIL_MARGIN_PIXELS)
    return outline.box.grown((margin, in_plane, in_plane)).cut_to(outline.grid.shape)


def measure_lesion(
    lesion: Lesion, crop: Crop, settings: ExtractionSettings, *, centre: float, scale: float
) -> LesionRecord:
    """Intensities are (HU - `centre`) / `scale`."""
    outline = lesion.outline
    hu = crop.within(outline.box)[outline.inside]
    if unusable := len(hu) - np.count_nonzero(np.abs(hu) < _IMPOSSIBLE_HU):
        raise InputError(
            f"has {unusable} voxels whose value in the scan is NaN, infinite or absurdly large. "
            "Mend the scan, or take them out of the mask."
        )
    diameters = measure_diameters(outline)
    return LesionRecord(
        name=lesion.name,
        mask_index=lesion.mask_index,
        voxels=len(hu),
        volume_mm3=len(hu) * math.prod(outline.grid.spacing_mm),
        mean_hu=float(hu.mean(dtype=np.float64)),
        long_axis_mm=diameters.long_mm,
        short_axis_mm=diameters.short_mm,
        centroid_mm=tuple(outline.grid.to_world(centre_of_mass(outline.inside) + outline.box.start).tolist()),
        features=_features(outline, crop, settings, centre=centre, scale=scale),
        thumbnail=_thumbnail(outline, crop, diameters.slice_index, settings.lowest_hu),
    )


def _features(
    outline: Outline, crop: Crop, settings: ExtractionSettings, *, centre: float, scale: float
) -> Floats:
    sampled = resample(outline, crop, settings)
    if sampled.inside.any():
        region = prepare(sampled, settings, centre=centre, scale=scale)
    else:  # too thin for the new grid: it has no intensities, but keeps its shape as drawn
        nothing, spacing_mm = np.zeros_like(outline.inside), outline.grid.rounded_spacing_mm
        region = Region(outline.inside, nothing, spacing_mm, np.empty(0), centre, scale, settings)
    found = (ibsi_features if settings.features == "ibsi" else paper_features)(region)
    return np.array([found.get(feature.name, math.nan) for feature in catalogue(settings)], dtype=np.float64)


def _thumbnail(outline: Outline, crop: Crop, slice_index: int, lowest_hu: float) -> Thumbnail:
    first_slice, *corner = (a - b for a, b in zip(outline.box.start, crop.box.start, strict=True))
    values = crop.values[first_slice + slice_index]
    inside = np.zeros(values.shape, dtype=np.bool_)
    inside[corner[0] :, corner[1] :][: outline.box.shape[1], : outline.box.shape[2]] = outline.inside[
        slice_index
    ]
    step = math.ceil(max(values.shape) / _THUMBNAIL_SIDE_PIXELS)
    hu = np.clip(raise_padding(values[::step, ::step], lowest_hu), -(2**15), 2**15 - 1)
    _, height_mm, width_mm = outline.grid.rounded_spacing_mm
    return Thumbnail(
        np.rint(hu).astype(np.int16), inside[::step, ::step].copy(), (width_mm * step, height_mm * step)
    )
