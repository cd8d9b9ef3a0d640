"""How patients move between responses, from the first follow-up to their label."""

from collections import Counter
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deltarad.criteria.course import Course, ResponseResults
from deltarad.criteria.readings import ImmuneResponse
from deltarad.report.figures.response_style import LABEL_COLOURS, RESPONSE_COLOURS, label_of, response_name
from deltarad.report.figures.style import PAGE_WIDTH_IN, sheet

FOLLOWUPS_SHOWN = 3
TITLES = ("First follow-up", "Second", "Third")
LABEL_BACKING = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.8}
NO_SCAN = "No scan"
TOP_IN, FLOW_IN, GAP_IN, NODE_IN = 0.35, 2.6, 0.15, 0.09


def sankey_paths(results: ResponseResults) -> tuple[list[str], list[list[str]]]:
    """The stages' titles, and where each patient stands at each."""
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
    titles, paths = sankey_paths(results)
    colours = {
        response_name(response, targets_only=results.targets_only): colour
        for response, colour in RESPONSE_COLOURS.items()
    }
    colours |= {NO_SCAN: "#e8e8e8"} | {label.capitalize(): colour for label, colour in LABEL_COLOURS.items()}
    rank, scale = list(colours).index, FLOW_IN / len(paths)
    counts = [Counter(column) for column in zip(*paths, strict=True)]
    height = FLOW_IN + GAP_IN * (max(map(len, counts)) - 1)
    figure, axes = sheet(TOP_IN + height + 0.1)
    places = np.linspace(0.45, PAGE_WIDTH_IN - 1.4, len(counts)).tolist()
    tops = []
    for x, title, column in zip(places, titles, counts, strict=True):
        axes.text(x, TOP_IN / 2, title, ha="center", va="center", weight="bold")
        top, nodes = TOP_IN + (height - FLOW_IN - GAP_IN * (len(column) - 1)) / 2, {}
        for name in sorted(column, key=rank):
            nodes[name], size = top, column[name] * scale
            axes.fill_between([x, x + NODE_IN], top, top + size, color=colours[name], linewidth=0, zorder=3)
            axes.text(
                x + NODE_IN + 0.04,
                top + size / 2,
                f"{name} ({column[name]})",
                va="center",
                size=7.5,
                zorder=4,
                bbox=LABEL_BACKING,
            )
            top += size + GAP_IN
        tops.append(nodes)
    for stage, (left, right) in enumerate(pairwise(places)):
        leaving, arriving = dict(tops[stage]), dict(tops[stage + 1])
        flows = Counter((path[stage], path[stage + 1]) for path in paths)
        for source, target in sorted(flows, key=lambda flow: (rank(flow[0]), rank(flow[1]))):
            size = flows[source, target] * scale
            _ribbon(axes, (left + NODE_IN, leaving[source]), (right, arriving[target]), size, colours[source])
            leaving[source] += size
            arriving[target] += size
    return figure


def _status(course: Course, index: int, names: dict[ImmuneResponse, str]) -> str:
    """Confirmed progression is final, so it needs no further scan."""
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
