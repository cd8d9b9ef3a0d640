"""The masks' own diameters as entries, and how they join the table's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from deltarad.cohort.lesion_table import State
from deltarad.criteria.readings import LYMPH_NODE, Role, Seen, mm
from deltarad.errors import Place, Problems, listing
from deltarad.settings.visits import VisitSettings
from deltarad.study.assessments.entries import Entry, organ_key
from deltarad.study.assessments.histories import SAME_VISIT_DAYS
from deltarad.study.lesions.lesion import Observation
from deltarad.study.visits import Timepoint, timepoint_key
from deltarad.tables.dates import When

DISAGREEMENT_MM, DISAGREEMENT_SHARE = Decimal(5), Decimal("0.2")
SEEN = {State.VANISHED: Seen.ABSENT, State.MERGED: Seen.MERGED, State.NOT_EVALUATED: Seen.NOT_EVALUATED}


def mask_entries(
    rows: Sequence[Observation], dates: Mapping[Timepoint, When], settings: VisitSettings
) -> list[Entry]:
    """One patient's entries. A target that a later mask lacks, with no state given, gets a blank one."""
    spelling = {row.lesion.casefold(): row.lesion for row in rows}
    rows = [replace(row, lesion=spelling[row.lesion.casefold()]) for row in rows]
    visits = {
        key: own
        for key in sorted(dates, key=lambda key: dates[key].day)
        if (own := [row for row in rows if timepoint_key(row.timepoint) == key])
    }
    organs = {row.lesion: organ_key(row.organ) for row in rows if row.organ}
    at_baseline = visits.get(timepoint_key(settings.baseline)) or next(iter(visits.values()), [])
    targets = {row.lesion for row in at_baseline if row.outline}
    # Masks need not outline non-targets at every visit, so they say nothing of them.
    non_targets = {row.lesion for row in rows if row.role is Role.NON_TARGET}
    non_targets |= {row.lesion for row in at_baseline if not row.is_target}
    entries: list[Entry] = []
    followed: set[str] = set()
    for key, own in visits.items():
        stated = {row.lesion: SEEN[row.state] for row in own if row.is_stated}
        found: list[tuple[str, Place, Decimal | None, Seen | None]] = [
            (
                row.lesion,
                row.place,
                recist_diameter(drawn.long_axis_mm, drawn.short_axis_mm, organs.get(row.lesion, "")),
                None,
            )
            for row in own
            if (drawn := row.outline)
        ]
        for name in sorted((followed | set(filter(None, stated))) - {name for name, *_ in found}):
            seen = (
                stated.get(name)
                or stated.get("")
                or (Seen.ABSENT if settings.absent_means_vanished else None)
            )
            found.append((name, own[0].place, None, seen))
        for name, place, diameter, seen in found:
            if name not in non_targets:
                role, organ = Role.TARGET if name in targets else Role.NEW, organs.get(name, "")
                entries.append(
                    Entry(
                        own[0].patient, dates[key], name, role, organ, diameter, seen, place, from_mask=True
                    )
                )
        if followed or own is at_baseline:
            followed |= {name for name, *_ in found}
    return entries


def recist_diameter(long_axis_mm: float, short_axis_mm: float, organ: str) -> Decimal:
    return Decimal(f"{short_axis_mm if organ == LYMPH_NODE else long_axis_mm:.1f}")


def join_entries(listed: list[Entry], drawn: list[Entry], problems: Problems) -> list[Entry]:
    """One patient's entries from the table and from masks. The table rules, and masks fill its gaps."""
    roles = {entry.lesion.casefold(): entry.role for entry in reversed(listed)}
    if any(entry.diameter_mm is not None and entry.role in (Role.TARGET, None) for entry in listed):
        # Under another name a mask's lesion could be one of the table's, and would be counted twice.
        # But one that first shows after the table ends cannot be.
        last = max(entry.when.day for entry in listed) + SAME_VISIT_DAYS
        unknown = sorted(
            {
                entry.lesion
                for entry in drawn
                if entry.lesion.casefold() not in roles and entry.when.day <= last
            }
        )
        if unknown:
            message = f"the masks' lesion {listing(unknown)} is not in the assessments, and is not used."
            problems.add(Place(patient=listed[0].patient).doubt("unknown-lesion", message))
        drawn = [entry for entry in drawn if entry.lesion not in unknown]
    joined = list(listed)
    for entry in drawn:
        near = [
            index
            for index, other in enumerate(listed)
            if abs(other.when.day - entry.when.day) <= SAME_VISIT_DAYS
        ]
        same = next(
            (index for index in near if listed[index].lesion.casefold() == entry.lesion.casefold()), None
        )
        if same is None:
            visit = listed[near[0]] if near else entry
            role = None if entry.lesion.casefold() in roles else entry.role
            joined.append(replace(entry, when=visit.when, visit=visit.visit, role=role))
        elif listed[same].diameter_mm is None and listed[same].seen in (None, Seen.PRESENT):
            joined[same] = replace(
                listed[same], diameter_mm=entry.diameter_mm, seen=listed[same].seen or entry.seen
            )
        else:
            _note_disagreement(listed[same], entry, problems)
    return joined


def _note_disagreement(listed: Entry, drawn: Entry, problems: Problems) -> None:
    stated, measured = (
        Decimal(0) if entry.seen is Seen.ABSENT else entry.diameter_mm for entry in (listed, drawn)
    )
    if (
        stated is not None
        and measured is not None
        and abs(stated - measured) >= max(DISAGREEMENT_MM, DISAGREEMENT_SHARE * stated)
    ):
        message = f"lesion {listed.lesion} is {mm(stated)}, but {mm(measured)} in its mask."
        problems.add(listed.place.doubt("diameter", message))
