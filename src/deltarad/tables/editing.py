"""Changing a user's table, and keeping all of it that was not changed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from deltarad.errors import Place
from deltarad.files import read_bytes
from deltarad.tables.delimited import read_delimited
from deltarad.tables.grids import Grid
from deltarad.tables.rewriting.changes import Changes, replace_file
from deltarad.tables.rewriting.delimited import rewrite_delimited
from deltarad.tables.rewriting.workbooks import rewrite_workbook
from deltarad.tables.table import cell_text, name_key
from deltarad.tables.workbooks import WORKBOOK_SUFFIXES, read_workbook


class Row:
    """A row of a sheet, whose cells are read and set as text, by the names of their columns."""

    def __init__(self, sheet: "Sheet", position: int, cells: Sequence[object]) -> None:
        self._sheet, self._position, self._cells = sheet, position, cells

    @property
    def line(self) -> int:
        """Its number as a spreadsheet shows it, which is also a problem's `row`."""
        return self._position + 1

    def __getitem__(self, column: str) -> str:
        """The cell's text. A column that the table lacks reads as empty."""
        at = self._sheet.position_of(column)
        if at is None:
            return ""
        changed = self._sheet.changes.cells.get(self._position, {})
        return cell_text(changed.get(at, self._cells[at] if at < len(self._cells) else ""))

    def __setitem__(self, column: str, value: object) -> None:
        """Set the cell. A column that the table lacks is added, unless the value is empty."""
        if (text := cell_text(value)) != self[column]:
            self._sheet.changes.cells.setdefault(self._position, {})[self._sheet.add_column(column)] = text

    def update(self, cells: Mapping[str, object]) -> None:
        for column, value in cells.items():
            self[column] = value


class Sheet:
    """A table that is open for editing. Columns are found whatever their case and spacing."""

    def __init__(self, grid: Grid) -> None:
        self.changes = Changes()
        self.rows = [Row(self, line - 1, cells) for line, cells in grid.body().items()]
        self._header, self._names = grid.header, grid.names
        while not self._names[-1]:
            self._names.pop()
        self._positions = {name_key(name): at for at, name in enumerate(self._names) if name}
        self._next_position = len(grid.rows)

    @property
    def columns(self) -> list[str]:
        return list(filter(None, self._names))

    def position_of(self, column: str) -> int | None:
        return self._names.index(column) if column in self._names else self._positions.get(name_key(column))

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column, as the table spells it."""
        return next((self._names[at] for name in names if (at := self.position_of(name)) is not None), None)

    def where(self, cells: Mapping[str, str]) -> list[Row]:
        """The rows that have all these values."""
        return [row for row in self.rows if all(row[column] == text for column, text in cells.items())]

    def add_column(self, name: str) -> int:
        """Add a column at the end unless it exists, and return its position."""
        if (at := self.position_of(name)) is None:
            at = self._positions[name_key(name)] = len(self._names)
            self._names.append(name)
            self.changes.cells.setdefault(self._header, {})[at] = name
            self.changes.width = len(self._names)
        return at

    def add(self, cells: Mapping[str, object]) -> Row:
        """Add a row after the others."""
        self.rows.append(row := Row(self, self._next_position, ()))
        self._next_position += 1
        row.update(cells)
        return row

    def remove(self, *rows: Row) -> None:
        gone = {row.line - 1 for row in rows}
        self.changes.removed |= gone
        self.rows = [row for row in self.rows if row.line - 1 not in gone]


@contextmanager
def editing(
    path: Path,
    ids: Sequence[str] = ("patient",),
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    columns: Sequence[str] = (),
) -> Iterator[Sheet]:
    """Open a table as it now is, and save it whole if the block changes it and ends without an error.

    The user's own columns, row order, title rows, separator and encoding stay, as do a workbook's
    other sheets, formulas and formats. Hold the study's lock round it.

    Parameters:
        path: A CSV or TSV file, or an .xlsx or .xlsm workbook.
        ids: The header is the first row with one of these column names.
        encoding, sheet: As under `[columns]` in the settings.
        columns: The header of a new CSV file, if there is no file yet.

    Examples:
        with editing(folder / "patients.csv") as sheet:
            for row in sheet.where({"patient": "P007"}):
                row["excluded"] = "no contrast at follow-up"
    """
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES

    def read(file: Path) -> Grid:
        grid = read_workbook(file, ids, sheet) if is_workbook else read_delimited(file, ids, encoding)
        if grid is None:
            message = f"it has no header row with a '{ids[0]}' column."
            raise Place(path.name).error("no-header", message, "Name the column of patient ids so.")
        return grid

    if columns and not path.exists():
        before, grid = None, Grid([columns], 0, ",")
    else:
        before, grid = read_bytes(path), read(path)
    yield (opened := Sheet(grid))
    if not opened.changes:
        return
    if before is not None and is_workbook:
        after = rewrite_workbook(path, before, grid, opened.changes)
    else:
        after = rewrite_delimited(before, grid, opened.changes, encoding)
    replace_file(path, before, after, check=read)
