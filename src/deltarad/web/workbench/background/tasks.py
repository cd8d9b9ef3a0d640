"""What each kind of job does. Each imports only what it needs, and returns a sentence on its result."""

from collections.abc import Callable
from pathlib import Path

import deltarad
from deltarad.files import written_whole
from deltarad.record import Record

RESULTS_FOLDER, DRAFT_NOTES = "results", "draft-notes.txt"
Tell = Callable[[Record], None]


def draft(folder: Path, _: Tell) -> str:
    drafted = deltarad.init(folder)
    if notes := [*drafted.notes, *drafted.unplaced]:
        with written_whole(folder / DRAFT_NOTES) as aside:
            aside.write_text("".join(f"{note}\n" for note in notes), encoding="utf-8", errors="replace")
    found = f"The study is drafted. Patients found: {drafted.scans['patient'].nunique()}."
    return f"{found} Please read the notes at the foot of this page." if notes else found


def track(folder: Path, _: Tell) -> str:
    return deltarad.track(folder).summary


def run(folder: Path, _: Tell) -> str:
    from deltarad.report.answer import answer

    results = deltarad.run(folder, folder / RESULTS_FOLDER).results
    return ("On synthetic data: " if results.settings.report.synthetic else "") + answer(results).sentence


def patients(folder: Path, tell: Tell) -> str:
    from deltarad.study.overview.watching import watch_patients
    from deltarad.web.workbench.background.pictures import draw_lesion

    for found in watch_patients(folder, draw_lesion):
        tell(found)
    return ""


def study(folder: Path, tell: Tell) -> str:
    from deltarad.execution.workers import worker_pool
    from deltarad.study.overview.checking import check_study
    from deltarad.study.overview.roster import read_roster

    # The patients' own checks have read the scans already.
    with worker_pool(1) as executor:
        tell(check_study(read_roster(folder), executor))
    return ""


TASKS = {task.__name__: task for task in (draft, track, run, patients, study)}
