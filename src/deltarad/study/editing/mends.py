"""The ways to mend a patient. Each makes a new entry of the old one, which `change_entry` saves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from deltarad.cohort.lesion_table import Visit
from deltarad.criteria.readings import Role
from deltarad.errors import InputError, lesion_title
from deltarad.imaging.readers.archive import exists
from deltarad.settings.columns import ColumnSettings
from deltarad.study.ids import stated_exclusions
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.overview.findings import FollowedLesion, Reading
from deltarad.study.overview.roster import Entry, ListedScan, Roster
from deltarad.study.visits import timepoint_key
from deltarad.tables.table import Table, cell_text

PAIRING, SPACING = "confirmed_pairing", "confirmed_spacing"
_RESTS_ON = {PAIRING: ("timepoint", "image", "mask", "label", "lesion"), SPACING: ("image", "acquisition")}


def exclude(entry: Entry, reason: str) -> Entry:
    reason = cell_text(reason)
    table = Table("", {"patient": [entry.patient], "excluded": [reason]}, [1], "patient", frozenset())
    try:
        is_reason = bool(stated_exclusions(table.with_column("excluded", [reason]), ColumnSettings()))
    except InputError:
        is_reason = False
    if not is_reason:
        raise InputError("Give the reason in a few words, as the report should state it.")
    return replace(entry, exclusion=reason, is_listed=True)


def include(entry: Entry) -> Entry:
    """Undo an exclusion, or give a patient who has only scans a row in the patients table."""
    return replace(entry, exclusion="", is_listed=True)


def confirm(entry: Entry, key: str, *, is_confirmed: bool) -> Entry:
    return replace(entry, confirmed=entry.confirmed | {key} if is_confirmed else entry.confirmed - {key})


def row_at(entry: Entry, at: int) -> ListedScan:
    if not 0 <= at < len(entry.rows):
        raise InputError("This patient has no such scan.")
    return entry.rows[at]


def change_row(entry: Entry, roster: Roster, at: int, cells: Mapping[str, str]) -> Entry:
    """Set cells of the patient's row `at`, or add a row if `at` is the number of rows."""
    texts = {meaning: cell_text(text) for meaning, text in cells.items()}
    known, folder = entry.files(roster.folder), roster.folder.resolve()
    for typed in filter(None, (texts.get("image"), texts.get("mask"))):
        path = study_path(roster.folder, typed)
        if path not in known and not path.resolve().is_relative_to(folder):
            raise InputError(f"{typed} lies outside the study's folder. Copy it into {folder} first.")
    if at != len(entry.rows):
        return _with_row(_with_date(entry, at, texts), at, [row_at(entry, at).changed(**texts)])
    if not texts.get("timepoint"):
        raise InputError("Choose the visit.")
    return _with_rows(entry, [*entry.rows, ListedScan({}).changed(**texts)])


def _with_date(entry: Entry, at: int, cells: Mapping[str, str]) -> Entry:
    """Copy a corrected date to the visit's rows that shared the old one, since the earliest counts."""
    old = row_at(entry, at)
    if "date" not in cells or "timepoint" in cells:
        return entry
    rows = (
        row.changed(date=cells["date"]) if row.is_at(old["timepoint"]) and row["date"] == old["date"] else row
        for row in entry.rows
    )
    return replace(entry, rows=tuple(rows))


def remove_row(entry: Entry, at: int) -> Entry:
    if len(entry.rows) == 1:
        raise InputError("This is the patient's only scan. To go on without the patient, exclude them.")
    return _with_row(entry, at, [])


def scan_to_match(entry: Entry, folder: Path, at: int) -> Path | None:
    """The scan whose technique a series for this row should share: the baseline's, if it is there."""
    if row_at(entry, at).visit is Visit.BASELINE:
        return None
    paths = (
        study_path(folder, row["image"]) for row in entry.rows if row.visit is Visit.BASELINE and row["image"]
    )
    return next(filter(exists, paths), None)


def choose_series(entry: Entry, at: int, image: str, acquisition: str) -> Entry:
    """Give a new DICOM series to every row that has the same scan as row `at`."""
    meanings, chosen = ("timepoint", "image", "acquisition"), row_at(entry, at)
    return _with_rows(
        entry,
        (
            row.changed(image=image, acquisition=acquisition) if _agree(row, chosen, meanings) else row
            for row in entry.rows
        ),
    )


def rows_of_mask(entry: Entry, at: int) -> list[ListedScan]:
    """The rows that take lesions from the same mask as this one."""
    chosen = row_at(entry, at)
    return [row for row in entry.rows if _agree(row, chosen, ("timepoint", "image", "mask", "reader"))]


def choose_labels(entry: Entry, at: int, labels: Sequence[str]) -> Entry:
    """Give each of these labels of the mask a row, in place of the rows that the mask has."""
    if not labels:
        raise InputError("Tick at least one outline. If none is a lesion, remove the scan's mask.")
    old = rows_of_mask(entry, at)
    kept = {row["label"]: row for row in old}
    # One label in place of another is the same lesion, under whatever name it had.
    like = old[0] if len(old) == len(labels) == 1 else old[0].changed(lesion="", state="")
    new = [kept.get(label) or like.changed(label=label) for label in dict.fromkeys(labels)]
    return _with_rows(entry, [*(row for row in entry.rows if row not in old), *new])


def swap_visits(entry: Entry, first: str, second: str) -> Entry:
    other = {timepoint_key(first): second, timepoint_key(second): first}
    if len(other.keys() & entry.timepoints.keys()) < 2:
        raise InputError("Choose two of the patient's visits.")
    names = (other.get(timepoint_key(row["timepoint"]), row["timepoint"]) for row in entry.rows)
    return _with_rows(
        entry, (row.changed(timepoint=name) for row, name in zip(entry.rows, names, strict=True))
    )


def give_states(entry: Entry, states: Mapping[str, Mapping[str, str]]) -> Entry:
    """Record, by time point and lesion, why a lesion has no outline. An empty state removes that."""
    for timepoint, stated in states.items():
        for lesion, state in stated.items():
            entry = _give_state(entry, timepoint, lesion, state)
    return entry


def _give_state(entry: Entry, timepoint: str, lesion: str, state: str) -> Entry:
    decided = {(one.visit_key, one.name.casefold()) for one in entry.proposals if one.is_accepted}
    if state and (timepoint_key(timepoint), lesion.casefold()) in decided:
        raise InputError(f"{lesion_title(lesion)} was decided on the Outlines screen. Change it there.")
    like = next((row for row in entry.rows if row.is_at(timepoint)), ListedScan({"timepoint": timepoint}))
    visit = ListedScan({}).changed(**{meaning: like[meaning] for meaning in ("timepoint", "date", "reader")})
    rows = list(entry.rows)
    if own := next((row for row in rows if _is_statement_of(row, timepoint, lesion)), None):
        rows.remove(own)
    if state:
        rows.append((own or visit).changed(lesion=lesion, state=state))
    return _with_rows(entry, rows)


def pair_lesions(
    entry: Entry, lesions: Sequence[FollowedLesion], timepoint: str, partners: Sequence[str]
) -> Entry:
    """Name each outline at a time point after its baseline lesion in `partners`, where "" means new."""
    here = [lesion for lesion in lesions if lesion.timepoint == timepoint]
    outlines = [lesion.followup for lesion in here if lesion.followup]
    roles = {lesion.name: lesion.role for lesion in here if lesion.baseline}
    _check_partners(partners, len(outlines), roles.keys())
    renamed = _rows_by_partner(entry, outlines, partners, roles)
    rows = []
    for at, row in enumerate(entry.rows):
        # A lesion that now has an outline needs no row to say why it has none.
        is_outdated = any(_is_statement_of(row, timepoint, name) for name in filter(None, partners))
        rows += renamed.get(at, [] if is_outdated else [row])
    return _with_rows(entry, rows)


def _check_partners(partners: Sequence[str], outlines: int, at_baseline: Iterable[str]) -> None:
    paired = list(filter(None, partners))
    if len(partners) != outlines or not set(paired).issubset(at_baseline):
        raise InputError("Choose a lesion of the baseline, or new, for each outline.")
    if len(set(paired)) < len(paired):
        raise InputError("Two outlines are given the same lesion. Choose each lesion once.")


def _rows_by_partner(
    entry: Entry, outlines: Sequence[Reading], partners: Sequence[str], roles: Mapping[str, str]
) -> dict[int, list[ListedScan]]:
    """By position, the rows that replace each row with outlines: one for each, named after its partner."""
    taken = {name.casefold() for name in roles}
    new_names = (name for number in count(1) if (name := f"new {number}") not in taken)
    rows: dict[int, list[ListedScan]] = {}
    for outline, partner in zip(outlines, partners, strict=True):
        if outline.row is None:
            raise InputError("These lesions were paired on the Outlines screen. Change the pairing there.")
        row = entry.rows[outline.row]
        if sum(one.row == outline.row for one in outlines) > 1:
            row = row.changed(label=outline.name)
        name = partner or next(new_names)
        rows.setdefault(outline.row, []).append(_named(row, name, roles.get(partner, Role.NEW.value)))
    return rows


def _named(row: ListedScan, name: str, role: str) -> ListedScan:
    is_implied = role == Role.TARGET and not row["role"]
    return row.changed(lesion=name, role="" if is_implied else role)


def _is_statement_of(row: ListedScan, timepoint: str, lesion: str) -> bool:
    is_named = (row["lesion"] or row["label"]).casefold() == lesion.casefold()
    return row.is_at(timepoint) and is_named and bool(row["state"])


def _agree(row: ListedScan, other: ListedScan, meanings: Iterable[str]) -> bool:
    return all(row[meaning] == other[meaning] for meaning in meanings)


def _with_row(entry: Entry, at: int, replacements: Sequence[ListedScan]) -> Entry:
    row_at(entry, at)
    return _with_rows(entry, [*entry.rows[:at], *replacements, *entry.rows[at + 1 :]])


def _with_rows(entry: Entry, rows: Iterable[ListedScan]) -> Entry:
    """Replace the entry's rows, and withdraw each confirmation whose rows have changed."""
    changed = replace(entry, rows=tuple(rows))

    def basis(one: Entry, key: str) -> set[tuple[str, ...]]:
        return {tuple(row[meaning] for meaning in _RESTS_ON[key]) for row in one.rows if row["image"]}

    kept = frozenset(key for key in entry.confirmed if basis(entry, key) == basis(changed, key))
    return replace(changed, confirmed=kept)
