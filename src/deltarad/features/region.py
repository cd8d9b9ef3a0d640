"""A lesion or a ring, made ready for the formulas: re-segmented, with one image's values, binned."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.errors import InputError
from deltarad.features.binning import bin_numbers
from deltarad.features.families.statistics import Distribution
from deltarad.features.matrices.grey import Levels
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.resampling import Sampled
from deltarad.imaging.solid import Indices, Solid
from deltarad.settings.extraction import MAX_GREY_LEVELS, ExtractionSettings, width_hu


@dataclass(frozen=True)
class Region:
    """`shape` is IBSI's morphological mask, and `kept` its intensity mask, which may be empty.

    Both fill `box` of the sampled arrays.
    """

    box: Box
    shape: Solid
    kept: Solid
    spacing_mm: tuple[float, ...]

    @cached_property
    def depths(self) -> NDArray[np.int16]:
        """The distance map of the morphological mask, for the GLDZM."""
        return self.shape.depths(in_slice=False)


def resegment(sampled: Sampled, box: Box, shape: Solid, settings: ExtractionSettings) -> Region:
    """Leave voxels out of the intensity mask: first by range, then outliers, always by unfiltered values."""
    hu, kept = sampled.hu[box.slices], shape.inside
    if settings.range_hu != "all":
        kept = kept & (hu >= np.float64(settings.range_hu[0])) & (hu <= np.float64(settings.range_hu[1]))
    if settings.outlier_sd != "keep" and kept.any():
        values = hu[kept].astype(np.float64)
        kept = kept & (np.abs(hu - values.mean()) <= settings.outlier_sd * values.std())
    return Region(box, shape, shape if kept is shape.inside else Solid(kept), sampled.spacing_mm)


def region_of(sampled: Sampled, inside: Mask, settings: ExtractionSettings) -> Region | None:
    """Crop and re-segment a mask on the sampled grid. An empty mask gives None."""
    if not np.count_nonzero(inside):
        return None
    box = Box.around(inside)
    return resegment(sampled, box, Solid(inside[box.slices]), settings)


def ring_masks(sampled: Sampled, rings_mm: tuple[tuple[float, float], ...]) -> list[Mask]:
    """A mask for each ring, which holds the voxels whose distance lies between its two radii.

    The distance is from a voxel's centre to the nearest across the lesion's edge, and is negative inside.
    """
    from scipy.ndimage import distance_transform_edt

    if not sampled.inside.any():
        return [sampled.inside] * len(rings_mm)
    distances = distance_transform_edt(~sampled.inside, sampling=sampled.spacing_mm).round(6)
    if min(inner for inner, _ in rings_mm) < 0:
        within = distance_transform_edt(np.pad(sampled.inside, 1), sampling=sampled.spacing_mm)
        # Just short of the distance, so that a voxel at exactly a ring's inner edge is in it.
        distances = distances - (within[1:-1, 1:-1, 1:-1].round(6) - 1e-7) * sampled.inside
    return [(distances > inner) & (distances <= outer) for inner, outer in rings_mm]


class Scale(NamedTuple):
    """How an image's values become intensities, (value - `centre`) / `unit`, and are binned."""

    levels: int | str
    ivh_levels: int | str
    first_bin: float = 0.0
    range_hu: tuple[float, float] | str = "all"
    centre: float = 0.0
    unit: float = 1.0


class Intensities:
    """The values of `image`, which fills the box `where` of the sampled arrays, in a region's kept voxels."""

    def __init__(self, region: Region, image: NDArray[Any], where: Box, scale: Scale) -> None:
        self.region, self.image, self.where, self.scale = region, image, where, scale
        self._stored = image[region.box.slices_in(where)][region.kept.inside]
        self.values: Floats = self._stored.astype(np.float64, copy=False)

    @property
    def indices(self) -> Indices:
        """A row for each voxel: where it is in `image`."""
        first = np.subtract(self.region.box.start, self.where.start)
        return np.asarray(np.argwhere(self.region.kept.inside) + first)

    @cached_property
    def distribution(self) -> Distribution:
        return Distribution.of(self._stored)  # single precision sorts twice as fast

    def scaled(self, values: Any) -> Any:
        """Turn values of the image into intensities."""
        scale = self.scale
        return values if (scale.centre, scale.unit) == (0, 1) else (values - scale.centre) / scale.unit

    @property
    def scaled_distribution(self) -> Distribution:
        return Distribution(self.scaled(self.distribution.values), self.distribution.counts, len(self.values))

    @cached_property
    def level_counts(self) -> Indices:
        """The voxels at each grey level from 0 to the highest."""
        levels = self._levels(self.distribution.values)
        counts = np.zeros(int(levels[-1]) + 1, dtype=np.int64)
        _add_counts(levels, self.distribution.counts, counts)
        return counts

    @cached_property
    def levels(self) -> Levels:
        """Each voxel's grey level, from 1. A z-score moves no voxel to another bin, so it is left out."""
        return self._levels(self.values)

    def _levels(self, values: Floats) -> Levels:
        levels, low, high = (
            self.scale.levels,
            self.distribution.values.item(0),
            self.distribution.values.item(-1),
        )
        if isinstance(levels, str):
            low = self.scale.first_bin
            if (count := math.floor((high - low) / width_hu(levels)) + 1) > MAX_GREY_LEVELS:
                raise InputError(
                    f'reaches {high:g}, which with grey_levels = "{levels}" makes {count} grey levels; the '
                    f"limit is {MAX_GREY_LEVELS}. Check the scan's unit, or set wider grey_levels or a "
                    "range_hu."
                )
        return bin_numbers(values, levels, low, high, np.uint16)


@kernel
def _add_counts(levels: Levels, counts: Indices, by_level: Indices) -> None:
    for at in range(len(levels)):
        by_level[levels[at]] += counts[at]
