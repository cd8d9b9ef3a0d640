"""Diameters in centimetres that would pass for millimetres."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from deltarad.criteria.course import History
from deltarad.criteria.irecist import assess
from deltarad.criteria.readings import MEASURABLE_MM, TOO_SMALL_MM, Assessment, mm
from deltarad.errors import Place, Problem, lesion_called
from deltarad.study.assessments.entries import Entry

REMEDY = (
    'Write millimetres; or state the unit, with a \'unit\' column or with units.diameter_mm = "cm" (or "mm") '
    "under [columns] in the settings."
)
# A lesion seldom changes by this much between two scans, but a slip of the unit looks just so.
ABOUT_TENFOLD = (6, 17)
LEAST_PATIENTS = 3


def check_study_unit(entries: Mapping[str, Sequence[Entry]], source: str, *, is_named_mm: bool) -> None:
    """Refuse a table in which most patients' lesions start under 10, the least target in mm."""
    largest = []
    for own in entries.values():
        if measured := [entry for entry in own if entry.diameter_mm and not entry.has_stated_unit]:
            first = min(entry.when.day for entry in measured)
            largest.append(max(entry.diameter_mm or 0 for entry in measured if entry.when.day == first))
    small = sum(size < MEASURABLE_MM for size in largest)
    if 2 * small > len(largest) and (small >= LEAST_PATIENTS or not is_named_mm):
        message = (
            f"in {small} of {len(largest)} patients every lesion is under 10 at first, so the diameters "
            "look like centimetres."
        )
        raise Place(source).error("unit", message, REMEDY)


def unit_problems(history: History, entries: Sequence[Entry]) -> Iterator[Problem]:
    """Yield an error if centimetres would explain a baseline, and a doubt for each tenfold change."""
    typed = [
        entry for entry in entries if entry.diameter_mm and not (entry.from_mask or entry.has_stated_unit)
    ]
    if not typed:
        return
    place, sizes = Place(typed[0].place.source, patient=history.patient), history.baseline.target_sizes
    jumps = list(_tenfold_jumps([history.baseline, *history.followups]))
    if sizes and max(sizes.values()) < MEASURABLE_MM and (jumps or _differs_in_centimetres(history)):
        yield place.problem(
            "unit", "every target is under 10 at baseline, which looks like centimetres.", REMEDY
        )
    for day, lesion, before, after in jumps:
        message = (
            f"{lesion_called(lesion)} goes from {mm(before)} to {mm(after)} on day {day}, about tenfold."
        )
        yield place.doubt("unit", message, "Check that the unit is mm at both visits, and not cm at one.")


def _tenfold_jumps(visits: Sequence[Assessment]) -> Iterator[tuple[int, str, Decimal, Decimal]]:
    for earlier, later in pairwise(visits):
        sizes = earlier.target_sizes
        for lesion, after in later.target_sizes.items():
            smaller, larger = sorted([sizes.get(lesion, after), after])
            if smaller not in (0, TOO_SMALL_MM) and ABOUT_TENFOLD[0] <= larger / smaller <= ABOUT_TENFOLD[1]:
                yield later.day, lesion, sizes[lesion], after


def _differs_in_centimetres(history: History) -> bool:
    """Whether any iRECIST response changes if the diameters are read as centimetres."""

    def tenfold(visit: Assessment) -> Assessment:
        return Assessment(
            visit.day,
            tuple(
                replace(one, diameter_mm=one.diameter_mm and 10 * one.diameter_mm) for one in visit.readings
            ),
        )

    as_typed = assess(history.baseline, history.followups)
    scaled = assess(tenfold(history.baseline), list(map(tenfold, history.followups)))
    return [visit.irecist for visit in as_typed] != [visit.irecist for visit in scaled]
