"""What an unused column seems to hold, judged by its values and its dates so that its name need not tell."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from deltarad.errors import InputError
from deltarad.study.assessments.entries import MM_IN, STATES, is_known_organ, is_node
from deltarad.study.columns import CLINICAL_PROGRESSION, DEATH, START
from deltarad.study.survival import SAYS_DEATH
from deltarad.tables.dates import When, parse_date, read_dates
from deltarad.tables.numbers import parse_alone
from deltarad.tables.table import Table, level_key, name_key

Item = TypeVar("Item", bound=Hashable)
Spans = dict[str, tuple[int, ...]]
"""By patient, the calendar date of each visit as an ordinal, earliest first."""

MOST = 0.8
# When treatment starts, counted from a baseline scan. A birth or a diagnosis is usually earlier.
START_DAYS = range(-7, 43)
MOST_KINDS_OF_ROLE = 4
NOTHING_HAPPENED = {"0", "no", "n", "false", "alive", "none"}
_SIDES = {"left", "right", "l", "r", "bilateral", "midline", "both"}
_ROLE = re.compile(r"(new)?(non)?target(lesion)?|n?tl?|new(lesion)?|非?靶(病灶)?|新.*")
_ROLE_NAME = re.compile(r"(is|lesion|recist)?(non)?target(lesion|flag|type|yn)?")
_STARTS = re.compile(r"start|begin|(first|1st).*(dose|cycle|infusion|treatment)|c1d1|trtsdt|rf(x)?stdtc|开始")


def filled_values(table: Table, column: str) -> list[str]:
    """The column's normalised values, without the missing ones."""
    return [key for key in map(level_key, table.text(column)) if key]


def calendar_day(text: str, *, day_first: bool = True) -> int | None:
    return when.day if (when := parse_date(text, day_first)) and when.is_calendar else None


def holds_dates(table: Table, column: str) -> bool:
    return _mostly(filled_values(table, column), calendar_day)


def may_be_feature(table: Table, column: str) -> bool:
    """Whether it starts with a number and is not named like a role. One cell is quick among thousands."""
    is_number = parse_alone(next(filter(None, table.columns[column]), "")) is not None
    return is_number and not _ROLE_NAME.fullmatch(name_key(column))


def holds_roles(table: Table, column: str) -> bool:
    """Whether its name or its values speak of targets, non-targets and new lesions."""
    values = filled_values(table, column)
    return len(set(values)) > 1 and bool(
        _ROLE_NAME.fullmatch(name_key(column)) or _mostly(values, lambda key: _ROLE.fullmatch(name_key(key)))
    )


def says_who_is_in(table: Table, column: str) -> bool:
    """Whether it seems to mark included or excluded patients."""
    is_named = re.search(r"^(ex|in)clu|排除", name_key(column)) and len(set(table.text(column))) > 1
    return bool(is_named) and not holds_dates(table, column)


def assessment_meanings(table: Table, column: str) -> Iterator[str]:
    """Yield the meanings that a column of the assessments table could have, the likeliest first."""
    values = filled_values(table, column)
    kinds = set(values)
    if _mostly(values, lambda key: key in MM_IN) and any(MM_IN.get(key) != 1 for key in kinds):
        yield "unit"
    if kinds - {"present"} and _mostly(values, lambda key: name_key(key) in STATES):
        yield "state"
    if any(map(_names_node, kinds)):
        yield "organ"
    if len(kinds) > 1 and not kinds <= _SIDES and _describes_lesions(table, column):
        yield from _lesion_meanings(values)


def _names_node(key: str) -> bool:
    return is_node(key) and len(key.split()) < 5 and not key.startswith("no ")


def _lesion_meanings(values: list[str]) -> Iterator[str]:
    """Yield what a property of each lesion could be: a role if it has few levels, or an organ."""
    kinds, are_words = set(values), _mostly(values, lambda key: parse_alone(key) is None)
    is_coded = len(kinds) <= MOST_KINDS_OF_ROLE and (are_words or kinds == {"0", "1"})
    if is_coded and not all(map(is_known_organ, kinds)):
        yield "role"
    if are_words:
        yield "organ"


def _describes_lesions(table: Table, column: str) -> bool:
    """Whether each lesion keeps one value through its visits, and a patient's lesions can differ."""
    cells = zip(table.ids, table.text_of("lesion"), map(level_key, table.text(column)), strict=True)
    found = {(patient, lesion, value) for patient, lesion, value in cells if value}
    lesions, patients = {key[:2] for key in found}, {key[0] for key in found}
    is_complete = len(lesions) >= MOST * len(set(zip(table.ids, table.text_of("lesion"), strict=True)))
    return is_complete and len(found) == len(lesions) and len({key[::2] for key in found}) > len(patients)


def visit_spans(table: Table) -> Spans:
    """Each dated patient's visits. One whose visits are counts of days gets none."""
    dates: dict[str, set[When]] = {}
    with suppress(InputError):  # which is raised where the dates are used
        for patient, when in zip(table.ids, read_dates(table, table.meanings["date"]), strict=True):
            if isinstance(when, When):
                dates.setdefault(patient, set()).add(when)
    return {
        patient: tuple(sorted(when.day for when in own)) if all(when.is_calendar for when in own) else ()
        for patient, own in dates.items()
    }


def patient_meanings(table: Table, column: str, spans: Spans, *, has_labels: bool) -> Iterator[str]:
    """Yield the events of a patient that the column could give, the likeliest first."""
    name, values = column.casefold(), set(filled_values(table, column))
    cells = {pair for pair in zip(table.ids, map(level_key, table.text(column)), strict=True) if pair[1]}
    if values <= NOTHING_HAPPENED or len(cells) > len(set(table.ids)):
        return
    if SAYS_DEATH.search(name) or any(map(SAYS_DEATH.fullmatch, values)):
        yield from [DEATH] * has_labels
        return
    if has_labels and re.search("clin.*(prog|pd)", name):
        yield CLINICAL_PROGRESSION
    if _STARTS.search(name):
        yield START
    # Day and month may be in either order, and the one that fits is enough to ask.
    for day_first in (True, False):
        dated = _dates_with_visits(cells, spans, partial(calendar_day, day_first=day_first))
        yield from _event_by_timing(dated, has_labels=has_labels)


def _dates_with_visits(
    cells: set[tuple[str, str]], spans: Spans, day_of: Callable[[str], int | None]
) -> list[tuple[int, tuple[int, ...]]]:
    """Each patient's date in the column with their visits, or nothing if it is no column of dates."""
    days = {patient: day_of(key) for patient, key in cells}
    # Among dates, a word or two may stand for the patients who have none.
    if len({key for patient, key in cells if not days[patient]}) > 2:
        return []
    return [(day, spans[patient]) for patient, day in days.items() if day and spans.get(patient)]


def _event_by_timing(dated: list[tuple[int, tuple[int, ...]]], *, has_labels: bool) -> Iterator[str]:
    """Yield death for dates after the last visit, or the start of treatment for dates near the first."""
    if all(day in (visits[0], visits[-1]) for day, visits in dated):
        return
    is_one_for_all = len(dated) > 2 and len({day for day, _ in dated}) == 1
    if has_labels and not is_one_for_all and _mostly(dated, lambda pair: _is_at_end(*pair)):
        yield DEATH
    # Without labels it matters only if it would put a follow-up before treatment.
    elif _mostly(dated, lambda pair: _is_at_start(*pair)) and (
        has_labels or any(day >= visits[-1] > visits[0] for day, visits in dated)
    ):
        yield START


def _is_at_end(day: int, visits: Sequence[int]) -> bool:
    return day >= visits[-1] and (len(visits) > 1 or day - visits[0] not in START_DAYS)


def _is_at_start(day: int, visits: Sequence[int]) -> bool:
    """Whether the day is soon after the first scan, or after the second if the first was a prior."""
    return any(day - visit in START_DAYS for visit in visits[: min(2, max(len(visits) - 1, 1))])


def _mostly(values: Sequence[Item], holds: Callable[[Item], object]) -> bool:
    """Whether `holds` is true of at least the share `MOST` of the values."""
    count = sum(count for value, count in Counter(values).items() if holds(value))
    return bool(values) and count >= MOST * len(values)
