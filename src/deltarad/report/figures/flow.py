"""The patient-flow diagram."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from deltarad.report.figures.style import INK, sheet, wrapped

MAIN_X_IN, MAIN_WIDTH_IN = 0.25, 2.7
SIDE_X_IN, SIDE_WIDTH_IN = 3.6, 3.25
LINE_IN, PADDING_IN, GAP_IN = 0.155, 0.08, 0.14
SIDE_CHARACTERS = 52


@dataclass(frozen=True)
class Stage:
    """Each box is a heading followed by its lines."""

    box: Sequence[str]
    lost_before: Sequence[str] = ()
    sets: Sequence[Sequence[str]] = ()


def draw_flow(stages: Sequence[Stage]) -> Figure:
    boxes: list[tuple[float, float, float, list[str], str]] = []
    arrows: list[list[tuple[float, float]]] = []
    spine, depth, last_bottom = MAIN_X_IN + MAIN_WIDTH_IN / 2, GAP_IN, None
    for stage in stages:
        if stage.lost_before:
            lines = _lines(stage.lost_before)
            boxes.append((SIDE_X_IN, depth, SIDE_WIDTH_IN, lines, "white"))
            middle = depth + _height(lines) / 2
            arrows.append([(spine, middle), (SIDE_X_IN, middle)])
            depth += _height(lines) + GAP_IN
        sets = [_lines(box) for box in stage.sets]
        height = max(_height(stage.box), sum(_height(lines) + GAP_IN / 2 for lines in sets) - GAP_IN / 2)
        middle, top = depth + height / 2, depth + (height - _height(stage.box)) / 2
        boxes.append((MAIN_X_IN, top, MAIN_WIDTH_IN, list(stage.box), "#e6eef5"))
        if last_bottom is not None:
            arrows.append([(spine, last_bottom), (spine, top)])
        last_bottom, set_top = top + _height(stage.box), depth
        for lines in sets:
            boxes.append((SIDE_X_IN, set_top, SIDE_WIDTH_IN, lines, "#f3f3f3"))
            start, centre = MAIN_X_IN + MAIN_WIDTH_IN, set_top + _height(lines) / 2
            fork = (start + SIDE_X_IN) / 2
            arrows.append([(start, middle), (fork, middle), (fork, centre), (SIDE_X_IN, centre)])
            set_top += _height(lines) + GAP_IN / 2
        depth += height + GAP_IN
    figure, axes = sheet(depth)
    for box in boxes:
        _draw_box(axes, *box)
    for *bends, tip in arrows:
        axes.plot(*zip(*bends, strict=True), color=INK, linewidth=0.7)
        head = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tip, bends[-1], arrowprops=head)
    return figure


def _lines(box: Sequence[str]) -> list[str]:
    return [line for text in box for line in wrapped(text, SIDE_CHARACTERS, lines=3).splitlines()]


def _height(lines: Sequence[str]) -> float:
    return 2 * PADDING_IN + LINE_IN * len(lines)


def _draw_box(axes: Axes, left: float, top: float, width: float, lines: list[str], fill: str) -> None:
    axes.add_patch(
        Rectangle((left, top), width, _height(lines), facecolor=fill, edgecolor=INK, linewidth=0.7)
    )
    for number, text in enumerate(lines):
        middle = top + PADDING_IN + LINE_IN * (number + 0.5)
        axes.text(
            left + width / 2, middle, text, ha="center", va="center", weight="normal" if number else "bold"
        )
