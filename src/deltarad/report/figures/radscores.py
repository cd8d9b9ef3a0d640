"""Radscores by outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from deltarad.arrays import Floats
from deltarad.report.figures.layout import Margins, columns_for, grid, plot_width
from deltarad.report.figures.style import EVENT_COLOUR, INK, OTHER_COLOUR, fitted, is_narrow, paint
from deltarad.report.number_text import p_phrase
from deltarad.report.words import capitalised


@dataclass(frozen=True)
class ScoredSet:
    title: str
    others: Floats
    events: Floats
    p: float | None


def draw_radscores(sets: Sequence[ScoredSet], other: str, event: str) -> Figure:
    columns, margins = columns_for(len(sets)), Margins(left=0.66, below=0.56)
    width = plot_width(columns, margins)
    figure, row = grid(len(sets), columns, (width, 1.7 if is_narrow() else 2.2), margins)
    jitter = np.random.default_rng(0)
    every = np.concatenate([scores for scored in sets for scores in (scored.others, scored.events)])
    margin = 0.06 * np.ptp(every)
    line = {"color": INK, "linewidth": 0.8}
    for axes, scored in zip(row, sets, strict=True):
        groups = [(other, scored.others, OTHER_COLOUR), (event, scored.events, EVENT_COLOUR)]
        for place, (_, scores, colour) in enumerate(groups):
            spread = place + jitter.uniform(-0.17, 0.17, len(scores))
            axes.scatter(
                spread, scores, s=9 if len(every) < 400 else 4, color=paint(colour), alpha=0.6, linewidths=0
            )
        axes.boxplot(
            [scored.others, scored.events],
            positions=[0, 1],
            widths=0.5,
            showfliers=False,
            boxprops=line,
            whiskerprops=line,
            capprops=line,
            medianprops=line | {"linewidth": 1.5},
        )
        axes.set_xticks(
            [0, 1],
            [
                f"{fitted(capitalised(name), 0.42 * width, 7.5)}\n(n = {len(scores)})"
                for name, scores, _ in groups
            ],
        )
        title = scored.title + ("" if scored.p is None else f", {p_phrase(scored.p)}")
        axes.set(
            title=title,
            ylabel="Radscore",
            xlim=(-0.6, 1.6),
            ylim=(every.min() - margin, every.max() + margin),
        )
    return figure
