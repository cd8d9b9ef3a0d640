"""AUCs, or their differences, with their intervals: one a line, or along the time of the follow-ups."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.report.figures.layout import Key, lone_panel
from deltarad.report.figures.style import (
    FAINT,
    INK,
    fitted,
    is_narrow,
    line_count,
    page_width,
    paint,
    points,
    text_height,
    text_width,
)
from deltarad.report.number_text import auc_text, difference_text

# By mark and dash too, so that the lines can be told apart in greyscale.
_TREND_STYLES = (("D", "solid"), ("o", "dashed"), ("s", "dotted"))


class Estimate(NamedTuple):
    label: str
    auc: Auc
    colour: str
    is_main: bool = False


class Line(NamedTuple):
    label: str
    estimate: float
    low: float
    high: float
    text: str
    colour: str
    is_main: bool = False


class Trend(NamedTuple):
    label: str
    aucs: Mapping[str, Auc]
    """By follow-up."""
    colour: str


def draw_trends(trends: Sequence[Trend], days: Mapping[str, float | None], measure: str) -> Figure:
    """Draw each model's AUC over the follow-ups. The first model is emphasised.

    Follow-ups stand at their `days`, or evenly if those give no order.
    """
    times, is_timed = _visit_times(days)
    last = max(times.values())
    styles: list[dict[str, Any]] = [
        {"color": paint(trend.colour), "marker": mark, "linestyle": dashes, "markersize": 4.5}
        for trend, (mark, dashes) in zip(trends, _TREND_STYLES, strict=False)
    ]
    key = Key([Line2D([], [], label=one.label, **style) for one, style in zip(trends, styles, strict=True)])
    figure, axes = lone_panel(2.9 + key.height)
    for at, (trend, style) in enumerate(zip(trends, styles, strict=True)):
        x = [times[name] + 0.018 * last * (at - (len(trends) - 1) / 2) for name in trend.aucs]
        _draw_trend(axes, x, list(trend.aucs.values()), style, is_main=at == 0)
    room = (page_width() - 0.8) * min(later - one for one, later in pairwise(times.values())) / (1.15 * last)
    labels = [fitted(name, room) + f"\n{times[name]:.0f}" * is_timed for name in days]
    axes.set_xticks([0, *times.values()], ["Baseline" + "\n0" * is_timed, *labels])
    axes.axhline(0.5, color=FAINT, linewidth=0.7, linestyle=(0, (4, 3)), zorder=0)
    lowest = min(0.42, *(one.low - 0.02 for trend in trends for one in trend.aucs.values()))
    axes.set(xlim=(-0.03 * last, 1.1 * last), ylim=(lowest, 1), ylabel=fitted(measure, 2.2))
    axes.set_xlabel("Median days from the baseline scan" if is_timed else "Follow-up")
    key.draw(figure)
    return figure


def _visit_times(days: Mapping[str, float | None]) -> tuple[dict[str, float], bool]:
    """Return each follow-up's place on the axis, and whether those places are its days."""
    known = [day for day in days.values() if day is not None]
    is_timed = len(known) == len(days) and known == sorted(set(known))
    return dict(zip(days, known if is_timed else range(1, len(days) + 1), strict=True)), is_timed


def _draw_trend(
    axes: Axes, x: Sequence[float], aucs: Sequence[Auc], style: dict[str, Any], *, is_main: bool
) -> None:
    axes.vlines(x, [one.low for one in aucs], [one.high for one in aucs], style["color"], linewidth=0.8)
    axes.plot(x, [one.auc for one in aucs], linewidth=1.8 if is_main else 1.1, clip_on=False, **style)


def draw_forest(estimates: Sequence[Estimate], measure: str) -> Figure:
    lines = [
        Line(label, auc.auc, auc.low, auc.high, auc_text(auc), colour, is_main)
        for label, auc, colour, is_main in estimates
    ]
    return _draw_lines(lines, measure, neutral=0.5, limits=(min(0.42, *(one.low - 0.02 for one in lines)), 1))


def draw_differences(differences: Sequence[tuple[str, Difference]], measure: str) -> Figure:
    lines = [
        Line(name, one.difference, one.low, one.high, difference_text(one), INK) for name, one in differences
    ]
    reach = 1.08 * max(0.02, *(max(-one.low, one.high) for _, one in differences))
    return _draw_lines(lines, measure, neutral=0, limits=(-reach, reach))


def _draw_lines(
    lines: Sequence[Line], measure: str, *, neutral: float, limits: tuple[float, float]
) -> Figure:
    texts = [one.text.replace(" (", "\n(") if is_narrow() else one.text for one in lines]
    shared = page_width() - max(text_width(text, bold=True) for text in texts) - 0.35
    labels = [fitted(one.label, 0.52 * shared, lines=3, bold=one.is_main) for one in lines]
    title = fitted(f"{measure} (95% CI)", 0.55 * page_width(), lines=3)
    line_height = text_height(max(map(line_count, [*labels, *texts]))) + 0.09
    figure, axes = lone_panel(0.4 + text_height(line_count(title)) + line_height * len(lines))
    axes.set_yticks(range(len(lines)), labels, size=points(8))
    for at, (one, text) in enumerate(zip(lines, texts, strict=True)):
        colour, weight = paint(one.colour), "bold" if one.is_main else "normal"
        axes.plot([one.low, one.high], [at, at], color=colour, linewidth=1.5, solid_capstyle="butt")
        axes.plot(one.estimate, at, "D" if one.is_main else "o", color=colour, markersize=5.5, clip_on=False)
        edge = axes.get_yaxis_transform()
        axes.annotate(text, (1, at), (0.9, 0), edge, "offset fontsize", va="center", weight=weight)
        axes.get_yticklabels()[at].set_fontweight(weight)
    axes.axvline(neutral, color=FAINT, linewidth=0.7, linestyle=(0, (4, 3)), zorder=0)
    axes.set(xlim=limits, ylim=(len(lines) - 0.4, -0.6), xlabel=title)
    axes.locator_params("x", nbins=3 if is_narrow() else 6, steps=[1, 2, 5, 10])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure
