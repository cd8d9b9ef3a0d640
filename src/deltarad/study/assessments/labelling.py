"""A study's histories, courses and labels, and what they mean for its patients."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

from deltarad.cohort.lesion_table import State
from deltarad.criteria.course import Course, History, ResponseResults, follow, response_as_known
from deltarad.criteria.labels import Label
from deltarad.criteria.readings import ImmuneResponse, Reading, Role, Seen
from deltarad.errors import Problem, Problems, listing
from deltarad.settings.study import ResponseSettings, Settings
from deltarad.study.assessments.entries import Entry
from deltarad.study.assessments.events import read_events
from deltarad.study.assessments.histories import SAME_VISIT_DAYS
from deltarad.study.visits import Timepoint, VisitDates
from deltarad.tables.dates import When
from deltarad.tables.table import Table

FAULTY = "faulty assessment rows"


@dataclass(frozen=True)
class Assessments:
    """Every patient's history, responses and label, and what they say of the follow-up scan."""

    results: ResponseResults
    faults: list[Problem]
    ineligible: dict[str, str]
    """Patients whom the baseline's date rules out, whatever the outcome is taken from."""
    start_known: set[str]
    """The patients whose days count from the start of treatment, and not from the first assessment."""
    histories: Mapping[str, History]
    scan_dates: VisitDates
    at_followup: dict[str, ImmuneResponse] = field(default_factory=dict)
    """The response at the visit that the follow-up features come from, as it was known then."""
    followup_days: dict[str, int] = field(default_factory=dict)
    lesion_states: dict[tuple[str, str], State] = field(default_factory=dict)
    """What that visit says of targets that its mask would lack, by patient and lower-case name."""

    def at(self, timepoints: Mapping[str, Timepoint], usual: Timepoint) -> "Assessments":
        """A copy with each patient's response at their follow-up in `timepoints`, or else at `usual`."""
        found = replace(self, at_followup={}, followup_days={}, lesion_states={})
        for course in self.results.courses:
            patient, key = course.patient, timepoints.get(course.patient, usual)
            # Without the scan's date, T1 is taken to be the first follow-up, T2 the second, and so on.
            when = self.scan_dates.get(patient, {}).get(key) or (key if isinstance(key, int) else 0)
            if (day := _followup_day(course, when)) is None:
                continue
            found.followup_days[patient] = day
            near = (at for at, visit in enumerate(course.visits) if abs(visit.day - day) <= SAME_VISIT_DAYS)
            if (index := next(near, None)) is not None:
                history = self.histories[patient]
                found.at_followup[patient] = response_as_known(history, course, index)
                for reading in history.followups[index].readings:
                    if reading.role is Role.TARGET and (state := _state_without_outline(reading)):
                        found.lesion_states[patient, reading.lesion.casefold()] = state
        return found

    def without_label(self) -> dict[str, str]:
        """Why each patient with no label has none."""
        unlabelled = (course for course in self.results.courses if course.label.value is None)
        return self.results.unassessed | {course.patient: course.label.reason for course in unlabelled}


def label_patients(
    entries: Mapping[str, Sequence[Entry]],
    patients: Table | None,
    table: Table | None,
    excluded: Mapping[str, str],
    scan_dates: VisitDates,
    settings: Settings,
    problems: Problems,
) -> Assessments:
    """Build each patient's history from their entries, and derive their responses and label."""
    is_calendar = next((rows[0].when.is_calendar for rows in entries.values() if rows), True)
    events = read_events(table, patients, excluded, settings, problems, is_calendar=is_calendar)
    everyone = {*entries, *problems.faulty_patients, *(patients.ids if patients else ())}
    included, histories = sorted(everyone - set(excluded)), {}
    for patient in filter(entries.get, included):
        if history := events.history_of(entries[patient], problems):
            histories[patient] = history
    ineligible = _with_old_baselines(histories, settings.response)
    withheld = ineligible | dict.fromkeys(problems.faulty_patients, FAULTY)
    withheld |= _with_masks_alone(histories, withheld, settings.response, problems)
    results = ResponseResults(
        courses=[_course(one, withheld.get(one.patient), settings.response) for one in histories.values()],
        unassessed={**excluded, **_unassessed(included, histories, withheld)},
        remarks=problems.remarks,
        settings=settings.response,
    )
    faults = [fault for fault in problems.errors if fault.patient not in excluded]
    start_known = set(filter(events.knows_start, histories))
    return Assessments(results, faults, ineligible, start_known, histories, scan_dates)


def _with_old_baselines(histories: Mapping[str, History], settings: ResponseSettings) -> dict[str, str]:
    """The patients whose baseline scan is too long before treatment, each with that reason."""
    reason = f"baseline scan over {settings.baseline_days} days before treatment"
    return {name: reason for name, one in histories.items() if one.baseline.day < -settings.baseline_days}


def _with_masks_alone(
    histories: Mapping[str, History], withheld: Container[str], settings: ResponseSettings, problems: Problems
) -> dict[str, str]:
    """The further patients who get no label because masks alone may not give one, each with that reason."""
    found = [name for name, one in histories.items() if one.targets_only and name not in withheld]
    if settings.targets_only or not found:
        return {}
    problems.note(
        "masks-alone",
        f"Patients with no label, since masks alone show no non-target disease ({len(found)}): "
        f"{listing(found)}. Add their assessments, or set [response] targets_only = true.",
    )
    return dict.fromkeys(found, "non-target disease not assessed (masks alone)")


def _unassessed(
    patients: Sequence[str], histories: Mapping[str, History], withheld: Mapping[str, str]
) -> dict[str, str]:
    return {one: withheld.get(one, "no assessments") for one in patients if one not in histories}


def _course(history: History, withheld: str | None, settings: ResponseSettings) -> Course:
    """The patient's course. It has no label if `withheld` gives a reason."""
    course = follow(history, settings)
    return course.model_copy(update={"label": Label(None, withheld)}) if withheld else course


def _followup_day(course: Course, followup: When | int) -> int | None:
    if isinstance(followup, int):
        return course.visits[followup - 1].day if 0 < followup <= len(course.visits) else None
    return followup.day - (course.start.toordinal() if course.start else 0)


def _state_without_outline(reading: Reading) -> State | None:
    stated = {Seen.MERGED: State.MERGED, Seen.NOT_EVALUATED: State.NOT_EVALUATED}
    return stated.get(reading.seen) or (State.VANISHED if reading.size_mm == 0 else None)
