"""Each patient's outcome: a column with two values, or the label that their assessments give."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from deltarad.cohort.outcome import DERIVED_OUTCOME, Outcome
from deltarad.criteria.labels import NON_RESPONDER, RESPONDER
from deltarad.errors import WHOLE_STUDY, InputError, Problems, listing
from deltarad.settings.study import Settings
from deltarad.study.assessments.labelling import Assessments
from deltarad.study.factors import read_levels
from deltarad.study.survival import read_endpoints
from deltarad.tables.table import Table, level_key

_IMPLIED_EVENT = {frozenset({"0", "1"}): "1", frozenset({"false", "true"}): "true"}


def lacking_outcomes(table: Table, settings: Settings, assessments: Assessments | None) -> dict[str, str]:
    """The patients who have no usable outcome, each with the reason."""
    reasons = dict(assessments.ineligible) if assessments else {}
    if settings.outcome.column is None:
        reasons |= assessments.without_label() if assessments else {}
        return {patient: reasons[patient] for patient in table.ids if patient in reasons}
    is_known = np.array(
        [bool(level_key(text)) for text in table.graded_text(table.find(settings.outcome.column))]
    )
    # A column that is yet to be filled in excludes nobody, so that the scans can already be checked.
    if not is_known.any():
        return reasons
    if settings.survival.is_outcome:
        # A column that cannot be used is refused later, by name.
        with suppress(InputError):
            is_known &= np.isfinite(read_endpoints(table, settings, Problems())[0].survival.time)
    return reasons | {table.ids[row]: "no outcome recorded" for row in np.flatnonzero(~is_known)}


def derived_outcome(patients: Sequence[str], assessments: Assessments, event: str | None) -> Outcome:
    """The outcome that the response labels give. The event is non-response unless set otherwise."""
    labels = {course.patient: course.label.value for course in assessments.results.courses}
    chosen = (event or NON_RESPONDER).casefold()
    if chosen not in (RESPONDER, NON_RESPONDER):
        message = f"[outcome] event is '{event}', but no column is set."
        raise WHOLE_STUDY.error("no-outcome", message, "Set [outcome] column.")
    happened = np.array([labels[patient] == chosen for patient in patients], dtype=bool)
    is_good = chosen == RESPONDER
    return Outcome(
        DERIVED_OUTCOME, chosen, NON_RESPONDER if is_good else RESPONDER, happened, is_good=is_good
    )


def read_outcome(table: Table, name: str | None, event: str | None) -> Outcome:
    """Read a column with exactly two values as the outcome."""
    if name is None:
        remedy = (
            f"Set [outcome] column (--outcome for fit) to one of the columns of {table.name}: "
            f"{listing(table.columns)}."
        )
        raise WHOLE_STUDY.error("no-outcome", "No outcome is set.", remedy)
    column = table.require(name, "the outcome")
    levels = read_levels(table, column)
    counts = Counter(levels.tolist())
    found = listing(f"'{level}' ({count})" for level, count in counts.most_common())
    if counts.keys() == {""}:
        raise table.error("no-outcome", f"the outcome '{column}' is empty.", "Fill it in for each patient.")
    if len(counts) != 2:
        raise table.error(
            "outcome-values",
            f"the outcome '{column}' needs exactly two values, but has {found or 'none'}.",
            "Recode it into two classes, with patients in both.",
        )
    by_key = {level_key(level): level for level in counts}
    event_key = level_key(event) if event is not None else _IMPLIED_EVENT.get(frozenset(by_key))
    if event_key not in by_key:
        fault = f"has no value '{event}'" if event is not None else "is not 0/1"
        raise table.error(
            "outcome-values",
            f"the outcome '{column}' {fault}. Its values are {found}.",
            "Name the one that the models should predict as [outcome] event (--event for fit).",
        )
    event_level = by_key.pop(event_key)
    return Outcome(column, event_level, by_key.popitem()[1], np.asarray(levels == event_level))
