"""Writing a table so that a spreadsheet runs none of it."""

from pathlib import Path

import pandas as pd


def write_csv(frame: pd.DataFrame, path: Path, *, encoding: str = "utf-8") -> None:
    """Write a CSV file. Text that would run as a formula gets an apostrophe, which our reader removes."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell

    safe = frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, frame.iloc[:, position].map(guarded).tolist())
    safe.rename(columns=guarded).to_csv(path, index=False, encoding=encoding)
