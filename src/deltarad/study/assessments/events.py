"""Each patient's start of treatment, death and clinical progression, to go with their assessments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from deltarad.criteria.course import History
from deltarad.criteria.patterns import DAYS_IN_A_MONTH
from deltarad.errors import Place, Problems
from deltarad.settings.study import Settings
from deltarad.study.assessments.entries import Entry
from deltarad.study.assessments.histories import build_history
from deltarad.study.checks.units import unit_problems
from deltarad.study.columns import CLINICAL_PROGRESSION, DEATH, START
from deltarad.study.survival import death_days
from deltarad.tables.dates import When, read_dates
from deltarad.tables.table import Table

_EVENTS = {START: START, DEATH: "death", CLINICAL_PROGRESSION: "clinical progression"}


@dataclass(frozen=True)
class Events:
    dates: dict[str, dict[str, When]]
    """By patient and event."""
    death_days: dict[str, int]
    """By patient, from overall survival. It is empty if a table gives dates of death."""
    is_calendar: bool
    has_starts: bool

    def knows_start(self, patient: str) -> bool:
        """Whether the patient's days count from the start of treatment."""
        return not self.is_calendar or START in self.dates.get(patient, {})

    def history_of(self, entries: Sequence[Entry], problems: Problems) -> History | None:
        """Build and check one patient's history. Return None if they have no baseline."""
        patient = entries[0].patient
        events = dict(self.dates.get(patient, {}))
        start = events.pop(START, None)
        if (history := build_history(entries, start, events, problems)) is None:
            return None
        _check_events(history, events, problems)
        problems.add(*unit_problems(history, entries))
        if self.has_starts and start is None:
            message = "no start of treatment, so days count from the first assessment."
            problems.add(Place(patient=patient).doubt("date", message))
        if patient in self.death_days:
            return _with_death(history, self.death_days[patient], problems)
        return history


def read_events(
    assessments: Table | None,
    patients: Table | None,
    excluded: Mapping[str, str],
    settings: Settings,
    problems: Problems,
    *,
    is_calendar: bool,
) -> Events:
    """Read the events from both tables. `is_calendar` says whether the assessments have calendar dates."""
    dates: dict[str, dict[str, When]] = {}
    filled: set[str] = set()
    for table in filter(None, (assessments, patients)):
        _add_patient_dates(dates, table, is_calendar, problems)
        filled |= table.filled_meanings
    deaths = death_days(patients.without(excluded), settings) if patients and DEATH not in filled else {}
    return Events(dates, deaths, is_calendar, has_starts=is_calendar and START in filled)


def _add_patient_dates(
    dates: dict[str, dict[str, When]], table: Table, is_calendar: bool, problems: Problems
) -> None:
    columns = list(filter(None, map(table.meanings.get, _EVENTS)))
    kind = "a date such as 2019-04-03" if is_calendar else "a count of days"
    for meaning, event in _EVENTS.items():
        column = table.meanings.get(meaning)
        # Days are counted from the start of treatment already.
        if column is None or (event == START and not is_calendar):
            continue
        for row, when in enumerate(read_dates(table, column, like=columns)):
            if isinstance(when, When) and when.is_calendar == is_calendar:
                if dates.setdefault(table.ids[row], {}).setdefault(event, when) != when:
                    message = f"{column} differs from another row's."
                    problems.add(table.place(row).problem("date", message, "Give one date."))
            elif when is not None:
                message = f"{column} is not {kind}, as in the assessments."
                problems.add(table.place(row).problem("date", message, "Correct it."))


def _check_events(history: History, events: Mapping[str, When], problems: Problems) -> None:
    """Report an event before treatment, or a death before the last assessment."""
    last = max(visit.day for visit in [history.baseline, *history.followups])
    for event, day in history.events.items():
        if day <= 0 or (event == "death" and day + (16 if events[event].is_month_only else 0) < last):
            clash = "not after treatment began" if day <= 0 else f"before their assessment on day {last}"
            problems.add(
                Place(patient=history.patient).problem(
                    "date", f"{event} on day {day} is {clash}.", "Correct the date."
                )
            )


def _with_death(history: History, day: int, problems: Problems) -> History:
    """Add the day of death from overall survival, which may be rounded down by up to a month."""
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
