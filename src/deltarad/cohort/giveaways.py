"""Imported columns that are no features: ids, and the outcome in another form."""

import math
import re

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.imported import IGNORE_REMEDY
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.table import name_key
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
    if found:
        raise InputError(*found)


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
