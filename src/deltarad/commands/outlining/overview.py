"""All that a reader is shown of a patient. It has no field that could hold an outcome or a clinical fact."""

from dataclasses import dataclass

import numpy as np

from deltarad.cohort.lesion_table import State
from deltarad.commands.outlining.case import Case, Entry, scan_id
from deltarad.commands.outlining.display import Voxels, voxels_of
from deltarad.commands.outlining.measuring import VisitTotal, is_node
from deltarad.features.diameters import measure_diameters
from deltarad.imaging.outline import Outline
from deltarad.study.lesions.visit_scans import ListedVisit
from deltarad.study.proposals.proposal import DOUBTFUL

MISSING = "missing"


@dataclass(frozen=True)
class Sighting:
    """A lesion at one visit."""

    visit: str
    status: str
    """`drawn` by the user, `proposed`, `paired`, `accepted`, `missing`, or a state such as `vanished`."""
    is_waiting: bool
    is_doubtful: bool = False
    reason: str = ""
    scan: str | None = None
    point_mm: tuple[float, ...] | None = None
    """In the slice of its long axis, or where it should have been."""
    long_mm: float | None = None
    short_mm: float | None = None
    voxels: Voxels | None = None


@dataclass(frozen=True)
class LesionView:
    name: str
    role: str
    is_node: bool
    sightings: list[Sighting]


@dataclass(frozen=True)
class VisitView:
    name: str
    scans: list[str]
    faults: tuple[str, ...]


@dataclass(frozen=True)
class Place:
    """Where the patient stands among the others."""

    previous: str | None
    next: str | None
    next_waiting: str | None
    others_waiting: int


@dataclass(frozen=True)
class Overview:
    patient: str
    revision: str
    """An edit names the revision that it was made on, and is refused if that is not the latest."""
    visits: list[VisitView]
    lesions: list[LesionView]
    """Those with a doubtful proposal first, even once it is decided."""
    totals: list[VisitTotal]
    place: Place
    can_search: bool
    """Whether an accepted lesion has yet to be looked for at a later visit."""
    can_undo: bool
    can_redo: bool
    edited: str | None = None
    """The lesion that the edit just made concerned."""


def visit_views(case: Case) -> list[VisitView]:
    return [
        VisitView(
            one.timepoint, [scan_id(one, scan) for scan in one.scans], case.faults.get(one.timepoint, ())
        )
        for one in case.visits
    ]


def lesion_views(case: Case) -> list[LesionView]:
    def doubt(first: Entry) -> float:
        own = (row for row in case.rows if row.name.casefold() == first.name.casefold())
        return max((row.doubt or 0 for row in own if row.is_doubtful), default=0)

    return [
        LesionView(
            first.name,
            case.role(first.name),
            is_node(case, first.name),
            [one for visit in case.visits if (one := _sighting(case, first.name, visit))],
        )
        for first in sorted(case.firsts, key=doubt, reverse=True)
    ]


def _sighting(case: Case, lesion: str, visit: ListedVisit) -> Sighting | None:
    if (entry := case.entry(lesion, visit)) is None:
        return Sighting(visit.timepoint, MISSING, True) if case.is_missing(lesion, visit) else None
    outline, row = entry.outline, next(iter(entry.rows), None)
    axes = measure_diameters(outline) if outline else None
    return Sighting(
        visit.timepoint,
        _status(entry),
        entry.is_waiting,
        entry.doubt >= DOUBTFUL,
        row.reason if row and row.is_undecided else "",
        scan_id(visit, entry.scan) if entry.scan else None,
        _middle(outline, axes.slice_index) if outline and axes else row.centre_mm if row else None,
        round(axes.long_mm, 1) if axes else None,
        round(axes.short_mm, 1) if axes else None,
        voxels_of(outline) if outline else None,
    )


def _status(entry: Entry) -> str:
    if entry.state is not State.MEASURED:
        return entry.state.word
    if any(row.has_mask for row in entry.rows):
        return "proposed" if entry.is_waiting else "accepted"
    return "paired" if entry.is_waiting else "drawn"


def _middle(outline: Outline, slice_index: int) -> tuple[float, ...]:
    centre = np.argwhere(outline.inside[slice_index]).mean(axis=0)
    return tuple(outline.grid.to_world(np.add(outline.box.start, (slice_index, *centre))).tolist())
