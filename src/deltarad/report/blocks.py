"""The pieces that a report is made of."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar

from deltarad.report.number_text import DASH
from deltarad.report.words import APPROACHES, has_approach

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

TABLES_IN_WORD, METHODS_IN_WORD, CONTENTS = "tables/tables.docx", "methods.docx", "contents.csv"
FigureRows = Iterator[dict[str, object]]
"""The numbers that a figure draws, as the rows of a table."""


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    style: Literal["plain", "heading", "indented", "strong"] = "plain"
    fits_columns: bool = True
    """False where the columns' headings do not apply, so that a phone does not put them beside its cells."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    groups: Sequence[tuple[str, int]] = ()
    """Headings above the columns, each with how many it spans."""
    text_columns: int = 1
    is_folded: bool = False

    @property
    def headings(self) -> list[str]:
        """Each column's heading on one line, preceded by that of its group."""
        groups = [group for group, span in self.groups for _ in range(span)] or [""] * len(self.columns)
        return [
            " ".join((f"{group}: {column}" if group else column).split())
            for group, column in zip(groups, self.columns, strict=True)
        ]

    @property
    def files(self) -> dict[str, str]:
        """The table's files by format, relative to the results folder."""
        return {"CSV": f"tables/{self.name}.csv", "Word": TABLES_IN_WORD}


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    draw: "partial[Drawing]"
    formats: Sequence[str] = ("png", "pdf")

    @property
    def files(self) -> dict[str, str]:
        """The figure's files by format, relative to the results folder. The CSV has its numbers."""
        return {kind.upper(): f"figures/{self.name}.{kind}" for kind in (*self.formats, "csv")}


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Equation:
    left: str
    terms: Sequence[str]


@dataclass(frozen=True)
class Items:
    items: Sequence[str]
    folded_under: str = ""


@dataclass(frozen=True)
class Link:
    text: str
    file: str


@dataclass(frozen=True)
class Choice:
    title: str
    points: Mapping[str, float]
    """By level."""


@dataclass(frozen=True)
class Quantity:
    title: str
    points_at_zero: float
    points_per_unit: float
    axis: tuple[float, float]
    """The ends of its scale on the nomogram."""
    limits: tuple[float | None, float | None] = (None, None)
    """The model takes a value beyond a limit as that limit."""
    log2: bool = False
    """Whether the points are for each doubling, and at a value of 1."""
    is_relative_change: bool = False
    """If so, −0.25 may be typed as −25%."""


@dataclass(frozen=True)
class Calculator:
    """A nomogram to type into. It appears only on the page, and only if it has inputs."""

    inputs: Sequence[Choice | Quantity]
    event: str
    link: str
    score_at_zero_points: float = 0.0
    points_per_score: float = 1.0


Block = Table | Figure | Paragraph | Equation | Items | Link | Calculator
Exhibit = TypeVar("Exhibit", bound=Table | Figure)


def plain_texts(block: Block) -> Sequence[str]:
    """Return a block's paragraphs as plain text. A table, a figure or a calculator has none."""
    if isinstance(block, Equation):
        return [" ".join([block.left, "=", *block.terms])]
    if isinstance(block, Paragraph | Link):
        return [block.text]
    return block.items if isinstance(block, Items) else []


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    is_supplement: bool = False
    word_file: str = ""
    """Where its text is also written, for a manuscript."""


def blocks_of(sections: Iterable[Section], kind: type[Exhibit]) -> list[Exhibit]:
    """Return the tables, or the figures, in order."""
    return [block for section in sections for block in section.blocks if isinstance(block, kind)]


def numbered(sections: Sequence[Section], kind: type[Table] | type[Figure]) -> dict[str, str]:
    """Return the numbers by name: `Table 1`, `Table 2`, ... and `Table S1`, ... in the supplement."""
    numbers: dict[str, str] = {}
    for prefix, is_supplement in (("", False), ("S", True)):
        part = blocks_of((section for section in sections if section.is_supplement == is_supplement), kind)
        numbers |= {one.name: f"{kind.__name__} {prefix}{number}" for number, one in enumerate(part, start=1)}
    return numbers


@dataclass(frozen=True)
class Answer:
    sentence: str
    explanation: str
    comparisons: list[str]
    verdict: str = ""
    questions: Sequence[tuple[str, str]] = ()
    cautions: Sequence[str] = ()


def explaining_approaches(section: Section) -> Section:
    """Return the section with TL and LL spelt out in each caption or note that needs it.

    A table or figure goes into a manuscript by itself.
    """

    def explained(block: Block) -> Block:
        if isinstance(block, Figure) and has_approach(block.title):
            return replace(block, caption=f"{block.caption} {APPROACHES}.")
        if isinstance(block, Table) and has_approach(
            " ".join([block.title, *(row.cells[0] for row in block.rows)])
        ):
            return replace(block, note=f"{block.note} {APPROACHES}.")
        return block

    return replace(section, blocks=list(map(explained, section.blocks)))


def in_formats(section: Section, formats: Sequence[str]) -> Section:
    blocks = [replace(one, formats=formats) if isinstance(one, Figure) else one for one in section.blocks]
    return replace(section, blocks=blocks)


def without_empty_columns(table: Table) -> Table:
    filled = [at for at in range(len(table.columns)) if {row.cells[at] for row in table.rows} - {"", DASH}]
    return replace(
        table,
        columns=[table.columns[at] for at in filled],
        rows=[Row([row.cells[at] for at in filled]) for row in table.rows],
        text_columns=sum(at < table.text_columns for at in filled),
    )
