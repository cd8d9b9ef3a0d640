"""What the columns of a study's tables mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from deltarad.cohort.lesion_table import FIRST_RESPONSE
from deltarad.criteria.readings import LYMPH_NODE
from deltarad.errors import WHOLE_STUDY, Problems, suggestion
from deltarad.settings.columns import EVERY_COLUMN, ColumnSettings
from deltarad.study.survival import DAYS_IN
from deltarad.tables.numbers import read_numbers
from deltarad.tables.table import Table, cell_text, level_key, name_key

USUAL_ID_NAMES = ("patient", "patient id", "id", "subject", "subject id", "case", "case id")
START, DEATH, CLINICAL_PROGRESSION = "treatment_start", "death_date", "clinical_progression_date"

Meanings = Mapping[str, tuple[str, ...]]
"""For each meaning, the names that its column may have besides the meaning's own."""

OF_PATIENTS: Meanings = {
    "excluded": ("exclude",),
    START: ("treatment_start_date",),
    DEATH: ("date_of_death",),
    CLINICAL_PROGRESSION: ("date_of_clinical_progression",),
    FIRST_RESPONSE: (),
}
OF_FEATURES: Meanings = {
    "timepoint": ("visit",),
    "lesion": ("lesion id",),
    "date": ("day",),
    **dict.fromkeys(["state", "role", "organ", "reader"], ()),
}
OF_SCANS: Meanings = {**OF_FEATURES, **dict.fromkeys(["image", "mask", "label", "acquisition"], ())}
OF_ASSESSMENTS: Meanings = {
    **OF_FEATURES,
    "organ": ("site",),
    "state": ("status", "lesion state", "lesion status"),
    "diameter_mm": ("diameter", "diameter (mm)", "diameter cm", "diameter (cm)"),
    "unit": ("units",),
    **{meaning: OF_PATIENTS[meaning] for meaning in (START, DEATH, CLINICAL_PROGRESSION)},
}
OF_LABS: Meanings = {
    "date": ("day", "days", "sample date", "lab date", "test date", "collection date"),
    "timepoint": ("visit",),
    "test": ("test name", "lab", "marker", "analyte", "parameter"),
    "value": ("result",),
    "unit": ("units",),
}
OF_DEMOGRAPHICS: Meanings = {START: ("RFXSTDTC", "RFSTDTC"), DEATH: ("DTHDTC",)}
"""SDTM's DM domain."""
_UNIT_IN_NAME = re.compile(
    r"(?:[(\[]\s*|[\W_])(mm3|mm³|cm3|cm³|ml|mm|cm|%|days|weeks|months|years|kg|hu)\s*[)\]]?$", re.IGNORECASE
)


def id_names(columns: ColumnSettings) -> tuple[str, ...]:
    """The names that a table's column of patient ids may have, the chosen one first."""
    return (columns.patient, *USUAL_ID_NAMES)


def understood(table: Table, meanings: Meanings, chosen: ColumnSettings) -> Table:
    """Apply `[columns]` to a table: find each column's meaning and unit, and translate the user's codes."""
    found = _columns_by_meaning(table, meanings, chosen)
    if "excluded" in meanings and chosen.excluded != ColumnSettings().excluded:
        found["excluded"] = table.require(chosen.excluded, "[columns] excluded")
    table = replace(table, meanings={meaning: column for meaning, column in found.items() if column})
    units = {
        column: unit.strip().lower()
        for name, unit in chosen.units.items()
        if (column := _column_called(table, name))
    }
    return _with_days(replace(table, columns=_translated(table, chosen), units=units))


def _columns_by_meaning(table: Table, meanings: Meanings, chosen: ColumnSettings) -> dict[str, str | None]:
    """Each meaning's column: as the settings name it, or else by a usual name that they do not claim."""
    named: dict[str, tuple[str, ...]] = {str(meaning): names for meaning, names in chosen.names.items()}
    claimed = set(map(table.find, chain(chosen.ignore, *named.values())))
    found = {}
    for meaning, names in meanings.items():
        usual = (one for one in map(table.find, (meaning, *names)) if one and one not in claimed)
        found[meaning] = table.find(*named.get(meaning, ())) or next(usual, None)
    return found


def unit_of(table: Table, column: str) -> str:
    """A column's unit, from the settings or else from the end of its name. Empty if neither gives one."""
    return table.units.get(column) or (found[1].lower() if (found := _UNIT_IN_NAME.search(column)) else "")


def check_named_columns(tables: Sequence[Table], chosen: ColumnSettings, problems: Problems) -> None:
    """Report each name under `[columns]` that no table has, since it would have no effect."""
    named = {
        "names": [name for names in chosen.names.values() for name in names],
        "missing": [name for name in chosen.missing if name != EVERY_COLUMN],
        "values": list(chosen.values),
        "units": list(chosen.units),
        "ignore": list(chosen.ignore),
    }
    for key, names in named.items():
        for name in (name for name in names if not any(_column_called(table, name) for table in tables)):
            hint = suggestion(name, (column for table in tables for column in table.columns)).strip()
            message = (
                f"The study has no column '{name}' (named in [columns] "
                f"{key}{' or by --ignore' * (key == 'ignore')})."
            )
            problems.add(WHOLE_STUDY.problem("no-column", message, hint or "Correct the name."))


def _column_called(table: Table, name: str) -> str | None:
    """Find a column by its own name, or else by its meaning."""
    return table.find(name) or table.meanings.get(name.lower())


def _translated(table: Table, chosen: ColumnSettings) -> dict[str, Sequence[object]]:
    """The table's columns, with the user's missing-value codes emptied and their other codes mapped."""
    codes: dict[str | None, dict[str, str]] = {
        table.meanings.get("organ"): dict.fromkeys(chosen.nodes, LYMPH_NODE)
    }
    for name, missing in chosen.missing.items():
        # A lesion may well be called 99, or be seen on day -1.
        measured = set(table.columns) - {
            table.id_column,
            *map(table.meanings.get, ("lesion", "timepoint", "date", "label")),
        }
        for column in measured if name == EVERY_COLUMN else [_column_called(table, name)]:
            codes.setdefault(column, {}).update(dict.fromkeys(missing, ""))
    for name, values in chosen.values.items():
        codes.setdefault(_column_called(table, name), {}).update(values)
    columns = dict(table.columns)
    for column, typed in codes.items():
        if column and typed:
            meant = {level_key(code) or code: value for code, value in typed.items()}
            keys = (level_key(text) or text for text in map(cell_text, columns[column]))
            columns[column] = [meant.get(key, cell) for key, cell in zip(keys, columns[column], strict=True)]
    return columns


def _with_days(table: Table) -> Table:
    """Convert a date column that counts weeks, months or years into days."""
    column = table.meanings.get("date", "")
    unit = unit_of(table, column) or f"{name_key(column).removesuffix('s')}s"
    if DAYS_IN.get(unit, 1) == 1:
        return table
    days = read_numbers(table, column) * DAYS_IN[unit]
    return table.with_column("date", [None if np.isnan(day) else round(day) for day in days])
