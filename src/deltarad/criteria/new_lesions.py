"""New lesions. The measurable ones have a sum of their own, which is never added to the targets'."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from deltarad.criteria.readings import MOST_IN_AN_ORGAN, MOST_TARGETS, Assessment, Reading, Role, Seen, mm
from deltarad.criteria.targets import has_progressed
from deltarad.errors import lesion_called


@dataclass(frozen=True)
class NewLesionResult:
    present: frozenset[str]
    worse: frozenset[str]
    """Those that have just appeared, or are not in the sum and have grown however little."""
    any_unevaluated: bool
    sum_mm: Decimal
    is_progression: bool
    reason: str


def settle_equivocal(visits: Sequence[Assessment]) -> list[Assessment]:
    """Count an equivocal new lesion from its first sighting if it is later confirmed; else drop it."""
    confirmed: set[str] = set()
    settled = []
    for visit in reversed(visits):
        readings = []
        for reading in visit.readings:
            if reading.role is Role.NEW and reading.seen is Seen.EQUIVOCAL:
                readings += [replace(reading, seen=Seen.PRESENT)] if reading.lesion in confirmed else []
                continue
            if reading.role is Role.NEW and reading.seen is not Seen.NOT_EVALUATED:
                (confirmed.discard if reading.is_gone else confirmed.add)(reading.lesion)
            readings.append(reading)
        settled.append(Assessment(visit.day, tuple(readings)))
    return settled[::-1]


class NewLesions:
    """Follows one patient's new lesions. One that a visit does not mention is taken to be unchanged."""

    def __init__(self) -> None:
        self.last: dict[str, Reading] = {}
        self.target_sizes: dict[str, Decimal] = {}
        self.organs: dict[str, str] = {}
        self.never_summed: set[str] = set()
        self.nadir = Decimal(0)

    def assess(self, visit: Assessment) -> NewLesionResult:
        """Record this visit's new lesions, and say whether they show progression."""
        readings = visit.of(Role.NEW)
        appeared = {name for name, one in readings.items() if not (one.is_gone or self._is_present(name))}
        grown = {name for name, one in readings.items() if self._has_grown_outside_sum(one)}
        self._record(readings)
        total = sum(self.target_sizes.values(), Decimal(0))
        present = frozenset(filter(self._is_present, self.last))
        progression = self._progression(readings, appeared, present, total)
        self.nadir = total if appeared else min(self.nadir, total)
        unevaluated = (one.lesion for one in visit.readings if one.seen is Seen.NOT_EVALUATED)
        return NewLesionResult(
            present=present,
            worse=frozenset(grown | appeared),
            any_unevaluated=not present.isdisjoint(unevaluated),
            sum_mm=total,
            is_progression=bool(progression),
            reason=progression or self._describe_unchanged(present),
        )

    def _has_grown_outside_sum(self, reading: Reading) -> bool:
        """Whether a known lesion has grown, where the new lesions' sum does not show it."""
        name = reading.lesion
        return (
            self._is_present(name)
            and (name not in self.target_sizes or reading.size_mm is None)
            and (reading.seen is Seen.PROGRESSION or reading.has_grown_since(self.last[name]))
        )

    def _record(self, readings: dict[str, Reading]) -> None:
        """Keep each lesion's latest reading and size. The largest lesions join the sum first."""
        for reading in sorted(readings.values(), key=lambda one: (-(one.diameter_mm or 0), one.lesion)):
            self._add_to_sum_if_measurable(reading)
        self.last |= readings
        for name in self.target_sizes.keys() & readings.keys():
            if (size := readings[name].size_mm) is not None:
                self.target_sizes[name] = size

    def _progression(
        self, readings: dict[str, Reading], appeared: set[str], present: frozenset[str], total: Decimal
    ) -> str:
        """Why the new lesions show progression, or "" if they do not."""
        if appeared:
            return f"new {lesion_called(', '.join(sorted(appeared)))}"
        if present and has_progressed(total, self.nadir):
            return f"new lesions' sum {mm(total)}, up {mm(total - self.nadir)} from its nadir"
        if any(reading.seen is Seen.PROGRESSION for reading in readings.values()):
            return "unequivocal progression of a new lesion"
        return ""

    def _describe_unchanged(self, present: frozenset[str]) -> str:
        if present:
            return "new lesions remain"
        return "new lesions gone" if self.last else ""

    def _is_present(self, name: str) -> bool:
        return name in self.last and not self.last[name].is_gone

    def _add_to_sum_if_measurable(self, reading: Reading) -> None:
        name, earlier = reading.lesion, self.last.get(reading.lesion)
        self.organs[name] = reading.organ
        if not reading.may_be_summed:
            self.never_summed.add(name)
        in_organ = [
            other for other in self.target_sizes if reading.organ and self.organs[other] == reading.organ
        ]
        has_room = len(self.target_sizes) < MOST_TARGETS and len(in_organ) < MOST_IN_AN_ORGAN
        if reading.is_measurable and has_room and name not in {*self.target_sizes, *self.never_summed}:
            self.target_sizes[name] = Decimal(0)
            # One that has grown to be measurable joins the nadir at the size that it last had.
            self.nadir += (earlier.size_mm or reading.size_mm or 0) if earlier else 0
