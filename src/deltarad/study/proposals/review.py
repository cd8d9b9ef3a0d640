"""Each proposal with pictures of its lesion at both visits, for the review page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from deltarad.cohort.lesion_table import State
from deltarad.errors import Place, Problems
from deltarad.features.record import LesionRecord, MaskRequest, ScanRecord, Spot
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.lesions.scans import Scan
from deltarad.study.lesions.visit_scans import ListedVisit, VisitScan
from deltarad.study.proposals.proposal import Proposal, by_patient, standing

_SPOT_MM = 40.0
_Pictured = Sequence[tuple[ListedVisit, Scan, ScanRecord]]


@dataclass(frozen=True)
class ReviewedProposal:
    proposal: Proposal
    first_timepoint: str
    first: LesionRecord | None
    """The lesion where it was first outlined, unless that is here."""
    outlined: LesionRecord | None
    place: LesionRecord | None
    """If it has no outline here: `first`, with pictures of where it should have been."""


def review_proposals(
    visits: Mapping[str, Sequence[ListedVisit]],
    proposals: Sequence[Proposal],
    reader: ScanReader,
    problems: Problems,
) -> list[ReviewedProposal]:
    """The undecided proposals: the doubtful first, and those that only confirm a label last."""
    rows = {
        patient: own
        for patient, own in by_patient(standing(proposals)).items()
        if patient in visits and any(one.is_undecided for one in own)
    }
    scans = {
        _scan(visit, scan, rows[patient], reader): visit
        for patient in rows
        for visit in visits[patient]
        for scan in visit.scans
    }
    pictured: dict[str, list[tuple[ListedVisit, Scan, ScanRecord]]] = {}
    wanted = [scan for scan in scans if scan.masks or scan.spots]
    for scan, record in reader.extract(wanted, problems, features=False, pictures=True):
        pictured.setdefault(scan.patient, []).append((scans[scan], scan, record))
    reviewed = [one for patient, own in pictured.items() for one in _reviewed(rows[patient], own)]
    return sorted(
        reviewed,
        key=lambda one: (not one.proposal.is_doubtful, one.proposal.changes_nothing, one.proposal.patient),
    )


def _scan(visit: ListedVisit, scan: VisitScan, rows: Sequence[Proposal], reader: ScanReader) -> Scan:
    """With the user's own masks, and then the proposed ones."""
    here = [one for one in rows if one.visit_key == visit.key and visit.scan_called(one.scan) == scan]
    like = Observation(visit.patient, Place(patient=visit.patient), visit.timepoint, visit.visit)
    masks = [
        (MaskRequest(study_path(reader.folder, one.mask), None, one.name), replace(like, proposal=one))
        for one in here
        if one.has_mask
    ]
    masks = [*scan.drawn, *masks]
    spots = [Spot(one.centre_mm, _SPOT_MM) for one in here if one.centre_mm and not _has_outline(one)]
    observations = tuple(row for _, row in masks) or (like,)
    requests = tuple(mask for mask, _ in masks)
    return Scan(scan.image.path, requests, observations, scan.image.acquisition, spots=tuple(spots))


def _has_outline(proposal: Proposal) -> bool:
    return proposal.has_mask or (bool(proposal.label) and proposal.state is State.MEASURED)


def _outlines(
    rows: Sequence[Proposal], pictured: _Pictured
) -> tuple[dict[object, LesionRecord], dict[str, tuple[str, LesionRecord]]]:
    """Each row's outline by its key, and each lesion's first visit and outline by its name."""
    outlines: dict[object, LesionRecord] = {}
    firsts: dict[str, tuple[str, LesionRecord]] = {}
    for visit, scan, record in pictured:
        by_label = {one.label.casefold(): one for one in rows if one.visit_key == visit.key and one.label}
        named = {}
        for lesion in record.lesions:
            row = scan.rows[lesion.mask_index].proposal or by_label.get(lesion.name.casefold())
            named[(row.name if row else lesion.name).casefold()] = visit.timepoint, lesion
            outlines[row and row.key] = lesion
        firsts = named | firsts
    return outlines, firsts


def _reviewed(rows: Sequence[Proposal], pictured: _Pictured) -> Iterator[ReviewedProposal]:
    outlines, firsts = _outlines(rows, pictured)
    spots = {
        spot.centre_mm: views
        for _, scan, record in pictured
        for spot, views in zip(scan.spots, record.spots, strict=True)
    }
    for row in (row for row in rows if row.is_undecided):
        timepoint, first = firsts.get(row.matches.casefold(), ("", None))
        outlined = outlines.get(row.key) if _has_outline(row) else None
        views = None if outlined or row.centre_mm is None else spots.get(row.centre_mm)
        place = replace(first, thumbnails=views, locator=None) if first and views else None
        yield ReviewedProposal(row, timepoint, first, outlined, place)
