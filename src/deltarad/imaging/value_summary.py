"""A few numbers that show what scale a scan's values are on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

PERCENTS = (1, 5, 10, 25, 50, 75, 95, 99)
_FAT_HU, _AIR_HU = -50, -250
_PADDING_HU = -1500
# Padding of -2000 or -2048 once 1024 or 1000 is added, or as it is left by a floor at -1024.
_OTHER_PADDING_HU = (-976, -1024, -1048)
_OFFSET_TISSUE = (850, 1200)
_PILE_RATIO, _LEAST_PILE = 5, 5
# Bounds a half apart enclose one whole value.
_AROUND_PADDING = [edge for value in (*_OTHER_PADDING_HU, -1000) for edge in (value - 0.5, value + 0.5)]
_BOUNDS = np.array([_PADDING_HU, _AIR_HU, _FAT_HU, *_OFFSET_TISSUE, *_AROUND_PADDING], dtype=np.float32)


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


def summarise(sample: NDArray[Any], *, scan_mm3: float, is_normalised: bool) -> ValueSummary:
    """Summarise a sample of a scan's values, leaving out any that are not finite."""
    with np.errstate(over="ignore"):
        values = sample.astype(np.float32)
    values = values[np.isfinite(values)] if sample.dtype.kind == "f" else values
    values.sort()
    if not (count := len(values)):
        values, count = np.zeros(1, np.float32), 1
    starts = np.concatenate([[0], (values[1:] != values[:-1]).nonzero()[0] + 1, [count]])
    levels, counts = values[starts[:-1]], starts[1:] - starts[:-1]
    padded, air, fat, tissue_from, tissue_to, *around = values.searchsorted(_BOUNDS).tolist()
    *other, at_1000 = (stop - start for start, stop in zip(around[::2], around[1::2], strict=True))
    padded += sum(other)
    at = [percent * (count - 1) // 100 for percent in PERCENTS]
    return ValueSummary(
        count=count,
        distinct=len(levels),
        is_whole=sample.dtype.kind != "f" or bool((levels == np.rint(levels)).all()),
        is_8_bit=sample.dtype == np.uint8,
        low=_end(levels[:2].tolist(), counts[:2].tolist(), count),
        high=_end(levels[:-3:-1].tolist(), counts[:-3:-1].tolist(), count),
        percentiles=dict(zip(PERCENTS, values[at].tolist(), strict=True)),
        typical=float(values[(counts[0] + count - 1) // 2]),
        fat_or_air=(fat - padded) / count,
        air=(air - padded - at_1000) / count,
        offset_tissue=(tissue_to - tissue_from) / count,
        scan_mm3=scan_mm3,
        is_normalised=is_normalised,
    )


def _end(levels: list[float], counts: list[int], total: int) -> End:
    is_pile = counts[0] >= max(_PILE_RATIO * counts[-1], _LEAST_PILE)
    return End(levels[0], counts[0] / total if is_pile else 0.0, abs(levels[-1] - levels[0]))
