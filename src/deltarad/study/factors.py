"""Clinical columns, as numbers or as levels."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from deltarad.arrays import Bools, Column
from deltarad.cohort.lesion_table import is_categorical, is_known
from deltarad.errors import listing
from deltarad.tables.numbers import as_numbers, parse_column, read_numbers
from deltarad.tables.table import MINUS_LEVEL, Table, level_key, tidy_name

MAX_LEVELS = 30
# Small centres do no harm, but each centre costs a column in every fold, and may cost a refit.
MAX_CENTRES = 200
# With more distinct numbers than this, text among them is a slip, not a stage such as `3a`.
MAX_NUMERIC_CODES = 10


@dataclass(frozen=True)
class Factor:
    """A clinical factor of a stored model."""

    name: str
    levels: tuple[str, ...] | None
    """None for a number."""
    use: Literal["needed", "centre", "comparator", "described"] = "needed"

    def knows(self, values: Column) -> Bools:
        keys = set(map(level_key, self.levels or ()))
        return np.array(
            [self.levels is None or level_key(value) in keys for value in values.tolist()], dtype=bool
        )


def read_levels(table: Table, column: str, *, has_minus: bool = False) -> Column:
    """Each cell in the commonest spelling of its level, and "" where it is missing."""
    texts = [" ".join(text.split()) for text in table.graded_text(column, has_minus=has_minus)]
    spelling = {"": ""}
    for text, _ in Counter(sorted(texts)).most_common():
        spelling.setdefault(level_key(text), tidy_name(text))
    return np.array([spelling[level_key(text)] for text in texts], dtype=str)


def read_factor(table: Table, column: str, *, categorical: bool) -> Column:
    """Read a clinical column as numbers or as levels. Refuse one that is empty or has too many levels."""
    values = _numbers_or_levels(table, column) if not categorical else read_levels(table, column)
    remedy = "Group them, or write plain numbers if it is a measurement."
    if categorical and is_measurement(table, column):
        remedy = "Group them, or take it out of [clinical] categorical if it is a measurement."
    _check_levels(table, column, values, MAX_LEVELS, remedy)
    return values


def read_centres(table: Table, column: str, *, is_factor: bool) -> Column:
    """Read the column of centres. If it is a clinical factor or a subgroup too, it has their limit."""
    values = read_levels(table, column)
    remedy = "Check that it names hospitals, and group the smallest, such as by country."
    _check_levels(table, column, values, MAX_CENTRES, remedy)
    if is_factor:
        remedy = f"Take it out of [clinical] factors and subgroups: as the centre, it may have {MAX_CENTRES}."
        _check_levels(table, column, values, MAX_LEVELS, remedy)
    return values


def _check_levels(table: Table, column: str, values: Column, most: int, remedy: str) -> None:
    distinct = np.unique(values[is_known(values)])
    if not len(distinct):
        raise table.error(
            "empty-column", f"'{column}' is empty.", "Fill it in, or take it out of [clinical]."
        )
    if is_categorical(values) and len(distinct) > most:
        message = (
            f"'{column}' has {len(distinct)} levels ({listing(distinct, most=5)}), and the limit is {most}."
        )
        raise table.error("too-many-levels", message, remedy)


def is_measurement(table: Table, column: str) -> bool:
    """Whether it has too many distinct numbers for them to be codes."""
    numbers = {value for value in parse_column(table, column) if value is not None and not math.isnan(value)}
    return len(numbers) > MAX_NUMERIC_CODES


def _numbers_or_levels(table: Table, column: str) -> Column:
    # Among features `None` is a missing value, but `none` of something clinical is an answer.
    cells = zip(table.text(column), parse_column(table, column), strict=True)
    values = [None if level_key(text) == "none" else value for text, value in cells]
    numbers = [value for value in values if value is not None and not math.isnan(value)]
    if None in values and len(set(numbers)) <= MAX_NUMERIC_CODES:
        return read_levels(table, column)
    return as_numbers(table, column, values, remedy=", or list the column under [clinical] categorical")


def read_by_patient(table: Table, factor: Factor) -> dict[str, float | str]:
    """Each patient's value of a model's factor. Refuse a patient whose rows disagree."""
    column = table.require(factor.name, "a clinical factor of the model")
    if factor.levels is None:
        values: Column = read_numbers(table, column)
    else:
        values = read_levels(table, column, has_minus=MINUS_LEVEL in factor.levels)
    known = np.flatnonzero(is_known(values)).tolist()
    source = {table.ids[row]: row for row in (*range(len(table)), *reversed(known))}
    table.refuse(
        (row for row in known if values[row] != values[source[table.ids[row]]]),
        "two-values",
        lambda row: f"{column} differs from row {table.lines[source[table.ids[row]]]}.",
        "Give one value.",
    )
    return {patient: values[row].item() for patient, row in source.items()}


def read_known(table: Table, factor: Factor) -> dict[str, float | str]:
    """As `read_by_patient`, but a value that is missing, or that the model has never seen, is refused."""
    found = read_by_patient(table, factor)
    firsts, values = (
        np.array([rows[0] for rows in table.rows_by_id().values()]),
        np.array(list(found.values())),
    )
    table.refuse(
        firsts[~is_known(values)],
        "missing-factor",
        lambda _: f"{factor.name} is missing, and the model needs it.",
        "Fill it in.",
    )
    table.refuse(
        firsts[~factor.knows(values)],
        "unknown-level",
        lambda row: f"{factor.name} = '{found[table.ids[row]]}' is a category that the model does not know.",
        f"It knows {listing(factor.levels or (), most=30)}.",
    )
    return found
