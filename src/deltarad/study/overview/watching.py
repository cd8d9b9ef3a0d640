"""Checking each patient once, and again whenever their rows or their files change."""

import time
from collections.abc import Iterator
from pathlib import Path

from loky import cpu_count

from deltarad.execution.workers import worker_pool
from deltarad.study.overview.checking import Draw, check_patients
from deltarad.study.overview.findings import PatientFindings
from deltarad.study.overview.roster import Roster, current_roster, stamp_of

PAUSE_SECONDS, BATCH_SECONDS, FILES_SECONDS = 0.1, 2.0, 2.0
# On a network drive, looking at every file may take long, and must not be all that is done.
SHARE_FOR_FILES = 0.05
# Workers take longer to start than so few patients take to check.
FEW_PATIENTS = 4


def watch_patients(folder: Path, draw: Draw) -> Iterator[PatientFindings]:
    """Yield findings without end. A patient who has just been changed comes before the unchecked ones."""
    watch = _Watch(folder)
    while True:
        if not (due := watch.due()):
            time.sleep(PAUSE_SECONDS)
            continue
        # One core is left to the pages.
        size = jobs = 1 if len(due) <= FEW_PATIENTS else max(cpu_count() - 1, 1)
        with worker_pool(jobs) as executor:
            while due:
                start = time.monotonic()
                batch = list(check_patients(watch.roster, due[:size], executor, draw))
                # If the tables changed meanwhile, the loader may have read other rows than the roster has.
                for found in batch if stamp_of(folder) == watch.roster.stamp else ():
                    watch.mark_checked(found)
                    yield found
                size = size * 2 if time.monotonic() - start < BATCH_SECONDS else max(size // 2, jobs)
                due = watch.due()


class _Watch:
    def __init__(self, folder: Path) -> None:
        self.roster = current_roster(folder)
        self._checked: dict[str, object] = {}
        self._blocked: set[str] = set()
        self._states: dict[str, object] = {}
        self._first_states: dict[str, object] = {}
        self._next_look = 0.0

    def due(self) -> list[str]:
        start, roster = time.monotonic(), current_roster(self.roster.folder)
        if roster is not self.roster:
            # What blocked them may have been mended in any row, or in the settings.
            self._checked = {one: state for one, state in self._checked.items() if one not in self._blocked}
            self._blocked = set()
        if roster is not self.roster or start >= self._next_look:
            self.roster, self._states = roster, _states_of(roster)
            self._first_states = self._states | self._first_states
            self._next_look = start + max(FILES_SECONDS, (time.monotonic() - start) / SHARE_FOR_FILES)
        due = [patient for patient, state in self._states.items() if self._checked.get(patient) != state]
        changed = [one for one in due if one in self._checked or self._states[one] != self._first_states[one]]
        return changed or due

    def mark_checked(self, found: PatientFindings) -> None:
        self._checked[found.patient] = self._states[found.patient]
        if found.is_blocked:
            self._blocked.add(found.patient)


def _states_of(roster: Roster) -> dict[str, object]:
    return {
        patient: (entry.version, {path: _state_of(path) for path in entry.files(roster.folder)})
        for patient, entry in roster.entries.items()
        if entry.rows and patient not in roster.excluded
    }


def _state_of(path: Path) -> tuple[int, int] | None:
    try:
        state = path.stat()
    except (OSError, ValueError):
        return None
    return state.st_size, state.st_mtime_ns
