"""What the models predict."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Bools
from deltarad.cohort.factors import read_levels
from deltarad.cohort.table import Table, level_key
from deltarad.errors import InputError, listing

_IMPLIED_EVENT = {frozenset({"0", "1"}): "1", frozenset({"false", "true"}): "true"}


@dataclass(frozen=True)
class BinaryOutcome:
    column: str
    event: str
    other: str
    happened: Bools


def read_outcome(table: Table, column: str, event: str | None) -> BinaryOutcome:
    levels = read_levels(table, column)
    counts = Counter(levels.tolist())
    found = listing(f"'{level}' ({count})" for level, count in counts.most_common())
    if counts.keys() == {""}:
        raise InputError(f"{table.name}: the outcome '{column}' is empty. Fill it in for each patient.")
    if len(counts) != 2:
        raise InputError(
            f"{table.name}: the outcome '{column}' needs exactly two values, but has {found or 'none'}. "
            "Recode it into two classes, with patients in both."
        )
    by_key = {level_key(level): level for level in counts}
    event_key = level_key(event) if event is not None else _IMPLIED_EVENT.get(frozenset(by_key))
    if event_key not in by_key:
        fault = f"has no value '{event}'" if event is not None else "is not 0/1"
        raise InputError(
            f"{table.name}: the outcome '{column}' {fault}. Its values are {found}. "
            "Name the one that the models should predict as [outcome] event (--event for fit)."
        )
    event_level = by_key.pop(event_key)
    return BinaryOutcome(column, event_level, by_key.popitem()[1], np.asarray(levels == event_level))
