"""What the checks found, in a form that can pass between processes."""

import os

from deltarad.errors import Problem, Severity
from deltarad.record import Record
from deltarad.study.overview.roster import Roster
from deltarad.study.proposals.proposal import PROPOSALS_TABLE

_OF_IMAGES = ("scans.", "features.", "proposals.", "marks.")


class Note(Record):
    """A problem. One about a patient names their scan by its place among their rows."""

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
    entry = roster.entries.get(problem.patient or "")
    lines = [row.line for row in entry.rows] if entry and roster.scans else []
    is_scan = roster.scans is not None and problem.source == roster.scans.name and problem.row in lines
    proposed = [one.line for one in entry.proposals] if entry else []
    is_proposal = problem.source == PROPOSALS_TABLE and problem.row in proposed
    message = problem.message.replace(f"{roster.folder}{os.sep}", "")
    is_of_table = bool(problem.source) and not problem.source.lower().startswith(_OF_IMAGES)
    return Note(
        code=problem.code,
        message=message[0].upper() + message[1:] if _opens_with_word(message) else message,
        remedy=problem.remedy,
        severity=problem.severity,
        patient=problem.patient,
        row=lines.index(problem.row) if is_scan and isinstance(problem.row, int) else None,
        proposal=proposed.index(problem.row) if is_proposal and isinstance(problem.row, int) else None,
        place=problem.source + (f", row {problem.row}" if problem.row else ""),
        is_clinical=is_of_table and problem.code != "unknown-id",
    )


def _opens_with_word(message: str) -> bool:
    """And not with the name of a file or a column, whose case matters."""
    return message.partition(" ")[0].isalpha()
