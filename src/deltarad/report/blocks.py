"""The pieces that a report is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from matplotlib.figure import Figure as Drawing


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    style: Literal["plain", "heading", "indented", "strong"] = "plain"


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


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    draw: Callable[[], Drawing]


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


Block = Table | Figure | Paragraph | Equation | Items | Link


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    is_supplement: bool = False


def numbered(sections: Sequence[Section], kind: type[Table] | type[Figure]) -> dict[str, str]:
    """`Table 1`, `Table 2`, ... and `Table S1`, ... in the supplement, by name."""
    numbers: dict[str, str] = {}
    for prefix, is_supplement in (("", False), ("S", True)):
        part = [
            block
            for section in sections
            if section.is_supplement == is_supplement
            for block in section.blocks
        ]
        names = [block.name for block in part if isinstance(block, kind)]
        numbers |= {name: f"{kind.__name__} {prefix}{number}" for number, name in enumerate(names, start=1)}
    return numbers
