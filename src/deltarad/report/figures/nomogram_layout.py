"""Where a nomogram's lines and labels go, with no label over another."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from deltarad.modelling.nomogram import Axis, Nomogram, pretty
from deltarad.report.figures.style import INK, is_narrow, line_count, page_width, text_height, wrapped
from deltarad.report.number_text import significant
from deltarad.report.words import capitalised

EDGE_IN, TITLE_CHARACTER_IN = 0.08, 0.07
ROW_GAP_IN, TIER_IN, TICK_IN = 0.2, 0.135, 0.045
LABEL_POINTS, CHARACTER_IN, LABEL_GAP_IN = 7.5, 0.066, 0.05
TITLE_POINTS, LONGEST_LEVEL = 8.5, 26
LEAST_RISK_SHARE = 0.6


@dataclass(frozen=True)
class Stroke:
    x: tuple[float, float]
    y: tuple[float, float]
    width: float


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    text: str
    size: float
    is_centred: bool


@dataclass(frozen=True)
class Ruler:
    """One scale of a nomogram, with positions in inches.

    A label's lane is 0 just below the line, 1 just above it, 2 further below, and so on.
    """

    title: str
    ticks: Sequence[float]
    labels: Sequence[tuple[float, str, int]]
    minor_ticks: Sequence[float] = ()
    colour: str = INK

    def tiers(self, side: int) -> int:
        return max((lane // 2 + 1 for _, _, lane in self.labels if lane % 2 == side), default=0)


def lay_out(
    nomogram: Nomogram, titles: Sequence[str], event: str, colour: str
) -> tuple[list[Ruler], list[float], float]:
    """Return the rulers, how far down each one's line is, and the height of the whole."""
    total = total_ticks(nomogram)
    rulers = [_scale("Points", list(range(0, 101, 10)), lane=1, minor_steps=4)]
    rulers += [_term(title, axis, colour) for title, axis in zip(titles, nomogram.axes, strict=True)]
    rulers.append(_scale("Total points", total, lane=0, minor_steps=5))
    if nomogram.risks:
        rulers.append(_risk(nomogram, event, colour))
    lines, depth = [], 0.0
    for ruler in rulers:
        title = text_height(line_count(_title(ruler)), TITLE_POINTS)
        above, below = TIER_IN * ruler.tiers(1), TIER_IN * ruler.tiers(0)
        if is_narrow():
            above += title - 0.08
        else:
            above, below = max(above, title / 2 - ROW_GAP_IN), max(below, TIER_IN, title / 2)
        lines.append(depth + ROW_GAP_IN + above)
        depth = lines[-1] + below + 0.06
    return rulers, lines, depth + ROW_GAP_IN


def _span() -> tuple[float, float]:
    """Return the ends of a full ruler. Its title is above it on a narrow page, and otherwise to its left."""
    return (0.25, page_width() - 0.25) if is_narrow() else (1.95, page_width() - 0.45)


def _title(ruler: Ruler) -> str:
    if is_narrow():
        room = page_width() - 2 * EDGE_IN
        return wrapped(ruler.title.replace("\n", " "), int(room / TITLE_CHARACTER_IN))
    return "\n".join(wrapped(part, 22, lines=4) for part in ruler.title.splitlines())


def _centre(place: float, text: str) -> float:
    """Return a label's centre: its tick, unless it would pass the page's edge or run into the titles."""
    half_width, least = CHARACTER_IN * len(text) / 2, EDGE_IN / 2 if is_narrow() else 1.6
    return min(max(place, least + half_width), page_width() - EDGE_IN / 2 - half_width)


def total_ticks(nomogram: Nomogram) -> list[float]:
    """Return the ticks of the total points.

    They cover only the stretch where the probability changes, if that would be too short to read otherwise.
    """
    whole, risks = nomogram.total_points, nomogram.risk_points
    if len(risks) < 2 or risks[-1] - risks[0] >= LEAST_RISK_SHARE * whole[-1]:
        return whole
    return pretty(risks[0], risks[-1])


def axis_places(points: Sequence[float], scale: Sequence[float] = (0, 100)) -> list[float]:
    left, right = _span()
    return [left + (right - left) * (point - scale[0]) / (scale[-1] - scale[0]) for point in points]


def _scale(title: str, values: Sequence[float], *, lane: int, minor_steps: int) -> Ruler:
    places = axis_places(values, values)
    minor = np.linspace(*_span(), (len(values) - 1) * minor_steps + 1).tolist()
    labels = [(place, f"{value:g}", lane) for place, value in zip(places, values, strict=True)]
    room = CHARACTER_IN * max(len(text) for _, text, _ in labels) + LABEL_GAP_IN / 2
    return Ruler(title, places, labels[:: ceil(room / (places[1] - places[0]))], minor)


def _term(title: str, axis: Axis, colour: str) -> Ruler:
    places = axis_places(axis.points)
    texts = [
        capitalised(wrapped(tick, LONGEST_LEVEL, lines=1)) if isinstance(tick, str) else significant(tick, 9)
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
    places = dict(zip(nomogram.risks, axis_places(nomogram.risk_points, total_ticks(nomogram)), strict=True))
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
    """Give each label the nearest lane with room. A number that finds none is left off."""
    filled_to = [-np.inf] * most_lanes
    labels = []
    for place, text in sorted(zip(places, texts, strict=True)):
        centre, half_width = _centre(place, text), CHARACTER_IN * len(text) / 2
        lane = next((lane for lane, end in enumerate(filled_to) if centre - half_width >= end), None)
        if lane is not None:
            filled_to[lane] = centre + half_width + LABEL_GAP_IN
            labels.append((place, text, lane))
    return labels


def ruler_parts(ruler: Ruler, line: float) -> tuple[list[Stroke], list[Text]]:
    """Return a ruler's strokes and texts. Its line is the first stroke, and its title the first text."""
    title = _title(ruler)
    lift = 0.07 + TIER_IN * ruler.tiers(1) + text_height(line_count(title), TITLE_POINTS) / 2
    texts = [Text(EDGE_IN, line - lift * is_narrow(), title, TITLE_POINTS, is_centred=False)]
    span = [*ruler.ticks, *ruler.minor_ticks]
    strokes = [Stroke((min(span), max(span)), (line, line), 1.0)]

    def tick(place: float, length: float, width: float) -> None:
        strokes.append(Stroke((place, place), (line, line + length), width))

    lanes = {place: lane for place, _, lane in ruler.labels}
    for place in ruler.minor_ticks:
        tick(place, (-1 if ruler.tiers(0) == 0 else 1) * TICK_IN * 0.55, 0.5)
    for place in ruler.ticks:
        tick(place, (-1 if lanes.get(place, 0) % 2 else 1) * TICK_IN, 0.8)
    for place, text, lane in ruler.labels:
        side, reach = -1 if lane % 2 else 1, TICK_IN + TIER_IN * (lane // 2)
        if lane > 1:
            tick(place, side * reach, 0.3)
        texts.append(
            Text(_centre(place, text), line + side * (reach + 0.075), text, LABEL_POINTS, is_centred=True)
        )
    return strokes, texts
