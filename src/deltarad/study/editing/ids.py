"""Mends that concern two patients' ids."""

from dataclasses import replace
from pathlib import Path

from deltarad.errors import InputError
from deltarad.study.editing.entries import (
    CHANGED,
    check_outlines_stay,
    editing_table,
    entry_at,
    save_confirmations,
)
from deltarad.study.editing.lock import locked
from deltarad.study.editing.log import log_decision
from deltarad.study.editing.mends import row_at
from deltarad.study.overview.roster import read_roster
from deltarad.tables.rewriting.changes import Outdated
from deltarad.tables.table import cell_text


def adopt_clinical_row(folder: Path, who: str, patient: str, other: str, *, version: str) -> None:
    """Rename `other`, a row of the patients table without scans, to this patient's id."""
    with locked(folder):
        roster = read_roster(folder)
        entry, twin = entry_at(roster, patient, version), roster.entries.get(other)
        if entry.is_listed or twin is None or twin.rows or roster.patients is None:
            raise Outdated(CHANGED)
        with editing_table(roster, "patients") as sheet:
            for row in sheet.where({roster.patients.id_column: other}):
                row[roster.patients.id_column] = patient
        log_decision(folder, who, patient, "matched to clinical data", f"the id there was {other}")


def move_scan(folder: Path, who: str, patient: str, at: int, other: str, *, version: str) -> None:
    """Give one of the patient's rows to another patient, who may be new."""
    with locked(folder):
        roster, other = read_roster(folder), cell_text(other)
        entry = entry_at(roster, patient, version)
        moved = row_at(entry, at)
        if other in ("", patient) or roster.scans is None:
            raise InputError("Give the other patient's id.")
        check_outlines_stay(folder, entry, replace(entry, rows=(*entry.rows[:at], *entry.rows[at + 1 :])))
        for one in filter(None, (entry, roster.entries.get(other))):
            roster = read_roster(folder)
            save_confirmations(roster, one.patient, one.confirmed, is_confirmed=False)
        assert roster.scans is not None
        with editing_table(roster, "scans") as sheet:
            rows = [row for row in sheet.where({roster.scans.id_column: patient}) if row.line == moved.line]
            if not rows:
                raise Outdated(CHANGED)
            rows[0][roster.scans.id_column] = other
        log_decision(folder, who, patient, "gave a scan away", f"{moved['timepoint']}, to {other}")
        log_decision(folder, who, other, "was given a scan", f"{moved['timepoint']}, from {patient}")
