"""Rows that would put one patient on both sides of the split, or one scan at both visits."""

from collections import Counter
from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.errors import Place, Problem
from deltarad.settings.columns import ColumnSettings
from deltarad.study.columns import USUAL_ID_NAMES
from deltarad.tables.table import Table, name_key

# Two patients can share a few coarse values, but not this many with decimals.
LEAST_DECIMALS_IN_A_COPY = 10


def check_rows_are_patients(table: Table, columns: ColumnSettings) -> None:
    """Refuse a wide table in which another id column shows that one patient has several rows."""
    passed, keys = {table.id_column, *map(table.find, columns.trusted)}, set(map(name_key, USUAL_ID_NAMES))
    # pyradiomics calls the inverse difference `Id`.
    named = (name for name in table.columns if name_key(name) in keys and name not in passed)
    column = next((name for name in named if not any("." in text for text in table.text(name))), None)
    patient, count = max(
        Counter(filter(None, table.text(column))).items(), key=itemgetter(1), default=("", 0)
    )
    if count > 1:
        raise table.error(
            "repeated-id",
            f"{column} '{patient}' is on {count} rows, and a split by '{table.id_column}' would put one "
            "patient on both sides.",
            "Give one row for each patient, or make this a study's features.csv with a 'lesion' column.",
        )


def copied_features(table: LesionTable, source: str) -> Iterator[Problem]:
    """Find the same feature values at two visits of one patient, or in two patients."""
    largest, later = table.values[:, table.first_lesions]
    is_repeated = ((largest == later) | np.isnan(largest)).all(axis=1)
    if table.previous is not None:
        is_repeated |= ((table.previous[table.first_lesions] == later) | np.isnan(later)).all(
            axis=1
        ) & _is_distinctive(later)
    first: dict[bytes, str] = {}
    for row in np.flatnonzero(_is_distinctive(largest)):
        patient = table.patients[row]
        if is_repeated[row]:
            message = (
                f"patient {patient} has the same features at both visits, so one scan was probably entered "
                "twice."
            )
            yield Place(source).problem("copied", message, "Correct or remove the follow-up.")
        if (earlier := first.setdefault(largest[row].tobytes(), patient)) != patient:
            message = (
                f"patients {earlier} and {patient} have the same features, so they are probably one scan "
                "entered twice."
            )
            yield Place(source).problem("copied", message, "Correct or exclude one.")


def _is_distinctive(rows: Floats) -> Bools:
    return np.asarray((rows % 1 > 0).sum(axis=-1) >= LEAST_DECIMALS_IN_A_COPY)
