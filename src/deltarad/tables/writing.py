"""Writing a table so that a spreadsheet runs none of it."""

from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from deltarad.arrays import Floats


def write_csv(frame: pd.DataFrame, path: Path, *, encoding: str = "utf-8") -> None:
    """Write a CSV file. Text that would run as a formula gets an apostrophe, which our reader removes."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell

    columns: dict[int, Any] = {}
    for position, (_, column) in enumerate(frame.reset_index(drop=True).items()):
        if column.dtype == np.float64:
            columns[position] = pd.Series(_float_texts(column.to_numpy()), dtype=object)
        else:
            is_numeric = pd.api.types.is_numeric_dtype(column.dtype)
            columns[position] = column if is_numeric else column.map(guarded).tolist()
    safe = pd.DataFrame(columns).set_axis(list(map(guarded, frame.columns)), axis=1)
    safe.to_csv(path, index=False, encoding=encoding)


def _float_texts(values: Floats) -> list[str]:
    """Return each number as `repr` writes it, and NaN as nothing. A JSON encoder is ten times as fast."""
    numbers = values.tolist()
    texts = to_json(numbers).decode()[1:-1].split(",") if numbers else []
    # Outside this range, the two write exponents differently.
    for at in np.flatnonzero((values != 0) & ~((abs(values) >= 1e-4) & (abs(values) < 1e15))).tolist():
        texts[at] = "" if isnan(numbers[at]) else repr(numbers[at])
    return texts
