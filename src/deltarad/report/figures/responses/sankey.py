"""How patients move between responses, from the first follow-up to their label."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deltarad.criteria.course import Course, ResponseResults
from deltarad.criteria.readings import ImmuneResponse
from deltarad.report.figures.layout import EDGE_IN, Part, alone
from deltarad.report.figures.responses.response_style import (
    LABEL_COLOURS,
    label_of,
    response_colours,
    response_name,
)
from deltarad.report.figures.style import (
    fitted,
    is_narrow,
    line_count,
    page_width,
    paint,
    points,
    text_height,
)

FOLLOWUPS_SHOWN = 3
TITLES = ("First follow-up", "Second", "Third")
LABEL_BACKING = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.8}
NO_SCAN = "No scan"
FLOW_IN, GAP_IN, NODE_IN = 2.6, 0.1, 0.07


class _Node(NamedTuple):
    name: str
    label: str
    top: float
    height: float


def sankey_paths(results: ResponseResults) -> tuple[list[str], list[list[str]]]:
    """Return the stages' titles, and each patient's response at every stage."""
    courses = [course for course in results.courses if course.visits]
    shown = min(FOLLOWUPS_SHOWN, max(len(course.visits) for course in courses))
    names = {
        response: response_name(response, targets_only=results.targets_only) for response in ImmuneResponse
    }
    paths = [
        [*(_status(course, index, names) for index in range(shown)), label_of(course).capitalize()]
        for course in courses
    ]
    return [*TITLES[:shown], results.label_title], paths


def draw_sankey(results: ResponseResults) -> Figure:
    return alone(sankey_part(results))


def sankey_part(results: ResponseResults, *, flow_height: float = FLOW_IN) -> Part:
    titles, paths = sankey_paths(results)
    colours = {
        response_name(response, targets_only=results.targets_only): colour
        for response, colour in response_colours().items()
    }
    colours |= {NO_SCAN: "#e8e8e8"} | {label.capitalize(): paint(one) for label, one in LABEL_COLOURS.items()}
    size, scale = 7 if is_narrow() else 7.5, min(flow_height, 0.5 * page_width()) / len(paths)
    last_room = 0.78 if is_narrow() else 1.4
    places = np.linspace(EDGE_IN, page_width() - EDGE_IN - last_room, len(titles)).tolist()
    rooms = [*np.diff(places).tolist(), last_room]
    titles = [
        fitted(one, room - 0.05, size + 0.5, lines=3, bold=True)
        for one, room in zip(titles, rooms, strict=True)
    ]
    top = 0.12 + text_height(max(map(line_count, titles)))
    stages = [
        _nodes(Counter(column), list(colours), scale, room - NODE_IN - 0.08, size)
        for column, room in zip(zip(*paths, strict=True), rooms, strict=True)
    ]
    height = max(depth for _, depth in stages)

    def draw(sheet: Axes) -> None:
        tops = []
        for x, title, (nodes, depth) in zip(places, titles, stages, strict=True):
            sheet.text(x, top - 0.08, title, va="bottom", weight="bold", size=points(size + 0.5))
            tops.append({node.name: top + (height - depth) / 2 + node.top for node in nodes})
            for name, label, _, extent in nodes:
                y = tops[-1][name]
                sheet.fill_between([x, x + NODE_IN], y, y + extent, color=colours[name], lw=0, zorder=3)
                beside = x + NODE_IN + 0.04, y + extent / 2
                sheet.text(*beside, label, va="center", size=points(size), zorder=4, bbox=LABEL_BACKING)
        _draw_flows(sheet, paths, places, tops, colours, scale)

    return Part(top + height + 0.08, draw)


def _nodes(
    counts: Counter[str], order: list[str], scale: float, room: float, size: float
) -> tuple[list[_Node], float]:
    """Return one stage's nodes, spaced to fit their labels, and their total height."""
    nodes, depth = [], 0.0
    for name in sorted(counts, key=order.index):
        label, extent = fitted(f"{name} ({counts[name]})", room, size, lines=4), counts[name] * scale
        slot = max(extent + GAP_IN, text_height(line_count(label), size) + 0.04)
        nodes.append(_Node(name, label, depth + (slot - extent) / 2, extent))
        depth += slot
    return nodes, depth


def _draw_flows(
    sheet: Axes,
    paths: list[list[str]],
    places: list[float],
    tops: list[dict[str, float]],
    colours: dict[str, str],
    scale: float,
) -> None:
    rank = list(colours).index
    for stage, (left, right) in enumerate(pairwise(places)):
        leaving, arriving = dict(tops[stage]), dict(tops[stage + 1])
        flows = Counter((path[stage], path[stage + 1]) for path in paths)
        for source, target in sorted(flows, key=lambda flow: (rank(flow[0]), rank(flow[1]))):
            size = flows[source, target] * scale
            _ribbon(
                sheet, (left + NODE_IN, leaving[source]), (right, arriving[target]), size, colours[source]
            )
            leaving[source] += size
            arriving[target] += size


def _status(course: Course, index: int, names: dict[ImmuneResponse, str]) -> str:
    """Return a patient's response at a follow-up. Confirmed progression stands without a further scan."""
    visit = course.visits[min(index, len(course.visits) - 1)]
    if index >= len(course.visits) and visit.irecist is not ImmuneResponse.CONFIRMED:
        return NO_SCAN
    return names[visit.irecist]


def _ribbon(
    axes: Axes, start: tuple[float, float], end: tuple[float, float], size: float, colour: str
) -> None:
    along = np.linspace(0, 1, 40)
    top = start[1] + (end[1] - start[1]) * along**2 * (3 - 2 * along)
    axes.fill_between(
        start[0] + (end[0] - start[0]) * along, top, top + size, color=colour, alpha=0.35, linewidth=0
    )
