"""One patient as the folder now has them: each lesion at each visit, from the masks and the proposals."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256

from deltarad.cohort.lesion_table import State
from deltarad.commands.outlining.reading import Reader
from deltarad.commands.track.sightings import blank_row, free_name
from deltarad.criteria.readings import Role
from deltarad.errors import InputError, Problems, lesion_called
from deltarad.files import digest
from deltarad.imaging.masks.segments import is_called_non_target
from deltarad.imaging.outline import Outline, joined
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.lesions.visit_scans import ListedVisit, VisitScan
from deltarad.study.proposals.following import OUTLINED_ANEW, follows_another
from deltarad.study.proposals.proposal import Decision, Finding, Proposal, standing


@dataclass(frozen=True)
class Entry:
    """One lesion at one visit. A split lesion has a row of `proposals.csv` for each piece."""

    name: str
    visit: ListedVisit
    scan: VisitScan | None
    outline: Outline | None
    state: State = State.MEASURED
    role: Role = Role.TARGET
    organ: str = ""
    rows: tuple[Proposal, ...] = ()
    label: str = ""
    """Its name in the user's own mask, if it is there."""

    @property
    def is_waiting(self) -> bool:
        return any(row.is_undecided and not row.changes_nothing for row in self.rows)

    @property
    def doubt(self) -> float:
        return max((row.doubt or 0 for row in self.rows if row.is_undecided), default=0)


@dataclass
class Case:
    patient: str
    visits: list[ListedVisit]
    rows: list[Proposal]
    """All the patient's, with the rejected."""
    revision: str
    """Changes whenever anything does that an edit may rest on."""
    entries: list[Entry] = field(default_factory=list)
    faults: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By time point, why some of its files cannot be read."""

    @property
    def firsts(self) -> list[Entry]:
        """Each lesion's entry at the visit where it first appears."""
        firsts: dict[str, Entry] = {}
        for entry in self.entries:
            firsts.setdefault(entry.name.casefold(), entry)
        return list(firsts.values())

    def course(self, lesion: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.name.casefold() == lesion.casefold()]

    def entry(self, lesion: str, visit: ListedVisit) -> Entry | None:
        return next((entry for entry in self.course(lesion) if entry.visit is visit), None)

    def followed_by(self, row: Proposal) -> Outline | None:
        """The first outline of the lesion that the row matches, if that is at another visit."""
        course = self.course(row.matches) if row.matches else []
        return course[0].outline if course and course[0].visit.key != row.visit_key else None

    def role(self, lesion: str) -> Role:
        first = self.course(lesion)[0]
        return first.role if first.visit is self.visits[0] else Role.NEW

    def is_missing(self, lesion: str, visit: ListedVisit) -> bool:
        """Whether a lesion of an earlier visit has neither an outline nor a state at this one."""
        course = self.course(lesion)
        if not course or self.entry(lesion, visit) or visit.timepoint in self.faults:
            return False
        is_later = self.visits.index(visit) > self.visits.index(course[0].visit)
        # The user's own masks need not outline non-targets again.
        return is_later and (visit.awaits_outlines or self.role(lesion) is not Role.NON_TARGET)

    def unused_name(self, visit: ListedVisit) -> str:
        taken = {name.casefold() for row in self.rows for name in (row.name, row.lesion, row.label)}
        taken |= {name.casefold() for entry in self.entries for name in (entry.name, entry.label)}
        return free_name(taken, "" if visit is self.visits[0] else "new ")


def scan_id(visit: ListedVisit, scan: VisitScan) -> str:
    return f"{scan.key} {visit.timepoint}"


def find_scan(visits: list[ListedVisit], wanted: str) -> tuple[ListedVisit, VisitScan]:
    for visit in visits:
        for scan in visit.scans:
            if scan_id(visit, scan) == wanted:
                return visit, scan
    raise InputError("This scan is no longer in the study. Load the page again.")


def visits_of(reader: Reader, patient: str) -> list[ListedVisit]:
    listing = reader.listing()
    _raise_own(listing.problems, patient)
    if patient not in listing.visits:
        raise InputError(f"The study has no scans of patient {patient}, or the patient is excluded.")
    return listing.visits[patient]


def read_case(reader: Reader, patient: str) -> Case:
    """Read one patient's lesions at every visit, from their masks, proposals and stated states."""
    visits, table = visits_of(reader, patient), reader.proposals()
    _raise_own(table.problems, patient)
    rows = table.by_patient.get(patient, [])
    case = Case(patient, visits, rows, _revision(reader, visits, rows))
    for visit in visits:
        problems = Problems()
        own = [_reopened_if_astray(row, case) for row in standing(rows) if row.visit_key == visit.key]
        case.entries += _visit_entries(reader, visit, own, problems)
        if problems.errors:
            case.faults[visit.timepoint] = tuple(map(str, problems.errors))
        case.entries += _stated_entries(case, visit, reader.listing().settings.visits.absent_means_vanished)
    return case


def _reopened_if_astray(row: Proposal, case: Case) -> Proposal:
    """Show an accepted row as undecided if its name now belongs to another lesion of an earlier visit."""
    first = case.followed_by(row) if row.is_accepted and row.followed_mm else None
    return row.reopened(OUTLINED_ANEW) if first and follows_another(row, first) else row


def _raise_own(problems: Problems, patient: str) -> None:
    if own := [problem for problem in problems.errors if problem.patient == patient]:
        raise InputError(*own)


def _revision(reader: Reader, visits: list[ListedVisit], rows: list[Proposal]) -> str:
    masks = [digest(study_path(reader.folder, row.mask)) if row.mask else "" for row in rows]
    cells = sorted(
        f"{replace(row, line=None, mask='')} {mask}" for row, mask in zip(rows, masks, strict=True)
    )
    scans = [(visit.timepoint, visit.states, *map(reader.stamp, visit.scans)) for visit in visits]
    return sha256(repr((cells, scans)).encode()).hexdigest()[:16]


def _visit_entries(
    reader: Reader, visit: ListedVisit, rows: list[Proposal], problems: Problems
) -> list[Entry]:
    drawn = {entry.label.casefold(): entry for entry in _drawn_entries(reader, visit, problems)}
    by_name: dict[str, list[Proposal]] = {}
    for row in rows:
        if row.name.casefold() not in visit.states or row.is_accepted:
            by_name.setdefault(row.name.casefold(), []).append(row)
    claimed = {row.label.casefold() for own in by_name.values() for row in own}
    entries = [entry for label, entry in drawn.items() if label not in claimed]
    for own in by_name.values():
        pieces = [drawn[row.label.casefold()] for row in own if row.label.casefold() in drawn]
        entries.append(_proposed_entry(reader, visit, own, pieces, problems))
    return sorted(entries, key=lambda entry: (len(entry.name), entry.name))


def _drawn_entries(reader: Reader, visit: ListedVisit, problems: Problems) -> Iterator[Entry]:
    for scan in visit.scans:
        if not scan.drawn:
            continue
        with problems.gathering():
            selection, faults = reader.selection(scan)
            problems.add(*faults)
            for lesion in selection.lesions:
                row = scan.drawn[lesion.mask_index][1]
                role = Role.NON_TARGET if row.is_target and is_called_non_target(lesion.name) else row.role
                yield Entry(
                    lesion.name, visit, scan, lesion.outline, role=role, organ=row.organ, label=lesion.name
                )


def _proposed_entry(
    reader: Reader, visit: ListedVisit, rows: list[Proposal], pieces: list[Entry], problems: Problems
) -> Entry:
    row = rows[0]
    like = pieces[0] if pieces else Entry(row.name, visit, visit.scan_called(row.scan), None)
    outline = None
    with problems.gathering():
        _check_scan(reader, row, like.scan)
        if row.has_mask and like.scan:
            outline = reader.outline(row.mask, like.scan)
        elif row.state is State.MEASURED and pieces:
            outline = joined([piece.outline for piece in pieces if piece.outline])
    role, organ = row.role or like.role, row.organ or like.organ
    return Entry(row.name, visit, like.scan, outline, row.state, role, organ, tuple(rows), like.label)


def _check_scan(reader: Reader, row: Proposal, scan: VisitScan | None) -> None:
    """Refuse an outline whose scan is no longer listed, and a row that was accepted on a replaced scan."""
    is_replaced = scan and row.holds_its_scan and row.is_of_another_scan(reader.checksum(scan))
    if is_replaced or (row.has_mask and scan is None):
        error = row.replaced_scan() if is_replaced else row.other_scan()
        remedy = "On the Patients screen, say that it is the same scan, or have the visit decided afresh."
        raise InputError(*(replace(problem, remedy=remedy) for problem in error.found))


def _stated_entries(case: Case, visit: ListedVisit, absent_means_vanished: bool) -> list[Entry]:
    """The earlier lesions whose state at this visit the scans table or the settings give."""
    otherwise = State.VANISHED if absent_means_vanished and not visit.awaits_outlines else None
    return [
        Entry(first.name, visit, None, None, state)
        for first in case.firsts
        if not case.entry(first.name, visit)
        and (state := visit.states.get(first.name.casefold()) or visit.states.get("") or otherwise)
    ]


def rows_for(case: Case, lesion: str, visit: ListedVisit, scan: VisitScan | None = None) -> list[Proposal]:
    """The lesion's rows of proposals at this visit, or else a new row that changes nothing by itself."""
    if lesion.casefold() in visit.states:
        raise InputError(
            f"The scans table says that {lesion_called(lesion)} is {visit.states[lesion.casefold()].word} at "
            f"{visit.timepoint}. Remove that row to change it here."
        )
    entry = case.entry(lesion, visit) or Entry(lesion, visit, None, None)
    return list(entry.rows) or [_neutral_row(case, lesion, entry, scan or entry.scan or visit.scans[0])]


def _neutral_row(case: Case, lesion: str, entry: Entry, scan: VisitScan) -> Proposal:
    """An accepted row that says only what the study knows of this entry already."""
    visit, course = entry.visit, case.course(lesion)
    is_first = not course or course[0].visit is visit
    is_new = is_first and visit is not case.visits[0]
    finding = Finding.NEW if is_new else Finding.MATCHED if entry.label else Finding.PROPOSED
    row = blank_row(visit, scan, entry.label or lesion, finding)
    if course:
        role = Role.NON_TARGET if case.role(lesion) is Role.NON_TARGET else None
        row = replace(row, matches="" if is_first else course[0].name, role=role, organ=course[0].organ)
    if entry.label and entry.outline:
        x, y, z = entry.outline.centroid_mm
        row = replace(row, centre_mm=(x, y, z))
    return replace(row, label=entry.label, decision=Decision.ACCEPTED)
