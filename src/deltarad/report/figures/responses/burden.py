"""The target sum's change: a waterfall at first follow-up, and a spider plot over time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from deltarad.criteria.course import Course, ResponseResults
from deltarad.report.figures import palettes
from deltarad.report.figures.layout import (
    Key,
    Margins,
    Part,
    alone,
    columns_for,
    grid,
    plot_width,
    width_of,
)
from deltarad.report.figures.responses.response_style import (
    LABEL_COLOURS,
    NO_LABEL,
    label_of,
    months,
    response_colours,
    response_name,
)
from deltarad.report.figures.style import INK, fitted, is_narrow, line_count, page_width, paint, text_height

LARGEST_CHANGE_SHOWN = 100
TARGET_SUM = "Change in target sum (%)"
_PATTERNS = {"Pseudo-progression": ("o", palettes.ORANGE), "Hyper-progression": ("^", palettes.VIOLET)}


@dataclass(frozen=True)
class Bars:
    """A waterfall plot's bars, one for each patient, from left to right."""

    percents: Sequence[float]
    groups: Sequence[str]
    colours: Mapping[str, str]
    """By group, in the chosen palette."""
    courses: Sequence[Course | None]
    measure: str = TARGET_SUM
    has_thresholds: bool = True
    ticked: tuple[str, Sequence[bool]] = ("", ())
    """What a tick beneath a bar means, and which bars have one."""


def waterfall_bars(results: ResponseResults) -> list[tuple[float, Course]]:
    """Return each patient's change at first follow-up, the greatest first."""
    firsts = [(course.change(course.visits[0]), course) for course in results.courses if course.visits]
    return sorted(
        ((change, course) for change, course in firsts if change is not None), key=lambda bar: -bar[0]
    )


def draw_waterfall(results: ResponseResults) -> Figure:
    changes, courses = zip(*waterfall_bars(results), strict=True)
    name = partial(response_name, targets_only=results.targets_only)
    colours = {name(response): colour for response, colour in response_colours().items()}
    groups = [name(course.visits[0].irecist) for course in courses]
    return alone(waterfall_part(Bars(changes, groups, colours, courses)))


def waterfall_part(bars: Bars, *, height: float = 2.4) -> Part:
    count, counts, marks = len(bars.percents), Counter(bars.groups), _marks(bars)
    key = Key(
        [
            *(
                Patch(color=one, label=f"{name} (n = {counts[name]})")
                for name, one in bars.colours.items()
                if counts[name]
            ),
            *(Line2D([], [], **style) for _, _, style in marks),
        ]
    )
    height = min(height, 0.55 * page_width())
    measure = fitted(bars.measure, height)
    whole, left = 0.08 + height + 0.22 + key.height, 0.52 + text_height(line_count(measure))

    def draw(sheet: Axes) -> None:
        place = (
            left / page_width(),
            1 - (0.08 + height) / whole,
            1 - (left + 0.05) / page_width(),
            height / whole,
        )
        axes, tips = sheet.inset_axes(place), np.minimum(bars.percents, LARGEST_CHANGE_SHOWN)
        # Bars too thin to show a gap between them touch.
        half = 0.4 if count < 35 * page_width() else 0.5
        outlines = [[(x - half, 0), (x - half, y), (x + half, y), (x + half, 0)] for x, y in enumerate(tips)]
        fills = [bars.colours[group] for group in bars.groups]
        axes.add_collection(PolyCollection(outlines, facecolors=fills, linewidths=0, antialiaseds=half < 0.5))
        for x, y, style in marks:
            axes.plot(x, y, **style)
        _scale(axes, tips.max(initial=0), has_thresholds=bars.has_thresholds)
        axes.set(xlim=(-1 - count / 200, count * 1.005), xticks=[], xlabel=f"Patients (n = {count})")
        axes.set(ylabel=measure, ylim=(-122 if bars.ticked[0] else -112, None))
        axes.spines["bottom"].set_visible(False)
        key.draw(sheet)

    return Part(whole, draw)


def _marks(bars: Bars) -> list[tuple[Any, Any, dict[str, Any]]]:
    """Return the x, y and style of each kind of mark that some bar has."""
    tips = np.minimum(bars.percents, LARGEST_CHANGE_SHOWN)
    marks: list[tuple[str, Any, Any, dict[str, Any]]] = []
    size = 3 if len(tips) < 35 * page_width() else 1.8
    found = (
        [bool(course and course.pseudo_progression) for course in bars.courses],
        [bool(course and course.hyper_progression) for course in bars.courses],
    )
    for lift, (rows, (name, (marker, colour))) in enumerate(zip(found, _PATTERNS.items(), strict=True), 1):
        x = np.flatnonzero(rows)
        y = tips[x] + np.where(tips[x] < 0, -4, 4) * lift
        marks.append((name, x, y, {"marker": marker, "color": paint(colour), "markersize": size}))
    x = np.flatnonzero(bars.ticked[1])
    tick = {"marker": "|", "color": INK, "markersize": 5, "mew": min(1, 45 * page_width() / len(tips))}
    marks.append((bars.ticked[0], x, np.full(len(x), -114), tick))
    return [
        (x, y, style | {"linestyle": "none", "label": f"{name} (n = {len(x)})"})
        for name, x, y, style in marks
        if len(x)
    ]


def _spider_lines(results: ResponseResults) -> dict[str, list[list[tuple[float, float]]]]:
    """Return, by label, each patient's points: the month and the change in the target sum."""
    lines: dict[str, list[list[tuple[float, float]]]] = {label: [] for label in LABEL_COLOURS}
    for course in results.courses:
        changes = [(months(visit.day), course.change(visit)) for visit in course.visits]
        if points := [(month, change) for month, change in changes if change is not None]:
            lines[label_of(course)].append([(0.0, 0.0), *points])
    return {label: group for label, group in lines.items() if group}


def draw_spider(results: ResponseResults) -> Figure:
    """Draw a panel for each label, with a line for each patient."""
    lines = _spider_lines(results)
    every = np.array([point for group in lines.values() for line in group for point in line])
    columns, margins = columns_for(len(lines)), Margins(left=0.6)
    size = (plot_width(columns, margins), 1.55 if is_narrow() else 2.3)
    figure, panels = grid(len(lines), columns, size, margins)
    for axes, (label, group) in zip(panels, lines.items(), strict=True):
        opacity = float(np.clip(6 / np.sqrt(len(group)), 0.15, 0.9))
        colour = palettes.GREY if label == NO_LABEL else LABEL_COLOURS[label]
        axes.add_collection(LineCollection(group, colors=paint(colour), linewidths=0.6, alpha=opacity))
        _scale(axes, every[:, 1].max())
        if results.settings.has_landmark:
            axes.axvline(
                months(results.settings.landmark_days), color=INK, linewidth=0.6, linestyle=(0, (1, 2))
            )
        axes.set(xlim=(0, every[:, 0].max() * 1.02), xlabel="Months", ylabel=TARGET_SUM)
        axes.set_title(fitted(f"{label.capitalize()} (n = {len(group)})", width_of(axes) + 0.25, 8.5))
    return figure


def _scale(axes: Axes, highest: float, *, has_thresholds: bool = True) -> None:
    axes.axhline(0, color=INK, linewidth=0.6)
    for threshold in (20, -30) if has_thresholds else ():
        axes.axhline(threshold, color=INK, linewidth=0.5, linestyle=(0, (4, 3)))
    axes.set_ylim(-110, min(max(highest, 30), LARGEST_CHANGE_SHOWN) + 12)
