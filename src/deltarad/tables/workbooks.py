"""The sheet of a workbook that holds a table, and an account of its other sheets."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook

from deltarad.errors import Place, counted
from deltarad.files import read_bytes
from deltarad.tables.grids import HEADER_FINDERS, HEADER_SEARCH_ROWS, Grid, Row, find_header, is_filled
from deltarad.tables.limits import check_size
from deltarad.tables.table import cell_text, name_key

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_UNPACKED_BYTES = 4 * 10**9
_CHUNK_BYTES, _LONGEST_CELL_BYTES = 2**24, 2**16
# ECMA-376: a cell keeps its formula in `f` and its last value in `v`. Only for text may that be empty.
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?P<text>[^>]* t="str")?[^>]*>'
    rb"<f(?:[^>]*/>|[^>]*>[^<]*</f>)(?(text)|(?:<v ?/>|<v></v>)?)</c>"
)


def read_sheets(path: Path) -> dict[str, Sequence[Row]]:
    """Every sheet's rows, by its name."""
    try:
        content = read_bytes(path)
        _check_archive(path.name, content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in workbook.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise Place(path.name).error(
            "damaged", f"this is not a readable workbook ({error}).", "Save it again."
        ) from None


def read_workbook(path: Path, ids: Sequence[str], chosen: str | None) -> Grid | None:
    """Read the `chosen` sheet, or else the first with a column of ids. Return None if none has one."""
    sheets = read_sheets(path)
    named = {name: rows for name, rows in sheets.items() if chosen and name_key(name) == name_key(chosen)}
    if not (grids := _sheets_with_ids(named or sheets, ids)):
        return None
    used = _first_table(grids)
    unused = []
    for number, (name, rows) in enumerate(sheets.items(), start=1):
        if name == used or not (count := sum(map(is_filled, rows))):
            continue
        if not named and _holds_patients(grids[used], rows, ids):
            raise Place(path.name).error(
                "second-sheet",
                f"the sheets '{used}' and '{name}' both look like tables of patients, and only one would be "
                "read.",
                "Put all the rows and columns on one sheet; a column can say which are for training ([split] "
                "column). Or name the one to read as [columns] sheet.",
            )
        unused.append(f"Sheet {number} is not used ({counted(count, 'row')}).")
    return replace(grids[used], unused=tuple(unused))


def _sheets_with_ids(sheets: dict[str, Sequence[Row]], ids: Sequence[str]) -> dict[str, Grid]:
    for find in HEADER_FINDERS:
        headers = {name: find(rows, ids) for name, rows in sheets.items()}
        if grids := {name: Grid(sheets[name], at) for name, at in headers.items() if at is not None}:
            return grids
    return {}


def _first_table(grids: dict[str, Grid]) -> str:
    """The name of the first sheet that is not a codebook of the others, or else of the first."""

    def is_codebook(name: str) -> bool:
        return _is_codebook(grids[name].rows, [grid for other, grid in grids.items() if other != name])

    return min(grids, key=is_codebook)


def _is_codebook(rows: Sequence[Row], tables: Sequence[Grid]) -> bool:
    """Whether it lists another sheet's column names down one of its first columns."""
    names = {name_key(name) for grid in tables for name in grid.names if name}
    columns = (
        set(map(name_key, filter(None, map(cell_text, cells))))
        for cells in islice(zip(*rows, strict=True), 3)
    )
    return any(2 * len(names & column) > max(len(column), 2) for column in columns)


def _holds_patients(grid: Grid, rows: Sequence[Row], ids: Sequence[str]) -> bool:
    """Whether another sheet has a column of ids, by its name or its cells, or goes on with the table."""
    keys = set(map(name_key, ids))
    columns = [set(filter(None, map(cell_text, column))) for column in zip(*rows, strict=True)]
    if _is_codebook(rows, [grid]):
        return False
    at = next(position for position, name in enumerate(grid.names) if name_key(name) in keys)
    patients = {text for row in grid.body().values() if not (text := cell_text(row[at])).isdigit()}
    has_ids = any(2 * len(patients & column) >= len(column) > 1 for column in columns)
    return has_ids or find_header(rows, ids) is not None or _continues(grid, rows)


def _continues(grid: Grid, rows: Sequence[Row]) -> bool:
    """Whether a sheet with no column of ids has most of the table's header, or rows like the table's own."""
    names, own = set(map(name_key, filter(None, grid.names))), list(grid.body().values())
    top = list(filter(is_filled, rows[:HEADER_SEARCH_ROWS]))
    if any(2 * len(names & {name_key(cell_text(cell)) for cell in row}) > len(names) for row in top):
        return True
    kinds = {tuple(map(type, row)) for row in own if len(set(map(type, row))) > 1}
    return len(names) > 3 and 2 * sum(tuple(map(type, row)) in kinds for row in top) > len(top)


def _check_archive(name: str, content: bytes) -> None:
    """Refuse a workbook whose declared sizes are over the limits, before the library unpacks it."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            message = f"it unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**9} GB."
            raise Place(name).error("too-large", message, "Save the one sheet as CSV.")
        for member in (member for member in archive.namelist() if member.startswith("xl/worksheets/")):
            with archive.open(member) as sheet:
                _check_sheet(name, sheet)


def _check_sheet(name: str, sheet: IO[bytes]) -> None:
    """Refuse a sheet that is too large, or that has a formula with no stored value."""
    read = sheet.read(4096)
    if last := re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', read):
        columns = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(last[1])))
        check_size(name, rows=0, cells=int(last[2]) * columns)
    for chunk in chain([b""], iter(partial(sheet.read, _CHUNK_BYTES), b"")):
        read = read[-_LONGEST_CELL_BYTES:] + chunk
        if b"<f" in read and (formula := _UNCOMPUTED.search(read)):
            raise Place(name).error(
                "formula",
                f"cell {formula[1].decode()} holds a formula whose value was never stored, so it would read "
                "as empty.",
                "Open the workbook in a spreadsheet program and save it, or type the value.",
            )
