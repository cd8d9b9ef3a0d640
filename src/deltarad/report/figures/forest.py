"""AUCs, or their differences, with their intervals, one a line."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.report.figures.layout import lone_panel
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
