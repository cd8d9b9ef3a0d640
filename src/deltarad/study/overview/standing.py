"""Where each patient stands, from the tables and from whatever the checks have found so far."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import Severity
from deltarad.study.editing.log import Decision
from deltarad.study.overview.findings import FollowedLesion, Note, PatientFindings, StudyFindings, note_of
from deltarad.study.overview.roster import Entry, Roster
from deltarad.study.proposals.applying import WAITING

LOOKED = "looked and agreed"
"""The action in the log that settles a doubt, whose words are the detail."""
_BLINDED = Note(
    code="clinical",
    message="The clinical data or the measurements of this patient have a problem.",
    is_clinical=True,
)


class Status(StrEnum):
    """In the order of the list."""

    PROBLEM = "problem"
    DOUBT = "doubt"
    OUTLINE = "outline"
    UNCHECKED = "unchecked"
    READY = "ready"
    EXCLUDED = "excluded"


@dataclass(frozen=True)
class Standing:
    entry: Entry
    status: Status
    summary: str
    notes: list[Note]
    """The gravest first. None tells the outcome."""
    lesions: list[FollowedLesion]
    is_due: bool
    """Whether its scans, as they are now listed, are yet to be checked."""


class Standings:
    """Each patient's status, from the roster, the checks so far and the logged decisions."""

    def __init__(
        self,
        roster: Roster,
        findings: Mapping[str, PatientFindings],
        whole: StudyFindings | None,
        decisions: Iterable[Decision],
    ) -> None:
        self.roster, self._findings = roster, findings
        self._settled = {(one.patient, one.detail): one.who for one in decisions if one.action == LOOKED}
        self._further: dict[str | None, list[Note]] = {}
        for problem in roster.problems:
            self._further.setdefault(problem.patient, []).append(note_of(problem, roster))
        for note in whole.notes if whole else ():
            entry = roster.entries.get(note.patient or "")
            if entry and whole and whole.versions.get(entry.patient) == entry.version:
                self._further.setdefault(entry.patient, []).append(note)

    def listed(self) -> list[Standing]:
        """Every patient's standing, with those who need attention first."""
        order = list(Status)
        return sorted(map(self.of, self.roster.entries), key=lambda one: order.index(one.status))

    def count_due(self) -> int:
        """How many patients' scans, as they are now listed, are yet to be checked."""
        entries = (one for one in self.roster.entries.values() if one.patient not in self.roster.excluded)
        return sum(bool(entry.rows) and self._found(entry) is None for entry in entries)

    def of_tables(self) -> list[Note]:
        """The faults that keep patients from being listed or checked."""
        blocked = (self._found(entry) for entry in self.roster.entries.values())
        first = next((found.notes for found in blocked if found and found.is_blocked), [])
        return list({note.message: note for note in (*self._further.get(None, ()), *first)}.values())

    def of(self, patient: str) -> Standing:
        entry = self.roster.entries[patient]
        if patient in self.roster.excluded:
            return Standing(entry, Status.EXCLUDED, self.roster.excluded[patient], [], [], is_due=False)
        found = self._found(entry)
        checked = found if found and not found.is_blocked else None
        notes = self._notes(patient, checked.notes if checked else [])
        status, summary = _summarise(entry, notes, is_checked=checked is not None)
        lesions = found.lesions if found else []
        return Standing(entry, status, summary, notes, lesions, is_due=bool(entry.rows) and found is None)

    def _found(self, entry: Entry) -> PatientFindings | None:
        found = self._findings.get(entry.patient)
        return found if found and found.version == entry.version else None

    def _notes(self, patient: str, own: list[Note]) -> list[Note]:
        said = {note.code for note in own}
        notes = [*own, *(note for note in self._further.get(patient, ()) if note.code not in said)]
        shown = (self._as_shown(patient, note) for note in notes if not _is_hidden(note))
        distinct = {(note.message, note.row): note for note in shown}.values()
        return sorted(distinct, key=lambda note: list(Status).index(_status_of(note)))

    def _as_shown(self, patient: str, note: Note) -> Note:
        if note.is_clinical:
            return _BLINDED
        if who := self._settled.get((patient, doubt_text(self.roster.entries[patient], note))):
            return Note(
                code="settled", message=f"{note.message} {who} looked and agreed.", severity=Severity.NOTE
            )
        return note


def doubt_text(entry: Entry, note: Note) -> str:
    """A doubt as the log keeps it, with the entry's version so that agreement lapses on a change."""
    return " ".join([*note.message.split(), f"({entry.version})"])


def _summarise(entry: Entry, notes: list[Note], *, is_checked: bool) -> tuple[Status, str]:
    """The patient's status and its line in the list, from their gravest note."""
    status = _status_of(notes[0]) if notes else Status.READY
    if entry.rows and not is_checked and status is not Status.PROBLEM:
        return Status.UNCHECKED, ""
    if status is not Status.READY:
        return status, notes[0].message
    return status, "Baseline only." if {row.visit for row in entry.rows} == {Visit.BASELINE} else ""


def _is_hidden(note: Note) -> bool:
    return note.is_clinical and note.severity is not Severity.ERROR


def _status_of(note: Note) -> Status:
    if note.code in WAITING:
        return Status.OUTLINE
    return {Severity.ERROR: Status.PROBLEM, Severity.DOUBT: Status.DOUBT}.get(note.severity, Status.READY)
