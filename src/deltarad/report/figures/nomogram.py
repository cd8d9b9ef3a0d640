"""A nomogram in the manner of R's rms, with no label printed over another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deltarad.modelling.nomogram import Axis, Nomogram
from deltarad.report.figures.style import INK, PAGE_WIDTH_IN, sheet, wrapped
from deltarad.report.words import capitalised, significant

LEFT_IN, RIGHT_IN = 1.95, PAGE_WIDTH_IN - 0.45
ROW_GAP_IN, TIER_IN, TICK_IN = 0.2, 0.135, 0.045
LABEL_POINTS, CHARACTER_IN, LABEL_GAP_IN = 7.5, 0.062, 0.05
LONGEST_LEVEL = 26


@dataclass(frozen=True)
class Ruler:
    """Positions are in inches. A label's lane is 0 just below the line, 1 just above, 2 further below..."""

    title: str
    ticks: Sequence[float]
    labels: Sequence[tuple[float, str, int]]
    minor_ticks: Sequence[float] = ()
    colour: str = INK

    def tiers(self, side: int) -> int:
        return max((lane // 2 + 1 for _, _, lane in self.labels if lane % 2 == side), default=0)


def draw_nomogram(nomogram: Nomogram, titles: Sequence[str], event: str, colour: str) -> Figure:
    total = nomogram.total_points
    rulers = [_scale("Points", list(range(0, 101, 10)), lane=1, minor_steps=4)]
    rulers += [_term(title, axis, colour) for title, axis in zip(titles, nomogram.axes, strict=True)]
    rulers.append(_scale("Total points", total, lane=0, minor_steps=5))
    if nomogram.risks:
        rulers.append(_risk(nomogram, event, colour))
    lines, depth = [], 0.0
    for ruler in rulers:
        lines.append(depth + ROW_GAP_IN + TIER_IN * ruler.tiers(1))
        depth = lines[-1] + TIER_IN * max(ruler.tiers(0), 1) + 0.06
    figure, axes = sheet(depth + ROW_GAP_IN)
    for ruler, line in zip(rulers, lines, strict=True):
        _draw_ruler(axes, ruler, line)
    return figure


def _places(points: Sequence[float], full_scale: float) -> list[float]:
    return [LEFT_IN + (RIGHT_IN - LEFT_IN) * point / full_scale for point in points]


def _scale(title: str, values: Sequence[float], *, lane: int, minor_steps: int) -> Ruler:
    places = _places(values, values[-1])
    minor = np.linspace(LEFT_IN, RIGHT_IN, (len(values) - 1) * minor_steps + 1).tolist()
    return Ruler(
        title,
        places,
        [(place, f"{value:g}", lane) for place, value in zip(places, values, strict=True)],
        minor,
    )


def _term(title: str, axis: Axis, colour: str) -> Ruler:
    places = _places(axis.points, 100)
    texts = [
        capitalised(wrapped(tick, LONGEST_LEVEL, lines=1)) if isinstance(tick, str) else significant(tick, 6)
        for tick in axis.ticks
    ]
    if axis.kind == "categorical" or len(texts) == 2:
        return Ruler(title, places, _in_lanes(places, texts, most_lanes=len(texts)), colour=colour)
    step = np.abs(np.diff(places)).min()
    room = CHARACTER_IN * max(map(len, texts)) + LABEL_GAP_IN
    stride = next((stride for stride in range(1, len(texts)) if stride * step >= room), None)
    if stride is None:
        ends = [places[0], places[-1]]
        return Ruler(title, ends, _in_lanes(ends, [texts[0], texts[-1]], most_lanes=2), colour=colour)
    labels = [(place, text, 0) for place, text in zip(places[::stride], texts[::stride], strict=True)]
    return Ruler(title, places[::stride], labels, places, colour)


def _risk(nomogram: Nomogram, event: str, colour: str) -> Ruler:
    places = dict(zip(nomogram.risks, _places(nomogram.risk_points, nomogram.total_points[-1]), strict=True))
    # On a crowded axis, even odds is the label to keep.
    for left_out in ((), (0.4, 0.6), (0.3, 0.4, 0.6, 0.7)):
        risks = [risk for risk in places if risk not in left_out]
        labels = _in_lanes([places[risk] for risk in risks], [f"{risk:g}" for risk in risks], most_lanes=2)
        if len(labels) == len(risks):
            break
    return Ruler(f"Probability of\n{event}", [place for place, _, _ in labels], labels, colour=colour)


def _in_lanes(
    places: Sequence[float], texts: Sequence[str], *, most_lanes: int
) -> list[tuple[float, str, int]]:
    """Each label takes the nearest lane with room; a number that finds none is left off."""
    filled_to = [-np.inf] * most_lanes
    labels = []
    for place, text in sorted(zip(places, texts, strict=True)):
        half_width = CHARACTER_IN * len(text) / 2
        lane = next((lane for lane, end in enumerate(filled_to) if place - half_width >= end), None)
        if lane is not None:
            filled_to[lane] = place + half_width + LABEL_GAP_IN
            labels.append((place, text, lane))
    return labels


def _draw_ruler(axes: Axes, ruler: Ruler, line: float) -> None:
    axes.text(
        0.08, line, "\n".join(wrapped(part, 22) for part in ruler.title.splitlines()), va="center", size=8.5
    )
    span = [*ruler.ticks, *ruler.minor_ticks]
    axes.plot([min(span), max(span)], [line, line], color=ruler.colour, linewidth=1.0)
    lanes = {place: lane for place, _, lane in ruler.labels}
    main_side = -1 if ruler.tiers(0) == 0 else 1
    axes.vlines(ruler.minor_ticks, line, line + main_side * TICK_IN * 0.55, color=ruler.colour, linewidth=0.5)
    ends = [line + (-1 if lanes.get(place, 0) % 2 else 1) * TICK_IN for place in ruler.ticks]
    axes.vlines(ruler.ticks, line, ends, color=ruler.colour, linewidth=0.8)
    for place, text, lane in ruler.labels:
        side, reach = -1 if lane % 2 else 1, TICK_IN + TIER_IN * (lane // 2)
        if lane > 1:
            axes.vlines(place, line, line + side * reach, color=ruler.colour, linewidth=0.3, zorder=1)
        axes.text(place, line + side * (reach + 0.075), text, ha="center", va="center", size=LABEL_POINTS)
