"""A study's histories, courses and labels, and what they mean for its patients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from deltarad.cohort.lesion_table import State
from deltarad.criteria.course import Course, History, ResponseResults, follow, response_as_known
from deltarad.criteria.labels import Label
from deltarad.criteria.patterns import DAYS_IN_A_MONTH
from deltarad.criteria.readings import ImmuneResponse, Reading, Role, Seen
from deltarad.errors import Place, Problem, Problems
from deltarad.settings.study import Settings
from deltarad.study.assessments.entries import Entry
from deltarad.study.assessments.histories import SAME_VISIT_DAYS, build_history
from deltarad.study.checks.units import unit_problems
from deltarad.study.columns import CLINICAL_PROGRESSION, DEATH, START
from deltarad.study.survival import death_days
from deltarad.study.visits import Timepoint, VisitDates
from deltarad.tables.dates import When, read_dates
from deltarad.tables.table import Table

_EVENTS = {START: START, DEATH: "death", CLINICAL_PROGRESSION: "clinical progression"}
FAULTY = "faulty assessment rows"


@dataclass(frozen=True)
class Assessments:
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
        """With what they say of each patient's follow-up scan, which is at `usual` unless they are listed."""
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
    study_settings: Settings,
    problems: Problems,
) -> Assessments:
    is_calendar = next((rows[0].when.is_calendar for rows in entries.values() if rows), True)
    settings, sources = study_settings.response, list(filter(None, (table, patients)))
    dates: dict[str, dict[str, When]] = {}
    for source in sources:
        _add_patient_dates(dates, source, is_calendar, problems)
    has_starts = is_calendar and any(START in source.filled_meanings for source in sources)
    has_death_dates = any(DEATH in source.filled_meanings for source in sources)
    deaths = (
        death_days(patients.without(excluded), study_settings) if patients and not has_death_dates else {}
    )
    courses, unassessed = [], dict(excluded)
    ineligible, histories = {}, {}
    faulty, start_known = problems.faulty_patients, set[str]()
    for patient in sorted({*entries, *faulty, *(patients.ids if patients else ())} - set(excluded)):
        events, own = dates.get(patient, {}), Problems()
        start = events.pop(START, None)
        history = build_history(entries[patient], start, events, own) if entries.get(patient) else None
        if history:
            _check_events(history, events, own)
            own.add(*unit_problems(history, entries[patient]))
            if has_starts and start is None:
                own.add(
                    Place(patient=patient).doubt(
                        "date", "no start of treatment, so days count from the first assessment."
                    )
                )
            if patient in deaths:
                history = _with_death(history, deaths[patient], own)
        problems.add(*own.found)
        is_faulty = patient in faulty or bool(own.errors)
        if history is None:
            unassessed[patient] = FAULTY if is_faulty else "no assessments"
            continue
        if history.baseline.day < -settings.baseline_days:
            ineligible[patient] = f"baseline scan over {settings.baseline_days} days before treatment"
        unpermitted = history.targets_only and not settings.targets_only
        withheld = FAULTY if is_faulty else ineligible.get(patient)
        withheld = withheld or ("masks alone, without [response] targets_only" if unpermitted else None)
        course = follow(history, settings)
        if start or not is_calendar:
            start_known.add(patient)
        courses.append(course.model_copy(update={"label": Label(None, withheld)}) if withheld else course)
        histories[patient] = history
    faults = [fault for fault in problems.errors if fault.patient not in excluded]
    results = ResponseResults(
        courses=courses, unassessed=unassessed, remarks=problems.remarks, settings=settings
    )
    return Assessments(results, faults, ineligible, start_known, histories, scan_dates)


def _with_death(history: History, day: int, problems: Problems) -> History:
    """On the day that overall survival gives, which is often rounded to the month."""
    last = max(visit.day for visit in [history.baseline, *history.followups])
    if day + DAYS_IN_A_MONTH >= last:
        return replace(history, events={**history.events, "death": max(day, last)})
    message = (
        f"overall survival ends on day {day}, before their assessment on day {last}, so the label does not "
        "use it."
    )
    problems.add(
        Place(patient=history.patient).doubt("date", message, "Count it from the start of treatment.")
    )
    return history


def _add_patient_dates(
    dates: dict[str, dict[str, When]], table: Table, is_calendar: bool, problems: Problems
) -> None:
    columns = list(filter(None, map(table.meanings.get, _EVENTS)))
    for meaning, event in _EVENTS.items():
        column = table.meanings.get(meaning)
        # Days are counted from the start of treatment already.
        if column is None or (event == START and not is_calendar):
            continue
        for row, (patient, when) in enumerate(
            zip(table.ids, read_dates(table, column, like=columns), strict=True)
        ):
            if isinstance(when, When) and when.is_calendar == is_calendar:
                if dates.setdefault(patient, {}).setdefault(event, when) != when:
                    problems.add(
                        table.place(row).problem(
                            "date", f"{column} differs from another row's.", "Give one date."
                        )
                    )
            elif when is not None:
                kind = "a date such as 2019-04-03" if is_calendar else "a count of days"
                problems.add(
                    table.place(row).problem(
                        "date", f"{column} is not {kind}, as in the assessments.", "Correct it."
                    )
                )


def _check_events(history: History, events: Mapping[str, When], problems: Problems) -> None:
    last = max(visit.day for visit in [history.baseline, *history.followups])
    for event, day in history.events.items():
        if day <= 0 or (event == "death" and day + (16 if events[event].is_month_only else 0) < last):
            clash = "not after treatment began" if day <= 0 else f"before their assessment on day {last}"
            problems.add(
                Place(patient=history.patient).problem(
                    "date", f"{event} on day {day} is {clash}.", "Correct the date."
                )
            )


def _followup_day(course: Course, followup: When | int) -> int | None:
    if isinstance(followup, int):
        return course.visits[followup - 1].day if 0 < followup <= len(course.visits) else None
    return followup.day - (course.start.toordinal() if course.start else 0)


def _state_without_outline(reading: Reading) -> State | None:
    stated = {Seen.MERGED: State.MERGED, Seen.NOT_EVALUATED: State.NOT_EVALUATED}
    return stated.get(reading.seen) or (State.VANISHED if reading.size_mm == 0 else None)
