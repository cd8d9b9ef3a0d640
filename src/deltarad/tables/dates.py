"""Dates as people type them. One order of day and month holds for a whole column."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache

from dateutil.parser import parse

from deltarad.tables.table import Table, level_key

EXCEL_EPOCH, EXCEL_SERIALS = date(1899, 12, 30), range(20_000, 80_000)
LONGEST_STUDY_DAYS = 15_000
_YEAR_LAST = re.compile(r"(\d{1,2})[./\- ]+(\d{1,2})[./\- ]+(\d{2}|\d{4})\b")
_YEAR_AND_MONTH = re.compile(r"\d{4}-\d{2}")
_ISO_DATE = re.compile(r"[12]\d{3}-\d{2}-\d{2}")
_UNLIKE_DEFAULTS = (datetime(2001, 1, 1), datetime(2004, 3, 3))


@dataclass(frozen=True)
class When:
    """A calendar date as its ordinal, or a count of days from the start of treatment."""

    day: int
    is_calendar: bool
    is_month_only: bool = False


def read_dates(table: Table, column: str, *, like: Sequence[str] = ()) -> list[When | str | None]:
    """For each row: its date, None if the cell is empty, or the text if that is no date.

    The columns in `like` help to settle the order of day and month.
    """
    texts = [level_key(text) for text in table.text(column)]
    day_first = _is_day_first(table, column, texts + [text for other in like for text in table.text(other)])
    parsed = {text: parse_date(text, day_first) for text in set(texts) if text}
    return [parsed[text] or text if text else None for text in texts]


def _is_day_first(table: Table, column: str, texts: list[str]) -> bool:
    """Whether the column writes the day before the month. Raise if that matters and is not clear."""
    pairs = {
        row: (int(found[1]), int(found[2]))
        for row, text in enumerate(texts)
        if (found := _YEAR_LAST.match(text))
    }
    day_first, month_first = (any(12 < pair[part] <= 31 for pair in pairs.values()) for part in (0, 1))
    doubtful = [row for row, (first, second) in pairs.items() if first != second and row < len(table)]
    if doubtful and day_first == month_first:
        fault = "the column has dates in both orders" if day_first else "no date in the column settles it"
        raise table.error(
            "date-order",
            f"{column} = '{texts[doubtful[0]]}' in row {table.lines[doubtful[0]]} could have the day or the "
            f"month first, and {fault}.",
            "Write dates as 2019-04-03.",
        )
    return day_first


@lru_cache(maxsize=4096)
def parse_date(text: str, day_first: bool) -> When | None:
    """Parse a date, an Excel serial number or a count of days. Return None for other text."""
    if re.fullmatch(r"[-+]?\d{1,5}", text):
        if int(text) in EXCEL_SERIALS:
            return When((EXCEL_EPOCH + timedelta(int(text))).toordinal(), is_calendar=True)
        return When(int(text), is_calendar=False) if abs(int(text)) <= LONGEST_STUDY_DAYS else None
    if _YEAR_AND_MONTH.fullmatch(text):
        middle = parse_date(f"{text}-15", day_first)
        return middle and When(middle.day, is_calendar=True, is_month_only=True)
    if _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return When(date.fromisoformat(text).toordinal(), is_calendar=True)
    return _written_date(text, day_first)


def _written_date(text: str, day_first: bool) -> When | None:
    """Parse a date in any usual spelling. Return None unless it has a day, a month and a year."""
    text = re.sub("[年月]", "-", text).replace("日", " ").upper()
    order = {"dayfirst": day_first and bool(_YEAR_LAST.match(text)), "ignoretz": True}
    try:
        # The library fills in whatever is missing, which two unlike defaults show up.
        first, second = (parse(text, default=default, **order).date() for default in _UNLIKE_DEFAULTS)
    except (ValueError, OverflowError):
        return None
    return When(first.toordinal(), is_calendar=True) if first == second else None
