"""The dates in a table of scans or features."""

from deltarad.cohort.assessments.entries import Remarks, dates_of
from deltarad.cohort.dates import When
from deltarad.cohort.table import Table
from deltarad.cohort.visits import read_timepoints, timepoint_key

VisitDates = dict[str, dict[int | str, When]]


def visit_dates(table: Table, remarks: Remarks, *, required: bool) -> VisitDates:
    """Each time point's earliest date, by patient. If `required`, one date calls for them all."""
    if not any(table.text(table.find("date", "day"))):
        return {}
    keys = [timepoint_key(text) for text in read_timepoints(table)]
    dates: VisitDates = {}
    for patient, key, when in zip(table.ids, keys, dates_of(table, remarks), strict=True):
        visits = dates.setdefault(patient, {})
        if when and (key not in visits or when.day < visits[key].day):
            visits[key] = when
    for row, (patient, key) in enumerate(zip(table.ids, keys, strict=True)):
        visits = dates[patient]
        earlier = [
            when.day
            for other, when in visits.items()
            if isinstance(other, int) and isinstance(key, int) and other < key
        ]
        if key not in visits and required:
            remarks.fault(patient, f"{table.place(row)}: no date. Give one for every visit, or for none.")
        elif key in visits and earlier and visits[key].day <= max(earlier):
            remarks.fault(
                patient,
                f"{table.place(row)}: this visit is not dated after the one before. Correct the date.",
            )
    return dates
