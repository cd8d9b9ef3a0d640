"""The masks' own diameters as entries, and how they join the table's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from deltarad.cohort.lesion_table import State
from deltarad.criteria.readings import LYMPH_NODE, Role, Seen, mm
from deltarad.errors import Place, Problems, lesion_called, listing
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
    """Make entries of one patient's outlines. A lesion that a later mask lacks unexplained is left blank."""
    spelling = {row.lesion.casefold(): row.lesion for row in rows}
    rows = [replace(row, lesion=spelling[row.lesion.casefold()]) for row in rows]
    visits = _dated_visits(rows, dates)
    organs = {row.lesion: organ_key(row.organ) for row in rows if row.organ}
    at_baseline = visits.get(timepoint_key(settings.baseline)) or next(iter(visits.values()), [])
    roles = _roles(rows, at_baseline)
    entries: list[Entry] = []
    followed: set[str] = set()
    for key, own in visits.items():
        found = _visit_entries(own, dates[key], followed, roles, organs, settings)
        # Masks need not outline non-targets at every visit, so they say nothing of them.
        entries += [entry for entry in found if entry.role is not Role.NON_TARGET]
        if followed or own is at_baseline:
            followed.update(entry.lesion for entry in found)
    return entries


def _dated_visits(
    rows: Sequence[Observation], dates: Mapping[Timepoint, When]
) -> dict[Timepoint, list[Observation]]:
    """The rows of each time point that has a date, earliest first."""
    return {
        key: own
        for key in sorted(dates, key=lambda key: dates[key].day)
        if (own := [row for row in rows if timepoint_key(row.timepoint) == key])
    }


def _roles(rows: Sequence[Observation], at_baseline: Sequence[Observation]) -> dict[str, Role]:
    """The targets and non-targets, by name. Any other lesion is new."""
    roles = {row.lesion: Role.TARGET for row in at_baseline if row.outline}
    roles |= {row.lesion: Role.NON_TARGET for row in rows if row.role is Role.NON_TARGET}
    return roles | {row.lesion: Role.NON_TARGET for row in at_baseline if not row.is_target}


def _visit_entries(
    rows: Sequence[Observation],
    when: When,
    followed: set[str],
    roles: Mapping[str, Role],
    organs: Mapping[str, str],
    settings: VisitSettings,
) -> list[Entry]:
    """Entries for a visit's outlines, and then for the followed or stated lesions that have none."""

    def entry(name: str, place: Place, diameter: Decimal | None, seen: Seen | None) -> Entry:
        role, organ = roles.get(name, Role.NEW), organs.get(name, "")
        return Entry(rows[0].patient, when, name, role, organ, diameter, seen, place, from_mask=True)

    entries, stated = [], {}
    for row in rows:
        if drawn := row.outline:
            diameter = recist_diameter(drawn.long_axis_mm, drawn.short_axis_mm, organs.get(row.lesion, ""))
            entries.append(entry(row.lesion, row.place, diameter, None))
        if row.is_stated:
            stated[row.lesion] = SEEN[row.state]
    otherwise = stated.pop("", Seen.ABSENT if settings.absent_means_vanished else None)
    lacking = sorted((followed | stated.keys()) - {one.lesion for one in entries})
    return entries + [entry(name, rows[0].place, None, stated.get(name, otherwise)) for name in lacking]


def recist_diameter(long_axis_mm: float, short_axis_mm: float, organ: str) -> Decimal:
    """The diameter that RECIST sums, to 0.1 mm: a lymph node's short axis, or else the long axis."""
    return Decimal(f"{short_axis_mm if organ == LYMPH_NODE else long_axis_mm:.1f}")


def join_entries(listed: list[Entry], drawn: list[Entry], problems: Problems) -> list[Entry]:
    """Join one patient's entries from the table and from masks. The table rules, and masks fill its gaps."""
    names, joined = {entry.lesion.casefold() for entry in listed}, list(listed)
    for entry in _without_unknown(listed, drawn, problems):
        near, same = _at_same_visit(listed, entry)
        if same is None:
            role = None if entry.lesion.casefold() in names else entry.role
            joined.append(replace(entry, when=near.when, visit=near.visit, role=role))
        elif listed[same].diameter_mm is None and listed[same].seen in (None, Seen.PRESENT):
            seen = listed[same].seen or entry.seen
            joined[same] = replace(listed[same], diameter_mm=entry.diameter_mm, seen=seen)
        else:
            _note_disagreement(listed[same], entry, problems)
    return joined


def _without_unknown(listed: list[Entry], drawn: list[Entry], problems: Problems) -> list[Entry]:
    """Drop the masks' lesions that the table does not name, if the table measures targets itself."""
    if not any(entry.diameter_mm is not None and entry.role in (Role.TARGET, None) for entry in listed):
        return drawn
    # Under another name a mask's lesion could be one of the table's, and would be counted twice.
    # But one that first shows after the table ends cannot be.
    last = max(entry.when.day for entry in listed) + SAME_VISIT_DAYS
    names = {entry.lesion.casefold() for entry in listed}
    unknown = {one.lesion for one in drawn if one.lesion.casefold() not in names and one.when.day <= last}
    if unknown:
        message = (
            f"the masks' {lesion_called(listing(sorted(unknown)))} is not in the assessments, and is not "
            "used."
        )
        problems.add(Place(patient=listed[0].patient).doubt("unknown-lesion", message))
    return [entry for entry in drawn if entry.lesion not in unknown]


def _at_same_visit(listed: list[Entry], drawn: Entry) -> tuple[Entry, int | None]:
    """The table's first entry at the mask's visit, or else `drawn`; and the position of its lesion there."""
    near = [at for at, one in enumerate(listed) if abs(one.when.day - drawn.when.day) <= SAME_VISIT_DAYS]
    same = next((at for at in near if listed[at].lesion.casefold() == drawn.lesion.casefold()), None)
    return listed[near[0]] if near else drawn, same


def _note_disagreement(listed: Entry, drawn: Entry, problems: Problems) -> None:
    stated, measured = (
        Decimal(0) if entry.seen is Seen.ABSENT else entry.diameter_mm for entry in (listed, drawn)
    )
    if (
        stated is not None
        and measured is not None
        and abs(stated - measured) >= max(DISAGREEMENT_MM, DISAGREEMENT_SHARE * stated)
    ):
        message = f"{lesion_called(listed.lesion)} is {mm(stated)}, but {mm(measured)} in its mask."
        problems.add(listed.place.doubt("diameter", message))
