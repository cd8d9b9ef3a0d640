"""AUCs, or their differences, with their intervals, one a line."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.report.figures.style import FAINT, INK, panels, wrapped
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
    figure, (axes,) = panels(1, 0.55 + 0.24 * len(lines))
    axes.set_yticks(range(len(lines)), [wrapped(one.label, 60, lines=1) for one in lines], size=8)
    for at, (_, estimate, low, high, text, colour, is_main) in enumerate(lines):
        axes.plot([low, high], [at, at], color=colour, linewidth=1.5, solid_capstyle="butt")
        axes.plot(estimate, at, "D" if is_main else "o", color=colour, markersize=5.5, clip_on=False)
        weight = "bold" if is_main else "normal"
        axes.text(1.03, at, text, transform=axes.get_yaxis_transform(), va="center", weight=weight)
        axes.get_yticklabels()[at].set_fontweight(weight)
    axes.axvline(neutral, color=FAINT, linewidth=0.7, linestyle=(0, (4, 3)), zorder=0)
    axes.set(xlim=limits, ylim=(len(lines) - 0.4, -0.6), xlabel=f"{measure} (95% CI)")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure
