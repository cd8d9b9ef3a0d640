"""Which of a visit's series to measure on: the one most like the outlined one, or else the best."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from deltarad.imaging.dicom.technique import (
    ARTERIAL,
    CONTRAST,
    DELAYED,
    REGIONS,
    UNENHANCED,
    VENOUS,
    Technique,
)

PREFERRED = "Preferred."
TIED = "As good as the preferred one, by what the headers say."
# Thinner slices add noise, and little detail that resampling keeps.
_THIN_MM = 1.0
# Headers often name only one of the regions that a long scan covers.
_ONE_REGION_MM = 400
_PHASE_ORDER = {VENOUS: 0, CONTRAST: 1, ARTERIAL: 2, DELAYED: 3}


@dataclass(frozen=True)
class Rule:
    """The lower the `cost`, the better. `reason` is said of a series that loses by it."""

    cost: Callable[[Technique], float]
    reason: str


def fault_of(technique: Technique, like: Technique) -> str:
    """What rules a series out altogether. Whatever was outlined once can be outlined again."""
    if technique.fault and technique.fault != like.fault:
        return technique.fault
    if _regions_apart(technique, like) > 1 and technique.length_mm < _ONE_REGION_MM:
        return f"of the {' and '.join(technique.regions)}, not the {' and '.join(like.regions)}"
    return ""


def ranked(techniques: Sequence[Technique], like: Technique) -> list[tuple[int, str]]:
    """Return each one's index, the best first, with why it is or is not preferred. Ties keep their order.

    `like` is the series to match, of which anything may be unknown.
    """
    rules = _rules(techniques, like)
    costs = [[rule.cost(one) for rule in rules] for one in techniques]
    faults = [fault_of(one, like) for one in techniques]
    order = sorted(range(len(techniques)), key=lambda at: (bool(faults[at]), costs[at]))

    def reason(at: int) -> str:
        if faults[at]:
            return f"It is {faults[at]}."
        lost = (rule for rule, own, best in zip(rules, costs[at], costs[order[0]], strict=True) if own > best)
        return PREFERRED if at == order[0] else next((rule.reason for rule in lost), TIED)

    return [(at, reason(at)) for at in order]


def _rules(techniques: Sequence[Technique], like: Technique) -> list[Rule]:
    """In order: the first that tells two series apart decides."""
    length_mm = like.length_mm or max((one.length_mm for one in techniques if not one.fault), default=0)
    rules = [
        Rule(lambda one: _region_cost(one, like), "It is of another part of the body."),
        Rule(lambda one: one.sequence != like.sequence, "It is another sequence or kind of image."),
        Rule(lambda one: one.is_derived > like.is_derived, "It is a reformat, and not the original."),
        Rule(lambda one: one.length_mm < length_mm / 2, "It covers much less of the body."),
    ]
    if like.slices:
        rules += [
            Rule(lambda one: _phase_cost(one, like), "Its contrast phase is less like the other visit's."),
            Rule(lambda one: one.is_sharp != like.is_sharp, "Its kernel is less like the other visit's."),
            Rule(lambda one: _thickness_cost(one, like), "Its slices are less like the other visit's."),
            Rule(lambda one: one.kernel != like.kernel, "Its kernel is not the other visit's."),
        ]
    return [
        *rules,
        Rule(lambda one: one.is_sharp, "Its kernel is sharp, which adds noise."),
        Rule(lambda one: _PHASE_ORDER.get(one.phase, len(_PHASE_ORDER)), "It is not in the venous phase."),
        Rule(lambda one: round(max(one.thickness_mm, _THIN_MM), 1), "Its slices are thicker."),
        Rule(lambda one: -round(one.length_mm / 20), "It covers less of the body."),
    ]


def _regions_apart(one: Technique, other: Technique) -> int:
    """0 if they share a region or either is unknown, 1 for neighbours such as the chest and the abdomen."""
    order = list(REGIONS)
    return min((abs(order.index(a) - order.index(b)) for a in one.regions for b in other.regions), default=0)


def _region_cost(one: Technique, like: Technique) -> int:
    return min(_regions_apart(one, like), 1)


def _phase_cost(one: Technique, like: Technique) -> int:
    if not (like.phase or like.modality):
        # A file's name that is silent on contrast says nothing of it.
        return bool(one.phase)
    phases = {one.phase or UNENHANCED, like.phase or UNENHANCED}
    if len(phases) == 1:
        return 0
    # A header that is silent on contrast may yet be of an enhanced scan.
    if UNENHANCED in phases:
        return 4 if one.phase and like.phase else 3
    return 1 if CONTRAST in phases else 2


def _thickness_cost(one: Technique, like: Technique) -> float:
    if not (one.thickness_mm and like.thickness_mm):
        return math.inf
    return round(abs(math.log(one.thickness_mm / like.thickness_mm)), 1)
