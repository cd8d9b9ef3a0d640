"""A lesion made ready for the formulas: resampled, re-segmented, scaled and binned."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging.geometry import Box, Mask
from deltarad.imaging.regions import Field, Levels, padded
from deltarad.imaging.resampling import Sampled
from deltarad.settings.extraction import MAX_GREY_LEVELS, ExtractionSettings, width_hu

_TIE = 1e-9  # of a bin: a value on an edge belongs to the bin above, whatever the rounding error


@dataclass(frozen=True)
class Region:
    """`shape` is IBSI's morphological mask, and `kept` its intensity mask, which may be empty.

    `hu` has one value for each voxel of `kept`. Intensities are (hu - `centre`) / `scale`.
    """

    shape: Mask
    kept: Mask
    spacing_mm: tuple[float, ...]
    hu: Floats
    centre: float
    scale: float
    settings: ExtractionSettings

    @property
    def intensities(self) -> Floats:
        return (self.hu - self.centre) / self.scale

    @cached_property
    def levels(self) -> Levels:
        """Grey levels from 1. A z-score moves no voxel to another bin, so they are taken from HU."""
        levels = bin_numbers(self.hu, self.settings.grey_levels, first_hu=self.settings.first_bin_hu)
        if levels.max() > MAX_GREY_LEVELS:
            raise InputError(
                f"reaches {self.hu.max():g} HU, which makes {levels.max():.0f} grey levels; the limit is "
                f"{MAX_GREY_LEVELS}. Check that the scan is in HU, or set wider grey_levels or a range_hu."
            )
        return levels.astype(np.int16)

    def field(self, *, border: int) -> Field:
        """The grey levels in place, with room to step `border` voxels from any of them."""
        levels = np.zeros(self.kept.shape, dtype=np.int16)
        levels[self.kept] = self.levels
        return Field(padded(levels, border, np.int16))


def prepare(sampled: Sampled, settings: ExtractionSettings, *, centre: float, scale: float) -> Region:
    """Crop to a mask that is not empty, and re-segment: first by range, then by outliers."""
    box = Box.around(sampled.inside).slices
    hu = sampled.hu[box]
    shape = kept = np.ascontiguousarray(sampled.inside[box])
    if settings.range_hu != "all":
        kept = kept & (hu >= settings.range_hu[0]) & (hu <= settings.range_hu[1])
    if settings.outlier_sd != "keep" and kept.any():
        kept = kept & (np.abs(hu - hu[kept].mean()) <= settings.outlier_sd * hu[kept].std())
    return Region(shape, kept, sampled.spacing_mm, hu[kept], centre, scale, settings)


def bin_numbers(hu: Floats, levels: int | str, *, first_hu: float) -> Floats:
    """IBSI's bins, from 1: a count of them over the values' own range, or a width from `first_hu`."""
    if isinstance(levels, str):
        return np.floor((hu - first_hu) / width_hu(levels) + _TIE) + 1
    low, high = hu.min(), hu.max()
    if low == high:
        return np.ones_like(hu)
    numbers: Floats = np.floor(levels * (hu - low) / (high - low) + _TIE) + 1
    return np.minimum(numbers, levels)
