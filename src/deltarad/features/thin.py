"""Lesions that are too thin for the new grid, where whole voxels make them far thicker or thinner."""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.features.catalogue import catalogue
from deltarad.features.region import Region, Scale
from deltarad.features.views import compute_features
from deltarad.imaging.box import Box
from deltarad.imaging.outline import Outline
from deltarad.imaging.resampling import Sampled
from deltarad.imaging.solid import Solid
from deltarad.settings.extraction import ExtractionSettings

TOO_THIN = "lesion is too thin for spacing_mm, so its shape is measured as drawn"
_THIN_NEW_VOXELS = 2
_MAX_VOLUME_ERROR = 0.05  # of its voxels; the mesh of a thin lesion loses some more


def is_distorted(outline: Outline, sampled: Sampled) -> bool:
    """Whether the lesion is thin, and resampling changed its volume by over 5%."""
    if sampled.inside is outline.inside:
        return False
    drawn_mm = outline.grid.rounded_spacing_mm
    sides = zip(outline.box.shape, drawn_mm, sampled.spacing_mm, strict=True)
    if not any(side == 1 or side * old < _THIN_NEW_VOXELS * new for side, old, new in sides):
        return False
    drawn_mm3 = outline.solid.moments[0] * math.prod(drawn_mm)
    kept = np.count_nonzero(sampled.inside) * math.prod(sampled.spacing_mm) / drawn_mm3
    return bool(abs(kept - 1) > _MAX_VOLUME_ERROR)


def as_drawn(outline: Outline) -> tuple[Sampled, Region]:
    """The lesion as a region on the scan's own grid, with its shape and no intensities."""
    whole = Box.whole(outline.box.shape)
    sampled = Sampled(np.zeros(whole.shape), np.zeros_like(outline.inside), outline.grid.rounded_spacing_mm)
    return sampled, Region(whole, outline.solid, Solid(sampled.inside), sampled.spacing_mm)


def with_drawn_shape(
    features: Floats, outline: Outline, settings: ExtractionSettings, scale: Scale
) -> Floats:
    """Replace the shape features by those of the outline as it was drawn."""
    drawn = compute_features(*as_drawn(outline), settings, scale)
    names = [feature.name for feature in catalogue(settings)]
    is_shape = [feature.family in ("morphology", "shape") for feature in catalogue(settings)]
    mended = np.where(is_shape & ~np.isnan(drawn), drawn, features)
    if "morph_integ_int" in names:  # the mean intensity times the volume
        volume = names.index("morph_volume")
        mended[names.index("morph_integ_int")] *= drawn[volume] / features[volume]
    return mended


def corrected_alike(copy: Floats, resampled: Floats, mended: Floats) -> Floats:
    """Scale a perturbed copy's features as the lesion's were, from `resampled` to `mended`."""
    with np.errstate(all="ignore"):
        ratio = np.where(copy == resampled, 1, copy / resampled)
    return np.where((mended != resampled) & np.isfinite(ratio), mended * ratio, copy)
