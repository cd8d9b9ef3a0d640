"""Where a figure's panels and its key go."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import accumulate
from math import ceil
from string import ascii_uppercase
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deltarad.report.figures.style import (
    FAINT,
    FILE_PARAMETERS,
    enlargement,
    fitted,
    in_columns,
    is_narrow,
    line_count,
    page_width,
    points,
    text_height,
    text_width,
)

EDGE_IN, HEADING_IN, LEAST_COLUMN_IN = 0.05, 0.26, 3.1
KEY_POINTS, HANDLE_IN, KEY_GAP_IN = 7, 0.235, 0.1
_SCREEN_DPI = 110


class Drawing(Figure):
    """A figure that shows itself in a notebook without pyplot, and is saved with editable text."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context(FILE_PARAMETERS):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        picture = BytesIO()
        self.savefig(picture, format="png", dpi=_SCREEN_DPI, bbox_inches="tight")
        return picture.getvalue()


def blank(height: float, *, is_constrained: bool = False) -> Figure:
    """Return an empty figure as wide as the page. With `is_constrained`, matplotlib makes room for labels."""
    size = (page_width() * enlargement(), height * enlargement())
    return Drawing(figsize=size, layout="constrained" if is_constrained else None)


def lone_panel(height: float) -> tuple[Figure, Axes]:
    figure = blank(height, is_constrained=True)
    return figure, figure.subplots()


@dataclass(frozen=True)
class Margins:
    """The room for labels round each panel's plot, in inches."""

    left: float = 0.56
    right: float = 0.12
    above: float = 0.26
    below: float = 0.44


def columns_for(count: int) -> int:
    return 1 if is_narrow() else count


def plot_width(columns: int, margins: Margins) -> float:
    return page_width() / columns - margins.left - margins.right


def grid(
    count: int,
    columns: int,
    size: tuple[float, float],
    margins: Margins,
    *,
    foot: float = 0,
    down: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` plots of one size, which are lettered if there are several.

    They fill the rows first, or with `down` the columns. `foot` is left clear beneath them all.
    """
    (width, height), rows, page = size, ceil(count / columns), page_width()
    row_height = margins.above + height + margins.below
    whole = rows * row_height + foot
    figure, panels = blank(whole), []
    for at in range(count):
        row, column = divmod(at, rows)[::-1] if down else divmod(at, columns)
        left = column * page / columns + (plot_width(columns, margins) - width) / 2
        bottom = whole - (row + 1) * row_height + margins.below
        panels.append(
            figure.add_axes(((left + margins.left) / page, bottom / whole, width / page, height / whole))
        )
        if count > 1:
            _letter(figure, at, (left + EDGE_IN) / page, 1 - (row * row_height + EDGE_IN) / whole)
    return figure, panels


@dataclass(frozen=True)
class Part:
    """A diagram as wide as the page. It is drawn on bare axes, which count inches from the top left."""

    height: float
    draw: Callable[[Axes], None]


def alone(part: Part) -> Figure:
    figure = blank(part.height)
    part.draw(_sheet(figure, (0, 0, 1, 1), part))
    return figure


def lettered(rows: Sequence[Mapping[str, Callable[[], Part]]]) -> Figure:
    """Return a figure of lettered parts. `rows` has each row's parts by their titles.

    A row's parts stand side by side if each is then as wide as a column, and otherwise one above another.
    """
    lines: list[list[tuple[str, Part]]] = []
    for row in filter(None, rows):
        count = len(row) if page_width() / len(row) >= LEAST_COLUMN_IN else 1
        with in_columns(count):
            parts = [(title, make()) for title, make in row.items()]
        lines += [parts[at : at + count] for at in range(0, len(parts), count)]
    heights = [HEADING_IN + max(part.height for _, part in line) for line in lines]
    page, whole, letters = page_width(), sum(heights), iter(range(len(ascii_uppercase)))
    figure = blank(whole)
    for line, depth in zip(lines, accumulate(heights, initial=0.0), strict=False):
        for column, (title, part) in enumerate(line):
            left, top = column / len(line), 1 - (depth + EDGE_IN) / whole
            _letter(figure, next(letters), left + EDGE_IN / page, top)
            with in_columns(len(line)):
                heading = fitted(title, page_width() - 0.35, 8.5, lines=1)
                figure.text(left + 0.28 / page, top - 0.015 / whole, heading, va="top", size=points(8.5))
                bottom = 1 - (depth + HEADING_IN + part.height) / whole
                part.draw(_sheet(figure, (left, bottom, 1 / len(line), part.height / whole), part))
    return figure


def _sheet(figure: Figure, place: tuple[float, float, float, float], part: Part) -> Axes:
    sheet = figure.add_axes(place, xlim=(0, page_width()), ylim=(part.height, 0), xticks=[], yticks=[])
    sheet.set_axis_off()
    return sheet


def _letter(figure: Figure, at: int, x: float, y: float) -> None:
    figure.text(x, y, ascii_uppercase[at], va="top", weight="bold", size=points(10))


class Key:
    """A legend for a figure's foot, in as many columns as the page has room for."""

    def __init__(self, handles: Sequence[Artist]) -> None:
        room = page_width() - 2 * EDGE_IN
        self._handles = handles
        self._labels = [fitted(str(one.get_label()), room - HANDLE_IN - 0.1, KEY_POINTS) for one in handles]
        widths = np.array([text_width(label, KEY_POINTS) + HANDLE_IN + KEY_GAP_IN for label in self._labels])
        # matplotlib deals the entries out down the columns, each as wide as its widest.
        rows = next(
            rows
            for rows in range(1, len(widths) + 1)
            if rows == len(widths) or sum(map(max, np.array_split(widths, ceil(len(widths) / rows)))) <= room
        )
        self._columns = ceil(len(handles) / rows)
        self.height = 0.1 + rows * (text_height(max(map(line_count, self._labels)), KEY_POINTS) + 0.04)

    def draw(self, owner: Figure | Axes) -> None:
        is_constrained = isinstance(owner, Figure) and owner.get_constrained_layout()
        owner.legend(
            self._handles,
            self._labels,
            loc="outside lower center" if is_constrained else "lower center",
            ncols=self._columns,
            columnspacing=KEY_GAP_IN * 72 / KEY_POINTS,
            borderaxespad=0.2,
        )


def width_of(axes: Axes) -> float:
    """Return the width of one of a grid's plots, in inches."""
    return float(axes.get_position().width * page_width())


def unit_square(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=FAINT, linewidth=0.7, linestyle=(0, (4, 3)), zorder=0)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
