"""A few numbers that show what scale a scan's values are on."""

from dataclasses import dataclass

PERCENTS = (1, 5, 10, 25, 50, 75, 95, 99)


@dataclass(frozen=True)
class End:
    """The lowest or the highest value."""

    value: float
    pile: float
    """The share of voxels that have it, if that is many more than have the next value; otherwise 0."""
    gap: float
    """To the next value."""


@dataclass(frozen=True)
class ValueSummary:
    """Of a sample of the slices that were read whole: the middle one, and all or some of the lesions'."""

    count: int
    distinct: int
    is_whole: bool
    is_8_bit: bool
    """As stored."""
    low: End
    high: End
    percentiles: dict[int, float]
    """At each of `PERCENTS`."""
    typical: float
    """The median of the values above the lowest, which is often a background."""
    fat_or_air: float
    """The share that would be, if the values were HU. Padding counts as neither."""
    air: float
    offset_tissue: float
    """The share that would be soft tissue, if the values were HU + 1000 or HU + 1024."""
    scan_mm3: float
    is_normalised: bool
    """Whether features are of z-scores, to which the scan's own scale does not matter."""
