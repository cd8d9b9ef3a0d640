"""Match the outlined lesions of two visits by where they lie in the body, whatever their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from deltarad.arrays import Floats, Point
from deltarad.imaging.geometry import Grid
from deltarad.imaging.outline import Outline
from deltarad.tracking.layout import Layout, Pairing, Sighting
from deltarad.tracking.places import (
    AT_THE_EDGE,
    OUTSIDE,
    UNRELIABLE,
    as_point,
    is_at_edge,
    lies_in,
    radius_mm,
    sample_points,
    touches,
)
from deltarad.tracking.registration.registering import Registration

# How far beyond the larger one's radius the centres of one lesion may lie, by whether the place was found.
_SLACK_MM, _UNRELIABLE_SLACK_MM = 10.0, 20.0
_PART_OF = 0.3
_SIZE_WEIGHT = 0.15
_UNPAIRED_COST = 1.3
_CLEAR_LEAD = 0.2
_SURE, _DOUBTFUL, _UNREGISTERED = 0.1, 0.6, 0.8


@dataclass(frozen=True)
class Match:
    finding: Literal["matched", "merged", "vanished", "new", "not found"]
    earlier: int | None
    """Its index among the earlier outlines; None for a new lesion."""
    later: int | None
    """Its index among the later outlines. If merged, that of the mass, whose largest part is matched."""
    centre_mm: Point | None
    """At follow-up: the later outline's centre, or else the registered place."""
    doubt: float
    """From 0 to 1. From 0.5 it is doubtful, and has a reason."""
    reason: str = ""


def match_outlines(
    registration: Registration,
    earlier: Sequence[Outline],
    later: Sequence[Outline],
    followup_grid: Grid,
    named: Pairing | None = None,
) -> list[Match]:
    """The earlier lesions in their order, then the new ones. One that split is matched to each part.

    `named` pairs the lesions of equal names. It only settles a close call, where the registration failed.
    """
    if registration.failure:
        return _match_by_layout(earlier, later, named or {})
    pairs = _Pairs(registration, earlier, later)
    links = pairs.links()
    matches = []
    for index in range(len(earlier)):
        own = [pairs.linked(link, links) for link in links if link[0] == index]
        matches += own or [pairs.gone(index, followup_grid)]
    seen = {index for _, index in links}
    return matches + [pairs.new(index) for index in range(len(later)) if index not in seen]


class _Pairs:
    """Every earlier lesion against every later one. Arrays are earlier x later."""

    def __init__(self, registration: Registration, earlier: Sequence[Outline], later: Sequence[Outline]):
        self.registration = registration
        before, self.after = (
            np.reshape([one.centroid_mm for one in visit], (-1, 3)) for visit in (earlier, later)
        )
        self.expected = registration.map_points(before)
        self.is_reliable = registration.is_reliable_at(before)
        self.radii, later_radii = (np.array([radius_mm(one) for one in visit]) for visit in (earlier, later))
        slack = np.where(self.is_reliable, _SLACK_MM, _UNRELIABLE_SLACK_MM)[:, None]
        distances = np.linalg.norm(self.expected[:, None] - self.after, axis=2)
        self.misfits = distances / (slack + np.maximum(self.radii[:, None], later_radii))
        first, second = ([sample_points(one) for one in visit] for visit in (earlier, later))
        self.within_later = _shares([registration.map_points(points) for points in first], later)
        self.within_earlier = _shares([registration.map_back(points) for points in second], earlier).T
        self.overlaps = np.maximum(self.within_later, self.within_earlier)
        size_changes = np.abs(np.log(later_radii / self.radii[:, None]))
        self.costs = self.misfits + _SIZE_WEIGHT * np.minimum(size_changes, 2) - 0.5 * self.overlaps

    def links(self) -> list[tuple[int, int]]:
        """The best one-to-one pairs; then the parts of lesions that merged or split."""
        is_possible = (self.misfits < 1) | (self.overlaps >= _PART_OF)
        rows, columns = linear_sum_assignment(np.where(is_possible, self.costs - _UNPAIRED_COST, 0))
        links = [(int(i), int(j)) for i, j in zip(rows, columns, strict=True) if is_possible[i, j]]
        merged = _parts(self.within_later, {i for i, _ in links})
        split = _parts(self.within_earlier.T, {j for _, j in links})
        return sorted({*links, *merged, *((i, j) for j, i in split)})

    def linked(self, link: tuple[int, int], links: Sequence[tuple[int, int]]) -> Match:
        index, partner = link
        parts = [i for i, j in links if j == partner]
        is_largest = index == max(parts, key=lambda part: self.radii[part])
        doubt, reason = self._doubt(link, links)
        centre = as_point(self.after[partner])
        return Match("matched" if is_largest else "merged", index, partner, centre, doubt, reason)

    def _doubt(self, link: tuple[int, int], links: Sequence[tuple[int, int]]) -> tuple[float, str]:
        index, partner = link
        related = [(i, j) for i, j in links if i == index or j == partner]
        if len(related) > 1:
            is_split = sum(i == index for i, _ in related) > 1
            return (
                0.5,
                "It seems to have split." if is_split else "It seems to have merged with another lesion.",
            )
        if not self.is_reliable[index]:
            return _DOUBTFUL, UNRELIABLE
        rivals = [*np.delete(self.costs[index], partner), *np.delete(self.costs[:, partner], index)]
        if min(rivals, default=np.inf) < self.costs[link] + _CLEAR_LEAD:
            return _DOUBTFUL, "Another lesion nearby fits about as well."
        doubt = float(np.clip(0.8 * self.misfits[link] * (1 - self.overlaps[link]), 0.02, 1))
        distance = np.linalg.norm(self.expected[index] - self.after[partner])
        return doubt, f"It lies {distance:.0f} mm from where it was expected." * (doubt >= 0.5)

    def gone(self, index: int, followup_grid: Grid) -> Match:
        centre = as_point(self.expected[index])
        if not lies_in(followup_grid, self.expected[index]):
            return Match("not found", index, None, centre, _DOUBTFUL, OUTSIDE)
        if is_at_edge(followup_grid, self.expected[index], self.radii[index]):
            return Match("vanished", index, None, centre, _DOUBTFUL, AT_THE_EDGE)
        if not self.is_reliable[index]:
            return Match("vanished", index, None, centre, _DOUBTFUL, UNRELIABLE)
        if self.misfits[index].min(initial=np.inf) < 1.25:
            return Match("vanished", index, None, centre, _DOUBTFUL, "Another outline lies near its place.")
        return Match("vanished", index, None, centre, _SURE)

    def new(self, index: int) -> Match:
        centre, source = as_point(self.after[index]), self.registration.map_back(self.after[index])
        if not self.registration.is_reliable_at(source)[0]:
            reason = "Its place was not found in the earlier scan, which may not reach so far."
            return Match("new", None, index, centre, _DOUBTFUL, reason)
        if self.misfits[:, index].min(initial=np.inf) < 1.25:
            return Match("new", None, index, centre, _DOUBTFUL, "An earlier lesion lay near its place.")
        return Match("new", None, index, centre, _SURE)


def _shares(clouds: Sequence[Floats], outlines: Sequence[Outline]) -> Floats:
    """Clouds x outlines: the share of each cloud of points that touches each outline."""
    shares = np.zeros((len(clouds), len(outlines)))
    for column, outline in enumerate(outlines if clouds else ()):
        is_touching = np.split(touches(outline, np.concatenate(clouds)), np.cumsum([*map(len, clouds)])[:-1])
        shares[:, column] = [part.mean() for part in is_touching]
    return shares


def _parts(shares: Floats, paired: set[int]) -> list[tuple[int, int]]:
    """Each unpaired row that lies largely within a column, with that column."""
    unpaired = [row for row in range(len(shares)) if row not in paired]
    return [(row, int(shares[row].argmax())) for row in unpaired if shares[row].max(initial=0) >= _PART_OF]


def _match_by_layout(earlier: Sequence[Outline], later: Sequence[Outline], named: Pairing) -> list[Match]:
    first, second = (
        [Sighting("", one.centroid_mm, 2 * radius_mm(one)) for one in visit] for visit in (earlier, later)
    )
    pairing = Layout(first, second).best_pairing(named) if first and second else {}
    reason = "The scans could not be registered, so this rests on the lesions' relative positions and sizes."
    centres = [as_point(one.centre_mm) for one in second]
    matches = [
        Match("matched", i, pairing[i], centres[pairing[i]], _UNREGISTERED, reason)
        if i in pairing
        else Match("not found", i, None, None, _UNREGISTERED, reason)
        for i in range(len(first))
    ]
    unpaired = [j for j in range(len(second)) if j not in pairing.values()]
    return matches + [Match("new", None, j, centres[j], _UNREGISTERED, reason) for j in unpaired]
