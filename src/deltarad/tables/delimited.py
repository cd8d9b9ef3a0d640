"""Reading CSV in any usual dialect, and refusing damage that would silently lose rows or cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from deltarad.errors import InputError, Place
from deltarad.files import ENCODING_REMEDY, read_text
from deltarad.tables.grids import HEADER_SEARCH_ROWS, Grid, find_header, find_lone_header
from deltarad.tables.limits import check_size
from deltarad.tables.table import cell_text

SEPARATORS = ",;\t|"
USUALLY_FILLED = 0.9
_LAST_LINE = "end of the file"
_LETTERS = "À-ÖØ-öø-ÿŒœŠšŽžŸƒ"
_SIGNS = f"{_LETTERS}¢-ª¬-º¼-¾×÷"
# What another script looks like in Windows-1252: `ÄÐ` for 男 in GBK, `¨k` in Big5, and `£ód` for Łód.
_GARBLED = re.compile(
    f"(?<![A-Za-z{_SIGNS}])(?=[{_SIGNS}]*[{_LETTERS}])[{_SIGNS}]{{2,}}(?![A-Za-z{_SIGNS}])"
    f"|[¤¦¨¬¯£¥][A-Za-z{_LETTERS}]|[ÃÂ][¡-¿]"
)


def read_delimited(path: Path, ids: Sequence[str], encoding: str | None) -> Grid | None:
    """Read a CSV file's rows. Return None if no usual separator gives a header with a column of ids."""
    text = read_text(path, encoding)
    check_size(path.name, rows=text.count("\n") or text.count("\r"), cells=max(map(text.count, SEPARATORS)))
    if encoding is None and not text.isascii() and (garbled := _GARBLED.search(text)):
        place = Place(path.name, len(text[: garbled.end()].splitlines()))
        raise place.error(
            "encoding", f"'{garbled[0][:20]}' looks like text in another encoding.", ENCODING_REMEDY
        )
    if (layout := _find_layout(text, ids)) is None:
        return None
    header, separator = layout
    grid = Grid(_rows(path.name, text, separator), header, separator)
    if '"' in text:
        _check_quotes(path.name, grid)
    grid = replace(grid, rows=grid.rows[:-1])
    _check_short_rows(path.name, grid, is_cut=not text.endswith(("\n", "\r")))
    return grid


def _find_layout(text: str, ids: Sequence[str]) -> tuple[int, str] | None:
    """The position of the header, and the separator."""
    tops = {}
    for separator in SEPARATORS:
        top = tops[separator] = list[list[str]]()
        # Under the wrong separator, a long line is one cell that is too long.
        with suppress(csv.Error):
            top.extend(islice(_split(text, separator), HEADER_SEARCH_ROWS))
        if (header := find_header(top, ids)) is not None:
            return header, separator
    # Under the wrong separator, every table seems to have one column.
    if any(sum(map(bool, row)) > 1 for top in tops.values() for row in top):
        return None
    lone = ((find_lone_header(top, ids), separator) for separator, top in tops.items())
    return next(((header, separator) for header, separator in lone if header is not None), None)


def _split(text: str, separator: str) -> Iterator[list[str]]:
    """Yield the rows, and then one more of our own, which an unclosed quote would swallow."""
    lines = chain(io.StringIO(text, newline=""), [_LAST_LINE])
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows(name: str, text: str, separator: str) -> list[list[str]]:
    """Split the text into rows. A cell that is too long for the parser comes of an unclosed quote."""
    rows: list[list[str]] = []
    try:
        rows.extend(_split(text, separator))
    except csv.Error:
        raise _stray_quote(name, len(rows) + 1) from None
    return rows


def _check_quotes(name: str, grid: Grid) -> None:
    """Refuse stray quotes, which make one cell of several rows or of the rest of the file."""
    between_cells = re.escape(grid.separator) + ("(?! )" if len(grid.names) < 6 else "")
    for line, row in grid.body().items():
        if re.search("[\r\n]", "".join(map(str, row))):
            for cell in (cell for cell in map(str, row) if len(cell.strip().splitlines()) > 1):
                if len(re.findall(between_cells, cell)) >= max(len(grid.names) - 2, 1):
                    raise _stray_quote(name, line)
    if grid.rows[-1] != [_LAST_LINE]:
        raise _stray_quote(name, len(grid.rows))


def _stray_quote(name: str, line: int) -> InputError:
    message = 'a quote (") opens a cell and is not closed, so the rows after it would be lost.'
    return Place(name, line).error("stray-quote", message, "Remove the quote, or close it in the same cell.")


def _check_short_rows(name: str, grid: Grid, *, is_cut: bool) -> None:
    """Refuse a row that ends before a column which most rows fill, or a last row that was cut off."""
    rows = grid.body()
    short = {line: len(row) for line, row in rows.items() if len(row) < grid.width}
    filled = {
        at: _count_filled(grid, at) for at in range(min(short.values(), default=grid.width), grid.width)
    }
    is_cut_off = is_cut and len(rows) > 1 and list(short) == [max(rows)]
    usual = max(USUALLY_FILLED * (len(rows) - 1), 1)
    for line, length in short.items():
        if is_cut_off or max(filled[at] for at in range(length, grid.width)) >= usual:
            raise Place(name, line).error(
                "short-row",
                f"the row has {length} cells where the header has {grid.width}, so it was cut short or lacks "
                "a separator.",
                "Copy the file again, or give the row a cell for every column. Remove any note or total.",
            )


def _count_filled(grid: Grid, column: int) -> int:
    return sum(column < len(row) and bool(cell_text(row[column])) for row in grid.body().values())
