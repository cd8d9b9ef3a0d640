"""Landmark analysis: the clock of a delta model starts at the follow-up scan, and its outcome lies ahead."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.cohort import Cohort, Patients
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Endpoint, Survival, survival_outcome
from deltarad.criteria.course import ResponseResults
from deltarad.errors import WHOLE_STUDY, Problems, listing
from deltarad.settings.study import Settings
from deltarad.study.assessments.histories import SAME_VISIT_DAYS
from deltarad.study.assessments.labelling import Assessments
from deltarad.study.study import Study
from deltarad.study.survival import DAYS_IN


def followup_days(study: Study) -> dict[str, int]:
    """Each patient's days to the follow-up scan, from the start of treatment or else the baseline."""
    if study.assessments:
        return study.assessments.followup_days
    days = {patient: one.followup_day or one.interval_days for patient, one in study.intervals.items()}
    return {patient: day for patient, day in days.items() if day is not None}


def without_label_scans(lesions: LesionTable, assessments: Assessments, problems: Problems) -> LesionTable:
    """Drop the follow-up scans that gave the label or came after it. The baseline is kept."""
    chosen, settled = assessments.results.settings, {}
    for course in assessments.results.courses:
        # A scan in the landmark's window shows the label, even where another was nearer.
        window = [max(chosen.landmark_days - chosen.window_days, 1)] * chosen.has_landmark
        own = [] if course.label.day is None else [course.label.day - SAME_VISIT_DAYS]
        settled[course.patient] = min([*window, *own], default=np.inf)
    days = assessments.followup_days
    late = lesions.has_followup & np.array(
        [days.get(one, -np.inf) >= settled[one] for one in lesions.patients]
    )
    if late.any():
        words = "The follow-up scan gave the label, or came after it, so it enters no model"
        problems.note("label-scan", f"{words} ({late.sum()}): {listing(lesions[late].patients)}.")
    return lesions.without_followup(late)


def with_clocks(
    cohort: Cohort, days: Mapping[str, int], settings: Settings, horizon: float | None, problems: Problems
) -> Cohort:
    """Start each endpoint's clock at the follow-up scan, and add PFS from the responses."""
    patients, lesions = cohort.patients, cohort.lesions
    endpoints = list(patients.endpoints)
    if cohort.response and not any(endpoint.name.startswith("Progression") for endpoint in endpoints):
        endpoints.append(_progression_free(patients.ids, cohort.response))
    starts = [
        _start(one, patients, days, settings) if lesions.has_followup.any() else None for one in endpoints
    ]
    outcome = patients.outcome
    if outcome.survival and starts[0] is not None:
        early = lesions.has_followup & (outcome.survival.time <= starts[0])
        if early.any():
            words = "Follow-up ended by the time of the follow-up scan, which is not used, in"
            problems.note("label-scan", f"{words}: {listing(lesions[early].patients)}.")
        lesions = lesions.without_followup(early)
        outcome = survival_outcome(endpoints[0], outcome.column, horizon, patients.training, starts[0])
        if not any(patient in days for patient in patients.ids):
            problems.note(
                "undated",
                f"No scan is dated, so each follow-up scan is taken to be at time {starts[0][0]:g}.",
            )
    patients = replace(patients, outcome=outcome, endpoints=endpoints)
    return replace(cohort, patients=patients, lesions=lesions, clock_starts=starts)


def _start(
    endpoint: Endpoint, patients: Patients, days: Mapping[str, int], settings: Settings
) -> Floats | None:
    """Each patient's time of the follow-up scan in the endpoint's unit, by date or else as stated."""
    chosen, ids = settings.survival, patients.ids
    known = np.array([days.get(patient, np.nan) for patient in ids], dtype=np.float64)
    if not np.isnan(known).all():
        if not endpoint.unit:
            raise WHOLE_STUDY.error(
                "unit",
                f"The clock of '{chosen.time}' must start at the follow-up scan, but its unit is not known.",
                f"Set [survival] unit to one of {', '.join(DAYS_IN)}.",
            )
        return np.asarray(np.where(np.isnan(known), np.nanmedian(known), known) / DAYS_IN[endpoint.unit])
    if (time := stated_time(settings)) is None:
        return None
    units = {chosen.unit} if chosen.unit else {one.unit for one in patients.endpoints or [endpoint]}
    if len(units) != 1:
        message = "[survival] followup_time could be in any of the columns' units."
        raise WHOLE_STUDY.error("unit", message, "Set [survival] unit.")
    start = time * DAYS_IN.get(units.pop(), 1) / DAYS_IN.get(endpoint.unit, 1)
    if not (endpoint.survival.time > start).any():
        message = f"[survival] followup_time is {time:g}, but nobody was followed that long."
        raise WHOLE_STUDY.error("unit", message, "Check its unit.")
    return np.full(len(ids), start)


def stated_time(settings: Settings) -> float | None:
    """This follow-up's `[survival] followup_time`, which stands in for the scans' dates."""
    times = settings.survival.followup_time
    if not isinstance(times, tuple):
        return times
    if len(times) != len(settings.visits.followups):
        message = "[survival] followup_time needs one time for each name under [visits] followup."
        raise WHOLE_STUDY.error("visits", message, "Correct one of them.")
    return times[-1]


def _progression_free(ids: tuple[str, ...], results: ResponseResults) -> Endpoint:
    """Progression-free survival: to progression or death, or censored at the last assessment."""
    courses = {course.patient: course for course in results.courses}
    days, happened = np.full(len(ids), np.nan), np.zeros(len(ids), dtype=bool)
    for row, patient in enumerate(ids):
        if course := courses.get(patient):
            progressions = [course.progression_day]
            if results.settings.label != "irecist":
                progressions.append(course.recist_progression_day)
            ends = [day for day in (*progressions, course.death_day) if day is not None]
            seen = [visit.day for visit in course.visits if visit.irecist != "NE"]
            days[row], happened[row] = min(ends, default=max(seen, default=np.nan)), bool(ends)
    name = f"Progression-free survival ({results.criteria})"
    return Endpoint(name, "months", Survival(days / DAYS_IN["months"], happened))
