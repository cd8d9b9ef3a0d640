"""Follow-ups chosen by their day, as in "the scan nearest week 6"."""

from collections.abc import Iterator, Mapping

from deltarad.errors import WHOLE_STUDY, Problem, listing
from deltarad.settings.visits import VisitSettings
from deltarad.study.intervals import treatment_starts
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import (
    STANDS_FOR,
    Timepoint,
    VisitDates,
    read_timepoints,
    timepoint_key,
    visit_dates,
    visit_names,
)
from deltarad.tables.table import Table


def with_visits_by_days(study: Study, table: Table, patients: Table | None, needs: Requirements) -> Table:
    """Add a column that names the follow-up of `[visits] days` which each row stands for."""
    visits, timepoints = study.settings.visits, read_timepoints(table)
    dates = visit_dates(table.without(study.excluded), study.problems, required=not needs.is_scoring)
    if not (dates or needs.is_scoring):
        message = f"[visits] days chooses scans by their dates, but {table.name} has none."
        raise WHOLE_STUDY.error("visits", message, "Add a 'date' column.")
    starts, baseline = treatment_starts(study, patients), timepoint_key(visits.baseline)
    names: dict[str, dict[Timepoint, str]] = {}
    unstarted = []
    for patient, own in dates.items():
        if first := own.get(baseline):
            start = starts.get(patient, first.day) if first.is_calendar else 0
            unstarted += [patient] * (first.is_calendar and patient not in starts)
            later = {key: when.day - start for key, when in own.items() if when.day > first.day}
            names[patient] = {baseline: visits.baseline, **dict(_nearest(later, visits))}
    if unstarted:
        words = "With no start of treatment, follow-ups are chosen by their days from the baseline scan"
        study.problems.note("visit-days", f"{words} ({len(unstarted)}): {listing(unstarted)}.")
    if not needs.is_scoring:
        _report_empty_windows(study, names)
    # A new patient without dates is taken at their word.
    cells = zip(table.ids, timepoints, strict=True)
    chosen = [names[one].get(timepoint_key(text), "") if one in names else text for one, text in cells]
    table = table.with_column(STANDS_FOR, chosen)
    if needs.is_scoring:
        study.problems.add(*_lacking_dates(table, dates, visits))
    return table


def _lacking_dates(table: Table, dates: VisitDates, visits: VisitSettings) -> Iterator[Problem]:
    """Yield an error for each new patient whose later scans cannot be chosen, for lack of dates."""
    timepoints, keys = read_timepoints(table), list(map(timepoint_key, visit_names(table)))
    followups, baseline = set(map(timepoint_key, visits.followups)), timepoint_key(visits.baseline)
    for patient, rows in table.rows_by_id().items():
        own = {timepoint_key(timepoints[row]): timepoints[row] for row in rows}
        undated = [text for key, text in own.items() if key not in dates.get(patient, ())]
        if undated and baseline in own and len(own) > 1 and followups.isdisjoint(keys[row] for row in rows):
            yield table.place(rows[0]).problem(
                "date",
                f"the model chooses scans by their dates, and there is none at {listing(undated)}.",
                "Give each scan its date in a 'date' column.",
            )


def _nearest(days: Mapping[Timepoint, int], visits: VisitSettings) -> Iterator[tuple[Timepoint, str]]:
    """Give each follow-up in turn the nearest scan in its window. Of two as near, take the earlier."""
    taken = 0
    for name, wanted in zip(visits.followups, visits.days, strict=True):
        near = [key for key, day in days.items() if day > taken and abs(day - wanted) <= visits.window_days]
        if near:
            key = min(near, key=lambda key: (abs(days[key] - wanted), days[key], str(key)))
            taken = days[key]
            yield key, name


def _report_empty_windows(study: Study, names: Mapping[str, Mapping[Timepoint, str]]) -> None:
    visits = study.settings.visits
    for name, day in zip(visits.followups, visits.days, strict=True):
        lacking = sorted(patient for patient, own in names.items() if name not in own.values())
        window = f"within {visits.window_days} days of day {day}"
        if lacking and len(lacking) == len(names):
            remedy = "Correct [visits] days, or widen window_days."
            study.problems.add(WHOLE_STUDY.problem("visits", f"Nobody has a scan {window}.", remedy))
        elif lacking:
            words = f"Patients with no scan {window}, and so none at {name}"
            study.problems.note("visit-days", f"{words} ({len(lacking)}): {listing(lacking)}.")
