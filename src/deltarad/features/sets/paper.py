"""The paper's 402 features of one region in one image, in the catalogue's order."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from deltarad.arrays import Floats
from deltarad.features.families.common import mean_of_defined
from deltarad.features.families.cooccurrence import cooccurrence
from deltarad.features.families.emphasis import emphasis
from deltarad.features.families.histogram import histogram
from deltarad.features.families.morphology import shape_features
from deltarad.features.families.statistics import statistics
from deltarad.features.matrices.grey import Field
from deltarad.features.matrices.neighbours import compare_neighbours
from deltarad.features.matrices.pairs import cooccurrence_matrices
from deltarad.features.matrices.runs import run_length_matrices
from deltarad.features.matrices.zones import SIZE, find_zones, zone_matrix
from deltarad.features.names import paper as names
from deltarad.features.names import terms
from deltarad.features.names.emphasis import FORMULAS
from deltarad.features.region import Intensities, Region
from deltarad.imaging.solid import DIRECTIONS_3D, Solid
from deltarad.settings.extraction import ExtractionSettings

# From the patient's left towards their back: 0°, 45°, 90° and 135°, at each offset in turn.
DIRECTIONS = tuple((0, y * d, x * d) for d in names.OFFSETS for y, x in ((0, 1), (1, 1), (1, 0), (1, -1)))
SHARES, SHARE_OF_COLUMN = np.unique(list(names.QUANTILES.values()), return_inverse=True)
_TEXTURE_COLUMNS = 6 * len(names.OFFSETS) * (len(names.COOCCURRENCE) + len(names.RUNS)) + len(names.HARALICK)


def paper_features(
    found: Intensities, _: ExtractionSettings, *, with_shape: bool
) -> Iterator[Sequence[float] | Floats]:
    """Yield the features block by block. If the region kept no voxel, they end after its shape."""
    if len(found.values):
        yield from _histogram(found)
        yield from _by_direction(found)
    else:
        yield [0 if formula == "count" else math.nan for formula in names.HISTOGRAM.values()]
        yield np.full(len(names.QUANTILES) + _TEXTURE_COLUMNS, np.nan)
    if with_shape:
        yield _shape(found.region)
    if len(found.values):
        field = Field.of(found.region.kept, found.levels, len(found.level_counts) - 1)
        zones = find_zones(
            field, DIRECTIONS_3D, compare_neighbours(field, DIRECTIONS_3D).equal, found.region.depths
        )
        yield _picked(emphasis(*zone_matrix(zones, SIZE, field.top)), FORMULAS, names.ZONES)[0]


def _shape(region: Region) -> list[float]:
    found = shape_features(region.shape, region.spacing_mm)
    found |= {"volume_cc": found["volume"] / 1000, "voxel_volume": math.prod(region.spacing_mm)}
    return [found[formula] for formula in names.SHAPE.values()]


def _histogram(found: Intensities) -> Iterator[Sequence[float] | Floats]:
    intensities, voxels = found.scaled_distribution, len(found.values)
    yield histogram_columns(statistics(intensities), histogram(found.level_counts, voxels), voxels)
    yield intensities.quantiles(SHARES)[SHARE_OF_COLUMN]


def histogram_columns(of_intensities: Iterable[Any], of_histogram: Iterable[Any], voxels: Any) -> list[Any]:
    """The paper's histogram features, from IBSI's statistics and histogram features as numbers or arrays."""
    values = dict(zip(terms.STATISTICS, of_intensities, strict=True))
    of_levels = dict(zip(terms.HISTOGRAM, of_histogram, strict=True))
    values |= {
        "sd": np.sqrt(values["var"]),
        "count": voxels,
        "sum": values["mean"] * voxels,
        "relative_mad": values["mad"] / np.where(values["mean"], abs(values["mean"]), np.nan),
        "one_minus_cov": 1 - values["cov"],
        "uniformity": of_levels["uniformity"],
        "entropy": of_levels["entropy"],
    }
    return [values[formula] for formula in names.HISTOGRAM.values()]


def _by_direction(found: Intensities) -> Iterator[Floats]:
    """The GLCM, Haralick and run-length blocks, which are counted within the slices."""
    solid = Solid(found.region.kept.inside, border=max(names.OFFSETS))
    field = Field.of(solid, found.levels, len(found.level_counts) - 1)
    pairs = cooccurrence_matrices(field, DIRECTIONS, merged=len(names.ANGLES))
    runs = run_length_matrices(
        field, DIRECTIONS, pairs, compare_neighbours(field, DIRECTIONS).between, merged=0
    )
    of_pairs = cooccurrence(pairs)
    yield _by_angle(_picked(of_pairs[:-1], terms.COOCCURRENCE, names.COOCCURRENCE))
    yield _picked(of_pairs, terms.COOCCURRENCE, names.HARALICK)[-1]
    yield _by_angle(_picked(emphasis(runs[:-1]), FORMULAS, names.RUNS))


def _picked(rows: Floats, every: Mapping[str, object], wanted: Mapping[str, str]) -> Floats:
    return rows.take(columns(every, wanted), axis=1)


def columns(every: Mapping[str, object], wanted: Mapping[str, str]) -> list[int]:
    """Where the formulas of the paper's names stand among a family's."""
    return _columns(tuple(every), tuple(wanted.values()))


@cache
def _columns(every: tuple[str, ...], wanted: tuple[str, ...]) -> list[int]:
    return [every.index(formula) for formula in wanted]


def _by_angle(rows: Floats) -> Floats:
    """At each offset: every feature's mean over the angles, then its spread, then each angle's values."""
    offsets = len(names.OFFSETS)
    by_angle = rows.reshape(offsets, len(names.ANGLES), -1).swapaxes(0, 1).reshape(len(names.ANGLES), -1)
    return with_mean_and_spread(by_angle).reshape(-1, offsets, rows.shape[1]).swapaxes(0, 1).ravel()


def with_mean_and_spread(by_angle: Floats) -> Floats:
    """Each column's mean over the angles and its spread, above the angles' own rows."""
    mean = mean_of_defined(by_angle)
    spread = np.sqrt(mean_of_defined((by_angle - mean) ** 2))
    spread[spread < 1e-12 * np.abs(mean)] = 0  # angles that agree have no spread, not one of rounding error
    return np.vstack([mean, spread, by_angle])
