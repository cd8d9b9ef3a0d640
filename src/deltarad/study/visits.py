"""A table's time points: which is the baseline, which the follow-up, and when each was."""

import re
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import WHOLE_STUDY, Problems, listing
from deltarad.settings.visits import VisitSettings
from deltarad.tables.dates import When, read_dates
from deltarad.tables.table import Table, level_key, name_key

Timepoint = int | str
VisitDates = dict[str, dict[Timepoint, When]]
STANDS_FOR = "visit chosen by its day"
"""The meaning of a column that the loader adds, where follow-ups are not chosen by name."""


class VisitTime(NamedTuple):
    timepoint: Timepoint
    when: When | None


@lru_cache(maxsize=256)
def timepoint_key(text: str) -> Timepoint:
    """Normalise a time point: 0 for `baseline`, `TP0`, `T0` or `0`, and so on. Other names stay text."""
    key = name_key(level_key(text))
    # `T-1` may be a scan before the baseline, so it is no spelling of `T1`.
    if re.fullmatch(r"(tp|t|timepoint)? ?-\d+", level_key(text)):
        return level_key(text)
    if numbered := re.fullmatch(r"(?:tp|t|timepoint|followup)?(\d{1,9})", key):
        return int(numbered[1])
    return {"baseline": 0, "followup": 1}.get(key, key)


def read_timepoints(table: Table) -> list[str]:
    timepoints = table.text_of("timepoint") if "timepoint" in table.meanings else ["baseline"] * len(table)
    blank = (row for row, text in enumerate(timepoints) if not level_key(text))
    table.refuse(blank, "no-timepoint", lambda _: "no timepoint.", "Write baseline or followup.")
    return timepoints


def visit_names(table: Table) -> list[str]:
    """What the settings call each row's visit. Empty for a scan that is in no follow-up's window."""
    return table.text_of(STANDS_FOR) if STANDS_FOR in table.meanings else read_timepoints(table)


def match_visits(timepoints: list[str], settings: VisitSettings) -> list[Visit | None]:
    """Each time point's visit, or None for one that is neither the baseline nor the last follow-up."""
    baseline = timepoint_key(settings.baseline)
    if name := next((one for one in settings.followups if timepoint_key(one) == baseline), None):
        message = f"[visits] followup names '{name}', which is the baseline."
        raise WHOLE_STUDY.error("visits", message, "Name only later visits there, or set [visits] baseline.")
    chosen = {baseline: Visit.BASELINE, timepoint_key(settings.followup): Visit.FOLLOWUP}
    return [chosen.get(timepoint_key(text)) for text in timepoints]


def followup_timepoints(table: Table, settings: VisitSettings) -> dict[str, Timepoint]:
    """By patient, the time point that is their follow-up."""
    rows = zip(table.ids, table.text_of("timepoint"), visit_names(table), strict=True)
    wanted = timepoint_key(settings.followup)
    return {patient: timepoint_key(text) for patient, text, name in rows if timepoint_key(name) == wanted}


def check_followups(settings: VisitSettings) -> None:
    """Refuse a list that repeats a visit, or whose numbers fall."""
    keys = list(map(timepoint_key, settings.followups))
    numbers = [key for key in keys if isinstance(key, int)]
    if len(set(keys)) < len(keys) or any(later < number for number, later in pairwise(numbers)):
        message = f"[visits] followup is {listing(settings.followups)}."
        raise WHOLE_STUDY.error("visits", message, "List each visit once, in order of time.")


def check_visits(table: Table, settings: VisitSettings, problems: Problems) -> None:
    """Refuse unknown time points and missing visits, and note the time points that are not used."""
    timepoints, keys = read_timepoints(table), list(map(timepoint_key, visit_names(table)))
    match_visits([], settings)  # which refuses a follow-up that is the baseline
    if settings.days:
        # Empty windows are reported where the scans are chosen.
        _check_have_rows(table, [settings.baseline], keys, settings)
        return
    listed = set(map(timepoint_key, (settings.baseline, *settings.followups)))
    if all(isinstance(key, int) for key in listed):
        _check_are_numbered(table, timepoints)
    unused = sorted({text for text, key in zip(timepoints, keys, strict=True) if key not in listed})
    expects_followup = unused or settings.followups != VisitSettings().followups
    _check_have_rows(
        table, [settings.baseline, *(settings.followups if expects_followup else ())], keys, settings
    )
    if unused:
        problems.note(
            "unused-rows", f"Time points other than baseline and follow-up are not used: {listing(unused)}."
        )


def _check_are_numbered(table: Table, timepoints: list[str]) -> None:
    if unknown := [row for row, text in enumerate(timepoints) if isinstance(timepoint_key(text), str)]:
        raise table.place(unknown[0]).error(
            "visits",
            f"timepoint {listing(sorted({timepoints[row] for row in unknown}))} is not known.",
            "Write baseline, followup, T2 and so on, or name your own under [visits].",
        )


def _check_have_rows(table: Table, names: list[str], keys: list[Timepoint], settings: VisitSettings) -> None:
    """Refuse each of the named visits that is not among the rows' `keys`."""
    lacking = Problems()
    for name in (name for name in names if timepoint_key(name) not in keys):
        present = listing(sorted(set(read_timepoints(table))))
        message = f"{table.name} has no row at timepoint '{name}', only at {present}."
        remedy = (
            f"Choose among these with [visits] {'baseline' if name == settings.baseline else 'followup'}."
        )
        lacking.add(WHOLE_STUDY.problem("visits", message, remedy))
    lacking.raise_if_any()


def check_reader(table: Table, settings: VisitSettings) -> None:
    readers = set(table.text_of("reader"))
    if settings.reader and level_key(settings.reader) not in map(level_key, readers):
        raise WHOLE_STUDY.error(
            "reader",
            f"{table.name} has no reading by '{settings.reader}'.",
            "Set [visits] reader to one of its readers: "
            f"{listing(sorted(readers - {''})) or 'it names none'}.",
        )


def visit_dates(table: Table, problems: Problems, *, required: bool) -> VisitDates:
    """Each patient's earliest date at each time point. If `required`, all visits or none must be dated."""
    if not any(table.text_of("date")):
        return {}
    has_timepoints = "timepoint" in table.meanings
    keys = list(map(timepoint_key, table.text_of("timepoint") if has_timepoints else ["0"] * len(table)))
    dates: VisitDates = {}
    for patient, key, when in zip(table.ids, keys, dates_of(table, problems), strict=True):
        visits = dates.setdefault(patient, {})
        if when and (key not in visits or when.day < visits[key].day):
            visits[key] = when
    for row, (patient, key) in enumerate(zip(table.ids, keys, strict=True)):
        if fault := _date_fault(dates[patient], key, required=required):
            problems.add(table.place(row).problem("date", *fault))
    return dates


def _date_fault(visits: dict[Timepoint, When], key: Timepoint, *, required: bool) -> tuple[str, str] | None:
    """The message and remedy if this visit lacks a date, or is not later than a lower-numbered one."""
    if key not in visits:
        return ("no date.", "Give one for every visit, or for none.") if required else None
    if isinstance(key, int) and any(
        isinstance(other, int) and other < key and when.day >= visits[key].day
        for other, when in visits.items()
    ):
        return "this visit is not dated after the one before.", "Correct the date."
    return None


def dates_of(table: Table, problems: Problems) -> list[When | None]:
    """Each row's date. Report text that is no date, and dates in the future."""
    column = table.column_of("date", "when each scan was made")
    dates, latest = read_dates(table, column), date.today().toordinal() + 365
    if len({when.is_calendar for when in dates if isinstance(when, When)}) > 1:
        raise table.error("date", f"'{column}' mixes dates with counts of days.", "Write one kind.")
    for row, when in enumerate(dates):
        if isinstance(when, When) and when.is_calendar and when.day > latest:
            problems.add(
                table.place(row).problem("date", "the date lies in the future.", "Correct the year.")
            )
        elif isinstance(when, str):
            problems.add(table.place(row).problem("date", f"'{when}' is no date.", "Write it as 2019-04-03."))
    return [when if isinstance(when, When) else None for when in dates]
