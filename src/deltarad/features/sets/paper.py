"""The paper's 402 features of one lesion, by name."""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.features.families.common import mean_of_defined, ratio
from deltarad.features.families.cooccurrence import cooccurrence
from deltarad.features.families.emphasis import emphasis
from deltarad.features.families.histogram import histogram
from deltarad.features.families.morphology import shape_features
from deltarad.features.families.statistics import Distribution, statistics
from deltarad.features.matrices.pairs import count_pairs, summarise
from deltarad.features.matrices.sizes import Zones, count_runs
from deltarad.features.names import paper as names
from deltarad.features.region import Region

# From the patient's left towards their back: 0°, 45°, 90° and 135°, at each offset in turn.
_DIRECTIONS = [(0, y * d, x * d) for d in names.OFFSETS for y, x in ((0, 1), (1, 1), (1, 0), (1, -1))]


def paper_features(region: Region) -> dict[str, float]:
    """A feature that has no value is NaN or left out."""
    if not len(region.hu):
        return _shape(region) | {"VolumeCount": 0, "FrequencySize": 0}
    return _shape(region) | _histogram(region) | _texture(region)


def _shape(region: Region) -> dict[str, float]:
    found = shape_features(region.shape, region.spacing_mm)
    found |= {"volume_cc": found["volume"] / 1000, "voxel_volume": math.prod(region.spacing_mm)}
    return {name: found[formula] for name, formula in names.SHAPE.items()}


def _histogram(region: Region) -> dict[str, float]:
    intensities = Distribution.of(region.hu).scaled(region.centre, region.scale)
    found, of_levels = statistics(intensities), histogram(region.levels)
    found |= {
        "sd": math.sqrt(found["var"]),
        "count": len(region.hu),
        "sum": found["mean"] * len(region.hu),
        "relative_mad": ratio(found["mad"], abs(found["mean"])),
        "one_minus_cov": 1 - found["cov"],
        "uniformity": of_levels["uniformity"],
        "entropy": of_levels["entropy"],
    }
    quantiles = zip(names.QUANTILES, intensities.quantiles(list(names.QUANTILES.values())), strict=True)
    return {name: found[formula] for name, formula in names.HISTOGRAM.items()} | dict(quantiles)


def _texture(region: Region) -> dict[str, float]:
    field = region.field(border=max(names.OFFSETS))
    pairs = cooccurrence(summarise(count_pairs(field, _DIRECTIONS), merged=len(names.ANGLES)))
    runs, zones = emphasis(count_runs(field, _DIRECTIONS)), emphasis(Zones.find(field).by_size())
    return (
        _by_angle({name: pairs[formula][:-1] for name, formula in names.COOCCURRENCE.items()})
        | {name: pairs[formula][-1] for name, formula in names.HARALICK.items()}
        | _by_angle({name: runs[formula] for name, formula in names.RUNS.items()})
        | {name: zones[formula][0] for name, formula in names.ZONES.items()}
    )


def _by_angle(by_name: dict[str, Floats]) -> dict[str, float]:
    values = np.reshape(list(by_name.values()), (len(by_name), len(names.OFFSETS), len(names.ANGLES)))
    mean = mean_of_defined(values)[..., None]
    spread = np.sqrt(mean_of_defined((values - mean) ** 2))[..., None]
    spread[spread < 1e-12 * np.abs(mean)] = 0  # angles that agree have no spread, not one of rounding error
    columns = np.concatenate([mean, spread, values], axis=-1).ravel().tolist()
    suffixes = [suffix for offset in names.OFFSETS for suffix in names.suffixes(offset)]
    return dict(zip([f"{name}_{suffix}" for name in by_name for suffix in suffixes], columns, strict=True))
