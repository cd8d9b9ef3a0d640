"""The rows of a table that a stored model needs."""

from collections.abc import Collection
from dataclasses import replace

from deltarad.cohort.table import Table
from deltarad.cohort.visits import TIMEPOINT_NAMES, Visit, match_visits, read_timepoints
from deltarad.errors import Problems, listing
from deltarad.settings.study import VisitSettings

_VISIT_WORDS = {Visit.BASELINE: "baseline", Visit.FOLLOWUP: "follow-up"}


def at_visits(table: Table, visits: VisitSettings, needed: Collection[Visit]) -> Table:
    """Only the rows that the model needs, with their time points called baseline and followup."""
    timepoints = read_timepoints(table)
    matched = match_visits(timepoints, visits)
    rows: dict[str, list[int]] = {}
    for row, patient in enumerate(table.ids):
        rows.setdefault(patient, []).append(row)
    problems = Problems()
    for own in rows.values():
        for visit in (visit for visit in needed if visit not in [matched[row] for row in own]):
            problems.add(
                f"{table.place(own[0])}: no {_VISIT_WORDS[visit]} visit, "
                f"only {listing(sorted({timepoints[row] for row in own}))}. "
                f"The model needs it: add a row with the timepoint {getattr(visits, visit.name.lower())}."
            )
    problems.raise_if_any()
    names = ["" if visit is None else visit.name.lower() for visit in matched]
    renamed = replace(
        table, columns=table.columns | {table.find(*TIMEPOINT_NAMES) or TIMEPOINT_NAMES[0]: names}
    )
    return renamed.take(row for row, visit in enumerate(matched) if visit in needed)
