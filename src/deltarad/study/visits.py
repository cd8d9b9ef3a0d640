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
    """0 for `baseline`, `TP0`, `T0` or `0`, and so on. Any other name stands for itself."""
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
    """Refuse time points that would leave a visit unused by a slip of the pen."""
    timepoints, keys = read_timepoints(table), list(map(timepoint_key, visit_names(table)))
    match_visits([], settings)
    listed = {timepoint_key(name): name for name in (settings.baseline, *settings.followups)}
    unknown = [row for row, text in enumerate(timepoints) if isinstance(timepoint_key(text), str)]
    if unknown and not (settings.days or any(isinstance(key, str) for key in listed)):
        raise table.place(unknown[0]).error(
            "visits",
            f"timepoint {listing(sorted({timepoints[row] for row in unknown}))} is not known.",
            "Write baseline, followup, T2 and so on, or name your own under [visits].",
        )
    unused = sorted({text for text, key in zip(timepoints, keys, strict=True) if key not in listed})
    # Empty windows are reported where the scans are chosen.
    expects_followup = not settings.days and (unused or settings.followups != VisitSettings().followups)
    lacking = Problems()
    for name in (settings.baseline, *(settings.followups if expects_followup else ())):
        key = "baseline" if name == settings.baseline else "followup"
        if timepoint_key(name) not in keys:
            lacking.add(
                WHOLE_STUDY.problem(
                    "visits",
                    f"{table.name} has no row at timepoint '{name}', only at "
                    f"{listing(sorted(set(timepoints)))}.",
                    f"Choose among these with [visits] {key}.",
                )
            )
    lacking.raise_if_any()
    if unused and not settings.days:
        problems.note(
            "unused-rows", f"Time points other than baseline and follow-up are not used: {listing(unused)}."
        )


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
    """Each time point's earliest date, by patient. If `required`, one date calls for them all."""
    if not any(table.text_of("date")):
        return {}
    keys = (
        [timepoint_key(text) for text in table.text_of("timepoint")]
        if "timepoint" in table.meanings
        else [0] * len(table)
    )
    dates: VisitDates = {}
    for patient, key, when in zip(table.ids, keys, dates_of(table, problems), strict=True):
        visits = dates.setdefault(patient, {})
        if when and (key not in visits or when.day < visits[key].day):
            visits[key] = when
    for row, (patient, key) in enumerate(zip(table.ids, keys, strict=True)):
        visits, place = dates[patient], table.place(row)
        earlier = [
            when.day
            for other, when in visits.items()
            if isinstance(other, int) and isinstance(key, int) and other < key
        ]
        if key not in visits and required:
            problems.add(place.problem("date", "no date.", "Give one for every visit, or for none."))
        elif key in visits and earlier and visits[key].day <= max(earlier):
            problems.add(
                place.problem("date", "this visit is not dated after the one before.", "Correct the date.")
            )
    return dates


def dates_of(table: Table, problems: Problems) -> list[When | None]:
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
