"""IBSI's features of one region in one image, in the catalogue's order."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from deltarad.features.families.autocorrelation import autocorrelation
from deltarad.features.families.histogram import histogram
from deltarad.features.families.intensity_volume import intensity_volume
from deltarad.features.families.local_intensity import peaks
from deltarad.features.families.morphology import shape_features, weighted_features
from deltarad.features.families.statistics import statistics
from deltarad.features.names.terms import AUTOCORRELATION, MORPHOLOGY
from deltarad.features.region import Intensities
from deltarad.features.sets.texture import texture_features
from deltarad.settings.extraction import TEXTURE_FAMILIES, ExtractionSettings


def ibsi_features(
    found: Intensities, settings: ExtractionSettings, *, with_shape: bool
) -> Iterator[ArrayLike]:
    """If the region kept no voxel, they end after its shape."""
    region, families = found.region, settings.families
    if with_shape and "morphology" in families:
        shape = shape_features(region.shape, region.spacing_mm)
        if len(found.values):
            shape |= weighted_features(found, volume_mm3=shape["volume"])
            if settings.moran_geary:
                pair = autocorrelation(region.kept.inside, found.values, region.spacing_mm)
                shape.update(zip(AUTOCORRELATION, pair, strict=True))
        yield [
            shape.get(stem, math.nan)
            for stem in (*MORPHOLOGY, *(AUTOCORRELATION if settings.moran_geary else ()))
        ]
    if not len(found.values):
        return
    if "local-intensity" in families:
        yield found.scaled(np.array(peaks(found.image, found.indices, found.values, region.spacing_mm)))
    if "statistics" in families:
        yield statistics(found.scaled_distribution)
    if "histogram" in families:
        yield histogram(found.level_counts, len(found.values))
    if "intensity-volume" in families:
        yield intensity_volume(found.distribution, found.scale.ivh_levels, found.scale.range_hu)
    if textures := [family for family in families if family in TEXTURE_FAMILIES]:
        yield from texture_features(found, textures, settings.aggregations)
