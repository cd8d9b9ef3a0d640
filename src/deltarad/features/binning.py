"""IBSI's two kinds of discretisation: a fixed bin number and a fixed bin size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.settings.extraction import width_hu

_TIE = 1e-9  # of a bin: a value on an edge belongs to the bin above, whatever the rounding error


def bin_numbers(values: Floats, levels: int | str, low: float, high: float, dtype: type) -> NDArray[Any]:
    """Number each value's bin from 1. `levels` is a count of bins from `low` to `high`, or their width."""
    numbers: NDArray[Any] = np.empty(len(values), dtype=dtype)
    if isinstance(levels, str):
        _bin(values, float(low), 1 / width_hu(levels), np.inf, numbers)
    else:
        _bin(values, float(low), levels / (high - low) if high > low else 0.0, float(levels), numbers)
    return numbers


@kernel
def _bin(values: Floats, low: float, per_unit: float, top: float, numbers: NDArray[Any]) -> None:
    for index in range(len(values)):
        numbers[index] = min(max(np.floor((values[index] - low) * per_unit + _TIE), 0.0) + 1, top)
