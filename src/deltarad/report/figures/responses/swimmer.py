"""Each patient's responses over time, one lane a patient."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from deltarad.criteria.course import Course, ResponseResults
from deltarad.report.figures.layout import Key, lone_panel
from deltarad.report.figures.responses.response_style import (
    LABEL_COLOURS,
    label_of,
    months,
    response_colours,
    response_name,
)
from deltarad.report.figures.style import INK, fitted, is_narrow, page_width, paint, points

MOST_NAMED_LANES = 50
BEFORE_FIRST_COLOUR = "#f7f0df"
# The last response gets a stub of its own, or it would not show.
LAST_RESPONSE_DAYS = 10


def draw_swimmer(results: ResponseResults) -> Figure:
    courses = sorted(
        (course for course in results.courses if course.visits),
        key=lambda course: (-list(LABEL_COLOURS).index(label_of(course)), _end(course), course.patient),
    )
    is_named = len(courses) <= MOST_NAMED_LANES
    figure, axes = lone_panel((1.8 if is_narrow() else 1.4) + 0.13 * len(courses) if is_named else 5.5)
    half = 0.36 if len(courses) < 250 else 0.5
    handles = _draw_lanes(axes, courses, half, targets_only=results.targets_only)
    last_month = months(max(map(_end, courses)))
    if deaths := _deaths(courses):
        handles += axes.plot(
            *zip(*deaths, strict=True), "x", color=INK, markersize=3, markeredgewidth=0.6, label="Death"
        )
        last_month = max(last_month, max(deaths)[0])
    if results.settings.has_landmark:
        axes.axvline(months(results.settings.landmark_days), color=INK, linewidth=0.6, linestyle=(0, (1, 2)))
    axes.set(
        xlim=(0, last_month * 1.02),
        ylim=(-1, len(courses)),
        xlabel="Months",
        ylabel=f"Patients (n = {len(courses)})",
    )
    names = (
        [fitted(course.patient, 0.2 * page_width(), 6.5, lines=1) for course in courses] if is_named else []
    )
    axes.set_yticks(range(len(names)), names, size=points(6.5))
    axes.tick_params(axis="y", length=0)
    _mark_labels(axes, courses, half)
    Key(handles).draw(figure)
    return figure


def _draw_lanes(axes: Axes, courses: Sequence[Course], half: float, *, targets_only: bool) -> list[Artist]:
    """Draw each patient's lane, `half` a lane either side of its centre. Return the key's entries."""
    shades, before = response_colours(), paint(BEFORE_FIRST_COLOUR)
    outlines, colours = [], []
    for lane, course in enumerate(courses):
        edges = [months(day) for day in (0, *(visit.day for visit in course.visits), _end(course))]
        colours += [before, *(shades[visit.irecist] for visit in course.visits)]
        outlines += [
            [(a, lane - half), (a, lane + half), (b, lane + half), (b, lane - half)]
            for a, b in pairwise(edges)
        ]
    is_smooth = len(courses) <= MOST_NAMED_LANES
    axes.add_collection(PolyCollection(outlines, facecolors=colours, linewidths=0, antialiaseds=is_smooth))
    handles: list[Artist] = [Patch(color=before, label="Before first follow-up")]
    handles += [
        Patch(color=colour, label=response_name(response, targets_only=targets_only))
        for response, colour in shades.items()
        if colour in colours
    ]
    return handles


def _deaths(courses: Sequence[Course]) -> list[tuple[float, int]]:
    """Return the month and the lane of each death."""
    return [(months(one.death_day), lane) for lane, one in enumerate(courses) if one.death_day is not None]


def _mark_labels(axes: Axes, courses: Sequence[Course], half: float) -> None:
    """Draw a bar beside the lanes of each label, and name it."""
    for label, members in groupby(enumerate(courses), key=lambda lane: label_of(lane[1])):
        lanes = [lane for lane, _ in members]
        axes.plot(
            [1.01] * 2,
            [lanes[0] - half, lanes[-1] + half],
            color=paint(LABEL_COLOURS[label]),
            transform=axes.get_yaxis_transform(),
            clip_on=False,
            solid_capstyle="butt",
        )
        axes.text(
            1 + 0.12 / page_width(),
            (lanes[0] + lanes[-1]) / 2,
            label.capitalize(),
            transform=axes.get_yaxis_transform(),
            va="center",
            size=points(7.5),
        )


def _end(course: Course) -> int:
    end = course.visits[-1].day + LAST_RESPONSE_DAYS
    return end if course.death_day is None else min(end, course.death_day)
