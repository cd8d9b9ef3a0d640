"""The patient-flow diagram, and the boxes and arrows that it is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from deltarad.report.figures.layout import EDGE_IN, Part, alone
from deltarad.report.figures.style import INK, fitted, is_narrow, line_count, page_width, paint, points

PADDING_IN, GAP_IN, LINE_SPACING = 0.07, 0.16, 1.35
MAIN_FILL, SIDE_FILL = "#e6eef5", "#f3f3f3"
Arrow = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Stage:
    """A step of the patient flow: its box, who was lost before it, and the sets that it splits into.

    Each box is a heading followed by its lines.
    """

    box: Sequence[str]
    lost_before: Sequence[str] = ()
    sets: Sequence[Sequence[str]] = ()


class Box:
    """A heading and its lines, wrapped to a width. Whoever places it sets `left` and `top`."""

    def __init__(self, texts: Sequence[str], width: float, fill: str, size: float, *, gap: float = 0) -> None:
        self.width, self.fill, self._size, self._gap, self.left, self.top = width, fill, size, gap, 0.0, 0.0
        self._texts = [
            fitted(text, width - 2 * PADDING_IN, size, lines=6, bold=at == 0) for at, text in enumerate(texts)
        ]
        self._line = LINE_SPACING * size / 72
        self.height = 2 * PADDING_IN + self._line * sum(map(line_count, self._texts)) + gap * (len(texts) - 1)

    def at(self, left: float, top: float) -> "Box":
        self.left, self.top = left, top
        return self

    def draw(self, sheet: Axes) -> None:
        corner, depth = (self.left, self.top), self.top + PADDING_IN
        sheet.add_patch(Rectangle(corner, self.width, self.height, fc=paint(self.fill), ec=INK, lw=0.7))
        for at, text in enumerate(self._texts):
            for line in text.splitlines():
                sheet.text(
                    self.left + self.width / 2,
                    depth + 0.76 * self._line,
                    line,
                    ha="center",
                    size=points(self._size),
                    weight="normal" if at else "bold",
                )
                depth += self._line
            depth += self._gap


def draw_boxes(boxes: Sequence[Box], arrows: Sequence[Arrow], sheet: Axes) -> None:
    for box in boxes:
        box.draw(sheet)
    for *bends, tip in arrows:
        sheet.plot(*zip(*bends, strict=True), color=INK, linewidth=0.7)
        head = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0}
        sheet.annotate("", tip, bends[-1], arrowprops=head)


def draw_flow(stages: Sequence[Stage]) -> Figure:
    return alone(flow_part(stages))


def flow_part(stages: Sequence[Stage]) -> Part:
    room, size = page_width() - 2 * EDGE_IN, 7.5 if is_narrow() else 8
    main_width, side_width = 0.41 * room, 0.5 * room
    spine, side = EDGE_IN + main_width / 2, EDGE_IN + room - side_width
    fork = (EDGE_IN + main_width + side) / 2 - 0.03
    boxes: list[Box] = []
    arrows: list[Arrow] = []
    depth, last_bottom = EDGE_IN, None
    for stage in stages:
        if stage.lost_before:
            boxes.append(lost := Box(stage.lost_before, side_width, "white", size).at(side, depth))
            arrows.append([(spine, depth + lost.height / 2), (side, depth + lost.height / 2)])
            depth += lost.height + GAP_IN
        main = Box(stage.box, main_width, MAIN_FILL, size)
        sets = [Box(texts, side_width, SIDE_FILL, size) for texts in stage.sets]
        height = max(main.height, sum(box.height + GAP_IN / 2 for box in sets) - GAP_IN / 2)
        boxes.append(main.at(EDGE_IN, depth + (height - main.height) / 2))
        if last_bottom is not None:
            arrows.append([(spine, last_bottom), (spine, main.top)])
        last_bottom, top, middle = main.top + main.height, depth, depth + height / 2
        for box in sets:
            boxes.append(box.at(side, top))
            centre = top + box.height / 2
            arrows.append([(EDGE_IN + main_width, middle), (fork, middle), (fork, centre), (side, centre)])
            top += box.height + GAP_IN / 2
        depth += height + GAP_IN
    return Part(depth - GAP_IN + EDGE_IN, partial(draw_boxes, boxes, arrows))
