"""IBSI's features of one region in one image, in the catalogue's order."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from deltarad.arrays import Floats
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
) -> Iterator[Sequence[float] | Floats]:
    """Yield the features family by family. If the region kept no voxel, they end after its morphology."""
    region, families = found.region, settings.families
    if with_shape and "morphology" in families:
        yield _morphology(found, moran_geary=settings.moran_geary)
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


def _morphology(found: Intensities, *, moran_geary: bool) -> list[float]:
    region = found.region
    named = shape_features(region.shape, region.spacing_mm)
    if len(found.values):
        named |= weighted_features(found, volume_mm3=named["volume"])
        if moran_geary:
            pair = autocorrelation(region.kept.inside, found.values, region.spacing_mm)
            named.update(zip(AUTOCORRELATION, pair, strict=True))
    return [named.get(stem, math.nan) for stem in (*MORPHOLOGY, *(AUTOCORRELATION if moran_geary else ()))]
