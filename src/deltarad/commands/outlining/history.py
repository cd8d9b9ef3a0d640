"""Putting a patient's rows and masks into a given state, which is how edits are saved and undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from deltarad.settings.columns import ColumnSettings
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.proposals.proposal import PROPOSALS_TABLE, Decision, Proposal
from deltarad.study.proposals.saving import delete_unused_masks, write_mask
from deltarad.study.proposals.table import COLUMNS, ProposalSheet
from deltarad.tables.editing import editing
from deltarad.tables.reading import find_table

MOST_UNDONE = 50


@dataclass(frozen=True)
class Snapshot:
    rows: list[Proposal]
    masks: dict[str, bytes] = field(default_factory=dict)
    """By their `mask` cell, the contents to write for those rows."""

    @classmethod
    def of(cls, folder: Path, rows: list[Proposal]) -> "Snapshot":
        cells = {row.mask for row in rows if row.mask}
        return cls(rows, {cell: content for cell in cells if (content := _content(folder, cell))})


@dataclass
class History:
    """One patient's undo and redo stacks, which are valid only while they are at `revision`."""

    revision: str = ""
    undo: list[Snapshot] = field(default_factory=list)
    redo: list[Snapshot] = field(default_factory=list)

    def record(self, before: Snapshot) -> None:
        self.undo, self.redo = [*self.undo, before][-MOST_UNDONE:], []


def restore(
    folder: Path, columns: ColumnSettings, present: list[Proposal], wanted: Snapshot
) -> list[Proposal]:
    """Replace a patient's `present` rows by `wanted`, and return them as stored. Hold the lock."""
    patient = (*present, *wanted.rows)[0].patient
    stale = {cell: content for cell, content in wanted.masks.items() if _content(folder, cell) != content}
    # First, so that a kill between the two files cannot leave another outline accepted.
    rewritten = {row.key for row in wanted.rows if row.mask in stale}
    if decided := [row for row in present if row.key in rewritten and not row.is_undecided]:
        with _open_rows(folder, columns, patient) as sheet:
            for row in decided:
                sheet.put(replace(row, decision=Decision.UNDECIDED))
    with _open_rows(folder, columns, patient) as sheet:
        _change(folder, sheet, present, wanted.rows, stale)
        kept = sheet.proposals
    delete_unused_masks(folder, present, kept)
    return [row for row in kept if row.patient == patient]


@contextmanager
def _open_rows(folder: Path, columns: ColumnSettings, patient: str) -> Iterator[ProposalSheet]:
    """Open the proposals table with only this patient's rows parsed."""
    path = find_table(folder, Path(PROPOSALS_TABLE).stem) or folder / PROPOSALS_TABLE
    with editing(path, encoding=columns.encoding, columns=COLUMNS) as sheet:
        yield ProposalSheet(sheet, folder, columns, only=patient)


def _change(
    folder: Path, sheet: ProposalSheet, present: list[Proposal], rows: list[Proposal], stale: dict[str, bytes]
) -> None:
    keys, cells = {row.key for row in rows}, dict[str, str]()
    gone = [row for row in present if row.key not in keys]
    for row in rows:
        if row.mask in stale and row.mask not in cells:
            cells[row.mask] = write_mask(folder, sheet, row, stale[row.mask])
        # A row that is renamed is changed where it stands, and so keeps the user's own columns.
        earlier = None if sheet.like(row) else next((one for one in gone if _is_same_outline(one, row)), None)
        gone = [one for one in gone if one is not earlier]
        if (stored := replace(row, mask=cells.get(row.mask, row.mask))) != sheet.like(row):
            sheet.put(stored, instead_of=earlier)
    for row in gone:
        sheet.remove(row)


def _is_same_outline(one: Proposal, other: Proposal) -> bool:
    return (one.visit_key, one.label, one.mask) == (other.visit_key, other.label, other.mask)


def _content(folder: Path, cell: str) -> bytes:
    return path.read_bytes() if (path := study_path(folder, cell)).is_file() else b""
