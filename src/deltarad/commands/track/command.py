"""`track`: from a study's scans, masks and marks to `proposals.csv`."""

from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

from deltarad.commands.track.held_scans import HeldScans
from deltarad.commands.track.patient import PatientProposals, PatientWork, track_patient
from deltarad.commands.track.reviewing import undecided_proposals
from deltarad.commands.track.saver import Saver
from deltarad.commands.track.storing import Basis
from deltarad.errors import WHOLE_STUDY, InputError, Place, Problems, listing
from deltarad.execution.cluster import as_workers_see, cluster_or
from deltarad.execution.progress import log, progress
from deltarad.execution.workers import worker_pool
from deltarad.files import written_whole
from deltarad.report.review import REVIEW_PAGE, write_review
from deltarad.settings.extraction import ExtractionSettings
from deltarad.settings.loading import SettingsSource
from deltarad.study.folder import StudyFiles, open_study
from deltarad.study.lesions.visit_scans import list_visits
from deltarad.study.proposals.marks import read_marks
from deltarad.study.proposals.proposal import PROPOSALS_FOLDER, PROPOSALS_TABLE, Proposal, by_patient
from deltarad.study.proposals.table import open_proposals
from deltarad.study.study import StudyError


@dataclass(frozen=True)
class Tracked:
    table: Path
    """`proposals.csv`, which is written once there is something to propose."""
    proposals: list[Proposal]
    review: Path | None
    """The page that shows the proposals."""

    @property
    def waiting(self) -> list[Proposal]:
        """The proposals that need a decision."""
        return [one for one in self.proposals if one.is_undecided and not one.changes_nothing]

    @property
    def summary(self) -> str:
        counts = Counter(one.finding for one in self.proposals)
        found = ", ".join(f"{count} {finding}" for finding, count in counts.items()) or "nothing to propose"
        doubtful = sum(one.is_doubtful for one in self.waiting)
        return f"Lesions: {found}. Waiting for a decision: {len(self.waiting)} ({doubtful} doubtful)."

    def __repr__(self) -> str:
        return f"<{self.summary}>"


def track(
    study: str | PathLike[str],
    *,
    patients: Collection[str] | None = None,
    settings: SettingsSource = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Tracked:
    """Match each patient's lesions across their visits, and propose the outlines that are missing.

    Patients are saved as the work goes on, and a second call does only what has changed. Rows that
    a person decided or edited are kept. Nothing enters a study until its row says `accepted`.

    Parameters:
        study: The study's folder, into which `proposals.csv` and `proposals/` are written.
        patients: Only these ids. By default, all who are not excluded.
        settings: A TOML file or a dict like one, which overrides `study.toml` key by key.
        jobs: Worker processes. By default, one for each core.
        scheduler: The address of a Dask cluster to work on.

    Returns:
        The proposals, and the paths of their table and review page. If some patients could not be tracked,
        the others are saved first, and then `InputError` lists the problems.

    Examples:
        >>> tracked = deltarad.track("my-study")
        >>> doubtful = [one for one in tracked.waiting if one.is_doubtful]
    """
    folder, problems = as_workers_see(study, scheduler), Problems()
    files = open_study(folder, settings)
    due = _due(folder, plan_work(files, patients, problems))
    with worker_pool(jobs) as local, cluster_or(local, scheduler) as executor:
        if due:
            _track_all(files, due, executor, problems)
        with open_proposals(folder, files.settings.columns) as sheet:
            proposals = sheet.proposals
        review = _write_review(files, proposals, executor) if proposals else None
    if errors := problems.errors:
        raise StudyError(*sorted(errors, key=lambda problem: problem.patient or ""))
    return Tracked(folder / PROPOSALS_TABLE, proposals, review)


def plan_work(files: StudyFiles, patients: Collection[str] | None, problems: Problems) -> list[PatientWork]:
    """What there is to track, from the tables alone. A patient with a faulty row is left out."""
    assert files.folder is not None
    visits, everyone = list_visits(files, problems)
    chosen = visits.keys() if patients is None else _known(patients, visits)
    marks = read_marks(files, visits, everyone, problems)
    with open_proposals(files.folder, files.settings.columns) as sheet:
        problems.add(*sheet.problems.found)
        rows = by_patient(sheet.proposals)
    if patients is not None:
        problems.found = [one for one in problems.found if one.patient is None or one.patient in chosen]
    sound = chosen - problems.faulty_patients
    return [
        PatientWork(own, marks[patient], rows.get(patient, []))
        for patient, own in visits.items()
        if patient in sound
    ]


def _known(patients: Collection[str], listed: Collection[str]) -> set[str]:
    chosen = [patients] if isinstance(patients, str) else patients
    if unknown := [patient for patient in chosen if patient not in listed]:
        message = f"The study has no scans of {listing(unknown)}, or excludes them."
        raise WHOLE_STUDY.error("unknown-id", message, "Spell the ids as the scans table does.")
    return set(chosen)


def _due(folder: Path, works: Sequence[PatientWork]) -> list[Basis]:
    """The patients for whom tracking would add something."""
    if bare := [work.patient for work in works if not _has_outlines(work)]:
        remedy = "Draw a line across each lesion in `deltarad open`, or list the lines in marks.csv."
        log.warning(f"No lesion is outlined or marked yet in ({len(bare)}): {listing(bare)}. {remedy}")
    bases = [Basis(folder, work) for work in works if _has_outlines(work) and _has_task(work)]
    due = [one for one in bases if not one.is_complete]
    if done := len(bases) - len(due):
        log.info(f"Patients tracked before: {done}")
    return due


def _track_all(files: StudyFiles, due: Sequence[Basis], executor: Executor, problems: Problems) -> None:
    assert files.folder is not None
    answers = executor.map(
        partial(_attempt, files.folder, files.settings.extraction), [one.work for one in due]
    )
    shown = progress(answers, total=len(due), doing=f"Patients to track: {len(due)}")
    with Saver(files.folder, files.settings.columns) as saver:
        for basis, answer in zip(due, shown, strict=True):
            if isinstance(answer, InputError):
                problems.add(*(replace(problem, patient=basis.patient) for problem in answer.found))
            else:
                saver.add(basis, answer)
    message = "their proposals were changed while they were tracked, so the new ones were not saved."
    for patient in saver.refused:
        problems.add(Place(patient=patient).problem("outdated", message, "Run the command again."))


def _write_review(files: StudyFiles, proposals: Sequence[Proposal], executor: Executor) -> Path:
    assert files.folder is not None
    (page := files.folder / PROPOSALS_FOLDER / REVIEW_PAGE).parent.mkdir(exist_ok=True)
    undecided = undecided_proposals(files, executor, proposals)
    with written_whole(page) as aside:
        write_review([], files.settings, aside.parent, undecided)
    return page


def _has_outlines(work: PatientWork) -> bool:
    return bool(work.marks or work.rows or any(scan.drawn for one in work.visits for scan in one.scans))


def _has_task(work: PatientWork) -> bool:
    return bool(work.marks or work.rows or sum(bool(visit.scans) for visit in work.visits) > 1)


def _attempt(folder: Path, settings: ExtractionSettings, work: PatientWork) -> PatientProposals | InputError:
    try:
        return track_patient(work, HeldScans(folder, settings))
    except InputError as error:
        return error
