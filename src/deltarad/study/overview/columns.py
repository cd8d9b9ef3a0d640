"""How each column of a study's tables is understood, and what it holds."""

import math
from collections import Counter
from contextlib import suppress
from typing import Literal, get_args

from deltarad.errors import InputError
from deltarad.record import Record
from deltarad.settings.columns import Meaning
from deltarad.study.accounts import rows_needing_values, stated_meanings
from deltarad.study.checks.centre_column import with_centre
from deltarad.study.columns import OF_ASSESSMENTS, OF_PATIENTS, OF_SCANS, understood, unit_of
from deltarad.study.factors import MAX_CENTRES, MAX_LEVELS, read_levels
from deltarad.study.overview.roster import Roster, raw_table
from deltarad.study.study import Requirements
from deltarad.tables.accounts import ColumnAccount, account_for
from deltarad.tables.dates import parse_date
from deltarad.tables.numbers import parse_column
from deltarad.tables.table import Table, level_key

_MEANINGS = {"patients": OF_PATIENTS, "assessments": OF_ASSESSMENTS, "scans": OF_SCANS}
MOST = 0.8
Kind = Literal["empty", "numbers", "dates", "categories", "text"]


class DescribedColumn(ColumnAccount):
    kind: Kind
    levels: list[tuple[str, int]]
    """Each value with its count, if there are few. Free text may hold names, and is not quoted."""
    written: list[tuple[str, int]]
    """The same before the settings' codes and groups are applied."""
    span: tuple[float, float] | None
    could_be_centre: bool
    """A trial may have more centres than `levels` lists."""


class DescribedTable(Record):
    part: str
    name: str
    rows: int
    columns: list[DescribedColumn]
    meanings: list[str]
    """Those that a column of it can be given."""
    unused: list[str]


def describe_tables(roster: Roster) -> list[DescribedTable]:
    """The tables of patients, assessments and scans, as far as they can be read."""
    described = []
    for part in _MEANINGS:
        # The check of the whole study says why a table cannot be read.
        with suppress(InputError):
            if roster.files and (raw := raw_table(roster.files, part)):
                described.append(_described(part, raw, roster))
    return described


def _described(part: str, raw: Table, roster: Roster) -> DescribedTable:
    table = understood(raw, _MEANINGS[part], roster.settings.columns)
    meanings = stated_meanings(table, with_centre(roster.settings, roster.centre), Requirements())
    if part != "patients":
        own = {table.id_column, *table.meanings.values()}
        meanings = {name: use for name, use in meanings.items() if name in own or use.startswith("ignored")}
    units = {name: unit_of(table, name) for name in table.columns}
    account = account_for(part, table, meanings, units, rows_needing_values(part, table))
    return DescribedTable(
        part=part,
        name=table.name,
        rows=account.rows,
        columns=[_with_contents(column, table, raw) for column in account.columns],
        meanings=[meaning for meaning in _MEANINGS[part] if meaning in get_args(Meaning)],
        unused=account.unused,
    )


def _with_contents(account: ColumnAccount, table: Table, raw: Table) -> DescribedColumn:
    """Add what the column holds: its kind, and its levels or its range."""
    counts, written = (Counter(filter(None, read_levels(one, account.name).tolist())) for one in (table, raw))
    numbers = _numbers(table, account.name)
    are_groups = len(counts) <= 2 or 2 * len(counts) <= counts.total()
    are_few = are_groups and len(counts) <= MAX_LEVELS
    kind = _kind(counts, len(numbers), are_few=are_few)
    are_listed = are_few and kind != "dates"
    return DescribedColumn(
        **dict(account),
        kind=kind,
        levels=counts.most_common() if are_listed else [],
        written=written.most_common(MAX_LEVELS) if are_listed else [],
        span=(min(numbers), max(numbers)) if kind == "numbers" else None,
        could_be_centre=are_groups and 0 < len(counts) <= MAX_CENTRES and kind != "dates",
    )


def _numbers(table: Table, column: str) -> list[float]:
    try:
        return [one for one in parse_column(table, column) if one is not None and not math.isnan(one)]
    except InputError:  # a doubtful decimal mark, which is reported if the column is used
        return []


def _kind(counts: Counter[str], numbers: int, *, are_few: bool) -> Kind:
    if not (filled := counts.total()):
        return "empty"
    if numbers >= MOST * filled and len(counts) > 2:
        return "numbers"
    if sum(count for text, count in counts.items() if _is_date(text)) >= MOST * filled:
        return "dates"
    return "categories" if are_few else "text"


def _is_date(text: str) -> bool:
    found = (parse_date(level_key(text), day_first) for day_first in (True, False))
    return any(when and when.is_calendar for when in found)
