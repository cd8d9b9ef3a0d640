"""When each patient was scanned, and whether that fits their treatment and the other patients."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from datetime import date

from deltarad.cohort.cohort import ScanInterval, median_interval
from deltarad.cohort.lesion_table import Visit
from deltarad.errors import Place, listing
from deltarad.features.record import Acquisition
from deltarad.study.assessments.histories import SAME_VISIT_DAYS
from deltarad.study.columns import START
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import (
    VisitTime,
    match_visits,
    read_timepoints,
    timepoint_key,
    visit_dates,
    visit_names,
)
from deltarad.tables.dates import When, read_dates
from deltarad.tables.table import Table

# An interval is far from the usual one beyond this factor, and this many days.
FAR_FACTOR, FAR_DAYS = 2, 14
# With nothing to compare with, these are the bounds of an early follow-up.
PLAUSIBLE_DAYS = range(14, 366)
LEAST_TO_COMPARE = 5


def read_intervals(study: Study, table: Table, patients: Table | None, needs: Requirements) -> None:
    """From the dates of the scans or features, or else from the assessments."""
    rows = zip(
        table.ids,
        read_timepoints(table),
        match_visits(visit_names(table), study.settings.visits),
        strict=True,
    )
    for patient, timepoint, visit in rows:
        if visit is not None and visit in needs.visits:
            study.visit_times.setdefault(patient, {})[visit] = VisitTime(timepoint_key(timepoint), None)
    dates, found = visit_dates(table, study.problems, required=False), {}
    starts = treatment_starts(study, patients) if dates else {}
    for patient, times in study.visit_times.items():
        times |= {
            at: one._replace(when=dates.get(patient, {}).get(one.timepoint)) for at, one in times.items()
        }
        first, later = (one.when if one else None for one in map(times.get, Visit))
        if known := first or later:
            start = starts.get(patient) if known.is_calendar else 0
            days = [None if when is None or start is None else when.day - start for when in (first, later)]
            found[patient] = (*days, later.day - first.day if first and later else None)
    for patient, (baseline, followup, between) in (found | _from_assessments(study, found)).items():
        if (baseline, followup, between) != (None, None, None):
            study.intervals[patient] = ScanInterval(
                patient=patient, baseline_day=baseline, followup_day=followup, interval_days=between
            )
        if baseline is not None and baseline > SAME_VISIT_DAYS and not study.assessments:
            message = f"The baseline scan is {baseline} days after the start of treatment."
            study.problems.add(Place(patient=patient).doubt("interval", message))
        if followup is not None and followup <= 0:
            study.problems.add(
                Place(table.name, patient=patient).problem(
                    "before-treatment",
                    f"the follow-up scan is {f'{-followup} days before' if followup else 'on the day of'} "
                    "the start of treatment, so it shows no effect of it.",
                    "Correct the dates, or choose a later scan as the follow-up.",
                )
            )


def _from_assessments(study: Study, dated: Container[str]) -> dict[str, tuple[int | None, ...]]:
    """Undated scans take the dates of their assessments."""
    found: dict[str, tuple[int | None, ...]] = {}
    if not (assessments := study.assessments):
        return found
    for course in assessments.results.courses:
        patient, times = course.patient, study.visit_times.get(course.patient, {})
        if patient in dated:
            continue
        start = course.start.toordinal() if course.start else 0
        days = course.baseline_day, assessments.followup_days.get(patient)
        for visit, day in zip(Visit, days, strict=True):
            if visit in times and day is not None:
                times[visit] = times[visit]._replace(when=When(start + day, bool(course.start)))
        if Visit.FOLLOWUP in times and days[1] is not None:
            counted = days if patient in assessments.start_known else (None, None)
            found[patient] = (*counted, days[1] - days[0])
    return found


def treatment_starts(study: Study, patients: Table | None) -> dict[str, int]:
    if assessments := study.assessments:
        courses = assessments.results.courses
        return {
            one.patient: one.start.toordinal()
            for one in courses
            if one.start and one.patient in assessments.start_known
        }
    if not patients or START not in patients.meanings:
        return {}
    found = read_dates(patients, patients.meanings[START])
    for row, when in enumerate(found):
        if isinstance(when, str) and patients.ids[row] not in study.excluded:
            study.problems.add(
                patients.place(row).problem(
                    "date", f"the start of treatment '{when}' is no date.", "Write it as 2019-04-03."
                )
            )
    return {
        one: when.day
        for one, when in zip(patients.ids, found, strict=True)
        if isinstance(when, When) and when.is_calendar
    }


def add_header_intervals(
    study: Study, acquisitions: Mapping[tuple[str, Visit], Sequence[Acquisition]]
) -> None:
    """Anonymisers shift the headers' dates, so they give the time between two scans and no more."""
    for patient in (patient for patient, visit in acquisitions if visit is Visit.FOLLOWUP):
        series = [
            next((one.series for one in acquisitions.get((patient, visit), ())), None) for visit in Visit
        ]
        with suppress(ValueError):
            first, later = (date.fromisoformat(one.date if one else "") for one in series)
            if later > first:
                study.intervals.setdefault(
                    patient, ScanInterval(patient=patient, interval_days=(later - first).days)
                )


def doubt_intervals(study: Study, needs: Requirements) -> None:
    """A new patient is compared with the model's training set, and never with the other new ones."""
    days = {
        one.patient: one.interval_days for one in study.intervals.values() if one.interval_days is not None
    }
    usual = needs.usual_interval_days
    if not needs.is_scoring and len(days) >= LEAST_TO_COMPARE:
        usual = median_interval(study.intervals.values(), days)
    far = {patient: between for patient, between in sorted(days.items()) if _is_far(between, usual)}
    expected = f"{PLAUSIBLE_DAYS[0]} to {PLAUSIBLE_DAYS[-1]} days are usual"
    if usual is not None:
        expected = f"the median {'in training was' if needs.is_scoring else 'is'} {usual:.0f} days"
    if needs.is_scoring:
        for patient, between in far.items():
            message = (
                f"The follow-up scan is {between} day{'s' * (between != 1)} after the baseline, where "
                f"{expected}."
            )
            study.problems.add(Place(patient=patient).doubt("interval", message))
    elif far:
        named = listing(f"{patient} ({between} days)" for patient, between in far.items())
        message = (
            f"The time from baseline to follow-up is unusual in {len(far)} of the patients, where "
            f"{expected}: {named}."
        )
        study.problems.add(Place().doubt("interval", message, "Check their dates."))


def _is_far(days: int, usual: float | None) -> bool:
    if usual is None:
        return days not in PLAUSIBLE_DAYS
    return not usual / FAR_FACTOR <= days <= usual * FAR_FACTOR and abs(days - usual) > min(
        FAR_DAYS, usual / 2
    )
