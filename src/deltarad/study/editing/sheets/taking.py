"""Matching a sheet to the study's patients, and then saving it into the study's tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from shutil import copy2
from typing import Literal

import pandas as pd

from deltarad.errors import InputError, counted
from deltarad.files import digest, written_whole
from deltarad.record import Record
from deltarad.study.columns import USUAL_ID_NAMES, id_names
from deltarad.study.editing.entries import editing_table
from deltarad.study.editing.lock import locked
from deltarad.study.editing.log import log_decision
from deltarad.study.editing.sheets.identifiers import identifies_patients
from deltarad.study.editing.sheets.matching import CHOSEN, SPELLING, Matcher
from deltarad.study.editing.sheets.reading import GivenSheet, read_given
from deltarad.study.overview.roster import Roster, read_roster
from deltarad.tables.rewriting.changes import Outdated
from deltarad.tables.table import name_key
from deltarad.tables.writing import write_csv

EARLIER_FOLDER = "earlier"
Part = Literal["patients", "assessments"]


class SheetChoices(Record):
    """What the user has settled. The rest is found from the sheet."""

    part: Part = "patients"
    sheet: str | None = None
    id_column: str | None = None
    encoding: str | None = None
    patients: dict[str, str] = {}  # noqa: RUF012 (pydantic copies a default)
    """By the sheet's id, the study's patient, or "" for none."""


class MatchedId(Record):
    typed: str
    patient: str
    """Empty if its rows are not taken."""
    how: str
    """How it was recognised, or why it is not taken."""


class SheetPreview(Record):
    sheets: list[str]
    sheet: str
    columns: list[str]
    taken: list[str]
    """The columns that would be copied, under their names in the study."""
    id_column: str
    ids: list[MatchedId]
    lacking: list[str]
    """The study's patients whom the sheet does not have."""
    replaced: int
    """How many filled cells would change; of assessments, 1 if there is a table already."""
    unused: list[str]
    version: str
    """Of the table that it would go into."""


def preview_sheet(folder: Path, path: Path, choices: SheetChoices) -> SheetPreview:
    """Say what `take_sheet` would do, and change nothing."""
    return _Import(read_roster(folder), path, choices).preview()


def take_sheet(folder: Path, who: str, path: Path, choices: SheetChoices, *, version: str) -> None:
    """Add the sheet's columns to the patients table, or make it the table of assessments.

    Columns that identify patients are left out. An empty cell erases nothing, and no exclusion is
    overwritten. A table that loses anything is first copied into `earlier/`. Raises `Outdated` if that
    table has changed since the preview's `version`.
    """
    with locked(folder):
        found = _Import(read_roster(folder), path, choices)
        preview = found.preview()
        if preview.version != version:
            raise Outdated("The study's table was changed in another tab or program. Choose the sheet again.")
        if not found.rows:
            raise InputError("No id of the sheet matches a patient. Choose the column that holds the ids.")
        if preview.replaced:
            (folder / EARLIER_FOLDER).mkdir(exist_ok=True)
            copy2(
                found.target,
                folder / EARLIER_FOLDER / f"{datetime.now():%Y-%m-%d %H%M%S} {found.target.name}",
            )
        found.save()
        count, chosen = (
            len(set(found.rows.values())),
            [one.patient for one in preview.ids if one.how == CHOSEN],
        )
        detail = f"{counted(count, 'patient')}; columns {', '.join(found.taken)}"
        detail += f"; matched by hand: {', '.join(chosen)}" if chosen else ""
        log_decision(folder, who, None, f"took a sheet of {choices.part}", detail)


class _Import:
    """A sheet whose ids are matched to the study's patients, ready to be previewed or saved."""

    def __init__(self, roster: Roster, path: Path, choices: SheetChoices) -> None:
        if roster.files is None or not roster.entries:
            raise InputError(*roster.problems, "The study has no patients yet. Begin with step 1.")
        self._roster, self._part, self._matcher = roster, choices.part, Matcher(roster)
        self.target = Path(str(roster.files.sources.get(choices.part, roster.folder / f"{choices.part}.csv")))
        self._sheets = read_given(path, choices.encoding)
        self._sheet, self._id_column = self._find_ids(choices)
        typed = self._sheet.columns[self._id_column]
        self._ids = self._match(typed, choices.patients)
        patients = {one.typed: one.patient for one in self._ids}
        self.rows = {at: patients[one] for at, one in enumerate(typed) if patients[one]}
        # Under such a name, a second column would be taken for the study's ids.
        reserved = {name_key(name) for name in id_names(roster.settings.columns)}
        others = {name: cells for name, cells in self._sheet.columns.items() if name != self._id_column}
        self._withheld = [name for name, cells in others.items() if identifies_patients(name, cells, typed)]
        self.taken = {
            f"{name} in the sheet" if name_key(name) in reserved else name: cells
            for name, cells in others.items()
            if name not in self._withheld
        }

    def _withheld_sentences(self) -> list[str]:
        return [
            f"The column '{name}' seems to identify patients, and is not taken." for name in self._withheld
        ]

    def _find_ids(self, choices: SheetChoices) -> tuple[GivenSheet, str]:
        """The column that names the most patients; among equals, one that is called an id."""
        sheets = [one for one in self._sheets if one.name == choices.sheet] or self._sheets
        options = [(one, name) for one in sheets for name in one.columns]
        usual = set(map(name_key, USUAL_ID_NAMES))

        def merit(option: tuple[GivenSheet, str]) -> tuple[int, bool, int]:
            found = list(filter(None, map(self._matcher.match, set(option[0].columns[option[1]]))))
            # A running number matches ids such as 001 by its spelling alone, and may be in another order.
            score = sum(1 if how == SPELLING else 2 for _, how in found)
            return score, name_key(option[1]) in usual, len(option[0].columns)

        return max([one for one in options if one[1] == choices.id_column] or options, key=merit)

    def _match(self, typed: Sequence[str], chosen: Mapping[str, str]) -> list[MatchedId]:
        counts, known = Counter(typed), set(self._matcher.patients)
        found = {one: self._matcher.match(one) or ("", "not recognised") for one in counts}
        for one in counts.keys() & chosen.keys():
            found[one] = (chosen[one], CHOSEN) if chosen[one] in known else ("", "left out by you")
        if "" in found:
            found[""] = "", "no id"
        rows = Counter[str]()
        for one, (patient, _) in found.items():
            rows[patient] += counts[one] if self._part == "patients" else 1
        return [
            MatchedId(typed=one, patient="", how=f"{patient} is on several rows")
            if patient and rows[patient] > 1
            else MatchedId(typed=one, patient=patient, how=how)
            for one, (patient, how) in found.items()
        ]

    def preview(self) -> SheetPreview:
        matched = set(self.rows.values())
        return SheetPreview(
            sheets=[one.name for one in self._sheets],
            sheet=self._sheet.name,
            columns=list(self._sheet.columns),
            taken=list(self.taken),
            id_column=self._id_column,
            ids=self._ids,
            lacking=[one for one in self._matcher.patients if one not in matched],
            replaced=self._merge(is_trial=True) if self._part == "patients" else int(self.target.exists()),
            unused=[*self._sheet.unused, *self._withheld_sentences()],
            version=digest(self.target),
        )

    def save(self) -> None:
        if self._part == "patients":
            self._merge(is_trial=False)
            return
        columns = {name: [cells[at] for at in self.rows] for name, cells in self.taken.items()}
        frame = pd.DataFrame({self._roster.settings.columns.patient: list(self.rows.values()), **columns})
        with written_whole(path := self._roster.folder / "assessments.csv") as aside:
            write_csv(frame, aside, encoding="utf-8-sig")
        if self.target.exists() and not self.target.samefile(path):
            self.target.unlink()

    def _merge(self, *, is_trial: bool) -> int:
        """Write the cells into the patients table, unless `is_trial`. Count the filled cells that change."""
        table, replaced = self._roster.patients, 0
        id_column = table.id_column if table else self._roster.settings.columns.patient
        with editing_table(self._roster, "patients") as sheet:
            spared = table.meanings.get("excluded") if table else None
            listed = {row[id_column]: row for row in sheet.rows}
            for name, cells in self.taken.items():
                is_spared = spared is not None and sheet.find(name) == spared
                for at, patient in self.rows.items():
                    before = listed[patient][name] if patient in listed else ""
                    if not cells[at] or cells[at] == before or (before and is_spared):
                        continue
                    replaced += bool(before)
                    if not is_trial:
                        listed[patient] = listed.get(patient) or sheet.add({id_column: patient})
                        listed[patient][name] = cells[at]
        return replaced
