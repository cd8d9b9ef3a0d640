"""The target sum's change: a waterfall at first follow-up, and a spider plot over time."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from deltarad.criteria.course import Course, ResponseResults
from deltarad.report.figures.response_style import (
    LABEL_COLOURS,
    RESPONSE_COLOURS,
    label_of,
    months,
    response_name,
)
from deltarad.report.figures.style import INK, panels

LARGEST_CHANGE_SHOWN = 100


def waterfall_bars(results: ResponseResults) -> list[tuple[float, Course]]:
    """Each patient's change at first follow-up, the greatest first."""
    firsts = [(course.change(course.visits[0]), course) for course in results.courses if course.visits]
    return sorted(
        ((change, course) for change, course in firsts if change is not None), key=lambda bar: -bar[0]
    )


def draw_waterfall(results: ResponseResults) -> Figure:
    bars = waterfall_bars(results)
    heights = np.minimum([change for change, _ in bars], LARGEST_CHANGE_SHOWN)
    responses = [course.visits[0].irecist for _, course in bars]
    figure, (axes,) = panels(1, 3.2)
    half = 0.4 if len(bars) < 250 else 0.5
    outlines = [[(x - half, 0), (x - half, y), (x + half, y), (x + half, 0)] for x, y in enumerate(heights)]
    colours = [RESPONSE_COLOURS[response] for response in responses]
    axes.add_collection(PolyCollection(outlines, facecolors=colours, linewidths=0, antialiaseds=half < 0.5))
    counts = Counter(responses)
    handles: list[Patch | Line2D] = [
        Patch(
            color=colour,
            label=f"{response_name(response, targets_only=results.targets_only)} (n = {counts[response]})",
        )
        for response, colour in RESPONSE_COLOURS.items()
        if counts[response]
    ]
    patterns = {
        ("Pseudo-progression", "o", "#E69F00"): [course.pseudo_progression for _, course in bars],
        ("Hyper-progression", "^", "#b2182b"): [bool(course.hyper_progression) for _, course in bars],
    }
    for lift, ((name, marker, colour), rows) in enumerate(patterns.items(), start=1):
        if len(places := np.flatnonzero(rows)):
            tips = heights[places] + np.where(heights[places] < 0, -4, 4) * lift
            size = 3 if len(bars) < 250 else 1.8
            handles += axes.plot(
                places, tips, marker, color=colour, markersize=size, label=f"{name} (n = {len(places)})"
            )
    _thresholds(axes, heights.max(initial=0))
    axes.set(xlim=(-1 - len(bars) / 200, len(bars) * 1.005), xticks=[], xlabel=f"Patients (n = {len(bars)})")
    axes.spines["bottom"].set_visible(False)
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    return figure


def draw_spider(results: ResponseResults) -> Figure:
    lines: dict[str, list[list[tuple[float, float]]]] = {label: [] for label in LABEL_COLOURS}
    for course in results.courses:
        changes = [(months(visit.day), course.change(visit)) for visit in course.visits]
        if points := [(month, change) for month, change in changes if change is not None]:
            lines[label_of(course)].append([(0.0, 0.0), *points])
    lines = {label: group for label, group in lines.items() if group}
    every = np.array([point for group in lines.values() for line in group for point in line])
    figure, row = panels(len(lines), 3.0)
    for axes, (label, group) in zip(row, lines.items(), strict=True):
        opacity = float(np.clip(6 / np.sqrt(len(group)), 0.15, 0.9))
        colour = LABEL_COLOURS[label] if label in ("responder", "non-responder") else "#6e6e6e"
        axes.add_collection(LineCollection(group, colors=colour, linewidths=0.6, alpha=opacity))
        _thresholds(axes, every[:, 1].max())
        if results.settings.has_landmark:
            axes.axvline(
                months(results.settings.landmark_days), color=INK, linewidth=0.6, linestyle=(0, (1, 2))
            )
        axes.set(
            xlim=(0, every[:, 0].max() * 1.02),
            xlabel="Months",
            title=f"{label.capitalize()} (n = {len(group)})",
        )
    for axes in row[1:]:
        axes.set_ylabel("")
    return figure


def _thresholds(axes: Axes, highest: float) -> None:
    axes.axhline(0, color=INK, linewidth=0.6)
    for threshold in (20, -30):
        axes.axhline(threshold, color=INK, linewidth=0.5, linestyle=(0, (4, 3)))
    axes.set(ylim=(-110, min(max(highest, 30), LARGEST_CHANGE_SHOWN) + 12), ylabel="Change in target sum (%)")
