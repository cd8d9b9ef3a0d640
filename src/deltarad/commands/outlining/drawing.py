"""From a line, a click or a stroke to the lesion's next outline."""

from dataclasses import dataclass, replace

from deltarad.commands.outlining.brush import stroke, without
from deltarad.commands.outlining.case import Case, find_scan, rows_for
from deltarad.commands.outlining.clicks import corrected
from deltarad.commands.outlining.deciding import Change
from deltarad.commands.outlining.edits import Click, Draw, Stroke
from deltarad.commands.outlining.reading import Reader
from deltarad.commands.track.sightings import doubt_of
from deltarad.errors import InputError, lesion_called, lesion_title
from deltarad.imaging.outline import Outline, joined
from deltarad.imaging.whole_scan import WholeScan
from deltarad.study.lesions.visit_scans import ListedVisit, VisitScan
from deltarad.study.proposals.proposal import Decision, Finding, Proposal
from deltarad.study.proposals.saving import as_proposed
from deltarad.tracking.outlining import proposing
from deltarad.tracking.outlining.prompt import Prompt

UNSAVED = "\0"
"""The `mask` cell of an outline that has no file yet. No file can have this name."""


@dataclass(frozen=True)
class Drawing:
    change: Change
    scan: VisitScan
    outline: Outline


def draw(reader: Reader, case: Case, edit: Draw | Click | Stroke) -> Drawing:
    """Work out the outline and the rows that a line, click or stroke gives, without saving them."""
    visit, scan = find_scan(case.visits, edit.scan)
    lesion = _lesion(case, edit.lesion, visit)
    if not isinstance(edit, Stroke) and reader.listing().settings.extraction.modality != "ct":
        raise InputError("Outlines are proposed on CT only. Paint this one with the brush.")
    entry, whole = case.entry(lesion, visit), reader.whole(scan)
    rows = rows_for(case, lesion, visit, scan)
    rows = [replace(row, scan=scan.key) for row in rows]
    if isinstance(edit, Draw):
        return _proposed(rows, scan, whole, edit)
    before = entry.outline if entry and entry.scan == scan else None
    outline = _edited(whole, before, edit)
    if outline is None:
        raise InputError(
            "That would leave nothing of the outline. Reject it, or mark the lesion as vanished."
        )
    if not (before and rows[0].has_mask):
        rows = [replace(row, method="brush", voxels=None, doubt=None, reason="") for row in rows]
    # The size and centre stay those that the network proposed, by which the report knows an edit.
    return _drawing(rows, scan, outline)


def _drawing(rows: list[Proposal], scan: VisitScan, outline: Outline) -> Drawing:
    first = rows[0]
    finding = Finding.NEW if first.finding is Finding.NEW else Finding.PROPOSED
    rows = [replace(row, finding=finding, mask=UNSAVED, decision=Decision.UNDECIDED) for row in rows]
    return Drawing(
        Change(first.name, f"{lesion_called(first.name)} at {first.timepoint}", rows), scan, outline
    )


def _lesion(case: Case, name: str | None, visit: ListedVisit) -> str:
    if name is None:
        return case.unused_name(visit)
    if not (course := case.course(name)):
        raise InputError(f"This patient has no {lesion_called(name)}.")
    if case.visits.index(visit) < case.visits.index(course[0].visit):
        raise InputError(
            f"{lesion_title(name)} is new at {course[0].visit.timepoint}. If it was there before, add it "
            "here as a further lesion, and then pair the two."
        )
    return course[0].name


def _proposed(rows: list[Proposal], scan: VisitScan, whole: WholeScan, edit: Draw) -> Drawing:
    first, *others = edit.points_mm
    proposed = proposing.propose_outline(
        whole, Prompt(line=(first, others[0])) if others else Prompt(point=first)
    )
    doubt, reason = doubt_of(proposed)
    rows = [replace(row, doubt=doubt, reason=reason, method="line" if others else "click") for row in rows]
    # Were it taken for the outline of the row's mark, `track` would replace it.
    rows = [row if row.mark else as_proposed(row, proposed.outline) for row in rows]
    return _drawing(rows, scan, proposed.outline)


def _edited(scan: WholeScan, before: Outline | None, edit: Click | Stroke) -> Outline | None:
    if before is None and edit.action != "paint":
        raise InputError("The lesion has no outline on this scan yet. Draw a line across it first.")
    if isinstance(edit, Click):
        assert before is not None
        return corrected(scan, before, edit.points_mm[0], includes=edit.action == "include")
    if (painted := stroke(scan.grid, edit.axis, edit.points_mm, edit.radius_mm)) is None:
        raise InputError("The stroke lies outside the scan.")
    if before is None:
        return painted
    return joined([before, painted]) if edit.action == "paint" else without(before, painted)
