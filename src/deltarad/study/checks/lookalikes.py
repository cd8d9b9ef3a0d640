"""Unused columns that look like something which changes a label. The study stops, and asks.

A column is judged by what it holds and where its dates fall, so that its name can be in any language.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

from deltarad.errors import InputError, Place, Problem, Severity
from deltarad.study.accounts import stated_meanings
from deltarad.study.assessments.entries import MM_IN, STATES, is_known_organ, is_node
from deltarad.study.columns import CLINICAL_PROGRESSION, DEATH, START
from deltarad.study.folder import Tables
from deltarad.study.study import Requirements, Study
from deltarad.study.survival import SAYS_DEATH, death_columns
from deltarad.tables.dates import When, parse_date, read_dates
from deltarad.tables.numbers import parse_alone
from deltarad.tables.table import Table, level_key, name_key

Item = TypeVar("Item")
MOST = 0.8
# When treatment starts, counted from a baseline scan. A birth or a diagnosis is usually earlier.
START_DAYS = range(-7, 43)
MOST_KINDS_OF_ROLE = 4
NOTHING_HAPPENED = {"0", "no", "n", "false", "alive", "none"}
_SIDES = {"left", "right", "l", "r", "bilateral", "midline", "both"}
_ROLE = re.compile(r"(new)?(non)?target(lesion)?|n?tl?|new(lesion)?|非?靶(病灶)?|新.*")
_ROLE_NAME = re.compile(r"(is|lesion|recist)?(non)?target(lesion|flag|type|yn)?")
_STARTS = re.compile(r"start|begin|(first|1st).*(dose|cycle|infusion|treatment)|c1d1|trtsdt|rf(x)?stdtc|开始")
_WHAT = {
    "role": "each lesion's role: target, non-target or new",
    "organ": "each lesion's organ, which marks the lymph nodes",
    "state": "each lesion's state",
    "unit": "the unit of the diameters",
    "date": "the date of each scan",
    START: "the start of treatment",
    DEATH: "the date of death",
    CLINICAL_PROGRESSION: "the date of clinical progression",
}
_IGNORE = "Otherwise list it in [columns] ignore."
Spans = dict[str, list[When]]
"""By patient, the date of each visit, earliest first."""


def check_lookalikes(study: Study, tables: Tables, needs: Requirements) -> None:
    def unused(table: Table) -> list[str]:
        taken = stated_meanings(table, study.settings, needs)
        return [column for column in table.columns if column not in taken]

    assessments, add = None if tables.domains else tables.assessments, study.problems.add
    for table in filter(None, (assessments, None if tables.is_wide else tables.lesions)):
        for column in unused(table):
            add(*islice(_of_lesions(table, column, is_assessments=table is assessments), 1))
    known = {
        meaning
        for table in (tables.patients, tables.assessments)
        if table
        for meaning in table.filled_meanings
    }
    if tables.patients and death_columns(tables.patients, study.settings.survival):
        known.add(DEATH)
    has_labels, dated = (
        bool(tables.assessments or study.settings.response.targets_only),
        tables.assessments or tables.lesions,
    )
    spans = _spans(dated) if dated and "date" in dated.meanings else {}
    for table in filter(None, (tables.patients, assessments)) if spans else ():
        for column in unused(table):
            meanings = _patient_meanings(table, column, spans, has_labels=has_labels)
            if meaning := next((one for one in meanings if one not in known), None):
                _ask(study, _question(table, column, meaning, is_scoring=needs.is_scoring), meaning, needs)
    if (patients := tables.patients) and "excluded" not in patients.filled_meanings and not needs.is_scoring:
        add(
            *(
                _about_exclusion(patients, column)
                for column in unused(patients)
                if _says_who_is_in(patients, column)
            )
        )


def _ask(study: Study, question: Problem, meaning: str, needs: Requirements) -> None:
    """What can change only a label withholds no score. It stops a validation on such labels."""
    if not needs.is_scoring or meaning not in (DEATH, CLINICAL_PROGRESSION):
        study.problems.add(question)
    elif study.settings.outcome.column is None:
        study.outcome_problems.append(question)


def _question(table: Table, column: str, meaning: str, *, is_scoring: bool = False) -> Problem:
    mapping = (
        f"write names.{meaning} = {json.dumps(column, ensure_ascii=False)} under [columns] in the settings."
    )
    if meaning == DEATH and not any(_calendar_day(text, day_first=True) for text in _values(table, column)):
        message = (
            f"the column '{column}' is not used, but seems to tell who died, and no column gives the date "
            "of death."
        )
        # A stored model's labels do not take the new study's [survival].
        survival = ", or name overall survival as [survival] time and event" * (not is_scoring)
        remedy = f"Add a death_date column{survival}. If it counts the days to death, {mapping}"
    else:
        message = (
            f"the column '{column}' is not used, but looks like {_WHAT[meaning]}, and no other column gives "
            "that."
        )
        remedy = f"If it is{', and is empty for the living' * (meaning == DEATH)}, {mapping}"
    return Place(table.name).problem("lookalike", message, f"{remedy} {_IGNORE}")


def _says_who_is_in(table: Table, column: str) -> bool:
    is_named = re.search(r"^(ex|in)clu|排除", name_key(column)) and len(set(table.text(column))) > 1
    return bool(is_named) and not _mostly(_values(table, column), partial(_calendar_day, day_first=True))


def _about_exclusion(table: Table, column: str) -> Problem:
    return Place(table.name).problem(
        "lookalike",
        f"the column '{column}' is not used, but looks as if it says who is in the study.",
        "If it gives the reasons to leave patients out, set [columns] excluded = "
        f"{json.dumps(column, ensure_ascii=False)}; if it says who is in, turn it into such a column. "
        f"{_IGNORE}",
    )


def _of_lesions(table: Table, column: str, *, is_assessments: bool) -> Iterator[Problem]:
    name = name_key(column)
    # A table may have 20,000 features, and one cell tells those from words.
    is_number = parse_alone(next(filter(None, table.columns[column]), "")) is not None
    if is_number and not (is_assessments or _ROLE_NAME.fullmatch(name)):
        return
    values, lacking = _values(table, column), _WHAT.keys() - table.filled_meanings
    if (
        "role" in lacking
        and len(set(values)) > 1
        and (_ROLE_NAME.fullmatch(name) or _mostly(values, lambda key: _ROLE.fullmatch(name_key(key))))
    ):
        yield _question(table, column, "role")
    if is_assessments:
        yield from (
            _question(table, column, one) for one in _assessed_meanings(table, column) if one in lacking
        )
        yield from _findings_in_columns(table, column)
    elif "date" in lacking and _mostly(values, partial(_calendar_day, day_first=True)):
        # Undated scans change no label, but their intervals cannot be checked.
        yield replace(_question(table, column, "date"), severity=Severity.DOUBT)


def _assessed_meanings(table: Table, column: str) -> Iterator[str]:
    """The likeliest first."""
    values = _values(table, column)
    kinds, are_words = set(values), _mostly(values, lambda key: parse_alone(key) is None)
    if _mostly(values, lambda key: key in MM_IN) and any(MM_IN.get(key) != 1 for key in kinds):
        yield "unit"
    if kinds - {"present"} and _mostly(values, lambda key: name_key(key) in STATES):
        yield "state"
    if any(is_node(key) and len(key.split()) < 5 and not key.startswith("no ") for key in kinds):
        yield "organ"
    if len(kinds) > 1 and not kinds <= _SIDES and _describes_lesions(table, column):
        if (
            len(kinds) <= MOST_KINDS_OF_ROLE
            and (are_words or kinds == {"0", "1"})
            and not all(map(is_known_organ, kinds))
        ):
            yield "role"
        if are_words:
            yield "organ"


def _findings_in_columns(table: Table, column: str) -> Iterator[Problem]:
    """What RECIST needs as rows, or in the diameter's own column."""
    name, place = name_key(column), Place(table.name)
    if set(_values(table, column)) <= NOTHING_HAPPENED:
        return
    if re.match(r"(any|has)?(newlesion|newdisease|nontarget|ntl?(resp|stat))", name):
        message = f"the column '{column}' is not used, but seems to tell of new or non-target lesions."
        yield place.problem(
            "lookalike",
            message,
            "Give each of those a row, with its role and state. Then, or if it does not, list the column "
            "in [columns] ignore.",
        )
    elif re.match(r"shortaxis|sad$|sax", name) and any(map(is_node, table.text_of("organ"))):
        message = f"the column '{column}' is not used, but a lymph node counts by its short axis."
        yield place.problem(
            "lookalike",
            message,
            "Make sure that the diameter's column holds it for nodes, and list this one in [columns] ignore.",
        )


def _describes_lesions(table: Table, column: str) -> bool:
    """Whether each lesion keeps one value through its visits, and a patient's lesions can differ."""
    cells = zip(table.ids, table.text_of("lesion"), map(level_key, table.text(column)), strict=True)
    found = {(patient, lesion, value) for patient, lesion, value in cells if value}
    lesions, patients = {key[:2] for key in found}, {key[0] for key in found}
    is_complete = len(lesions) >= MOST * len(set(zip(table.ids, table.text_of("lesion"), strict=True)))
    return is_complete and len(found) == len(lesions) and len({key[::2] for key in found}) > len(patients)


def _spans(table: Table) -> Spans:
    spans: Spans = {}
    with suppress(InputError):  # which is raised where the dates are used
        for patient, when in zip(table.ids, read_dates(table, table.meanings["date"]), strict=True):
            if isinstance(when, When):
                spans.setdefault(patient, []).append(when)
    return {patient: sorted(set(dates), key=lambda when: when.day) for patient, dates in spans.items()}


def _patient_meanings(table: Table, column: str, spans: Spans, *, has_labels: bool) -> Iterator[str]:
    """The likeliest first."""
    name, values = column.casefold(), _values(table, column)
    cells = {
        (patient, key)
        for patient, key in zip(table.ids, map(level_key, table.text(column)), strict=True)
        if key
    }
    if set(values) <= NOTHING_HAPPENED or len(cells) > len(set(table.ids)):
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
        days = {patient: _calendar_day(key, day_first=day_first) for patient, key in cells}
        dated = [
            (day, [visit.day for visit in spans[one]])
            for one, day in days.items()
            if day and one in spans and spans[one][0].is_calendar
        ]
        # Among dates, a word or two may stand for the patients who have none.
        words = {key for patient, key in cells if not days[patient]}
        if len(words) > 2 or all(day in (visits[0], visits[-1]) for day, visits in dated):
            continue
        is_one_for_all = len(dated) > 2 and len({day for day, _ in dated}) == 1
        if has_labels and not is_one_for_all and _mostly(dated, lambda pair: _is_at_end(*pair)):
            yield DEATH
        # Without labels it matters only if it would put a follow-up before treatment.
        elif _mostly(dated, lambda pair: _is_at_start(*pair)) and (
            has_labels or any(day >= visits[-1] > visits[0] for day, visits in dated)
        ):
            yield START


def _values(table: Table, column: str) -> list[str]:
    return [key for key in map(level_key, table.text(column)) if key]


def _calendar_day(text: str, *, day_first: bool) -> int | None:
    return when.day if (when := parse_date(text, day_first)) and when.is_calendar else None


def _is_at_end(day: int, visits: list[int]) -> bool:
    return day >= visits[-1] and (len(visits) > 1 or day - visits[0] not in START_DAYS)


def _is_at_start(day: int, visits: list[int]) -> bool:
    """Soon after the first scan, or after the second if the first was a prior."""
    return any(day - visit in START_DAYS for visit in visits[: min(2, max(len(visits) - 1, 1))])


def _mostly(values: Sequence[Item], holds: Callable[[Item], object]) -> bool:
    return bool(values) and sum(bool(holds(value)) for value in values) >= MOST * len(values)
