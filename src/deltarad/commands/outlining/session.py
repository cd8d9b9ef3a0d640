"""A study that is open for outlining. The folder is its only state; all else here is held to save time."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from deltarad.commands.outlining import display
from deltarad.commands.outlining.case import Case, find_scan, read_case, visits_of
from deltarad.commands.outlining.deciding import decide
from deltarad.commands.outlining.drawing import UNSAVED, draw
from deltarad.commands.outlining.edits import Click, Describe, Draw, Edit, Pair, Step, Stroke, Verdict
from deltarad.commands.outlining.exporting import Export, export_case
from deltarad.commands.outlining.grounds import with_grounds
from deltarad.commands.outlining.history import History, Snapshot, restore
from deltarad.commands.outlining.holding import Held
from deltarad.commands.outlining.measuring import visit_totals
from deltarad.commands.outlining.overview import Overview, Place, lesion_views, visit_views
from deltarad.commands.outlining.reading import Reader
from deltarad.commands.outlining.searching import can_search, search
from deltarad.commands.outlining.worklist import waiting_patients
from deltarad.errors import InputError
from deltarad.settings.modality import MODALITIES, Modality
from deltarad.study.editing.lock import locked
from deltarad.study.editing.log import log_decision
from deltarad.study.lesions.visit_scans import VisitScan
from deltarad.study.proposals.proposal import Proposal
from deltarad.study.proposals.saving import mask_content
from deltarad.tables.rewriting.changes import Outdated

MOST_HELD_BYTES = 2 * 2**30
_PATIENTS_WITH_HISTORY = 20
_LOGGED = {
    "accept": "accepted",
    "reject": "rejected",
    "pair": "paired",
    "describe": "described",
    "draw": "new outline",
    **dict.fromkeys(["include", "exclude", "paint", "erase"], "edited outline"),
}
_CHANGED = "This patient was changed in another tab or program, so nothing was saved. Look again."


class OutliningSession:
    """Shows and edits a study's outlines, from any thread. Cached scans stay within `memory_bytes`.

    Examples:
        with closing(OutliningSession(folder)) as session:
            seen = session.overview("P007")
            verdict = Verdict(action="accept", visit="followup", lesion="1")
            session.edit("P007", verdict, revision=seen.revision, who="Dr Rao")
    """

    def __init__(self, folder: Path, memory_bytes: int | None = None) -> None:
        self.folder = folder
        self._reader = Reader(
            folder, memory_bytes or min(psutil.virtual_memory().total // 4, MOST_HELD_BYTES)
        )
        self._histories = Held[History](_PATIENTS_WITH_HISTORY)
        self._ahead = ThreadPoolExecutor(2, "deltarad-outlining")

    def close(self) -> None:
        self._ahead.shutdown(cancel_futures=True)

    def first_patient(self) -> str:
        """The one who most needs a reader, or else the study's first."""
        for patient in (*waiting_patients(self._reader), *self._reader.listing().visits):
            return patient
        raise InputError("The study has no patient with scans who is not excluded.")

    def start_reading(self, patient: str) -> None:
        """Start to read the patient's first scans in the background. Faults are reported later."""
        with suppress(InputError):
            for scan in self._first_scans(patient):
                self._ahead.submit(self._reader.whole, scan)

    def overview(self, patient: str) -> Overview:
        self.start_reading(patient)
        return self._overview(read_case(self._reader, patient))

    def scan(self, patient: str, scan: str) -> display.ScanView:
        found = self._scan(patient, scan)
        self._ahead.submit(self._reader.whole, found)
        grid = self._reader.selection(found)[0].grid
        return display.scan_view(grid, self._modality, lambda: self._reader.whole(found))

    def slice(self, patient: str, scan: str, axis: int, index: int) -> bytes:
        return display.slice_bytes(self._reader.slice(self._scan(patient, scan), axis, index), self._modality)

    def link(self, patient: str, baseline: str, followup: str, *, roughly: bool) -> display.Link:
        first, later = self._scan(patient, baseline), self._scan(patient, followup)
        registration = self._reader.registration(first, later, roughly=roughly)
        return display.link_of(registration, self._reader.whole(first).grid, self._reader.whole(later).grid)

    def prefetch(self, patient: str, *, beside: str) -> None:
        """Start to prepare a patient, if scans like those in view would fit in memory twice."""
        in_view = sum(self._reader.whole(scan).values.nbytes for scan in self._first_scans(beside))
        if 2 * in_view <= self._reader.scans.bound:
            self._ahead.submit(self._prepare, patient)

    def edit(self, patient: str, edit: Edit, *, revision: str, who: str) -> Overview:
        """Make and save one edit. Raises `Outdated` unless the patient is still as `revision` had them."""
        case, edited = self._as_seen(patient, revision), None
        if isinstance(edit, Draw | Click | Stroke):
            edited = self._draw(case, edit, who)
        elif not isinstance(edit, Step):
            edited = self._decide(case, edit, who)
        elif edit.action == "search":
            self._search(case)
        else:
            self._step_back(case, edit.action, who)
        return replace(self._overview(read_case(self._reader, patient)), edited=edited)

    def export(self, patient: str, *, anew: Collection[str] = ()) -> Export:
        """The patient's decided outlines, for use outside this study."""
        return export_case(self._reader, read_case(self._reader, patient), anew)

    def _draw(self, case: Case, edit: Draw | Click | Stroke, who: str) -> str:
        drawing = draw(self._reader, case, edit)
        change = with_grounds(self._reader, case, drawing.change)
        content = mask_content(self._reader.whole(drawing.scan), drawing.outline)
        with self._changing(case):
            stored = self._store(case, Snapshot(change.applied_to(case.rows), {UNSAVED: content}))
            mask = next(row.mask for row in stored if row.key == change.put[0].key)
            self._reader.outline(mask, drawing.scan, known=drawing.outline)
            self._log(case, who, edit.action, change.detail)
        return change.lesion

    def _decide(self, case: Case, edit: Verdict | Pair | Describe, who: str) -> str:
        change = decide(case, edit)
        if not isinstance(edit, Describe):  # which judges no outline or pairing
            change = with_grounds(self._reader, case, change)
        with self._changing(case):
            self._store(case, Snapshot(change.applied_to(case.rows)))
            self._log(case, who, edit.action, change.detail)
        return change.lesion

    def _store(self, case: Case, wanted: Snapshot) -> list[Proposal]:
        before = self._reader.proposals()
        stored = restore(self.folder, self._reader.listing().settings.columns, case.rows, wanted)
        self._reader.note_saved(before, case.patient, stored)
        return stored

    def _log(self, case: Case, who: str, action: str, detail: str = "") -> None:
        log_decision(self.folder, who, case.patient, _LOGGED.get(action, action), detail)

    def _search(self, case: Case) -> None:
        """Look for the missing lesions. This is undone together with the edit before it."""
        basis, proposals = search(self._reader, case)
        with self._changing(case, is_undoable=False):
            if not basis.store(proposals):
                raise Outdated(_CHANGED)

    def _step_back(self, case: Case, action: str, who: str) -> None:
        with self._changing(case, is_undoable=False) as history:
            source, target = (
                (history.undo, history.redo) if action == "undo" else (history.redo, history.undo)
            )
            if not source:
                raise InputError(f"There is nothing to {action}.")
            present = Snapshot.of(self.folder, case.rows)
            self._store(case, source[-1])
            source.pop()
            target.append(present)
            self._log(case, who, action)

    @contextmanager
    def _changing(self, case: Case, *, is_undoable: bool = True) -> Iterator[History]:
        """Hold the study's lock, check that the patient is unchanged, and record the undo step."""
        with locked(self.folder):
            self._as_seen(case.patient, case.revision)
            history, before = self._histories.get(case.patient, History), Snapshot.of(self.folder, case.rows)
            if history.revision != case.revision:
                history.undo, history.redo = [], []
            yield history
            if is_undoable:
                history.record(before)
            history.revision = read_case(self._reader, case.patient).revision

    def _as_seen(self, patient: str, revision: str) -> Case:
        if (case := read_case(self._reader, patient)).revision != revision:
            raise Outdated(_CHANGED)
        return case

    def _overview(self, case: Case) -> Overview:
        patients = list(self._reader.listing().visits)
        at = patients.index(case.patient)
        previous, following = patients[max(at - 1, 0) : at], patients[at + 1 : at + 2]
        waiting = [one for one in waiting_patients(self._reader, at) if one != case.patient]
        nearest = (next(iter(some), None) for some in (previous, following, waiting))
        history = self._histories.get(case.patient, History)
        return Overview(
            case.patient,
            case.revision,
            visit_views(case),
            lesion_views(case),
            list(visit_totals(case)),
            Place(next(nearest), next(nearest), next(nearest), len(waiting)),
            can_search(self._reader, case),
            can_undo=history.revision == case.revision and bool(history.undo),
            can_redo=history.revision == case.revision and bool(history.redo),
        )

    def _prepare(self, patient: str) -> None:
        """Read and register a patient's first scans ahead of time. Faults are reported later."""
        read_case(self._reader, patient)
        scans = self._first_scans(patient)
        for scan in scans:
            self._reader.whole(scan)
        if len(scans) == 2:
            self._reader.registration(*scans)

    def _first_scans(self, patient: str) -> list[VisitScan]:
        return [visit.scans[0] for visit in visits_of(self._reader, patient) if visit.scans][:2]

    def _scan(self, patient: str, scan: str) -> VisitScan:
        return find_scan(visits_of(self._reader, patient), scan)[1]

    @property
    def _modality(self) -> Modality:
        return MODALITIES[self._reader.listing().settings.extraction.modality]
