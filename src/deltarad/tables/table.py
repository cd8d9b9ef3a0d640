"""A user's table: named columns whose rows remember where they came from."""

import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TypeVar
from unicodedata import normalize

from deltarad.errors import WHOLE_STUDY, InputError, Place, Problems, listing, suggestion

Read = TypeVar("Read")
MISSING = frozenset({"", "na", "n/a", "n.a.", "nan", "null", "-", "--", "–", "—", "?", ".", "#n/a", "<na>"})
MINUS_LEVEL = "(-)"
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f\ufffe\uffff]")
# Our own CSV files put an apostrophe before text that a spreadsheet would run as a formula.
_GUARDED_FORMULAS = ("'=", "'+", "'-", "'@")


def cell_text(cell: object) -> str:
    """A cell as trimmed text, without control characters or the apostrophe that guards a formula."""
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    text = str(cell)
    text = (text if text.isprintable() else _CONTROL_CHARACTERS.sub(" ", text)).strip()
    return text[1:] if text.startswith(_GUARDED_FORMULAS) else text


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Normalise a column name, so that `Patient ID`, `patient_id` and `PatientID` are equal."""
    return re.sub(r"[\s_\-]+", "", normalize("NFKC", name)).casefold()


@lru_cache(maxsize=4096)
def level_key(text: str) -> str:
    """Normalise a value, so that `Male` equals `male ` and `1` equals `1.0`. A missing one gives ""."""
    key = " ".join(normalize("NFKC", text).split()).casefold()
    return "" if key in MISSING else re.sub(r"^(-?\d+)[.,]0+$", r"\1", key).removesuffix(".")


def tidy_name(text: str) -> str:
    """The text as typed, except that a whole number is written plainly and a missing value is empty."""
    key = level_key(text)
    return key if not key or key.lstrip("-").isdigit() else text


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, Sequence[object]]
    lines: Sequence[int | str]
    id_column: str
    decimal_marks: frozenset[str]
    """The decimal marks that its columns prove, for parsing the columns that prove none."""
    meanings: dict[str, str] = field(default_factory=dict)
    """The column that has each meaning, such as the role or the date."""
    units: dict[str, str] = field(default_factory=dict)
    """By column, where the settings state one."""
    unused: tuple[str, ...] = ()
    """Sentences on the sheets and rows of its file that are not in it."""
    separator: str = ""
    marks_by_id: dict[str, set[str]] | None = None
    """Each patient's own decimal marks. It is set only if each patient's rows are read on their own."""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def is_read_by_id(self) -> bool:
        return self.marks_by_id is not None

    @cached_property
    def ids(self) -> list[str]:
        return self.text(self.id_column)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for column in self.columns:
            by_key.setdefault(name_key(column), []).append(column)
        return by_key

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column, ignoring case and spacing, as the table spells it."""
        for name in names:
            matches = [name] if name in self.columns else self._by_key.get(name_key(name), [])
            if len(matches) > 1:
                raise self.error("column-twice", f"'{name}' could be {' or '.join(matches)}.", "Rename one.")
            if matches:
                return matches[0]
        return None

    def require(self, name: str, purpose: str) -> str:
        """Find a column, or raise an error that says what it is needed for."""
        column = self.find(name)
        if column is None:
            hint = suggestion(name, self.columns) or f" Its columns are: {listing(self.columns)}."
            raise WHOLE_STUDY.error(
                "no-column", f"{self.name} has no column '{name}' ({purpose}).", hint.strip()
            )
        return column

    def text(self, column: str | None) -> list[str]:
        """A column's cells as text; an optional column that is not there reads as empty."""
        if column is None:
            return [""] * len(self)
        if column not in self._texts:
            self._texts[column] = list(map(cell_text, self.columns[column]))
        return list(self._texts[column])

    @cached_property
    def _texts(self) -> dict[str, list[str]]:
        """The columns that `text` has converted so far. Many checks read the same ones."""
        return {}

    @cached_property
    def filled_meanings(self) -> set[str]:
        """The meanings whose column has any value. A template's empty column does not count."""
        return {meaning for meaning in self.meanings if any(map(level_key, self.text_of(meaning)))}

    def text_of(self, meaning: str) -> list[str]:
        """The text of the column that has this meaning, or empty cells if there is none."""
        return self.text(self.meanings.get(meaning))

    def column_of(self, meaning: str, purpose: str) -> str:
        return self.meanings.get(meaning) or self.require(meaning, purpose)

    def graded_text(self, column: str | None, *, has_minus: bool = False) -> list[str]:
        """As `text`, but in a column of + and - the dash is a result, not a missing value."""
        texts = self.text(column)
        if not (has_minus or any(set(text) == {"+"} for text in set(texts))):
            return texts
        return [MINUS_LEVEL if text in ("-", "–", "−") else text for text in texts]

    def place(self, row: int) -> Place:
        return Place(self.name, self.lines[row], self.ids[row])

    def error(self, code: str, message: str, remedy: str = "") -> InputError:
        return Place(self.name).error(code, message, remedy)

    def refuse(self, rows: Iterable[int], code: str, message: Callable[[int], str], remedy: str) -> None:
        """Raise an error for these rows, if any: for the first, or for each if the table is read by id."""
        faulty = list(rows)
        if self.is_read_by_id and faulty:
            raise InputError(*(self.place(row).problem(code, message(row), remedy) for row in faulty))
        if faulty:
            others = f" So it is in {len(faulty) - 1} more of its rows." * (len(faulty) > 1)
            raise self.place(faulty[0]).error(code, message(faulty[0]) + others, remedy)

    def rows_by_id(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self.ids):
            rows.setdefault(name, []).append(row)
        return rows

    def with_column(self, meaning: str, cells: Sequence[object]) -> "Table":
        column = self.meanings.get(meaning, meaning)
        return replace(
            self, columns=self.columns | {column: cells}, meanings=self.meanings | {meaning: column}
        )

    def take(self, rows: Iterable[int]) -> "Table":
        if (kept := list(rows)) == list(range(len(self))):
            return self
        columns: dict[str, Sequence[object]] = {
            name: [cells[row] for row in kept] for name, cells in self.columns.items()
        }
        return replace(self, columns=columns, lines=[self.lines[row] for row in kept])

    def without(self, patients: Container[str | None]) -> "Table":
        return self.take(row for row, patient in enumerate(self.ids) if patient not in patients)


def sparing_faulty(read: Callable[[Table], Read], table: Table, problems: Problems) -> tuple[Table, Read]:
    """Call `read`, dropping the patients whose rows it refuses. Return the rows kept and the result."""
    # Only a table that is read by id can lose patients. Any other fault is raised.
    while True:
        try:
            return table, read(table)
        except InputError as error:
            faulty = {problem.patient for problem in error.found}
            if not (table.is_read_by_id and faulty <= set(table.ids)):
                raise
            problems.add(*error.found)
            table = table.without(faulty)
