"""The Run screen, the jobs that a user starts, and the files of the report."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import FileResponse, Response

from deltarad.study.editing.log import log_decision
from deltarad.study.overview.roster import table_states
from deltarad.web.workbench.background.job import Job, JobState
from deltarad.web.workbench.background.tasks import RESULTS_FOLDER
from deltarad.web.workbench.background.work import Working
from deltarad.web.workbench.context import Bench, file_inside
from deltarad.web.workbench.pages import page

router = APIRouter()
# The report's pages carry their own styles and scripts, and narrow this further themselves.
RESULTS_POLICY = (
    "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)
_ACTIONS = {"draft": "drafting the study", "track": "finding the lesions", "run": "the run"}


@router.get("/run")
def screen(bench: Bench) -> Response:
    return page("workbench/run.html", bench, step="run")


@router.get("/readiness")
def readiness(bench: Bench, work: Working) -> dict[str, Any]:
    """Whether the study can run, how the job goes, and what the last run left."""
    standings = work.standings(awaits_whole=True)
    return {
        "stamp": standings.roster.stamp,
        "has_patients": bool(standings.roster.entries),
        "faults": standings.of_tables(),
        "due": standings.count_due(),
        "whole": work.whole and work.whole.model_dump(exclude={"versions"}),
        "step": work.step,
        "failures": work.failures,
        "job": work.job and work.job.state,
        "report": _report(bench.folder, work.job),
    }


@router.post("/jobs/start/{task}")
def start(bench: Bench, work: Working, task: Literal["draft", "track", "run"]) -> JobState:
    log_decision(bench.folder, bench.who, None, f"asked for {_ACTIONS[task]}")
    return work.start(task)


@router.post("/jobs/stop")
def stop(bench: Bench, work: Working) -> None:
    if (job := work.job) and job.is_alive:
        job.stop()
        log_decision(bench.folder, bench.who, None, f"stopped {_ACTIONS[job.state.task]}")


@router.get("/results/{name:path}")
def result(bench: Bench, name: str) -> Response:
    file_inside(bench.folder, f"{RESULTS_FOLDER}/{name}")
    path = file_inside(bench.folder / RESULTS_FOLDER, name)
    return FileResponse(path, headers={"Content-Security-Policy": RESULTS_POLICY})


def _report(folder: Path, job: Job | None) -> dict[str, Any] | None:
    results = folder / RESULTS_FOLDER
    try:
        written = (results / "report.html").stat().st_mtime
        names = sorted(path.name for path in results.iterdir() if path.is_file() and path.name[0] != ".")
    except OSError:  # there is none, or a run is just replacing it
        return None
    # An edit that was made while the study ran is not in its report.
    read = job.start_time if job and (job.state.task, job.state.state) == ("run", "done") else written
    return {
        "time": datetime.fromtimestamp(written).astimezone().isoformat(),
        "is_older": any(state.st_mtime > read for state in table_states(folder).values()),
        "files": names,
    }
