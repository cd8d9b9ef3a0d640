"""A study's responses, from whichever of its table, its SDTM export and its masks it has."""

from collections.abc import Mapping
from itertools import compress

from deltarad.criteria.readings import Role, Seen
from deltarad.errors import WHOLE_STUDY, Problems, listing
from deltarad.settings.study import Settings
from deltarad.study.assessments.entries import Entry, is_known_organ, read_entries
from deltarad.study.assessments.labelling import Assessments, label_patients
from deltarad.study.assessments.masks import join_entries, mask_entries
from deltarad.study.checks.units import check_study_unit
from deltarad.study.columns import unit_of
from deltarad.study.folder import Tables
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.proposals.applying import WAITING
from deltarad.study.visits import visit_dates
from deltarad.tables.table import Table, level_key


def assess(
    tables: Tables, excluded: Mapping[str, str], settings: Settings, reader: ScanReader | None
) -> Assessments:
    """With no `reader`, the masks are left aside."""
    table, patients, problems = tables.assessments, tables.patients, Problems()
    dates = visit_dates(tables.lesions, problems, required=True) if tables.lesions else {}
    scans = tables.scans if dates else None
    if table is None and scans is None:
        raise WHOLE_STUDY.error(
            "no-outcome",
            "The study has nothing to derive a response from.",
            "Add assessments.csv, or a date column in scans.csv. To analyse an outcome of your own, set "
            "[outcome] column in study.toml.",
        )
    if table is None and not settings.response.targets_only:
        raise WHOLE_STUDY.error(
            "no-outcome",
            "Masks show no non-target disease, so they cannot give iRECIST.",
            "Add assessments.csv, accept target lesions alone with [response] targets_only = true, or set "
            "[outcome] column.",
        )
    entries: dict[str, list[Entry]] = {}
    if table:
        # SDTM's reader is chosen as its domains are joined.
        read = table if tables.domains else rows_of_reader(table, settings.response.reader)
        if others := len(table) - len(read):
            problems.note("unused-rows", f"Rows of other readers are not used ({others}).")
        for entry in read_entries(read.without(excluded), problems):
            entries.setdefault(entry.patient, []).append(entry)
        check_study_unit(
            entries, table.name, is_named_mm=unit_of(table, table.meanings["diameter_mm"]) == "mm"
        )
    kinds = {when.is_calendar for visits in dates.values() for when in visits.values()}
    if len(kinds | {rows[0].when.is_calendar for rows in entries.values()}) > 1:
        raise WHOLE_STUDY.error(
            "date", "One table has dates and another counts of days.", "Write the same kind in both."
        )
    outlines = (
        _outlines(scans.without(excluded), settings, reader, entries, problems) if scans and reader else {}
    )
    for patient, outlined in outlines.items():
        drawn = mask_entries(outlined, dates.get(patient, {}), settings.visits)
        entries[patient] = join_entries(entries.get(patient, []), drawn, problems)
    for patient in sorted(entries.keys() - set(patients.ids)) if patients else ():
        for entry in entries[patient][:1]:
            problems.add(
                entry.place.problem(
                    "unknown-id", "this id is not in the patients table.", "Spell it the same in both."
                )
            )
    if organs := {
        one.organ for own in entries.values() for one in own if one.organ and not is_known_organ(one.organ)
    }:
        message = (
            "These organs are not recognised, and are not taken for lymph nodes: "
            f"{listing(sorted(organs), most=40)}."
        )
        problems.add(WHOLE_STUDY.doubt("organ", message, "List any that are nodes in [columns] nodes."))
    return label_patients(entries, patients, table, excluded, dates, settings, problems)


def rows_of_reader(table: Table, reader: str | None) -> Table:
    """One reading, where several readers assessed a visit."""
    readers, dates, names = map(table.text_of, ("reader", "date", "timepoint"))
    # Readers who take turns over one patient's visits are one reading. Two on one date may name lesions
    # apart.
    readings = {(*key, level_key(name)) for *key, name in zip(table.ids, dates, readers, strict=True)}
    overlap = len(readings) > len({reading[:2] for reading in readings})
    visits = [(patient, name or day) for patient, name, day in zip(table.ids, names, dates, strict=True)]
    is_chosen = [level_key(name) == level_key(reader or "") for name in readers]
    chosen = set(compress(visits, is_chosen))
    if (reader and not chosen) or (overlap and not reader):
        message = (
            f"{table.name} has readings by "
            f"{listing(sorted(set(filter(None, readers)))) or 'no named reader'}."
        )
        raise WHOLE_STUDY.error("reader", message, "Choose one of them with [response] reader.")
    # A visit that the chosen reader did not read keeps whoever did.
    return table.take(
        row for row, visit in enumerate(visits) if not reader or is_chosen[row] or visit not in chosen
    )


def _outlines(
    table: Table,
    settings: Settings,
    reader: ScanReader,
    entries: Mapping[str, list[Entry]],
    problems: Problems,
) -> dict[str, list[Observation]]:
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
