"""The routes that mend a patient. Each is told which version of the patient the user saw."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request

from deltarad.commands.init.series import SeriesChoice, other_series
from deltarad.errors import InputError
from deltarad.record import Record
from deltarad.study.editing import decided, mends
from deltarad.study.editing.agreeing import agree_with_doubt
from deltarad.study.editing.entries import CHANGED, Mended, change_entry, entry_at, undo
from deltarad.study.editing.ids import adopt_clinical_row, move_scan
from deltarad.study.editing.labels import LabelChoice, label_choices
from deltarad.study.overview.roster import Entry, Roster, current_roster
from deltarad.study.overview.standing import Standing
from deltarad.tables.rewriting.changes import Outdated
from deltarad.web.workbench.background.work import Work, Working
from deltarad.web.workbench.context import Bench, Workbench

router = APIRouter(prefix="/patients")
Cell = Literal["timepoint", "date", "image", "mask", "label", "lesion", "role", "organ", "state"]


class Seen(Record):
    patient: str
    version: str


class OfRow(Seen):
    row: int


class Exclusion(Seen):
    reason: str


class Confirmation(Seen):
    key: Literal["confirmed_pairing", "confirmed_spacing"]
    is_confirmed: bool


class Cells(OfRow):
    cells: dict[Cell, str]


class Series(OfRow):
    image: str
    acquisition: str


class Labels(OfRow):
    labels: list[str]


class States(Seen):
    states: dict[str, dict[str, Literal["", "vanished", "merged", "not evaluated"]]]


class Pairing(Seen):
    timepoint: str
    partners: list[str]


class Swap(Seen):
    timepoints: tuple[str, str]


class OfProposal(Seen):
    proposal: int


class Adoption(Seen):
    other: str


class Move(OfRow):
    other: str


class Doubt(Seen):
    message: str


class Undoable:
    """Each patient's mends since the server started."""

    def __init__(self) -> None:
        self._done: dict[str, list[Mended]] = {}

    def last(self, entry: Entry) -> Mended | None:
        done = self._done.get(entry.patient)
        return done[-1] if done and done[-1].version == entry.version else None

    def mend(
        self, bench: Workbench, seen: Seen, action: str, change: Callable[[Entry, Roster], Entry]
    ) -> None:
        mended = change_entry(
            bench.folder, bench.who, seen.patient, version=seen.version, action=action, change=change
        )
        if mended.version != seen.version:
            self._done.setdefault(seen.patient, []).append(mended)

    def undo(self, bench: Workbench, seen: Seen) -> None:
        if (mended := self.last(_entry(bench.folder, seen))) is None:
            raise Outdated(CHANGED)
        undo(bench.folder, bench.who, mended)
        self._done[seen.patient].remove(mended)


async def _undoable(request: Request) -> Undoable:
    undoable: Undoable = request.app.state.undoable
    return undoable


Undoing = Annotated[Undoable, Depends(_undoable)]


@router.post("/exclude")
def exclude(bench: Bench, edits: Undoing, asked: Exclusion) -> None:
    edits.mend(bench, asked, "excluded", lambda entry, _: mends.exclude(entry, asked.reason))


@router.post("/include")
def include(bench: Bench, edits: Undoing, asked: Seen) -> None:
    edits.mend(bench, asked, "included", lambda entry, _: mends.include(entry))


@router.post("/confirm")
def confirm(bench: Bench, edits: Undoing, asked: Confirmation) -> None:
    what = "the pairing" if asked.key == mends.PAIRING else "the voxel size"
    action = f"confirmed {what}" if asked.is_confirmed else f"reopened {what}"
    edits.mend(
        bench,
        asked,
        action,
        lambda entry, _: mends.confirm(entry, asked.key, is_confirmed=asked.is_confirmed),
    )


@router.post("/cells")
def change_row(bench: Bench, edits: Undoing, asked: Cells) -> None:
    action = "edited a scan" if asked.row < len(_entry(bench.folder, asked).rows) else "added a scan"
    cells = {str(meaning): text for meaning, text in asked.cells.items()}
    edits.mend(bench, asked, action, lambda entry, roster: mends.change_row(entry, roster, asked.row, cells))


@router.post("/remove")
def remove_row(bench: Bench, edits: Undoing, asked: OfRow) -> None:
    edits.mend(bench, asked, "removed a scan", lambda entry, _: mends.remove_row(entry, asked.row))


@router.post("/swap")
def swap_visits(bench: Bench, edits: Undoing, asked: Swap) -> None:
    edits.mend(
        bench, asked, "swapped the visits", lambda entry, _: mends.swap_visits(entry, *asked.timepoints)
    )


@router.post("/same-scan")
def keep_on_moved_scan(bench: Bench, edits: Undoing, asked: OfProposal) -> None:
    change = partial(decided.keep_on_moved_scan, at=asked.proposal)
    edits.mend(bench, asked, "kept the outlines of a moved scan", change)


@router.post("/reopen")
def reopen_visit(bench: Bench, edits: Undoing, asked: OfProposal) -> None:
    edits.mend(bench, asked, "reopened a visit", lambda entry, _: decided.reopen_visit(entry, asked.proposal))


@router.get("/series")
def series_choices(bench: Bench, asked: Annotated[OfRow, Depends()]) -> list[SeriesChoice]:
    entry = _entry(bench.folder, asked)
    row = mends.row_at(entry, asked.row)
    like = mends.scan_to_match(entry, bench.folder, asked.row)
    image = Path(row["image"].replace("\\", "/"))
    return other_series(image, study=bench.folder, acquisition=row["acquisition"], like=like)


@router.post("/series")
def choose_series(bench: Bench, edits: Undoing, asked: Series) -> None:
    chosen = asked.image, asked.acquisition
    if chosen not in [(one.image, one.acquisition) for one in series_choices(bench, asked)]:
        raise InputError("That is not among the series of this visit.")
    edits.mend(
        bench, asked, "chose a series", lambda entry, _: mends.choose_series(entry, asked.row, *chosen)
    )


@router.get("/labels")
def labels(bench: Bench, asked: Annotated[OfRow, Depends()]) -> list[LabelChoice]:
    return label_choices(bench.folder, _entry(bench.folder, asked), asked.row)


@router.post("/labels")
def choose_labels(bench: Bench, edits: Undoing, asked: Labels) -> None:
    edits.mend(
        bench,
        asked,
        "chose the lesions",
        lambda entry, _: mends.choose_labels(entry, asked.row, asked.labels),
    )


@router.post("/states")
def give_states(bench: Bench, edits: Undoing, asked: States) -> None:
    edits.mend(bench, asked, "gave a state", lambda entry, _: mends.give_states(entry, asked.states))


@router.post("/pair")
def pair_lesions(bench: Bench, edits: Undoing, work: Working, asked: Pairing) -> None:
    lesions = _standing(work, asked).lesions
    edits.mend(
        bench,
        asked,
        "paired the lesions",
        lambda entry, _: mends.pair_lesions(entry, lesions, asked.timepoint, asked.partners),
    )


@router.post("/adopt")
def adopt(bench: Bench, asked: Adoption) -> None:
    adopt_clinical_row(bench.folder, bench.who, asked.patient, asked.other, version=asked.version)


@router.post("/move")
def move(bench: Bench, asked: Move) -> None:
    move_scan(bench.folder, bench.who, asked.patient, asked.row, asked.other, version=asked.version)


@router.post("/agree")
def agree(bench: Bench, work: Working, asked: Doubt) -> None:
    agree_with_doubt(bench.folder, bench.who, _standing(work, asked), asked.message)


@router.post("/undo")
def undo_last(bench: Bench, edits: Undoing, asked: Seen) -> None:
    edits.undo(bench, asked)


def _entry(folder: Path, seen: Seen) -> Entry:
    return entry_at(current_roster(folder), seen.patient, seen.version)


def _standing(work: Work, seen: Seen) -> Standing:
    standings = work.standings()
    return standings.of(entry_at(standings.roster, seen.patient, seen.version).patient)
