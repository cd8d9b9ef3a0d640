"""Numbers as people type them, with either decimal mark and without guessing."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from unicodedata import normalize

import numpy as np

from deltarad.arrays import Floats
from deltarad.tables.table import MISSING, Table, cell_text

_NO_NUMBER = MISSING | {"none", "missing", "unknown", "#div/0!", "#value!", "#num!"}
# As pyradiomics writes its axis lengths.
_REAL_AS_COMPLEX = re.compile(r"\((-?\d+\.?\d*(?:e[-+]?\d+)?)[-+]0j\)")
_OTHER_MARK = {".": ",", ",": "."}
_SPACED = r"[ '’\u00a0\u202f]"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(([{other}]|{_SPACED})\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}


def _marks_that_fit(cell: str) -> list[str]:
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]


def decimal_marks_shown(cells: Iterable[object]) -> set[str]:
    """The decimal marks that the cells prove: `1,5` proves a comma, but `1,500` could be thousands."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    shown: set[str] = set()
    may_show_comma = "," in "".join(texts) or max(map(str.count, texts, repeat(".")), default=0) > 1
    for text in texts:
        # Once points are shown, one more cell with a single point can add nothing.
        if "." in shown and not may_show_comma:
            break
        if "," in text or text.count(".") > ("." in shown):
            marks = _marks_that_fit(text.strip())
            if len(marks) == 1 and len(text.strip()) > 1:
                shown.add(marks[0])
    return shown


def parse_number(cell: object, mark: str) -> float | None:
    """The cell's value: NaN if it is missing or infinite, and None if it is text."""
    if isinstance(cell, str) and (mark == "," or not cell.isascii() or "," in cell or " " in cell):
        cell = normalize("NFKC", cell).strip().replace("−", "-")
        if _NUMBER[mark].fullmatch(cell):
            cell = re.sub(f"[{_OTHER_MARK[mark]}]|{_SPACED}", "", cell).replace(mark, ".")
    try:
        value = float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        if real := _REAL_AS_COMPLEX.fullmatch(cell_text(cell)):
            return float(real[1])
        return math.nan if cell_text(cell).casefold() in _NO_NUMBER else None
    return value if math.isfinite(value) else math.nan


def parse_alone(cell: object) -> float | None:
    """Parse one cell by the decimal mark that it proves, or else by a point."""
    return parse_number(cell, "," if decimal_marks_shown([cell]) == {","} else ".")


def parse_column(table: Table, column: str) -> list[float | None]:
    """Parse a column by the decimal mark that it proves, or else the table's. Text becomes None."""
    cells = table.columns[column]
    if table.marks_by_id is not None:
        return _parse_by_id(table, column, table.marks_by_id)
    own = decimal_marks_shown(cells)
    if len(own) == 2:  # so each cell is read by its own mark
        _refuse_doubtful(table, column, [own] * len(cells))
        return list(map(parse_alone, cells))
    mark = "," if (own or table.decimal_marks) == {","} else "."
    # The other mark stands for thousands only in a table that shows this one, and no more.
    if table.decimal_marks != {mark} or (mark == "," and not own):
        _refuse_doubtful(table, column, [{_OTHER_MARK[mark]}] * len(cells))
    return [parse_number(cell, mark) for cell in cells]


def read_by_id(table: Table) -> Table:
    """Mark the table so that each patient's numbers are parsed without regard to other patients'."""
    rows = list(zip(*table.columns.values(), strict=True))
    marks = {
        name: decimal_marks_shown(cell for row in own for cell in rows[row])
        for name, own in table.rows_by_id().items()
    }
    return replace(table, marks_by_id=marks)


def _parse_by_id(table: Table, column: str, marks_by_id: dict[str, set[str]]) -> list[float | None]:
    # Semicolons part the cells where decimals have commas, so there a point cannot be taken for granted.
    unshown = {".", ","} if table.separator == ";" else {","}
    shown = [marks_by_id[name] for name in table.ids]
    _refuse_doubtful(table, column, [set() if len(own) == 1 else own or unshown for own in shown])
    return [
        parse_number(cell, *own) if len(own) == 1 else parse_alone(cell)
        for cell, own in zip(table.columns[column], shown, strict=True)
    ]


def count_missing(cells: Iterable[object]) -> int:
    """Count the missing values in a column of numbers."""
    # No word for a missing value ends in a digit, which spares parsing nearly every cell.
    values = (parse_number(cell, ".") for cell in cells if not str(cell)[-1:].isdigit())
    return sum(value is not None and math.isnan(value) for value in values)


def _refuse_doubtful(table: Table, column: str, marks: Sequence[set[str]]) -> None:
    """Refuse cells such as `1,500`. `marks` has each row's marks that may be decimal or thousands."""
    cells = table.columns[column]
    table.refuse(
        (
            row
            for row, cell in enumerate(cells)
            if marks[row]
            and isinstance(cell, str)
            and not marks[row].isdisjoint(cell)
            and len(_marks_that_fit(cell.strip())) == 2
        ),
        "decimal-mark",
        lambda row: f"the mark in {column} = '{cells[row]}' could stand for decimals or thousands.",
        "Write the table with decimal points and no thousands separators.",
    )


def as_numbers(table: Table, column: str, values: list[float | None], *, remedy: str = "") -> Floats:
    """Turn parsed values into an array, and refuse any cell that was text."""
    table.refuse(
        (row for row, value in enumerate(values) if value is None),
        "not-a-number",
        lambda row: f"{column} = '{cell_text(table.columns[column][row])}' is not a number.",
        f"Write a number or leave the cell empty{remedy}.",
    )
    return np.array(values, dtype=np.float64)


def read_numbers(table: Table, column: str) -> Floats:
    return as_numbers(table, column, parse_column(table, column))
