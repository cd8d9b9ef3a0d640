"""Storing a patient's new proposals, and remembering what they were made from."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from deltarad.commands.track.patient import PatientProposals, PatientWork
from deltarad.errors import InputError
from deltarad.files import written_whole
from deltarad.imaging.dependencies import files_behind
from deltarad.settings.columns import ColumnSettings
from deltarad.study.editing.lock import locked
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.proposals.proposal import Proposal, by_patient, standing
from deltarad.study.proposals.saving import delete_unused_masks, patient_folder, version_of, write_mask
from deltarad.study.proposals.table import ProposalSheet, open_proposals

_MEMO = ".tracked"


class Basis:
    """The state of a patient's scans, masks and marks. Make it before they are read."""

    def __init__(self, folder: Path, work: PatientWork) -> None:
        self._folder, self._work = folder, work
        self._path = folder / patient_folder(work.patient) / _MEMO
        self._inputs = _digest(*_described(work))
        self._versions = {row.key: version_of(folder, row) for row in work.rows}
        self._stored = self._path.read_text("ascii", errors="replace").split() if self._path.is_file() else []

    @property
    def work(self) -> PatientWork:
        """With what has changed since the patient was last tracked."""
        rows = self._work.rows if self._stored else ()
        edited = {row.key for row in rows if _cells_digest(row) not in self._stored}
        return replace(self._work, is_outdated=self.is_outdated, edited=edited)

    @property
    def is_outdated(self) -> bool:
        """Whether anything that the patient's proposals were made from has changed."""
        return self._stored[:1] != self._memo(self._work.rows)[:1]

    @property
    def is_complete(self) -> bool:
        """Whether tracking would add nothing."""
        has_files = all(
            study_path(self._folder, row.mask).exists() for row in self._work.rows if row.has_mask
        )
        is_recorded = not any(row.lacks_grounds for row in standing(self._work.rows))
        return has_files and is_recorded and self._stored[:2] == self._memo(self._work.rows)

    @property
    def patient(self) -> str:
        return self._work.patient

    def store(self, proposals: PatientProposals) -> bool:
        """Save the proposals, unless someone has changed the patient's rows since they were read."""
        return not store_all(self._folder, [(self, proposals)])

    def is_current(self, present: Sequence[Proposal]) -> bool:
        """Whether the patient's rows and their masks are still as they were read."""
        return {row.key: version_of(self._folder, row) for row in present} == self._versions

    def remember(self, rows: Sequence[Proposal], proposals: PatientProposals) -> None:
        """Record what the patient's stored rows were made from."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        proposed = {*self._stored[2:], *(_cells_digest(row) for row, _ in proposals.added)}
        with written_whole(self._path) as aside:
            aside.write_text("\n".join([*self._memo(rows), *sorted(proposed)]), "ascii")

    def _memo(self, rows: Sequence[Proposal]) -> list[str]:
        """Two digests: of what the lesions were sought from, and of which rows there are."""
        firsts = [
            (row.key, row.is_rejected, row.mask and _states(study_path(self._folder, row.mask), is_mask=True))
            for row in rows
            if not row.matches
        ]
        keys = [(row.key, row.is_rejected) for row in rows]
        return [_digest(self._inputs, sorted(map(repr, firsts))), _digest(sorted(map(repr, keys)))]


def store_all(
    folder: Path, answers: Sequence[tuple[Basis, PatientProposals]], columns: ColumnSettings | None = None
) -> list[str]:
    """Save several patients' proposals in one writing of the table.

    Returns the patients who were not saved, because someone changed their rows meanwhile.
    """
    with locked(folder):
        with open_proposals(folder, columns) as sheet:
            before = by_patient(sheet.proposals)
            current = {
                basis: new for basis, new in answers if basis.is_current(before.get(basis.patient, []))
            }
            for proposals in current.values():
                _change(folder, sheet, proposals)
            kept = sheet.proposals
        delete_unused_masks(folder, [row for new in current.values() for row in new.removed], kept)
        after = by_patient(kept)
        for basis, proposals in current.items():
            if basis.patient in after:
                basis.remember(after[basis.patient], proposals)
    return [basis.patient for basis, _ in answers if basis not in current]


def _change(folder: Path, sheet: ProposalSheet, proposals: PatientProposals) -> None:
    """A row that is proposed again is changed where it stands, and so keeps the user's own columns."""
    again = {row.key for row, _ in proposals.added}
    for row in (row for row in proposals.removed if row.key not in again):
        sheet.remove(row)
    for row in proposals.revised:
        sheet.put(row)
    masks: dict[tuple[object, ...], str] = {}
    for row, content in proposals.added:
        # The pieces of a split lesion share one mask.
        lesion = row.visit_key, row.name
        if content and lesion not in masks:
            masks[lesion] = write_mask(folder, sheet, row, content, is_renewal=True)
        sheet.put(replace(row, mask=masks[lesion] if content else ""))


def _cells_digest(row: Proposal) -> str:
    return _digest(row.key, row.finding, row.role, row.organ)[:16]


def _described(work: PatientWork) -> Iterator[object]:
    """No path counts, so that a study that is moved keeps its proposals."""
    yield [(mark.visit_key, mark.lesion, mark.text) for mark in work.marks]
    for visit in work.visits:
        yield visit.patient, visit.key, visit.reader, sorted(visit.states.items()), visit.awaits_outlines
        for scan in visit.scans:
            yield scan.key, _states(scan.image.path, is_mask=False)
            for mask, row in scan.drawn:
                yield mask.label, mask.lesion, row.role, _states(Path(str(mask.source)), is_mask=True)


def _states(path: Path, *, is_mask: bool) -> list[tuple[int, int]]:
    with suppress(OSError, InputError):  # the reader will say what is wrong
        files = filter(os.path.exists, files_behind(path, is_mask=is_mask) or [path])
        return sorted((state.st_size, state.st_mtime_ns) for state in map(os.stat, files))
    return []


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()
