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
    """Fill in the study's visit times and scan intervals, from the table's dates or the assessments'."""
    _list_visits(study, table, needs)
    dates = visit_dates(table, study.problems, required=False)
    starts = treatment_starts(study, patients) if dates else {}
    found: dict[str, ScanInterval] = {}
    for patient, times in study.visit_times.items():
        own = dates.get(patient, {})
        times |= {visit: time._replace(when=own.get(time.timepoint)) for visit, time in times.items()}
        if interval := _from_dates(patient, times, starts.get(patient)):
            found[patient] = interval
    for patient, interval in (found | _from_assessments(study, found)).items():
        if (interval.baseline_day, interval.followup_day, interval.interval_days) != (None, None, None):
            study.intervals[patient] = interval
        _check_against_treatment(study, interval, table.name)


def _list_visits(study: Study, table: Table, needs: Requirements) -> None:
    """Record the time point of each patient's baseline and follow-up, as yet without its date."""
    timepoints, visits = read_timepoints(table), match_visits(visit_names(table), study.settings.visits)
    for patient, timepoint, visit in zip(table.ids, timepoints, visits, strict=True):
        if visit is not None and visit in needs.visits:
            study.visit_times.setdefault(patient, {})[visit] = VisitTime(timepoint_key(timepoint), None)


def _from_dates(patient: str, times: Mapping[Visit, VisitTime], start: int | None) -> ScanInterval | None:
    """The days of a patient's scans, counted from the ordinal `start`. None if neither scan is dated."""
    dated = {visit: time.when for visit, time in times.items() if time.when}
    first, later = map(dated.get, Visit)
    if not (known := first or later):
        return None
    origin = start if known.is_calendar else 0
    days = {} if origin is None else {visit: when.day - origin for visit, when in dated.items()}
    return ScanInterval(
        patient=patient,
        baseline_day=days.get(Visit.BASELINE),
        followup_day=days.get(Visit.FOLLOWUP),
        interval_days=later.day - first.day if first and later else None,
    )


def _check_against_treatment(study: Study, interval: ScanInterval, source: str) -> None:
    """Doubt a baseline scan well after the start of treatment, and refuse a follow-up before it."""
    patient, baseline, followup = interval.patient, interval.baseline_day, interval.followup_day
    if baseline is not None and baseline > SAME_VISIT_DAYS and not study.assessments:
        message = f"The baseline scan is {baseline} days after the start of treatment."
        study.problems.add(Place(patient=patient).doubt("interval", message))
    if followup is not None and followup <= 0:
        study.problems.add(
            Place(source, patient=patient).problem(
                "before-treatment",
                f"the follow-up scan is {f'{-followup} days before' if followup else 'on the day of'} "
                "the start of treatment, so it shows no effect of it.",
                "Correct the dates, or choose a later scan as the follow-up.",
            )
        )


def _from_assessments(study: Study, dated: Container[str]) -> dict[str, ScanInterval]:
    """Give undated scans the dates of their assessments, and return those patients' intervals."""
    found: dict[str, ScanInterval] = {}
    if not (assessments := study.assessments):
        return found
    for course in assessments.results.courses:
        patient, times = course.patient, study.visit_times.get(course.patient, {})
        if patient in dated:
            continue
        first, later = course.baseline_day, assessments.followup_days.get(patient)
        _date_visits(times, (first, later), course.start)
        if Visit.FOLLOWUP in times and later is not None:
            baseline, followup = (first, later) if patient in assessments.start_known else (None, None)
            found[patient] = ScanInterval(
                patient=patient, baseline_day=baseline, followup_day=followup, interval_days=later - first
            )
    return found


def _date_visits(times: dict[Visit, VisitTime], days: tuple[int, int | None], start: date | None) -> None:
    origin = start.toordinal() if start else 0
    for visit, day in zip(Visit, days, strict=True):
        if visit in times and day is not None:
            times[visit] = times[visit]._replace(when=When(origin + day, bool(start)))


def treatment_starts(study: Study, patients: Table | None) -> dict[str, int]:
    """Each patient's start of treatment as an ordinal, where a calendar date gives it."""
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
    """Fill in missing intervals from DICOM dates. Anonymisers shift those, so no day is taken."""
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
    """Warn of intervals far from the median: the study's, or for new patients the model's."""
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
