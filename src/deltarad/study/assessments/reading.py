"""A study's responses, from whichever of its table, its SDTM export and its masks it has."""

from collections.abc import Mapping
from itertools import compress

from deltarad.criteria.readings import Role, Seen
from deltarad.errors import WHOLE_STUDY, InputError, Problems, listing
from deltarad.settings.study import Settings
from deltarad.study.assessments.entries import Entry, is_known_organ, read_entries
from deltarad.study.assessments.labelling import Assessments, label_patients
from deltarad.study.assessments.masks import join_entries, mask_entries
from deltarad.study.checks.scans import outlined_twice
from deltarad.study.checks.units import check_study_unit
from deltarad.study.columns import unit_of
from deltarad.study.folder import Tables
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.proposals.applying import WAITING
from deltarad.study.visits import VisitDates, visit_dates
from deltarad.tables.table import Table, level_key


def assess(
    tables: Tables, excluded: Mapping[str, str], settings: Settings, reader: ScanReader | None
) -> Assessments:
    """Derive every patient's responses and label. With no `reader`, the masks are not used."""
    table, patients, problems = tables.assessments, tables.patients, Problems()
    dates = visit_dates(tables.lesions, problems, required=True) if tables.lesions else {}
    scans = tables.scans if dates else None
    if table is None:
        _check_masks_suffice(scans, settings)
    entries = _listed_entries(tables, excluded, settings, problems)
    _check_kinds_of_date(dates, entries)
    if scans and reader:
        outlines = _outlines(scans.without(excluded), settings, reader, entries, problems)
        for patient, outlined in outlines.items():
            drawn = mask_entries(outlined, dates.get(patient, {}), settings.visits)
            entries[patient] = join_entries(entries.get(patient, []), drawn, problems)
    if patients:
        _check_ids(entries, patients, problems)
    _check_organs(entries, problems)
    return label_patients(entries, patients, table, excluded, dates, settings, problems)


def _check_masks_suffice(dated_scans: Table | None, settings: Settings) -> None:
    """Refuse a study without assessments, unless dated masks may give a target-lesion response."""
    if dated_scans is None:
        raise WHOLE_STUDY.error(
            "no-outcome",
            "The study has nothing to derive a response from.",
            "Add assessments.csv, or a date column in scans.csv. To analyse an outcome of your own, set "
            "[outcome] column in study.toml.",
        )
    if not settings.response.targets_only:
        raise WHOLE_STUDY.error(
            "no-outcome",
            "Masks show no non-target disease, so they cannot give iRECIST.",
            "Add assessments.csv, accept target lesions alone with [response] targets_only = true, or set "
            "[outcome] column.",
        )


def _listed_entries(
    tables: Tables, excluded: Mapping[str, str], settings: Settings, problems: Problems
) -> dict[str, list[Entry]]:
    """By patient, the chosen reader's entries in the assessments table."""
    entries: dict[str, list[Entry]] = {}
    if not (table := tables.assessments):
        return entries
    # SDTM's reader is chosen as its domains are joined.
    read = table if tables.domains else rows_of_reader(table, settings.response.reader)
    if others := len(table) - len(read):
        problems.note("unused-rows", f"Rows of other readers are not used ({others}).")
    for entry in read_entries(read.without(excluded), problems):
        entries.setdefault(entry.patient, []).append(entry)
    check_study_unit(entries, table.name, is_named_mm=unit_of(table, table.meanings["diameter_mm"]) == "mm")
    return entries


def _check_kinds_of_date(dates: VisitDates, entries: Mapping[str, list[Entry]]) -> None:
    kinds = {when.is_calendar for visits in dates.values() for when in visits.values()}
    if len(kinds | {rows[0].when.is_calendar for rows in entries.values()}) > 1:
        raise WHOLE_STUDY.error(
            "date", "One table has dates and another counts of days.", "Write the same kind in both."
        )


def _check_ids(entries: Mapping[str, list[Entry]], patients: Table, problems: Problems) -> None:
    for patient in sorted(entries.keys() - set(patients.ids)):
        for entry in entries[patient][:1]:
            message = "this id is not in the patients table."
            problems.add(entry.place.problem("unknown-id", message, "Spell it the same in both."))


def _check_organs(entries: Mapping[str, list[Entry]], problems: Problems) -> None:
    organs = {entry.organ for own in entries.values() for entry in own}
    if unknown := sorted(organ for organ in organs if organ and not is_known_organ(organ)):
        named = listing(unknown, most=40)
        message = f"These organs are not recognised, and are not taken for lymph nodes: {named}."
        problems.add(WHOLE_STUDY.doubt("organ", message, "List any that are nodes in [columns] nodes."))


def rows_of_reader(table: Table, reader: str | None) -> Table:
    """Keep the chosen reader's rows at each visit that they read, and every row of the other visits."""
    if not reader:
        if _has_double_readings(table):
            raise _no_reader_chosen(table)
        return table
    readers, dates, names = map(table.text_of, ("reader", "date", "timepoint"))
    visits = [(patient, name or day) for patient, name, day in zip(table.ids, names, dates, strict=True)]
    is_chosen = [level_key(name) == level_key(reader) for name in readers]
    if not (chosen := set(compress(visits, is_chosen))):
        raise _no_reader_chosen(table)
    return table.take(row for row, visit in enumerate(visits) if is_chosen[row] or visit not in chosen)


def _has_double_readings(table: Table) -> bool:
    """Whether two readers read a patient on one date. Readers who take turns count as one."""
    readers = map(level_key, table.text_of("reader"))
    readings = set(zip(table.ids, table.text_of("date"), readers, strict=True))
    return len(readings) > len({reading[:2] for reading in readings})


def _no_reader_chosen(table: Table) -> InputError:
    readers = listing(sorted(set(filter(None, table.text_of("reader"))))) or "no named reader"
    message = f"{table.name} has readings by {readers}."
    return WHOLE_STUDY.error("reader", message, "Choose one of them with [response] reader.")


def _outlines(
    table: Table,
    settings: Settings,
    reader: ScanReader,
    entries: Mapping[str, list[Entry]],
    problems: Problems,
) -> dict[str, list[Observation]]:
    """Read every mask's lesions, by patient. A patient with a faulty mask is left out."""
    if settings.response.reader and any(table.text_of("reader")):
        table = rows_of_reader(table, settings.response.reader)
    unread, outlined = Problems(), dict[str, list[Observation]]()
    listed = reader.list_scans(table, settings.visits, unread, needs_every_visit=True)
    unread.found = [
        one
        for one in unread.found
        if one.code not in WAITING or _rests_on_masks(entries.get(one.patient or "", []), settings)
    ]
    inspected, statements = reader.inspect(*listed, unread)
    for one in inspected:
        if _rests_on_masks(entries.get(one.scan.patient, []), settings):
            unread.add(*outlined_twice(one))
    problems.add(*unread.found)
    # With a mask unread, the others would only bring false complaints.
    faulty = unread.faulty_patients
    for row in (*(row for one in inspected for row in one.observations), *statements):
        if row.patient not in faulty:
            outlined.setdefault(row.patient, []).append(row)
    return outlined


def _rests_on_masks(listed: list[Entry], settings: Settings) -> bool:
    """Whether a patient's label needs their masks, so that it must wait while one is lacking."""
    targets = [one for one in listed if one.role in (Role.TARGET, None)]
    if not targets:
        return bool(listed) or settings.response.targets_only
    return any(one.diameter_mm is None and one.seen in (None, Seen.PRESENT) for one in targets)
