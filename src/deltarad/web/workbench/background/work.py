"""The workbench's slow work: the one job that a user started, and the checks that run when there is none."""

import threading
import time
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from deltarad.errors import InputError
from deltarad.study.editing.log import read_decisions
from deltarad.study.overview.findings import PatientFindings, StudyFindings
from deltarad.study.overview.roster import current_roster, stamp_of
from deltarad.study.overview.standing import Standings
from deltarad.web.workbench.background.job import Job, JobState, Task

# The whole study is not checked between one edit and the next, least of all where no page waits for that.
QUIET_SECONDS, LONG_QUIET_SECONDS = 1.5, 10
_BUSY = {
    "draft": "The study is being drafted",
    "track": "Lesions are being found",
    "run": "The study is running",
}


class Work:
    """Starts and stops jobs and checks, and keeps their findings, which a restart finds again."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._guard = folder, threading.Lock()
        self.job: Job | None = None
        self._of_patients: Job | None = None
        self._of_study: Job | None = None
        self._first_stamp = ""
        self._ended: list[Job] = []
        self._findings: dict[str, PatientFindings] = {}
        self._whole: StudyFindings | None = None
        self._whole_is_current, self._news = False, 0
        self._seen, self._seen_since = ("", 0), 0.0

    def start(self, task: Task) -> JobState:
        with self._guard:
            if self.job and self.job.is_alive:
                raise InputError(f"{_BUSY[self.job.state.task]}. Wait for that to finish, or stop it.")
            self._stop_checks()
            self.job = Job(task, self._folder)
            return self.job.state

    def standings(self, *, awaits_whole: bool = False) -> Standings:
        """How the patients stand now. Asking also starts whatever check is due."""
        roster = current_roster(self._folder)
        standings = Standings(roster, self._findings, self._whole, read_decisions(self._folder))
        with self._guard:
            self._notice_changes(roster.stamp)
            if roster.entries and not (self.job and self.job.is_alive):
                is_urgent = awaits_whole or self._whole is None
                self._start_checks(standings, QUIET_SECONDS if is_urgent else LONG_QUIET_SECONDS)
        return standings

    @property
    def whole(self) -> StudyFindings | None:
        """The findings of the whole study's check, or None if a file has changed since."""
        return self._whole if self._whole_is_current else None

    @property
    def step(self) -> str:
        """What the check of the whole study is doing, if that takes long enough to be counted."""
        state = self._of_study.state if self._of_study else None
        return f"{state.doing} ({state.done} done)." if state and state.done < state.total else ""

    @property
    def failures(self) -> list[str]:
        return [text for job in (self._of_patients, self._of_study) if job for text in job.state.problems]

    def close(self) -> None:
        with self._guard:
            self._stop_checks()
            if self.job:
                self._end(self.job)
        for job in self._ended:
            job.wait()

    def _notice_changes(self, stamp: str) -> None:
        if (stamp, self._news) == self._seen:
            return
        self._seen, self._seen_since, self._whole_is_current = (stamp, self._news), time.monotonic(), False
        self._end(self._of_study)
        self._of_study = None

    def _start_checks(self, standings: Standings, quiet_seconds: float) -> None:
        stamp, job = standings.roster.stamp, self._of_patients
        # A check that failed is tried again once the files differ from those that it began with.
        if standings.roster.scans and (job is None or (not job.is_alive and stamp != self._first_stamp)):
            self._first_stamp = stamp
            self._of_patients = Job("patients", self._folder, self._keep_patient)
        is_quiet = time.monotonic() - self._seen_since > quiet_seconds
        if is_quiet and not (self._of_study or self._whole_is_current or standings.count_due()):
            seen = self._seen
            self._of_study = Job("study", self._folder, lambda found: self._keep_whole(found, seen))

    def _keep_patient(self, told: Any) -> None:
        found = PatientFindings.model_validate(told)
        if self._findings.get(found.patient) != found:
            self._findings[found.patient] = found
            self._news += 1

    def _keep_whole(self, told: Any, seen: tuple[str, int]) -> None:
        with self._guard:
            if seen == self._seen == (stamp_of(self._folder), self._news):
                self._whole, self._whole_is_current = StudyFindings.model_validate(told), True

    def _stop_checks(self) -> None:
        self._end(self._of_patients)
        self._end(self._of_study)
        self._of_patients = self._of_study = None

    def _end(self, job: Job | None) -> None:
        if job:
            job.stop()
            self._ended = [one for one in (*self._ended, job) if one.is_alive]


async def _work(request: Request) -> Work:
    work: Work = request.app.state.work
    return work


Working = Annotated[Work, Depends(_work)]
