"""Short names for the array types that tables and models pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Singles = NDArray[np.float32]
Point = tuple[float, float, float]
"""x, y and z in LPS millimetres."""
# A clinical column: floats with NaN for missing, or text with "" for missing.
Column = NDArray[Any]
