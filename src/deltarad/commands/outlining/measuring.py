"""A patient's diameters, sums and RECIST 1.1 response, from their outlines as they now stand."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from deltarad.commands.outlining.case import Case, Entry
from deltarad.criteria.course import departures_at_baseline
from deltarad.criteria.readings import LYMPH_NODE, Assessment, Reading, Role, Seen
from deltarad.criteria.recist import findings_by_visit
from deltarad.features.diameters import measure_diameters
from deltarad.study.assessments.entries import organ_key
from deltarad.study.assessments.masks import SEEN, recist_diameter
from deltarad.study.lesions.visit_scans import ListedVisit


@dataclass(frozen=True)
class VisitTotal:
    visit: str
    sum_mm: Decimal | None
    """Of the targets, if all are measured."""
    response: str
    reason: str
    is_provisional: bool
    """Whether anything up to this visit still waits for a decision."""


def organ_of(case: Case, lesion: str) -> str:
    return next((organ_key(entry.organ) for entry in case.course(lesion) if entry.organ), "")


def is_node(case: Case, lesion: str) -> bool:
    return organ_of(case, lesion) == LYMPH_NODE


def reading_of(case: Case, entry: Entry) -> Reading:
    role, organ = case.role(entry.name), organ_of(case, entry.name)
    name = case.course(entry.name)[0].name
    if entry.outline is None:
        return Reading(name, role, seen=SEEN.get(entry.state, Seen.NOT_EVALUATED), organ=organ)
    axes = measure_diameters(entry.outline)
    return Reading(name, role, recist_diameter(axes.long_mm, axes.short_mm, organ), organ=organ)


def visit_totals(case: Case) -> Iterator[VisitTotal]:
    """Yield each visit's sum of diameters and response, or nothing if the baseline has no lesion."""
    baseline, *followups = (_assessment(case, visit) for visit in case.visits)
    if not baseline.readings:
        return
    is_provisional = is_open(case, case.visits[0])
    total = baseline.target_sum if baseline.of(Role.TARGET) else None
    yield VisitTotal(
        case.visits[0].timepoint, total, "", "; ".join(departures_at_baseline(baseline)), is_provisional
    )
    for visit, found in zip(case.visits[1:], findings_by_visit(baseline, followups), strict=True):
        is_provisional = is_provisional or is_open(case, visit)
        total = found.target.sum_mm if found.target.is_complete else None
        yield VisitTotal(visit.timepoint, total, found.overall, found.reason, is_provisional)


def _assessment(case: Case, visit: ListedVisit) -> Assessment:
    # RECIST at a visit needs only the order of the visits, so their dates stay off the screen.
    readings = (reading_of(case, entry) for entry in case.entries if entry.visit is visit)
    return Assessment(case.visits.index(visit), tuple(readings))


def is_open(case: Case, visit: ListedVisit) -> bool:
    """Whether the visit has a fault, an undecided proposal or a lesion that is not accounted for."""
    return (
        visit.timepoint in case.faults
        or any(entry.is_waiting for entry in case.entries if entry.visit is visit)
        or any(case.is_missing(first.name, visit) for first in case.firsts)
    )
