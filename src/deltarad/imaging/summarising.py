"""From a sample of a scan's values to their summary, which is kept apart so that it needs no Numba."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import inner_kernel, kernel
from deltarad.imaging.value_summary import PERCENTS, End, ValueSummary

_FAT_HU, _AIR_HU = -50, -250
_PADDING_HU = -1500
# Padding of -2000 or -2048 once 1024 or 1000 is added, or as it is left by a floor at -1024.
_OTHER_PADDING_HU = (-976, -1024, -1048)
_OFFSET_TISSUE = (850, 1200)
_PILE_RATIO, _LEAST_PILE = 5, 5
# Bounds a half apart enclose one whole value.
_AROUND_PADDING = [edge for value in (*_OTHER_PADDING_HU, -1000) for edge in (value - 0.5, value + 0.5)]
_BOUNDS = np.array([_PADDING_HU, _AIR_HU, _FAT_HU, *_OFFSET_TISSUE, *_AROUND_PADDING], dtype=np.float32)


def summarise(sample: NDArray[Any], *, scan_mm3: float, is_normalised: bool) -> ValueSummary:
    """Summarise a sample of a scan's values, leaving out any that are not finite."""
    values = _sorted_finite(sample)
    count, (distinct, lowest, second, highest, second_highest) = len(values), _count_levels(values)
    padded, air, fat, tissue_from, tissue_to, *around = values.searchsorted(_BOUNDS).tolist()
    *other, at_1000 = map(operator.sub, around[1::2], around[::2])
    padded += sum(other)
    return ValueSummary(
        count=count,
        distinct=distinct,
        is_whole=sample.dtype.kind != "f" or bool((values == np.rint(values)).all()),
        is_8_bit=sample.dtype.type is np.uint8,
        low=_end(values.item(0), values.item(lowest % count), lowest, second, count),
        high=_end(values.item(-1), values.item(-1 - highest % count), highest, second_highest, count),
        percentiles={percent: values.item(percent * (count - 1) // 100) for percent in PERCENTS},
        typical=values.item((lowest + count - 1) // 2),
        fat_or_air=(fat - padded) / count,
        air=(air - padded - at_1000) / count,
        offset_tissue=(tissue_to - tissue_from) / count,
        scan_mm3=scan_mm3,
        is_normalised=is_normalised,
    )


def _sorted_finite(sample: NDArray[Any]) -> NDArray[np.float32]:
    """The finite values in single precision, ascending. If there are none, one 0 stands in."""
    if sample.dtype.kind == "f":
        with np.errstate(over="ignore"):
            sample = sample.astype(np.float32)
        sample = sample[np.isfinite(sample)]
    values = sample.astype(np.float32) if len(sample) else np.zeros(1, np.float32)
    values.sort()
    return values


@kernel
def _count_levels(values: NDArray[np.float32]) -> tuple[int, int, int, int, int]:
    """Count the distinct ones of sorted values, and those at the lowest two and at the highest two levels.

    If there is only one level, it is also the second from either end.
    """
    distinct = 1
    for at in range(1, len(values)):
        distinct += values[at] != values[at - 1]
    count, top = len(values), len(values) - 1
    lowest, highest = _repeats(values, 0, 1), _repeats(values, top, -1)
    second, second_highest = _repeats(values, lowest % count, 1), _repeats(values, top - highest % count, -1)
    return distinct, lowest, second, highest, second_highest


@inner_kernel
def _repeats(values: NDArray[np.float32], start: int, step: int) -> int:
    """How many values in a row, from `start` on, are equal."""
    at = start
    while 0 <= at < len(values) and values[at] == values[start]:
        at += step
    return abs(at - start)


def _end(value: float, next_value: float, count: int, next_count: int, total: int) -> End:
    is_pile = count >= max(_PILE_RATIO * next_count, _LEAST_PILE)
    return End(value, count / total if is_pile else 0.0, abs(next_value - value))
