"""What the checks found, in a form that can pass between processes."""

import os

from deltarad.errors import Problem, Severity
from deltarad.record import Record
from deltarad.study.overview.roster import Roster
from deltarad.study.proposals.proposal import PROPOSALS_TABLE

_OF_IMAGES = ("scans.", "features.", "proposals.", "marks.")


class Note(Record):
    """A problem as a page shows it. `row` is the position of its scan among the patient's rows."""

    code: str
    message: str
    remedy: str = ""
    severity: Severity = Severity.ERROR
    patient: str | None = None
    row: int | None = None
    proposal: int | None = None
    """Its place among the patient's proposals, if it is about one."""
    place: str = ""
    is_clinical: bool = False
    """It comes from the clinical data or the assessments, so its words may tell the outcome."""


class Reading(Record):
    """One outline."""

    name: str
    row: int | None
    """Its place among the patient's rows. None if a proposal gave it its outline or its name."""
    long_axis_mm: float
    short_axis_mm: float
    picture: str


class FollowedLesion(Record):
    """A lesion at baseline and at one follow-up."""

    name: str
    role: str
    visit: str
    """What the settings call that follow-up."""
    timepoint: str
    """What the patient's rows call it."""
    baseline: Reading | None
    followup: Reading | None
    state: str
    """Why it has no outline at follow-up, if that is stated."""
    is_decided: bool
    """Whether an accepted proposal speaks for it at follow-up, and not the scans table."""


class PatientFindings(Record):
    patient: str
    version: str
    """Of the entry that was checked."""
    notes: list[Note] = []  # noqa: RUF012 (pydantic copies a default)
    lesions: list[FollowedLesion] = []  # noqa: RUF012
    is_blocked: bool = False
    """A fault of the whole table kept the scans from being read."""


class StudyFindings(Record):
    """What `run` would say before it fits a model."""

    notes: list[Note]
    versions: dict[str, str]
    """Of the entries of the patients whom the notes name."""
    ready: int
    left_out: dict[str, int]
    """How many patients, by reason."""


def note_of(problem: Problem, roster: Roster) -> Note:
    """Turn a problem into a note, which points to the patient's scan or proposal that it concerns."""
    row, proposal = _positions(problem, roster)
    message = problem.message.replace(f"{roster.folder}{os.sep}", "")
    is_of_table = bool(problem.source) and not problem.source.lower().startswith(_OF_IMAGES)
    return Note(
        code=problem.code,
        message=message[0].upper() + message[1:] if _opens_with_word(message) else message,
        remedy=problem.remedy,
        severity=problem.severity,
        patient=problem.patient,
        row=row,
        proposal=proposal,
        place=problem.source + (f", row {problem.row}" if problem.row else ""),
        is_clinical=is_of_table and problem.code != "unknown-id",
    )


def _positions(problem: Problem, roster: Roster) -> tuple[int | None, int | None]:
    """The position of the problem's row among its patient's scans, and among their proposals."""
    entry = roster.entries.get(problem.patient or "")
    if entry is None or not isinstance(problem.row, int):
        return None, None
    if roster.scans is not None and problem.source == roster.scans.name:
        return {row.line: at for at, row in enumerate(entry.rows)}.get(problem.row), None
    if problem.source == PROPOSALS_TABLE:
        return None, {one.line: at for at, one in enumerate(entry.proposals)}.get(problem.row)
    return None, None


def _opens_with_word(message: str) -> bool:
    """Whether it starts with a plain word, and not a file or column name whose case matters."""
    return message.partition(" ")[0].isalpha()
