"""Numbers such as 999 that stand for a missing value, and would be taken for a measurement."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import listing
from deltarad.settings.columns import ColumnSettings
from deltarad.tables.table import Table

_LONG = [99, 999, 9999, 99999, 999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 888, 8888, 777, 7777, 997, 998]
CODES = np.array([*_LONG, *(-code for code in _LONG), -9, -1])
CLINICAL_CODES = np.array([*CODES, 9, 88, 98, -7, -8])


def check_missing_codes(
    table: Table, column: str, values: Floats, chosen: ColumnSettings, *, is_feature: bool = False
) -> None:
    """Refuse a usual code that lies apart from the column's other values."""
    codes = CODES if is_feature else CLINICAL_CODES
    present = np.unique(values[np.isin(values, codes)])
    if not len(present) or column in map(table.find, chosen.trusted):
        return
    others = values[~np.isnan(values) & ~np.isin(values, present)]
    if len(np.unique(others)) < 2:
        return
    found = [
        code
        for code in present
        if _is_apart(code, int((values == code).sum()), others, is_feature=is_feature)
    ]
    if found:
        typed, rows = listing(f"{code:g}" for code in found), np.flatnonzero(np.isin(values, found)).tolist()
        raise table.error(
            "missing-code",
            f"'{column}' is {typed} in row {listing((table.lines[row] for row in rows), most=5)}, and "
            f"otherwise from {others.min():g} to {others.max():g}, so that looks like a code for a missing "
            "value.",
            f'If it is, write missing."{column}" = [{typed}] under [columns] in the settings, or empty '
            "those cells. If it was measured, list the column in [columns] trusted.",
        )


def _is_apart(code: float, count: int, others: Floats, *, is_feature: bool) -> bool:
    """Whether a code lies far outside the other values. A feature's must lie further than a factor's."""
    gap = max(others.min() - code, code - others.max()) / np.ptp(others)
    if is_feature:
        return bool(gap > 1 and (count > 2 or abs(code) > 100)) or bool(
            gap > 0 and count > 2 and abs(code) > 100
        )
    if code < 0 <= others.min() and len(np.unique(others)) > 3:
        return count > 1 or gap > 0.2
    return bool(gap > (1 if abs(code) < 10 else 0.2 if count > 2 else 0.5))
