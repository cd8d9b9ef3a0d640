"""`proposals.csv` as a file: people open it in a spreadsheet, so it is read as they save it."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from deltarad.cohort.lesion_table import State
from deltarad.criteria.readings import Role
from deltarad.errors import Place, Problems, lesion_called
from deltarad.settings.columns import ColumnSettings
from deltarad.settings.loading import load_settings
from deltarad.study.columns import id_names
from deltarad.study.folder import find_settings
from deltarad.study.ids import with_lost_zeros
from deltarad.study.proposals.proposal import PROPOSALS_TABLE, Decision, Finding, Proposal
from deltarad.tables.editing import Row, Sheet, editing
from deltarad.tables.numbers import decimal_marks_shown, parse_alone
from deltarad.tables.reading import find_table, read_table
from deltarad.tables.table import level_key, name_key, tidy_name

Word = TypeVar("Word")
COLUMNS = (
    *("patient", "timepoint", "lesion", "finding", "matches", "x", "y", "z", "mask", "doubt", "decision"),
    *("reason", "role", "organ", "label", "method", "voxels", "mark", "reader", "scan"),
    *("checksum", "follows"),
)
_NEEDED = ("timepoint", "lesion", "finding", "matches", "mask", "decision")
_PLAIN = ("reason", "method", "mark", "scan", "checksum", "follows")
_FINDINGS = {name_key(one): one for one in Finding} | {"notevaluated": Finding.NOT_FOUND}
_DECISIONS = (
    {name_key(one): one for one in Decision}
    | dict.fromkeys(["accept", "yes", "y", "ok"], Decision.ACCEPTED)
    | dict.fromkeys(["reject", "no", "n"], Decision.REJECTED)
)
_ROLES: dict[str, Role | None] = {"": None} | {name_key(role): role for role in Role}


class ProposalSheet:
    """The table while it is open: its proposals, and ways to change them that spare the user's columns."""

    def __init__(self, sheet: Sheet, folder: Path, columns: ColumnSettings, only: str = "") -> None:
        """With `only`, just that patient's rows are parsed, which is much quicker."""
        self._sheet, self.problems = sheet, Problems()
        self._rows: dict[object, tuple[Proposal, Row]] = {}
        if lacking := [name for name in _NEEDED if sheet.find(name) is None]:
            remedy = "Put it back, or delete the file and run `deltarad track` again."
            raise Place(PROPOSALS_TABLE).error("no-column", f"it has no column '{lacking[0]}'.", remedy)
        rows = [row for row in sheet.rows if not only or row["patient"].lstrip("0") == only.lstrip("0")]
        typed = [row["patient"] for row in rows]
        ids = with_lost_zeros(typed, _listed_ids(folder, columns)) if any(map(str.isdigit, typed)) else typed
        for patient, row in zip(ids, rows, strict=True):
            with self.problems.gathering():
                proposal = _read(patient, row)
                if (first := self._rows.setdefault(proposal.key, (proposal, row))[0]) is not proposal:
                    message = (
                        f"{lesion_called(proposal.name)} at {proposal.timepoint} is also on row {first.line}."
                    )
                    raise proposal.place.error("lesion-twice", message, "Remove one of the two rows.")

    @property
    def proposals(self) -> list[Proposal]:
        return [proposal for proposal, _ in self._rows.values()]

    @cached_property
    def _decimal_mark(self) -> str:
        """A comma if a spreadsheet has saved the table so, since it could take a point for a date's."""
        shown = (decimal_marks_shown([row["x"], row["doubt"]]) for row in self._sheet.rows)
        return "," if next(filter(None, shown), None) == {","} else "."

    def like(self, proposal: Proposal) -> Proposal | None:
        """The present row about the same lesion at the same visit."""
        return self._rows[proposal.key][0] if proposal.key in self._rows else None

    def put(self, proposal: Proposal, *, instead_of: Proposal | None = None) -> Proposal:
        """Change the row of `instead_of` or of the same lesion, or else add one. Returns it as stored."""
        earlier = self._rows.pop((instead_of or proposal).key, None)
        row = earlier[1] if earlier else self._sheet.add({})
        row.update(_cells(proposal, self._decimal_mark))
        stored = _read(proposal.patient, row)
        self._rows[stored.key] = stored, row
        return stored

    def remove(self, proposal: Proposal) -> None:
        self._sheet.remove(self._rows.pop(proposal.key)[1])


@contextmanager
def open_proposals(folder: Path, columns: ColumnSettings | None = None) -> Iterator[ProposalSheet]:
    """Saved whole if the block changes it, for which the study's lock must be held."""
    columns = columns or load_settings(find_settings(folder)).columns
    path = find_table(folder, Path(PROPOSALS_TABLE).stem) or folder / PROPOSALS_TABLE
    with editing(path, encoding=columns.encoding, columns=COLUMNS) as sheet:
        yield ProposalSheet(sheet, folder, columns)


def _listed_ids(folder: Path, columns: ColumnSettings) -> list[str]:
    path = find_table(folder, "scans")
    return (
        read_table(path, id_names(columns), encoding=columns.encoding, sheet=columns.sheet).ids
        if path
        else []
    )


def _read(patient: str, row: Row) -> Proposal:
    place = Place(PROPOSALS_TABLE, row.line, patient or None)

    def word(column: str, known: Mapping[str, Word], remedy: str) -> Word:
        if (key := name_key(level_key(row[column]))) not in known:
            raise place.error("proposal", f"{column} '{row[column]}' is not known.", f"Write {remedy}.")
        return known[key]

    def number(column: str) -> float | None:
        value = parse_alone(row[column])
        return None if value is None or math.isnan(value) else value

    x, y, z = map(number, "xyz")
    voxels = re.sub(r"\D", "", level_key(row["voxels"]))  # whatever a spreadsheet puts between thousands
    names = {name: tidy_name(row[name]) for name in ("lesion", "matches", "label", "reader", "mask", "organ")}
    proposal = Proposal(
        patient,
        row["timepoint"],
        finding=word("finding", _FINDINGS, "matched, proposed, vanished, merged, new or not found"),
        centre_mm=None if x is None or y is None or z is None else (x, y, z),
        doubt=number("doubt"),
        decision=word("decision", _DECISIONS, "accepted or rejected, or leave it empty"),
        role=word("role", _ROLES, "target, non-target or new"),
        voxels=int(voxels) if voxels else None,
        line=row.line,
        **names,
        **{name: " ".join(row[name].split()) for name in _PLAIN},
    )
    return _checked(proposal, place)


def _checked(proposal: Proposal, place: Place) -> Proposal:
    if not (proposal.patient and level_key(proposal.timepoint) and proposal.name):
        raise place.error("proposal", "no patient, timepoint or lesion.", "Fill it in, or remove the row.")
    if proposal.finding is Finding.NEW and proposal.matches:
        remedy = "Empty 'matches', and give it a name under 'lesion' that no earlier lesion has."
        raise place.error(
            "proposal", f"it is new, but also matches {lesion_called(proposal.matches)}.", remedy
        )
    if proposal.finding is Finding.MATCHED and not (proposal.label or proposal.mask):
        return replace(proposal, label=proposal.lesion)
    if proposal.is_accepted and proposal.state is State.MEASURED and not (proposal.mask or proposal.label):
        raise place.error("proposal", "it is accepted, but has no mask.", "Give the outline's file.")
    return proposal


def _cells(proposal: Proposal, decimal_mark: str) -> dict[str, object]:
    derived = {
        **dict(zip("xyz", map(_rounded, proposal.centre_mm or (None,) * 3), strict=True)),
        "doubt": _rounded(proposal.doubt),
    }
    return {
        name: derived[name].replace(".", decimal_mark) if name in derived else getattr(proposal, name)
        for name in COLUMNS
    }


def _rounded(value: float | None) -> str:
    # Not to three decimals, which a spreadsheet with decimal commas would take for thousands.
    return "" if value is None else f"{value:.2f}"
