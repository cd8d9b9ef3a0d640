"""IBSI's 3D features of one lesion, by tag."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from deltarad.arrays import Floats
from deltarad.features.families.autocorrelation import autocorrelation
from deltarad.features.families.common import mean_of_defined
from deltarad.features.families.cooccurrence import cooccurrence
from deltarad.features.families.emphasis import emphasis
from deltarad.features.families.histogram import histogram
from deltarad.features.families.intensity_volume import intensity_volume
from deltarad.features.families.morphology import shape_features, weighted_features
from deltarad.features.families.statistics import Distribution, statistics
from deltarad.features.families.tone_difference import tone_difference
from deltarad.features.matrices.neighbours import compare_neighbours
from deltarad.features.matrices.pairs import count_pairs, summarise
from deltarad.features.matrices.sizes import SizeMatrices, Zones, count_runs
from deltarad.features.names.emphasis import DEPENDENCE, DISTANCE_ZONE, RUN_LENGTH, SIZE_ZONE, EmphasisFamily
from deltarad.features.region import Region
from deltarad.imaging.regions import DIRECTIONS_3D


def ibsi_features(region: Region) -> dict[str, float]:
    """A feature that has no value is NaN or left out."""
    found = _tagged("morph_{}", shape_features(region.shape, region.spacing_mm))
    if not len(region.hu):
        return found
    found |= _tagged("morph_{}", weighted_features(region, volume_mm3=found["morph_volume"]))
    if region.settings.moran_geary:
        found |= _tagged("morph_{}", autocorrelation(region))
    hu = Distribution.of(region.hu)
    found |= _tagged("stat_{}", statistics(hu.scaled(region.centre, region.scale)))
    found |= _tagged("ih_{}", histogram(region.levels))
    found |= _tagged("ivh_{}", intensity_volume(hu, region.settings))
    return found | _texture(region)


def _texture(region: Region) -> dict[str, float]:
    field = region.field(border=1)
    pairs = summarise(count_pairs(field, DIRECTIONS_3D), merged=len(DIRECTIONS_3D))
    zones = Zones.find(field)
    tones, dependence = compare_neighbours(field)
    return (
        _averaged_and_merged("cm", cooccurrence(pairs))
        | _averaged_and_merged("rlm", _emphasis(RUN_LENGTH, count_runs(field, DIRECTIONS_3D).with_merged()))
        | _single("szm", _emphasis(SIZE_ZONE, zones.by_size()))
        | _single("dzm", _emphasis(DISTANCE_ZONE, zones.by_distance(region.shape)))
        | _tagged("ngt_{}_3D", tone_difference(tones))
        | _single("ngl", _emphasis(DEPENDENCE, dependence))
    )


def _emphasis(family: EmphasisFamily, matrices: SizeMatrices) -> dict[str, Floats]:
    found = emphasis(matrices)
    return {stem: found[formula] for stem, formula in family.formulas.items()}


def _tagged(pattern: str, by_stem: Mapping[str, Any]) -> dict[str, float]:
    return {pattern.format(stem): value for stem, value in by_stem.items()}


def _single(prefix: str, by_stem: dict[str, Floats]) -> dict[str, float]:
    return {f"{prefix}_{stem}_3D": values[0] for stem, values in by_stem.items()}


def _averaged_and_merged(prefix: str, by_stem: dict[str, Floats]) -> dict[str, float]:
    """Each stem has a value for each direction, and then that of the merged matrix."""
    values = np.array(list(by_stem.values()))
    columns = {"avg": mean_of_defined(values[:, :-1]), "comb": values[:, -1]}
    return {
        f"{prefix}_{stem}_3D_{way}": value
        for way, column in columns.items()
        for stem, value in zip(by_stem, column.tolist(), strict=True)
    }
