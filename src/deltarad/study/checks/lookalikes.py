"""Unused columns that look like something which changes a label. The study stops, and asks."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from deltarad.errors import Place, Problem, Severity
from deltarad.study.accounts import stated_meanings
from deltarad.study.assessments.entries import is_node
from deltarad.study.checks.column_contents import (
    NOTHING_HAPPENED,
    assessment_meanings,
    calendar_day,
    filled_values,
    holds_dates,
    holds_roles,
    may_be_feature,
    patient_meanings,
    says_who_is_in,
    visit_spans,
)
from deltarad.study.columns import CLINICAL_PROGRESSION, DEATH, START
from deltarad.study.folder import Tables
from deltarad.study.study import Requirements, Study
from deltarad.study.survival import death_columns
from deltarad.tables.table import Table, name_key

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


def check_lookalikes(study: Study, tables: Tables, needs: Requirements) -> None:
    """Record a problem for each unused column that looks like a role, an organ, an event or an exclusion."""
    assessments = None if tables.domains else tables.assessments
    for table in filter(None, (assessments, None if tables.is_wide else tables.lesions)):
        for column in _unused(table, study, needs):
            study.problems.add(*islice(_of_lesions(table, column, is_assessments=table is assessments), 1))
    _check_events(study, tables, needs)
    if (patients := tables.patients) and "excluded" not in patients.filled_meanings and not needs.is_scoring:
        for column in filter(partial(says_who_is_in, patients), _unused(patients, study, needs)):
            study.problems.add(_about_exclusion(patients, column))


def _unused(table: Table, study: Study, needs: Requirements) -> list[str]:
    taken = stated_meanings(table, study.settings, needs)
    return [column for column in table.columns if column not in taken]


def _check_events(study: Study, tables: Tables, needs: Requirements) -> None:
    """Ask about columns that look like a start of treatment, death or progression that no column gives."""
    dated = tables.assessments or tables.lesions
    if not (dated and "date" in dated.meanings and (spans := visit_spans(dated))):
        return
    known = _known_meanings(study, tables)
    has_labels = bool(tables.assessments or study.settings.response.targets_only)
    for table in filter(None, (tables.patients, None if tables.domains else tables.assessments)):
        for column in _unused(table, study, needs):
            meanings = patient_meanings(table, column, spans, has_labels=has_labels)
            if meaning := next((one for one in meanings if one not in known), None):
                _ask(study, _question(table, column, meaning, is_scoring=needs.is_scoring), meaning, needs)


def _known_meanings(study: Study, tables: Tables) -> set[str]:
    own = filter(None, (tables.patients, tables.assessments))
    known = {meaning for table in own for meaning in table.filled_meanings}
    if tables.patients and death_columns(tables.patients, study.settings.survival):
        known.add(DEATH)
    return known


def _ask(study: Study, question: Problem, meaning: str, needs: Requirements) -> None:
    """Record the question. For new patients, one that bears only on labels stops only the validation."""
    if not needs.is_scoring or meaning not in (DEATH, CLINICAL_PROGRESSION):
        study.problems.add(question)
    elif study.settings.outcome.column is None:
        study.outcome_problems.append(question)


def _question(table: Table, column: str, meaning: str, *, is_scoring: bool = False) -> Problem:
    mapping = (
        f"write names.{meaning} = {json.dumps(column, ensure_ascii=False)} under [columns] in the settings."
    )
    if meaning == DEATH and not any(map(calendar_day, filled_values(table, column))):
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


def _about_exclusion(table: Table, column: str) -> Problem:
    return Place(table.name).problem(
        "lookalike",
        f"the column '{column}' is not used, but looks as if it says who is in the study.",
        "If it gives the reasons to leave patients out, set [columns] excluded = "
        f"{json.dumps(column, ensure_ascii=False)}; if it says who is in, turn it into such a column. "
        f"{_IGNORE}",
    )


def _of_lesions(table: Table, column: str, *, is_assessments: bool) -> Iterator[Problem]:
    """Yield the questions that a column of a table of lesions raises, the likeliest first."""
    if not is_assessments and may_be_feature(table, column):
        return
    lacking = _WHAT.keys() - table.filled_meanings
    if "role" in lacking and holds_roles(table, column):
        yield _question(table, column, "role")
    if is_assessments:
        meanings = assessment_meanings(table, column)
        yield from (_question(table, column, meaning) for meaning in meanings if meaning in lacking)
        yield from _findings_in_columns(table, column)
    elif "date" in lacking and holds_dates(table, column):
        # Undated scans change no label, but their intervals cannot be checked.
        yield replace(_question(table, column, "date"), severity=Severity.DOUBT)


def _findings_in_columns(table: Table, column: str) -> Iterator[Problem]:
    """Ask about a column of new lesions, non-targets or short axes, which RECIST needs as rows."""
    name, place = name_key(column), Place(table.name)
    if set(filled_values(table, column)) <= NOTHING_HAPPENED:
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
