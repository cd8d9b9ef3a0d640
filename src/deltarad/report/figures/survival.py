"""Kaplan-Meier curves, with the numbers at risk beneath."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from deltarad.evaluation.survival import SurvivalResult
from deltarad.report.figures.layout import Key, blank
from deltarad.report.figures.style import (
    EVENT_COLOUR,
    OTHER_COLOUR,
    fitted,
    is_narrow,
    page_width,
    paint,
    points,
)
from deltarad.report.number_text import p_phrase

GROUPS = {"low": ("Low predicted risk", OTHER_COLOUR), "high": ("High predicted risk", EVENT_COLOUR)}


def draw_survival(found: SurvivalResult, clock: str) -> Figure:
    height = 1.9 if is_narrow() else 2.6
    figure = blank(height + 1.55, is_constrained=True)
    axes, counts = figure.subplots(2, height_ratios=(height, 0.4))
    end = max(curve.times[-1] for curve in found.curves.values())
    ticks = [
        tick
        for tick in MaxNLocator(min(int(1.6 * page_width()), 7), steps=[1, 2, 3, 5, 6, 10]).tick_values(
            0, end
        )
        if 0 <= tick <= end
    ]
    for line, (group, curve) in enumerate(found.curves.items()):
        (title, colour), times, marked = GROUPS[group], [0, *curve.times], np.array(curve.censored) > 0
        colour = paint(colour)
        axes.step(times, [1, *curve.survival], where="post", color=colour, label=title)
        axes.fill_between(
            times, [1, *curve.low], [1, *curve.high], step="post", color=colour, alpha=0.13, lw=0
        )
        axes.plot(np.array(curve.times)[marked], np.array(curve.survival)[marked], "|", color=colour, ms=4)
        for tick in ticks:
            counts.text(tick, line, str(curve.at_risk_at(tick)), ha="center", va="center", color=colour)
    limits = (-0.03 * end, 1.02 * end or 1)
    axes.set(xlim=limits, xticks=ticks, ylim=(0, 1.03), xlabel=fitted(clock, page_width() - 0.9))
    axes.set_ylabel(fitted(found.name, height))
    if found.log_rank_p is not None:
        axes.set_title(
            f"Log-rank {p_phrase(found.log_rank_p)}, pooled over repeats", loc="right", size=points(8)
        )
    Key(axes.get_legend_handles_labels()[0]).draw(figure)
    counts.set(xlim=limits, xticks=[], ylim=(len(found.curves) - 0.5, -0.5), frame_on=False)
    counts.set_yticks(range(len(found.curves)), [group.capitalize() for group in found.curves])
    counts.tick_params(length=0, pad=points(10))
    counts.set_title("Number at risk", loc="left", size=points(8), pad=2)
    return figure
