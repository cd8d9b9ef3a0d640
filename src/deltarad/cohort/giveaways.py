"""Imported columns that are no features, and rows that would put one patient on both sides of the split."""

import math
import re
from collections import Counter
from operator import itemgetter

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.imported import IGNORE_REMEDY
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.table import Table, name_key
from deltarad.errors import InputError
from deltarad.settings.study import ColumnSettings

_ID_NAME = re.compile(
    r"unnamed:\d+|index|mrn|accession|(patient|subject|case|study|record|row)?(id|no|number)"
)
_OUTCOME_NAME = re.compile(
    r"(outcome|response|responder|label|event|status|death|dead|progression|survival|os|pfs|dfs|time|months|days)+"
)
# A perfect separation is called a giveaway only where chance would hardly ever produce one.
CHANCE_OF_SEPARATION = 1e-3
# Two patients can share a few coarse values, but not this many with decimals.
LEAST_DECIMALS_IN_A_COPY = 10


def check_giveaways(table: LesionTable, outcome: Bools, columns: ColumnSettings, table_name: str) -> None:
    trusted = {name_key(name) for name in columns.trusted}
    largest = table.values[0, table.first_lesions]
    found = []
    for measure, values in zip(table.measures, largest.T, strict=True):
        key = name_key(measure.name)
        if not measure.is_candidate or key in trusted:
            continue
        if _separates(values, outcome, tries=len(table.measures)):
            fault = "separates the two outcomes perfectly, so it probably gives the outcome away"
        elif _OUTCOME_NAME.fullmatch(key):
            fault = "is named like an outcome, which a model must not see"
        elif _ID_NAME.fullmatch(key) or _counts_rows(values):
            fault = "looks like an id or a row number"
        else:
            continue
        found.append(
            f"{table_name}: column '{measure.name}' {fault}. Name it in {IGNORE_REMEDY}; "
            "or in [columns] trusted, if it really is a feature."
        )
    found += [f"{table_name}: {copy}" for copy in _copied_patients(table, largest)]
    if found:
        raise InputError(*found)


def check_rows_are_patients(table: Table, columns: ColumnSettings) -> None:
    passed = {None, table.id_column, *map(table.find, columns.trusted)}
    column = next((name for name in map(table.find, ("patient", "patient id")) if name not in passed), None)
    patient, count = max(
        Counter(filter(None, table.text(column))).items(), key=itemgetter(1), default=("", 0)
    )
    if count > 1:
        raise InputError(
            f"{table.name}: {column} '{patient}' is on {count} rows, and a split by '{table.id_column}' "
            "would put one patient on both sides. Give one row for each patient, or make this a study's "
            "features.csv with a 'lesion' column."
        )


def _copied_patients(table: LesionTable, largest: Floats) -> list[str]:
    first: dict[bytes, str] = {}
    return [
        f"patients {first[row.tobytes()]} and {patient} have the same features, so they are probably one "
        "scan entered twice. Correct or exclude one."
        for patient, row in zip(table.patients, largest, strict=True)
        if (row % 1 > 0).sum() >= LEAST_DECIMALS_IN_A_COPY
        and first.setdefault(row.tobytes(), patient) != patient
    ]


def _separates(values: Floats, outcome: Bools, *, tries: int) -> bool:
    known = ~np.isnan(values)
    events, others = values[known & outcome], values[known & ~outcome]
    if not (len(events) and len(others)) or (events.min() <= others.max() and others.min() <= events.max()):
        return False
    return 2 * tries / math.comb(len(events) + len(others), len(events)) < CHANCE_OF_SEPARATION


def _counts_rows(values: Floats) -> bool:
    """Distinct whole numbers with few gaps, such as exclusions would leave."""
    dense = (values % 1 == 0).all() and np.ptp(values) < 1.5 * len(values)
    return bool(dense and len(np.unique(values)) == len(values))
