"""The intensity families in every window. Each gives batches, with a row a feature and a column a window."""

from collections.abc import Iterator

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.features.families.histogram import histogram_of, in_order
from deltarad.features.families.intensity_volume import as_steps, fractions, from_fractions
from deltarad.features.families.local_intensity import peaks_among, sphere_means
from deltarad.features.families.statistics import (
    QUANTILE_SHARES,
    fill_quantiles,
    gather_distinct,
    statistics_of,
)
from deltarad.features.maps.windows import Windows
from deltarad.features.names.terms import STATISTICS
from deltarad.features.region import Intensities
from deltarad.features.sets import paper
from deltarad.imaging.solid import Indices

_OWN_TO_HISTOGRAM, _FRACTIONS = 7, 4


class _Distributions:
    """Each row is a window's `Distribution`: its first `distinct` values, ascending, and their counts."""

    def __init__(self, rows: Floats) -> None:
        """A place outside the region holds infinity."""
        rows.sort()
        self.values, self.counts = rows, np.empty(rows.shape, dtype=np.int64)
        self.voxels, self.distinct = np.empty((2, len(rows)), dtype=np.int64)
        _gather_each(rows, self.counts, self.voxels, self.distinct)

    def quantiles(self, shares: Floats) -> Floats:
        found = np.empty((len(self.values), len(shares)))
        _quantiles_of_each(self.values, self.counts, self.voxels, shares, found)
        return found

    def statistics(self) -> Floats:
        found, quantiles = np.empty((len(STATISTICS), len(self.values))), self.quantiles(QUANTILE_SHARES)
        _statistics_of_each(self.values, self.counts, self.voxels, self.distinct, quantiles, found)
        return found


def _distributions(windows: Windows, values: Floats) -> Iterator[_Distributions]:
    return map(_Distributions, windows.gathered(values, np.inf))


def local_peaks(found: Intensities, windows: Windows) -> Iterator[Floats]:
    means = sphere_means(found.image, found.indices, found.region.spacing_mm)
    for both in zip(windows.gathered(means, -np.inf), windows.gathered(found.values, -np.inf), strict=True):
        yield found.scaled(np.array(peaks_among(*both)))


def local_statistics(found: Intensities, windows: Windows) -> Iterator[Floats]:
    return (batch.statistics() for batch in _distributions(windows, found.scaled(found.values)))


def local_histogram(found: Intensities, windows: Windows) -> Iterator[Floats]:
    by_level = np.zeros(len(found.level_counts), dtype=np.int64)
    for batch in _distributions(windows, found.levels.astype(np.float64)):
        shared, own = batch.statistics(), np.empty((_OWN_TO_HISTOGRAM, len(batch.voxels)))
        _histogram_of_each(batch.values, batch.counts, batch.voxels, batch.distinct, shared[0], by_level, own)
        yield np.array(in_order(list(shared), list(own)))


def local_intensity_volume(found: Intensities, windows: Windows) -> Iterator[Floats]:
    """The intensity-volume features, on the whole region's steps and range of intensity."""
    distinct = found.distribution.values
    steps, last_step, first, width = as_steps(distinct, found.scale.ivh_levels, found.scale.range_hu)
    for batch in _distributions(windows, steps[distinct.searchsorted(found.values)]):
        own = np.empty((_FRACTIONS, len(batch.voxels)))
        _fractions_of_each(batch.values, batch.counts, batch.voxels, batch.distinct, float(last_step), own)
        yield np.array(from_fractions(own, first, width))


def local_paper_histogram(found: Intensities, windows: Windows) -> Iterator[Floats]:
    batches = _distributions(windows, found.scaled(found.values))
    for batch, of_levels in zip(batches, local_histogram(found, windows), strict=True):
        named = paper.histogram_columns(batch.statistics(), of_levels, batch.voxels)
        yield np.vstack([*named, batch.quantiles(paper.SHARES).T[paper.SHARE_OF_COLUMN]])


@kernel
def _gather_each(values: Floats, counts: Indices, voxels: Indices, distinct: Indices) -> None:
    for row in range(len(values)):
        count = values.shape[1]
        while values[row, count - 1] == np.inf:
            count -= 1
        voxels[row], distinct[row] = count, gather_distinct(values[row, :count], counts[row])


@kernel
def _quantiles_of_each(
    values: Floats, counts: Indices, voxels: Indices, shares: Floats, found: Floats
) -> None:
    for row in range(len(values)):
        fill_quantiles(values[row], counts[row], voxels[row], shares, found[row])


@kernel
def _statistics_of_each(
    values: Floats, counts: Indices, voxels: Indices, distinct: Indices, quantiles: Floats, found: Floats
) -> None:
    for row in range(len(values)):
        own = statistics_of(values[row, : distinct[row]], counts[row], voxels[row], quantiles[row])
        for feature in range(len(own)):
            found[feature, row] = own[feature]


@kernel
def _histogram_of_each(
    levels: Floats,
    counts: Indices,
    voxels: Indices,
    distinct: Indices,
    means: Floats,
    by_level: Indices,
    found: Floats,
) -> None:
    for row in range(len(levels)):
        for at in range(distinct[row]):
            by_level[int(levels[row, at])] = counts[row, at]
        own = histogram_of(by_level, voxels[row], means[row])
        for feature in range(len(own)):
            found[feature, row] = own[feature]
        for at in range(distinct[row]):
            by_level[int(levels[row, at])] = 0


@kernel
def _fractions_of_each(
    steps: Floats, counts: Indices, voxels: Indices, distinct: Indices, last_step: float, found: Floats
) -> None:
    for row in range(len(steps)):
        own = fractions(steps[row, : distinct[row]], counts[row], voxels[row], last_step)
        for feature in range(len(own)):
            found[feature, row] = own[feature]
