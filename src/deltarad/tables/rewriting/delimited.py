"""Changing a CSV file. A row that is not changed keeps its bytes."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence

from deltarad.tables.grids import Grid, is_filled
from deltarad.tables.rewriting.changes import Changes

# UTF-32's marks begin as UTF-16's do, and so come first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_LINE_END = re.compile(r"(\r\n|\r|\n)\Z")
_FORMULA = re.compile(r"(?![-+]\d+([.,]\d+)?([eE][-+]?\d+)?\Z)[=+\-@]")


def rewrite_delimited(before: bytes | None, grid: Grid, changes: Changes, encoding: str | None) -> bytes:
    """The file's new content. With no content `before`, the file is new and `grid` is its header."""
    if before is None:
        before = f"{_joined(grid.rows[0], grid.separator)}\n".encode()
    mark, codec = _encoding_of(before, encoding)
    records = list(_records(before.removeprefix(mark).decode(codec), grid.separator))
    text = "".join(_changed_records(records, grid, changes))
    # Without a mark, Excel takes UTF-8 for the computer's own code page.
    if before.isascii() and codec == "utf-8" and not text.isascii():
        mark = codecs.BOM_UTF8
    try:
        return mark + text.encode(codec)
    except UnicodeEncodeError:
        return text.encode("utf-8-sig")


def _encoding_of(content: bytes, stated: str | None) -> tuple[bytes, str]:
    """The file's byte order mark, if it has one, and its codec."""
    for mark, codec in _MARKS.items():
        if content.startswith(mark):
            return mark, codec
    if b"\0" in content[:4]:
        return b"", "utf-16-be" if content.startswith(b"\0") else "utf-16-le"
    try:
        content.decode("utf-8")
    except UnicodeDecodeError:
        return b"", stated or "cp1252"
    return b"", "utf-8"


def _records(text: str, separator: str) -> Iterator[str]:
    """Yield each row's original text, which spans several lines if a quoted cell does."""
    lines, start = io.StringIO(text, newline="").readlines(), 0
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for _ in reader:
        yield "".join(lines[start : reader.line_num])
        start = reader.line_num


def _changed_records(records: list[str], grid: Grid, changes: Changes) -> Iterator[str]:
    """Yield the text of each row of the new file. Only changed and added rows are written anew."""
    ending = found[0] if (found := _LINE_END.search(records[grid.header])) else "\n"
    width = max(changes.width, len(grid.names))
    for position in sorted({*range(len(records)), *changes.cells} - changes.removed):
        cells = list(grid.rows[position]) if position < len(records) else []
        if changed := changes.cells.get(position):
            cells += [""] * (width - len(cells))
            for at, text in changed.items():
                cells[at] = f"'{text}" if _FORMULA.match(text) else text
            yield _joined(cells, grid.separator) + ending
        elif changes.width and position > grid.header and is_filled(cells):
            yield _LINE_END.sub("", records[position]) + grid.separator * (width - len(cells)) + ending
        else:
            yield records[position] + ("" if _LINE_END.search(records[position]) else ending)


def _joined(cells: Sequence[object], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
