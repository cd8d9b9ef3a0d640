"""Telling the user when a new patient's score does not use their newest scan."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import InputError, Place, Problems, listing
from deltarad.settings.visits import VisitSettings
from deltarad.study.folder import Tables
from deltarad.study.followups.landmarks import Landmark
from deltarad.study.visits import Timepoint, read_timepoints, timepoint_key, visit_dates, visit_names
from deltarad.tables.table import Table, level_key


class _Scan(NamedTuple):
    timepoint: str
    visit: Timepoint
    """What it stands for in the settings."""
    day: int | None


def tell_of_newer_scans(landmarks: Sequence[Landmark], tables: Tables) -> None:
    """Record each unused newer scan: as a doubt if a later follow-up has a model, else a note."""
    last = landmarks[-1]
    if tables.lesions is None or tables.is_wide or Visit.FOLLOWUP not in last.needs.visits:
        return
    visits, scans = last.study.settings.visits, _scans_by_patient(tables.lesions)
    for one in landmarks:
        scorable = one.study.scorable.patients if one.study.scorable else ()
        for patient in (patient for patient in scorable if last.study.reached[patient] == one.name):
            remarks = list(_remarks(scans.get(patient, {}), timepoint_key(one.name), visits))
            if one is not last:
                sentences = (f"{text[0].upper()}{text[1:]}." for text in remarks)
                one.study.problems.add(
                    *(Place(patient=patient).doubt("newer-scan", text) for text in sentences)
                )
            elif remarks:
                one.study.later_scans[patient] = "; ".join(remarks)


def _scans_by_patient(table: Table) -> dict[str, dict[Timepoint, _Scan]]:
    dates = {}
    # Faulty dates and time points are reported where they are used.
    with suppress(InputError):
        dates = visit_dates(table, Problems(), required=False)
    found: dict[str, dict[Timepoint, _Scan]] = {}
    table = table.take(row for row, text in enumerate(table.text_of("timepoint")) if level_key(text))
    for patient, text, name in zip(table.ids, read_timepoints(table), visit_names(table), strict=True):
        when = dates.get(patient, {}).get(key := timepoint_key(text))
        found.setdefault(patient, {})[key] = _Scan(text, timepoint_key(name), when.day if when else None)
    return found


def _remarks(scans: Mapping[Timepoint, _Scan], scored_at: Timepoint, visits: VisitSettings) -> Iterator[str]:
    """Yield a clause for each group of scans that are, or may be, newer than the one scored."""
    listed = [timepoint_key(name) for name in (visits.baseline, *visits.followups)]
    used = next((one for one in scans.values() if one.visit == scored_at), None)
    if used is None:
        return
    passed_over: dict[tuple[bool | None, str], list[str]] = {}
    for scan in scans.values():
        if (is_newer := _is_newer(scan, used, listed)) is not False:
            reason = "its lesions are not evaluated" if scan.visit in listed else _why_unlisted(scan, visits)
            passed_over.setdefault((is_newer, reason), []).append(scan.timepoint)
    for (is_newer, reason), names in passed_over.items():
        subject, verb = ("scans", "are") if names[1:] else ("scan", "is")
        which = f"newer {subject} at {listing(names)}"
        if not is_newer:
            which = f"{subject} at {listing(names)}, which may be newer,"
        yield f"the {which} {verb} not used, since {reason}"


def _is_newer(scan: _Scan, used: _Scan, listed: list[Timepoint]) -> bool | None:
    """Whether `scan` is later than the one `used`. None if neither the dates nor the names tell."""
    if scan.visit in listed:
        return listed.index(scan.visit) > listed.index(used.visit)
    if scan.day is not None and used.day is not None:
        return scan.day > used.day
    own, other = timepoint_key(scan.timepoint), timepoint_key(used.timepoint)
    if isinstance(own, int) and isinstance(other, int):
        return own > other
    # Only a scan before the baseline, such as `T-1`, keeps a sign in its key.
    return False if "-" in str(own) else None


def _why_unlisted(scan: _Scan, visits: VisitSettings) -> str:
    if not visits.days:
        return f"the model takes only {listing(visits.followups)}"
    if scan.day is None:
        return "the model chooses scans by their dates"
    return f"the model takes the scan nearest to day {listing(visits.days)}, within {visits.window_days} days"
