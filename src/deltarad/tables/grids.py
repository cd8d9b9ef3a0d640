"""Rows of cells, and the header among them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from deltarad.tables.table import cell_text, name_key

Row = Sequence[object]
HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Grid:
    rows: Sequence[Row]
    header: int
    """The position of the row that names the columns."""
    separator: str = ""
    unused: tuple[str, ...] = ()
    """Sentences on the rest of its file."""

    @property
    def names(self) -> list[str]:
        return [cell_text(cell) for cell in self.rows[self.header]]

    @cached_property
    def width(self) -> int:
        """The number of columns, up to the last that has a name."""
        return max(position for position, name in enumerate(self.names) if name) + 1

    def body(self) -> dict[int, Row]:
        """The rows below the header that hold anything, numbered as a spreadsheet shows them."""
        return self._body

    @cached_property
    def _body(self) -> dict[int, Row]:
        numbered = enumerate(self.rows[self.header + 1 :], start=self.header + 2)
        return {line: row for line, row in numbered if is_filled(row)}


def is_filled(row: Row) -> bool:
    return any(map(cell_text, row))


def find_header(rows: Iterable[Row], ids: Sequence[str]) -> int | None:
    """The position of the first row with one of the column names `ids`, and at least one other."""
    keys = set(map(name_key, ids))
    for position, row in enumerate(islice(rows, HEADER_SEARCH_ROWS)):
        names = list(filter(None, map(cell_text, row)))
        if len(names) > 1 and not keys.isdisjoint(map(name_key, names)):
            return position
    return None


def find_lone_header(rows: Iterable[Row], ids: Sequence[str]) -> int | None:
    """The position of the header of a table that has a column of ids and nothing else."""
    keys, header = set(map(name_key, ids)), None
    for position, row in enumerate(islice(rows, HEADER_SEARCH_ROWS)):
        texts = list(filter(None, map(cell_text, row)))
        if header is not None and len(texts) > 1:
            return None
        if header is None and len(texts) == 1 and name_key(texts[0]) in keys:
            header = position
    return header


HEADER_FINDERS = (find_header, find_lone_header)
"""To be tried in this order, since a title above the header may be the word `Patient` alone."""
