"""What each column of a study's tables was taken for."""

from dataclasses import replace

from deltarad.cohort.lesion_table import MeasureSet
from deltarad.settings.study import Settings
from deltarad.study.assessments.sdtm.records import VARIABLES
from deltarad.study.columns import CLINICAL_PROGRESSION, DEATH, unit_of
from deltarad.study.folder import Tables
from deltarad.study.lesions.exports import recognise_export
from deltarad.study.study import Requirements, Study
from deltarad.study.survival import endpoint_columns
from deltarad.tables.accounts import FEATURE, TableAccount, account_for
from deltarad.tables.table import Table, level_key

_WORDS = {
    "diameter_mm": "diameter",
    "excluded": "reason for exclusion",
    "response_at_followup": "response at follow-up",
}
LABORATORY = "laboratory value"
# Here an empty cell says something, such as a target lesion, or a patient who is alive.
_OPTIONAL = ("state", "role", "label", "acquisition", "reader", "excluded", DEATH, CLINICAL_PROGRESSION)
# A mask's labels name its lesions. A scan with no mask is outlined by proposals, or has a problem of its own.
_OPTIONAL_IN_SCANS = ("lesion", "mask")


def lab_names(settings: Settings, needs: Requirements) -> list[str]:
    """Return the laboratory tests that a stored model or the settings name."""
    stored = [lab.name for one in (*needs.earlier, needs) for lab in one.labs]
    return list(dict.fromkeys(stored if needs.is_scoring else settings.labs.tests))


def stated_meanings(table: Table, settings: Settings, needs: Requirements) -> dict[str, str]:
    """Return the meaning of each column that the settings name or that has a usual name."""
    clinical, survival = settings.clinical, settings.survival
    named = dict.fromkeys(settings.columns.ignore, "ignored")
    named |= dict.fromkeys(recognise_export(table).bookkeeping, "ignored, as the extractor’s own record")
    for endpoint, (time, event) in endpoint_columns(table).items():
        use = "ignored, as another endpoint is named" if survival.time else ""
        named |= {time: use or f"{endpoint.lower()}: time", event: use or f"{endpoint.lower()}: event"}
    named |= dict.fromkeys(clinical.subgroups, "subgroup")
    named |= dict.fromkeys([*clinical.factors, *(factor.name for factor in needs.factors)], "clinical factor")
    named |= dict.fromkeys(lab_names(settings, needs), LABORATORY)
    single = {
        clinical.centre: "centre",
        settings.biomarker.column: "biomarker",
        settings.split.column: "training or test set",
        settings.split.date: "date of the split",
        settings.outcome.column: "outcome",
        survival.time: "survival: time",
        survival.event: "survival: event",
    }
    named |= {name: use for name, use in single.items() if name}
    found = {column: use for name, use in named.items() if (column := table.find(name))}
    found |= {
        column: _WORDS.get(meaning, meaning.replace("_", " ")) for meaning, column in table.meanings.items()
    }
    return found | {table.id_column: "patient id"}


def account_for_tables(study: Study, tables: Tables, needs: Requirements) -> list[TableAccount]:
    """Describe each table as it was read: the meaning and the unit of each column."""
    accounts = []
    for part, table in tables.as_read().items():
        meanings = _meanings(table, study, tables, needs)
        if part in tables.domains:
            meanings |= {
                column: use for name, use in VARIABLES.items() if (column := table.find(name, part + name))
            }
            unused = tables.assessments.unused if tables.assessments and part == "tr" else ()
            table = replace(table, unused=(*table.unused, *unused))
        units = _units(table, study.settings)
        accounts.append(account_for(part, table, meanings, units, rows_needing_values(part, table)))
    return accounts


def rows_needing_values(part: str, table: Table) -> dict[str, list[int]]:
    """For each column that may rightly be empty, return the rows in which its value would be missing."""
    is_scans = part == "scans"
    optional = (*_OPTIONAL, *_OPTIONAL_IN_SCANS) if is_scans else _OPTIONAL
    stateless = [row for row, state in enumerate(table.text_of("state")) if not level_key(state)]
    rows = dict.fromkeys(("image", "date") if is_scans else ("diameter_mm",), stateless)
    rows |= {meaning: [] for meaning in optional}
    return {table.meanings[meaning]: own for meaning, own in rows.items() if meaning in table.meanings}


def _meanings(table: Table, study: Study, tables: Tables, needs: Requirements) -> dict[str, str]:
    meanings = stated_meanings(table, study.settings, needs)
    if table is not tables.patients:
        # What the settings say of patients is read from their own table alone.
        own = {table.id_column, *table.meanings.values()}
        meanings = {
            column: use
            for column, use in meanings.items()
            if column in own or use.startswith(("ignored", LABORATORY))
        }
    if table is tables.labs:
        meanings |= {column: LABORATORY for name in study.labs if (column := table.find(name))}
        read = (one.column for test in study.labs.values() for own in test.values() for one in own)
        meanings = {column: LABORATORY for column in read if column in table.columns} | meanings
    if table is tables.features or table is tables.own_features:
        meanings |= _feature_meanings(table, study.measures)
    return meanings


def _feature_meanings(table: Table, measures: MeasureSet) -> dict[str, str]:
    sizes = {measures.diameter: "size: diameter", measures.volume: "size: volume"}
    return {
        table.find(one.name) or one.name: sizes.get(one.name, FEATURE if one.is_candidate else "measurement")
        for one in measures.measures
    }


def _units(table: Table, settings: Settings) -> dict[str, str]:
    units = {column: unit_of(table, column) for column in table.columns}
    if column := table.meanings.get("diameter_mm"):
        units[column] = "by row" if "unit" in table.meanings else units[column] or "mm"
    if settings.survival.unit and (column := table.find(settings.survival.time or "")):
        units[column] = settings.survival.unit
    return units
