"""The Patients screen: the list, and one patient with their scans, lesions and problems."""

from collections import Counter
from typing import Any

from fastapi import APIRouter, HTTPException, status
from fastapi.responses import JSONResponse, Response

from deltarad.settings.visits import VisitSettings
from deltarad.study.editing.log import read_decisions
from deltarad.study.overview.roster import Entry
from deltarad.study.overview.standing import Standing, Standings
from deltarad.study.visits import timepoint_key
from deltarad.web.workbench.background.tasks import DRAFT_NOTES
from deltarad.web.workbench.background.work import Working
from deltarad.web.workbench.context import Bench, file_inside
from deltarad.web.workbench.mending import Undoing
from deltarad.web.workbench.pages import page

router = APIRouter(prefix="/patients")


@router.get("")
def screen(bench: Bench) -> Response:
    return page("workbench/patients.html", bench, step="patients")


@router.get("/list")
def listed(bench: Bench, work: Working, search: str = "", show: str = "", most: int = 100) -> Response:
    """The first `most` patients who fit the search, and who have the status `show` if one is given."""
    standings = work.standings()
    everyone, words = standings.listed(), search.casefold().split()
    fitting = [one for one in everyone if show in ("", one.status) and _fits(one, words)]
    first = [
        {"id": one.entry.patient, "status": one.status, "summary": one.summary} for one in fitting[:most]
    ]
    return JSONResponse(
        {
            "patients": first,
            "fitting": len(fitting),
            "counts": Counter(one.status for one in everyone),
            "due": standings.count_due(),
            "faults": [note.model_dump() for note in standings.of_tables()],
            "failures": work.failures,
            "needs_draft": standings.roster.needs_draft,
            "has_scans": standings.roster.scans is not None,
            "has_draft_notes": (bench.folder / DRAFT_NOTES).is_file(),
            "job": work.job and work.job.state.model_dump(),
        }
    )


@router.get("/draft-notes")
def draft_notes(bench: Bench) -> list[str]:
    return file_inside(bench.folder, DRAFT_NOTES).read_text("utf-8", errors="replace").splitlines()


@router.get("/one")
def one_patient(bench: Bench, work: Working, undoing: Undoing, patient: str) -> dict[str, Any]:
    standings = work.standings()
    if patient not in standings.roster.entries:
        raise HTTPException(status.HTTP_404_NOT_FOUND, f"The study has no patient {patient}.")
    standing = standings.of(patient)
    entry, last = standing.entry, undoing.last(standing.entry)
    visits = standings.roster.settings.visits
    outlined = [one.timepoint for one in entry.proposals if one.is_accepted and one.has_mask]
    return {
        "id": patient,
        "version": entry.version,
        "status": standing.status,
        "summary": standing.summary,
        "is_due": standing.is_due,
        "is_listed": entry.is_listed,
        "can_have_scans": standings.roster.scans is not None,
        "confirmed": sorted(entry.confirmed),
        "rows": [
            {
                **row.cells,
                "title": _title(row["timepoint"], visits),
                "is_outlined": any(map(row.is_at, outlined)),
            }
            for row in entry.rows
        ],
        "visits": [(name, _title(name, visits)) for name in entry.timepoints.values()],
        "other_visits": [(name, _title(name, visits)) for name in _other_visits(entry, visits)],
        "has_several_followups": len(visits.followups) > 1,
        "notes": standing.notes,
        "lesions": standing.lesions,
        "without_scans": [] if entry.is_listed else _without_scans(standings),
        "undo": last and last.action,
        "history": [one for one in reversed(read_decisions(bench.folder)) if one.patient == patient],
    }


def _title(timepoint: str, visits: VisitSettings) -> str:
    """A visit's title: Baseline, Follow-up, or its own name if there are several follow-ups."""
    titles = {timepoint_key(visits.baseline): "Baseline"}
    if len(visits.followups) == 1:
        titles[timepoint_key(visits.followup)] = "Follow-up"
    return titles.get(timepoint_key(timepoint), timepoint or "No visit")


def _other_visits(entry: Entry, visits: VisitSettings) -> list[str]:
    """The visits that a scan could be added at: the study's that the patient lacks, and a further one."""
    names = {timepoint_key(name): name for name in (visits.baseline, *visits.followups)}
    numbers = [key for key in (*names, *entry.timepoints) if isinstance(key, int)]
    further = f"T{max(numbers, default=0) + 1}"
    return [*(name for key, name in names.items() if key not in entry.timepoints), further]


def _fits(standing: Standing, words: list[str]) -> bool:
    """Whether every search word is in the patient's id, summary or image paths."""
    if not words:
        return True
    entry = standing.entry
    texts = [entry.patient, standing.summary, *(row["image"] for row in entry.rows)]
    text = " ".join(texts).casefold()
    return all(word in text for word in words)


def _without_scans(standings: Standings) -> list[str]:
    return [patient for patient, entry in standings.roster.entries.items() if not entry.rows]
