"""What drives a dense Radscore, by feature and by family."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from deltarad.report.figures.layout import Key, blank
from deltarad.report.figures.style import (
    EVENT_COLOUR,
    FAINT,
    INK,
    OTHER_COLOUR,
    fitted,
    line_count,
    page_width,
    paint,
    points,
    text_height,
)

LABEL_POINTS, BAR_IN = 7.5, 0.12
Bar = tuple[str, float, str]
"""A label, a share and a colour."""


def draw_drivers(
    features: Sequence[tuple[str, float, bool]], groupings: Mapping[str, Mapping[str, float]]
) -> Figure:
    """Draw bars of the shares of the Radscore's variance, by feature and by each grouping.

    A feature is given as its title, its share, and whether a higher value raises the Radscore.
    """

    def label(name: str) -> str:
        return fitted(name, 0.54 * page_width(), LABEL_POINTS, lines=4)

    panels = {
        "Leading features": [
            (label(title), share, EVENT_COLOUR if up else OTHER_COLOUR) for title, share, up in features
        ]
    }
    panels |= {
        title: [(label(name), share, FAINT) for name, share in shares.items()]
        for title, shares in groupings.items()
    }
    key, heights = Key(direction_handles()), [sum(_row_heights(bars)) + 0.1 for bars in panels.values()]
    figure = blank(0.4 + key.height + 0.5 * len(panels) + sum(heights), is_constrained=True)
    column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, bars) in zip(column, panels.items(), strict=True):
        _draw_bars(axes, bars)
        axes.set_title(fitted(title, 0.38 * page_width(), 8.5, bold=True), loc="left", weight="bold")
    column[-1].set_xlabel(fitted("Share of the Radscore’s variance (%)", 0.38 * page_width(), lines=3))
    key.draw(figure)
    return figure


def direction_handles() -> list[Patch]:
    return [
        Patch(color=paint(EVENT_COLOUR), label="Raises the Radscore"),
        Patch(color=paint(OTHER_COLOUR), label="Lowers the Radscore"),
    ]


def _row_heights(bars: Sequence[Bar]) -> list[float]:
    return [text_height(line_count(label), LABEL_POINTS) + 0.05 for label, _, _ in bars]


def _draw_bars(axes: Axes, bars: Sequence[Bar]) -> None:
    (labels, shares, colours), rows = zip(*bars, strict=True), np.array(_row_heights(bars))
    places, percents = rows.cumsum() - rows / 2, 100 * np.array(shares)
    axes.barh(places, percents, BAR_IN, color=list(map(paint, colours)))
    for place, percent in zip(places, percents, strict=True):
        # To the right even of a share below 0, where it cannot run into the bar's label.
        text, tip = f"{percent:z.1f}".replace("-", "−"), (max(percent, 0), place)
        axes.annotate(text, tip, (0.3, 0), textcoords="offset fontsize", va="center", size=points(7))
    axes.set_yticks(places, labels)
    axes.set(ylim=(rows.sum() + 0.05, -0.05), xlim=(1.1 * min(percents.min(), 0), 1.25 * percents.max()))
    axes.axvline(0, color=INK, linewidth=0.7)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
