"""A sheet whose header and column of ids are not yet known."""

import csv
import io
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from deltarad.errors import Place
from deltarad.files import read_text
from deltarad.tables.delimited import SEPARATORS, read_delimited
from deltarad.tables.grids import HEADER_SEARCH_ROWS, Grid, Row
from deltarad.tables.numbers import decimal_marks_shown, parse_column
from deltarad.tables.reading import SUFFIXES
from deltarad.tables.table import Table, cell_text, name_key
from deltarad.tables.workbooks import WORKBOOK_SUFFIXES, read_sheets

# Titles and group headings above the header fill fewer cells than this share of the widest row.
HEADER_SHARE = 0.7


@dataclass(frozen=True)
class GivenSheet:
    name: str
    """Empty for a CSV file."""
    columns: dict[str, list[str]]
    lines: list[int]
    unused: list[str]
    """Sentences on what was passed over."""


def read_given(path: Path, encoding: str | None = None) -> list[GivenSheet]:
    """Each sheet of the file that holds a table."""
    place = Place(path.name)
    if not path.name.lower().endswith((*SUFFIXES, ".txt")):
        raise place.error("no-table", "this is not a table.", "Give an Excel workbook or a CSV file.")
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheets = read_sheets(path).items()
        grids = {name: Grid(rows, at) for name, rows in sheets if (at := _header_of(rows)) is not None}
    else:
        grid = _delimited(path, encoding)
        grids = {"": grid} if grid else {}
    if not (found := [_sheet(name, grid, place) for name, grid in grids.items() if grid.body()]):
        remedy = "It needs a row of column names, and the patients below it."
        raise place.error("no-header", "no table was found in it.", remedy)
    return found


def _filled(row: Row) -> list[str]:
    return list(filter(None, map(cell_text, row)))


def _header_of(rows: Sequence[Row]) -> int | None:
    widths = [len(_filled(row)) for row in rows[:HEADER_SEARCH_ROWS]]
    least = max(HEADER_SHARE * max(widths, default=0), 2)
    return next((at for at, width in enumerate(widths) if width >= least), None)


def _delimited(path: Path, encoding: str | None) -> Grid | None:
    """Read a CSV file by the separator that gives the widest header."""
    text, headers = read_text(path, encoding), []
    for separator in SEPARATORS:
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            rows = list(islice(reader, HEADER_SEARCH_ROWS))
            # Under the wrong separator, decimal commas split the data and not the names.
            if (at := _header_of(rows)) is not None and not any(map(_is_number, rows[at])):
                headers.append(_filled(rows[at]))
    return read_delimited(path, max(headers, key=len), encoding) if headers else None


def _is_number(cell: str) -> bool:
    return cell.strip()[:1].isdigit() and not any(map(str.isalpha, cell)) and not cell.strip().isdigit()


def _sheet(name: str, grid: Grid, place: Place) -> GivenSheet:
    body, cells, unused = grid.body(), dict[str, Sequence[object]](), []
    for at in range(max(map(len, [grid.names, *body.values()]))):
        column = [row[at] if at < len(row) else "" for row in body.values()]
        title = grid.names[at] if at < len(grid.names) else ""
        if title:
            cells[_distinct(title, cells)] = column
        elif _filled(column):
            unused.append(f"Column {at + 1} has no name, and is not taken.")
    marks = frozenset(mark for column in cells.values() for mark in decimal_marks_shown(column))
    table = Table(place.source, cells, list(body), next(iter(cells)), marks, separator=grid.separator)
    return GivenSheet(name, {title: _with_points(table, title) for title in cells}, list(body), unused)


def _distinct(title: str, taken: dict[str, Sequence[object]]) -> str:
    keys = set(map(name_key, taken))
    names = (title, *(f"{title} ({number})" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name_key(name) not in keys)


def _with_points(table: Table, column: str) -> list[str]:
    """The column's text with decimal commas made points, since the table that it joins may have those."""
    texts = table.text(column)
    if "," not in table.decimal_marks:
        return texts
    return [
        cell_text(value) if value is not None and not math.isnan(value) and set(text) & set(",.") else text
        for text, value in zip(texts, parse_column(table, column), strict=True)
    ]
