"""From one patient's entries to their baseline and follow-ups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from deltarad.criteria.course import History, departures_at_baseline
from deltarad.criteria.readings import Assessment, Reading, Role, Seen
from deltarad.errors import Place, Problem, Problems, lesion_called
from deltarad.study.assessments.entries import Entry
from deltarad.tables.dates import When

# One assessment may take several scans, a few days apart.
SAME_VISIT_DAYS, LONGEST_VISIT_DAYS = 7, 28


def build_history(
    entries: Sequence[Entry], start: When | None, events: Mapping[str, When], problems: Problems
) -> History | None:
    """Group one patient's entries into a baseline and follow-ups. Return None if there is no baseline.

    A faulty row's lesion counts as not evaluated.
    """
    patient, is_calendar = entries[0].patient, entries[0].when.is_calendar
    entries = _spelt_alike(entries)
    visits = _visits(entries, problems)
    origin = (start or visits[0][0].when).day if is_calendar else 0
    days = [visit[0].when.day - origin for visit in visits]
    position = _find_baseline(visits, days, problems)
    if position is None:
        return None
    assessments = _assessments(entries, visits, days, position, problems)
    for text in departures_at_baseline(assessments[position]):
        problems.add(Place(patient=patient).doubt("choice-of-targets", f"{text}."))
    return History(
        patient=patient,
        start=date.fromordinal(origin) if is_calendar else None,
        baseline=assessments[position],
        followups=_with_merges_kept(assessments[position + 1 :]),
        before_baseline=assessments[position - 1] if position else None,
        events={name: when.day - origin * when.is_calendar for name, when in events.items()},
        targets_only=all(entry.from_mask for entry in visits[-1]),
    )


def _spelt_alike(entries: Sequence[Entry]) -> list[Entry]:
    """Give one spelling to lesion names that differ only in case."""
    spelling = {name.casefold(): name for name in sorted({entry.lesion for entry in entries})}
    return [
        entry if (name := spelling[entry.lesion.casefold()]) == entry.lesion else replace(entry, lesion=name)
        for entry in entries
    ]


def _find_baseline(visits: list[list[Entry]], days: list[int], problems: Problems) -> int | None:
    """The position of the last visit before treatment, or else the first. None if it is no baseline."""
    position = max((index for index, day in enumerate(days) if day <= 0), default=0)
    if fault := _fault_at_baseline(visits[position], days[position]):
        problems.add(fault)
        return None
    if days[position] > 0:
        message = f"the baseline is on day {days[0]}, after treatment began."
        problems.add(visits[0][0].place.doubt("late-baseline", message))
    return position


def _assessments(
    entries: Sequence[Entry], visits: list[list[Entry]], days: list[int], baseline: int, problems: Problems
) -> list[Assessment]:
    """One assessment for each visit. The visit at position `baseline` fixes the lesions' roles."""
    organs = {entry.lesion: entry.organ for entry in reversed(entries) if entry.organ}
    known = {entry.lesion: entry.role or Role.TARGET for entry in visits[baseline]}
    return [
        Assessment(day, _readings(visit, known, organs, problems, is_screening=index < baseline))
        for index, (day, visit) in enumerate(zip(days, visits, strict=True))
    ]


def _visits(entries: Sequence[Entry], problems: Problems) -> list[list[Entry]]:
    """The entries of each visit, earliest first, with each lesion once."""
    scans: dict[int, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: (entry.when.day, entry.lesion)):
        scans.setdefault(entry.when.day, []).append(entry)
    visits: list[list[Entry]] = []
    for scan in scans.values():
        if visits and _continues(visits[-1], scan):
            visits[-1] += scan
        else:
            visits.append(scan)
    if month_only := next((entry for entry in entries if entry.when.is_month_only), None):
        problems.add(month_only.place.doubt("date", "a date has no day, so the 15th is taken."))
    return [_without_repeats(visit, problems) for visit in visits]


def _continues(visit: list[Entry], scan: list[Entry]) -> bool:
    """Whether a later scan is part of the same assessment, as a brain MRI is of a body CT."""
    gap = scan[0].when.day - visit[0].when.day
    if visit[0].visit and scan[0].visit:
        return visit[0].visit == scan[0].visit and gap < LONGEST_VISIT_DAYS
    if {entry.lesion for entry in visit} & {entry.lesion for entry in scan}:
        return False
    # Joining would date a new lesion back, so it is done over fewer days.
    return (
        gap <= SAME_VISIT_DAYS if any(entry.role is Role.NEW for entry in scan) else gap < LONGEST_VISIT_DAYS
    )


def _with_merges_kept(assessments: list[Assessment]) -> list[Assessment]:
    """Carry each merged target forward, as merged, to the visits that no longer list it."""
    merged: dict[str, Reading] = {}
    kept = []
    for visit in assessments:
        listed = {reading.lesion: reading for reading in visit.readings}
        carried = [reading for name, reading in merged.items() if name not in listed and visit.target_sum]
        merged = {name: reading for name, reading in (merged | listed).items() if reading.seen is Seen.MERGED}
        kept.append(Assessment(visit.day, (*visit.readings, *carried)))
    return kept


def _without_repeats(visit: list[Entry], problems: Problems) -> list[Entry]:
    kept: dict[str, Entry] = {}
    for entry in visit:
        first = kept.setdefault(entry.lesion, entry)
        differs = (first.diameter_mm, first.seen) != (entry.diameter_mm, entry.seen)
        # The same measurement twice is more likely a mistyped date than a harmless copy.
        if first is not entry and (differs or entry.diameter_mm is not None):
            message = f"{lesion_called(entry.lesion)} is already recorded at this visit, on {first.place}."
            remedy = "Remove one row or correct its date. For a split lesion, write 12+11."
            problems.add(entry.place.problem("lesion-twice", message, remedy))
            if differs:
                kept[entry.lesion] = replace(first, diameter_mm=None, seen=Seen.NOT_EVALUATED)
    return list(kept.values())


def _fault_at_baseline(visit: list[Entry], day: int) -> Problem | None:
    if day > SAME_VISIT_DAYS:
        message = f"no baseline, since the first assessment is on day {day} of treatment."
        return visit[0].place.problem("no-baseline", message, "Add one.")
    for entry in visit:
        if entry.role is Role.NEW and entry.seen is not Seen.ABSENT:
            message = f"no baseline, since {lesion_called(entry.lesion)} is new at the first assessment."
            return entry.place.problem("no-baseline", message, "Add one.")
        if entry.role in (Role.TARGET, None) and not entry.diameter_mm:
            return entry.place.problem(
                "no-baseline", f"no baseline diameter for target {entry.lesion}.", "Give one above 0."
            )
    return None


def _readings(
    visit: list[Entry],
    known: dict[str, Role],
    organs: Mapping[str, str],
    problems: Problems,
    *,
    is_screening: bool,
) -> tuple[Reading, ...]:
    """Turn a visit's entries into readings. `known` has each lesion's role, and gains the new lesions."""
    readings = []
    for entry in visit:
        name = entry.lesion
        if entry.role is Role.NEW and not is_screening:
            known.setdefault(name, Role.NEW)
        role = known.get(name)
        if role and entry.role in (None, role):
            if role is Role.TARGET:
                _check_is_measured(entry, problems)
            seen, organ = entry.seen or Seen.PRESENT, organs.get(name, "")
            readings.append(Reading(name, role, entry.diameter_mm, seen, organ, entry.may_be_summed))
        elif not is_screening:
            problems.add(_unknown_lesion(entry, role))
    return _with_merges_checked(readings, visit, known, problems)


def _check_is_measured(target: Entry, problems: Problems) -> None:
    """Report a target that has neither a diameter nor a state that explains why."""
    if target.is_blank and target.from_mask:
        message = f"{lesion_called(target.lesion)} is not in this visit's mask."
        remedy = "Outline it, or add a row for it with the state vanished, merged or not evaluated."
        problems.add(target.place.problem("lesion-missing", message, remedy))
    elif target.diameter_mm is None and target.seen in (None, Seen.PRESENT, Seen.PROGRESSION, Seen.INCREASED):
        message = f"target {target.lesion} has no diameter, so it is not evaluated."
        problems.add(target.place.doubt("diameter", message))


def _unknown_lesion(entry: Entry, earlier_role: Role | None) -> Problem:
    fault = f"is {entry.role} here, but {earlier_role} before" if earlier_role else "is not in the baseline"
    message = f"{lesion_called(entry.lesion)} {fault}."
    return entry.place.problem("unknown-lesion", message, "Correct its name or its role.")


def _with_merges_checked(
    readings: list[Reading], visit: list[Entry], known: Mapping[str, Role], problems: Problems
) -> tuple[Reading, ...]:
    """Report and drop the merged lesions if no target has the diameter of their mass."""
    merged = [one for one in visit if one.seen is Seen.MERGED and known.get(one.lesion) is Role.TARGET]
    if not merged or any(reading.diameter_mm for reading in readings if reading.role is Role.TARGET):
        return tuple(readings)
    message = f"{lesion_called(merged[0].lesion)} is merged, but no target has the mass's diameter."
    problems.add(merged[0].place.problem("merged", message, "Add it."))
    return tuple(reading for reading in readings if reading.seen is not Seen.MERGED)
