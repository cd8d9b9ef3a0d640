"""What is already known of a visit's lesions: the user's masks and marks, and the rows that must stay."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from deltarad.commands.track.held_scans import HeldScans
from deltarad.criteria.readings import Role
from deltarad.errors import InputError, lesion_called
from deltarad.imaging.masks.segments import is_called_non_target
from deltarad.imaging.outline import Outline
from deltarad.study.lesions.visit_scans import ListedVisit, VisitScan
from deltarad.study.proposals.marks import Mark
from deltarad.study.proposals.proposal import DOUBTFUL, Finding, Proposal
from deltarad.tracking.outlining import proposing
from deltarad.tracking.outlining.prompt import Prompt

_LEAST_PRESENCE = 0.5


@dataclass(frozen=True, eq=False)
class Sighting:
    """An outline on one scan. `row` describes it, and need not be in the table yet."""

    scan: VisitScan
    outline: Outline
    row: Proposal

    def with_row(self, **changes: object) -> "Sighting":
        return replace(self, row=replace(self.row, **changes))  # type: ignore[arg-type]


def blank_row(visit: ListedVisit, scan: VisitScan, lesion: str, finding: Finding) -> Proposal:
    return Proposal(visit.patient, visit.timepoint, lesion, finding, reader=visit.reader, scan=scan.key)


def drawn_sightings(visit: ListedVisit, held: HeldScans) -> Iterator[Sighting]:
    for scan in visit.scans:
        for lesion in held.drawn(scan):
            role = (
                Role.NON_TARGET
                if is_called_non_target(lesion.name)
                else scan.drawn[lesion.mask_index][1].role
            )
            row = blank_row(visit, scan, lesion.name, Finding.MATCHED)
            yield Sighting(scan, lesion.outline, replace(row, label=lesion.name, role=_if_unusual(role)))


def proposed_sighting(visit: ListedVisit, row: Proposal, held: HeldScans) -> Sighting:
    if (scan := visit.scan_called(row.scan)) is None:
        raise row.other_scan()
    return Sighting(scan, held.proposed(scan, row), row)


def marked_sighting(visit: ListedVisit, mark: Mark, held: HeldScans) -> Sighting:
    """The outline from a line or a click, on the first of the visit's scans that holds it."""
    if held.settings.modality != "ct":
        raise mark.place.error("mark", "outlines are proposed on CT only.", "Give a mask for this lesion.")
    is_line = len(mark.points) == 2
    prompt = Prompt(line=(mark.points[0], mark.points[-1])) if is_line else Prompt(point=mark.points[0])
    refusals = []
    for scan in (scan for scan in visit.scans if mark.scan in ("", scan.key)):
        whole = held.whole(scan)
        try:
            proposed = proposing.propose_outline(whole, prompt)
        except InputError as error:
            refusals.append(str(error))
            continue
        doubt, reason = doubt_of(proposed)
        row = replace(
            blank_row(visit, scan, mark.lesion, Finding.PROPOSED),
            doubt=doubt,
            reason=reason,
            role=_if_unusual(mark.role),
            organ=mark.organ,
            method="line" if is_line else "click",
            mark=mark.text,
        )
        return Sighting(scan, proposed.outline, row)
    raise mark.place.error("mark", refusals[0])


def doubted_if_repeated(marked: Sighting, others: Sequence[Sighting]) -> Sighting:
    """Doubt a mark on a lesion that is outlined already, such as a line along its short axis."""
    if not _repeats(marked, others):
        return marked
    reason = "Another mark or outline is of the same lesion. Reject one of the two."
    return marked.with_row(doubt=1.0, reason=reason)


def without_repeats(firsts: Sequence[Sighting]) -> Iterator[Sighting]:
    """Leave out a target's second mark. If both were followed, one would seem to have vanished."""
    targets = [one for one in firsts if one.row.role is not Role.NON_TARGET]
    repeats = [one for at, one in enumerate(targets) if one.row.mark and _repeats(one, targets[:at])]
    return (one for one in firsts if one not in repeats)


def _repeats(sighting: Sighting, others: Sequence[Sighting]) -> bool:
    return any(one.scan == sighting.scan and one.outline.is_same_lesion(sighting.outline) for one in others)


def doubt_of(proposed: proposing.ProposedOutline) -> tuple[float, str]:
    """On the table's scale, with its reason if it is doubtful."""
    doubt = float(np.interp(proposed.doubt, (0, proposing.DOUBTFUL, 1), (0, DOUBTFUL, 1)))
    if proposed.presence < _LEAST_PRESENCE:
        return max(doubt, 1 - proposed.presence), "No clear lesion lies at the mark."
    return doubt, "Its edge is unclear." if doubt >= DOUBTFUL else ""


def free_name(taken: Collection[str], prefix: str = "") -> str:
    """`taken` is in lower case."""
    return next(name for number in count(1) if (name := f"{prefix}{number}") not in taken)


def check_one_mark_each(marks: Sequence[Mark]) -> None:
    first: dict[object, Mark] = {}
    for mark in (mark for mark in marks if mark.lesion):
        if (other := first.setdefault((mark.visit_key, mark.lesion.casefold()), mark)) is not mark:
            message = f"{lesion_called(mark.lesion)} at {mark.timepoint} is also marked on {other.place}."
            raise mark.place.error("lesion-twice", message, "Keep one line or click for each lesion.")


def _if_unusual(role: Role) -> Role | None:
    return None if role is Role.TARGET else role
