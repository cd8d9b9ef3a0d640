"""Saving a change to one patient's entry into the study's files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from deltarad.errors import InputError, lesion_called
from deltarad.imaging.readers.archive import exists
from deltarad.study.assessments.sdtm.records import SUBJECT
from deltarad.study.columns import id_names
from deltarad.study.editing.lock import locked
from deltarad.study.editing.log import log_decision
from deltarad.study.editing.settings_file import change_settings
from deltarad.study.ids import stated_exclusions
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.overview.roster import Entry, ListedScan, Roster, current_roster, read_roster, stamp_of
from deltarad.study.proposals.proposal import Proposal
from deltarad.study.proposals.table import open_proposals
from deltarad.study.visits import Timepoint, timepoint_key
from deltarad.tables.editing import Sheet, editing
from deltarad.tables.rewriting.changes import Outdated

CHANGED = "This patient was changed in another tab or program, so this was not saved. Look at them again."


@dataclass(frozen=True)
class Mended:
    """A saved change, with all that is needed to undo it."""

    action: str
    before: Entry
    version: str
    """Of the entry after it."""


def change_entry(
    folder: Path,
    who: str,
    patient: str,
    *,
    version: str,
    action: str,
    change: Callable[[Entry, Roster], Entry],
) -> Mended:
    """Save what `change` makes of the patient's entry, and log it.

    Raises `Outdated`, and saves nothing, unless the entry is still at the `version` that the user saw.
    Changes to other patients, and to clinical data, are no obstacle and are kept.
    """
    with locked(folder):
        roster = read_roster(folder)
        before = entry_at(roster, patient, version)
        after = change(before, roster)
        check_outlines_stay(folder, before, after)
        # In this order, a kill between two files cannot leave a confirmation on rows that nobody saw.
        save_confirmations(roster, patient, before.confirmed - after.confirmed, is_confirmed=False)
        _save_rows(roster, before, after)
        _save_listing(roster, before, after)
        _save_proposals(roster, before, after)
        save_confirmations(roster, patient, after.confirmed - before.confirmed, is_confirmed=True)
        log_decision(folder, who, patient, action, "; ".join(_differences(before, after)))
        saved = current_roster(folder).entries.get(patient)
    return Mended(action, before, saved.version if saved else "")


def undo(folder: Path, who: str, mended: Mended) -> None:
    """Put the entry back as it was, unless it has changed again since."""
    before, action = mended.before, f"undid: {mended.action}"
    change_entry(folder, who, before.patient, version=mended.version, action=action, change=lambda *_: before)


def entry_at(roster: Roster, patient: str, version: str) -> Entry:
    """The patient's entry. Raise `Outdated` unless it is still at `version`."""
    entry = roster.entries.get(patient)
    if entry is None or entry.version != version:
        raise Outdated(CHANGED)
    return entry


def check_outlines_stay(folder: Path, before: Entry, after: Entry) -> None:
    """Refuse to replace a scan that has accepted outlines, which would be measured on the new one."""

    def scans(entry: Entry) -> set[tuple[Timepoint, str, str]]:
        rows = (row for row in entry.rows if row["image"])
        return {(timepoint_key(row["timepoint"]), row["image"], row["acquisition"]) for row in rows}

    outlined = {one.visit_key for one in before.proposals if one.is_accepted and one.has_mask}
    # The path of a scan that has been moved may be corrected.
    if any(
        visit in outlined and exists(study_path(folder, image))
        for visit, image, _ in scans(before) - scans(after)
    ):
        raise InputError("Outlines were accepted on this scan. Remove them on the Outlines screen first.")


def editing_table(roster: Roster, stem: str) -> AbstractContextManager[Sheet]:
    """Open one of the study's tables for editing. A missing patients table is created."""
    columns, sources = roster.settings.columns, roster.files.sources if roster.files else {}
    return editing(
        Path(str(sources.get(stem, roster.folder / f"{stem}.csv"))),
        (*id_names(columns), SUBJECT),
        encoding=columns.encoding,
        sheet=columns.sheet,
        columns=(columns.patient, columns.excluded),
    )


def save_confirmations(roster: Roster, patient: str, keys: frozenset[str], *, is_confirmed: bool) -> None:
    for key in sorted(keys):
        others = [one for one in getattr(roster.settings.visits, key) if one != patient]
        change_settings(roster.folder, {("visits", key): [*others, patient] if is_confirmed else others})
        roster.stamp = stamp_of(roster.folder)


def _unlike(rows: Sequence[ListedScan], others: Sequence[ListedScan]) -> list[ListedScan]:
    """The rows that `others` lacks, as a difference of multisets."""
    rest = list(rows)
    for other in others:
        if other in rest:
            rest.remove(other)
    return rest


def _changed_rows(before: Entry, after: Entry) -> list[tuple[ListedScan | None, ListedScan | None]]:
    """Each old row with the new one that takes its place. None stands for an added or a removed row."""
    return list(zip_longest(_unlike(before.rows, after.rows), _unlike(after.rows, before.rows)))


def _save_rows(roster: Roster, before: Entry, after: Entry) -> None:
    if not (changed := _changed_rows(before, after)):
        return
    if roster.scans is None:
        raise InputError("This study has no table of scans.")
    table = roster.scans
    with editing_table(roster, "scans") as sheet:
        # Rows are found by their lines, which a program that knows nothing of the lock could have moved.
        if stamp_of(roster.folder) != roster.stamp:
            raise Outdated(CHANGED)
        by_line = {row.line: row for row in sheet.rows}
        for old, new in changed:
            row = by_line[old.line or 0] if old else sheet.add({table.id_column: before.patient})
            if new is None:
                sheet.remove(row)
                continue
            cells = dict.fromkeys(old.cells if old else (), "") | dict(new.cells)
            row.update({table.meanings.get(meaning, meaning): text for meaning, text in cells.items()})
            row.update(dict.fromkeys(old.own if old else (), "") | dict(new.own))


def _save_proposals(roster: Roster, before: Entry, after: Entry) -> None:
    if before.proposals == after.proposals:
        return
    with open_proposals(roster.folder, roster.settings.columns) as sheet:
        for one in _removed_proposals(before, after):
            sheet.remove(one)
        for one in (one for one in after.proposals if one not in before.proposals):
            sheet.put(one)


def _removed_proposals(before: Entry, after: Entry) -> list[Proposal]:
    kept = {one.key for one in after.proposals}
    return [one for one in before.proposals if one.key not in kept]


def _save_listing(roster: Roster, before: Entry, after: Entry) -> None:
    """Save the patient's exclusion. Their row is added if need be, but never removed."""
    if after.exclusion == before.exclusion and (before.is_listed or not after.is_listed):
        return
    table, columns = roster.patients, roster.settings.columns
    id_column = table.id_column if table else columns.patient
    column = table.meanings.get("excluded", columns.excluded) if table else columns.excluded
    _declare_if_usual(roster, after)
    with editing_table(roster, "patients") as sheet:
        for row in sheet.where({id_column: after.patient}) or [sheet.add({id_column: after.patient})]:
            row[column] = after.exclusion


def _declare_if_usual(roster: Roster, entry: Entry) -> None:
    """List a reason that most patients have in the settings, or the loader would refuse it."""
    if not (table := roster.patients) or not entry.exclusion:
        return
    cells = zip(table.ids, table.text_of("excluded"), strict=True)
    texts = [entry.exclusion if patient == entry.patient else text for patient, text in cells]
    chosen = roster.settings.columns
    try:
        stated_exclusions(table.with_column("excluded", texts), chosen)
    except InputError:
        reasons = chosen.values.get("excluded", {}) | {entry.exclusion: entry.exclusion}
        change_settings(roster.folder, {("columns", "values"): chosen.values | {"excluded": reasons}})


def _differences(before: Entry, after: Entry) -> Iterator[str]:
    """Describe each change, for the log."""
    if before.exclusion != after.exclusion:
        yield after.exclusion or f"the reason was: {before.exclusion}"
    for key in sorted(before.confirmed - after.confirmed):
        yield f"the {key.replace('_', ' ')} is withdrawn"
    for one in _removed_proposals(before, after):
        yield f"removed {lesion_called(one.name)} at {one.timepoint} ({one.mask or one.finding})"
    yield from _row_differences(before, after)


def _row_differences(before: Entry, after: Entry) -> Iterator[str]:
    for old, new in _changed_rows(before, after):
        if old and new:
            meanings = [meaning for meaning in {**old.cells, **new.cells} if old[meaning] != new[meaning]]
            cells = ", ".join(f"{meaning} from '{old[meaning]}' to '{new[meaning]}'" for meaning in meanings)
            yield f"at {old['timepoint'] or 'no time point'}: {cells}"
        elif row := old or new:
            cells = ", ".join(f"{name} '{text}'" for name, text in {**row.cells, **row.own}.items())
            yield f"{'removed' if old else 'added'} a row with {cells}"
