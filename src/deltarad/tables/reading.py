"""The one reader of tables: CSV, a workbook, or a DataFrame."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from deltarad.errors import WHOLE_STUDY, Place, Problems, listing
from deltarad.tables.delimited import read_delimited
from deltarad.tables.grids import HEADER_FINDERS, Grid, is_filled
from deltarad.tables.numbers import decimal_marks_shown
from deltarad.tables.table import Table
from deltarad.tables.workbooks import WORKBOOK_SUFFIXES, read_workbook

TableSource: TypeAlias = "str | PathLike[str] | pd.DataFrame"

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", *WORKBOOK_SUFFIXES)
UNNAMED_TABLE = "the table"


def find_table(folder: Path, stem: str) -> Path | None:
    """The folder's table with this stem, in any format. Raise if there are two."""
    names = {stem + suffix for suffix in SUFFIXES}
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        message = f"{folder} holds {' and '.join(path.name for path in found)}."
        raise WHOLE_STUDY.error("two-tables", message, "Keep one of them.")
    return found[0] if found else None


def read_table(
    source: TableSource, ids: Sequence[str], *, encoding: str | None = None, sheet: str | None = None
) -> Table:
    """Read the table whose header is the first row to hold one of the column names `ids`."""
    if not isinstance(source, pd.DataFrame | str | PathLike):
        raise WHOLE_STUDY.error(
            "no-table", f"A table is a path or a DataFrame, not a {type(source).__name__}."
        )
    name = UNNAMED_TABLE if isinstance(source, pd.DataFrame) else Path(source).name
    try:
        if isinstance(source, pd.DataFrame):
            grid = _from_frame(source, ids)
        elif Path(source).suffix.lower() in WORKBOOK_SUFFIXES:
            grid = read_workbook(Path(source), ids, sheet)
        else:
            grid = read_delimited(Path(source), ids, encoding)
        if grid:
            return _build(name, grid, ids)
    except MemoryError:
        remedy = "Leave out unused columns, or close other programs."
        raise Place(name).error("memory", "there is not enough memory to read it.", remedy) from None
    raise WHOLE_STUDY.error(
        "no-header",
        f"{name} has no header row with a '{ids[0]}' column.",
        "Name the column of patient ids so, or give its name as [columns] patient (--id for fit).",
    )


def _from_frame(source: pd.DataFrame, ids: Sequence[str]) -> Grid | None:
    frame = source.reset_index() if source.index.name not in (None, *source.columns) else source
    rows = [list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]
    return next((Grid(rows, at) for find in HEADER_FINDERS if (at := find(rows, ids)) is not None), None)


def _build(name: str, grid: Grid, ids: Sequence[str]) -> Table:
    """Make a table of the rows, and refuse any row that has no patient id."""
    _check_shape(name, grid)
    rows = grid.body()
    transposed = list(zip_longest(grid.names, *rows.values(), fillvalue=""))
    columns: dict[str, Sequence[object]] = {str(cells[0]): cells[1:] for cells in transposed if cells[0]}
    marks = frozenset(mark for cells in columns.values() for mark in decimal_marks_shown(cells))
    unused = _unused_parts(grid, transposed[0])
    table = Table(name, columns, list(rows), "", marks, unused=unused, separator=grid.separator)
    table = replace(table, id_column=table.find(*ids) or "")
    if unnamed := [line for line, patient in zip(table.lines, table.ids, strict=True) if not patient]:
        message = f"no patient id in '{table.id_column}'."
        raise Place(name, listing(unnamed)).error(
            "no-id", message, "Fill it in on every row, and remove totals and notes."
        )
    return table


def _unused_parts(grid: Grid, first_column: Sequence[object]) -> tuple[str, ...]:
    unused = list(grid.unused)
    if titles := sum(map(is_filled, grid.rows[: grid.header])):
        unused.append(f"Rows above the header are not used ({titles}).")
    # A first column without a name is the row numbering that R and pandas write.
    if not first_column[0] and is_filled(first_column):
        unused.append("The first column has no name, and is not used.")
    return tuple(unused)


def _check_shape(name: str, grid: Grid) -> None:
    """Refuse a table with no rows, with a column name twice, or with cells under no name."""
    rows, whole, problems = grid.body(), Place(name), Problems()
    if not rows:
        raise whole.error("no-rows", "it has a header but no rows.", "Add one row for each patient.")
    for column, count in Counter(filter(None, grid.names)).items():
        if count > 1:
            message = f"it has {count} columns named '{column}'."
            problems.add(whole.problem("column-twice", message, "Rename or remove all but one."))
    if overlong := [line for line, row in rows.items() if is_filled(row[grid.width :])]:
        remedy = "Name every column, and put quotes round a value that holds the separator."
        place = Place(name, listing(overlong))
        problems.add(place.problem("long-row", "more cells than the header has names.", remedy))
    for position in _unnamed_columns(grid):
        message = f"column {position + 1} has values but no name."
        problems.add(whole.problem("no-name", message, "Name it, or remove it."))
    problems.raise_if_any()


def _unnamed_columns(grid: Grid) -> list[int]:
    """The positions of the columns that have values but no name. The first column needs none."""
    names, rows = grid.names, grid.body().values()
    unnamed = (at for at in range(1, grid.width) if not names[at])
    return [at for at in unnamed if any(is_filled(row[at : at + 1]) for row in rows)]
