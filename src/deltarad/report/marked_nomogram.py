"""The report's nomogram with one patient's place on each axis, laid out for a page to draw as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from deltarad.modelling.card import ModelCard
from deltarad.modelling.explanation import Driver
from deltarad.modelling.nomogram import Nomogram
from deltarad.report.figures.nomogram_layout import (
    Ruler,
    axis_places,
    lay_out,
    ruler_parts,
    total_ticks,
)
from deltarad.report.figures.style import INK, page_width
from deltarad.report.templating import render_part

# Axes are drawn to a hundredth of a point.
_ON_THE_AXIS_IN = 0.001


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    text: str
    beyond: int
    """-1 or 1 for a value past that end of its axis, where the mark then stands."""
    guide_to: float | None


@dataclass(frozen=True)
class MarkedNomogram:
    """A nomogram's axes and one patient's marks on them, in inches from the top left."""

    width: float
    height: float
    axes: str
    """As SVG elements."""
    marks: list[Mark]


def mark_nomogram(card: ModelCard, terms: Sequence[Driver], probability: str) -> MarkedNomogram | None:
    nomogram = card.nomogram
    if nomogram is None:
        return None
    rulers, lines, height, axes = _axes(nomogram.model_dump_json(), tuple(card.term_titles), card.event)
    points = [term.points or 0.0 for term in terms]
    marks = [
        _mark(rulers[at], lines[at], place, f"{own:z.0f}", lines[0])
        for at, (own, place) in enumerate(zip(points, axis_places(points), strict=True), start=1)
    ]
    (total,), at = axis_places([sum(points)], total_ticks(nomogram)), len(terms) + 1
    marks.append(_mark(rulers[at], lines[at], total, f"{sum(points):z.0f}", None))
    if nomogram.risks:
        marks.append(_mark(rulers[-1], lines[-1], total, probability, lines[at]))
    return MarkedNomogram(page_width(), height, axes, marks)


@lru_cache(maxsize=8)
def _axes(
    nomogram_json: str, titles: tuple[str, ...], event: str
) -> tuple[list[Ruler], list[float], float, str]:
    """Lay out a model's axes and draw them as SVG, once for all of its patients."""
    rulers, lines, height = lay_out(Nomogram.model_validate_json(nomogram_json), titles, event, INK)
    parts = [ruler_parts(ruler, line) for ruler, line in zip(rulers, lines, strict=True)]
    return rulers, lines, height, render_part("nomogram_axes.html", axes=parts)


def _mark(ruler: Ruler, line: float, place: float, text: str, guide_to: float | None) -> Mark:
    span = [*ruler.ticks, *ruler.minor_ticks]
    beyond = int(place > max(span) + _ON_THE_AXIS_IN) - int(place < min(span) - _ON_THE_AXIS_IN)
    return Mark(
        min(max(place, min(span)), max(span)),
        line,
        text.replace("-", "−"),
        beyond,
        None if beyond else guide_to,
    )
