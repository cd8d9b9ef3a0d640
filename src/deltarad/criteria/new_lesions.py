"""New lesions. The measurable ones have a sum of their own, which is never added to the targets'."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from deltarad.criteria.readings import MOST_IN_AN_ORGAN, MOST_TARGETS, Assessment, Reading, Role, Seen, mm
from deltarad.criteria.targets import has_progressed


@dataclass(frozen=True)
class NewLesionResult:
    any_present: bool
    appeared: bool
    sum_mm: Decimal
    others_grew: bool
    """A new lesion that is not in the sum has grown, however little."""
    is_progression: bool
    reason: str


def settle_equivocal(visits: Sequence[Assessment]) -> list[Assessment]:
    """An equivocal new lesion counts from its first sighting if a later visit confirms it, or never."""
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
        self.nadir = Decimal(0)

    def assess(self, visit: Assessment) -> NewLesionResult:
        readings = visit.of(Role.NEW)
        appeared = [
            reading
            for name, reading in readings.items()
            if not reading.is_gone and not self._is_present(name)
        ]
        others_grew = any(
            reading.seen is Seen.PROGRESSION or reading.has_grown_since(self.last[name])
            for name, reading in readings.items()
            if self._is_present(name) and (name not in self.target_sizes or reading.size_mm is None)
        )
        unequivocal = any(reading.seen is Seen.PROGRESSION for reading in readings.values())
        self.last |= readings
        for reading in sorted(appeared, key=lambda reading: (-(reading.diameter_mm or 0), reading.lesion)):
            if reading.is_measurable and self._has_room_for(reading):
                self.target_sizes[reading.lesion] = Decimal(0)
        for name in self.target_sizes.keys() & readings.keys():
            if (size := readings[name].size_mm) is not None:
                self.target_sizes[name] = size
        total = sum(self.target_sizes.values(), Decimal(0))
        any_present = any(map(self._is_present, self.last))
        regrown = any_present and has_progressed(total, self.nadir)
        if appeared:
            reason = f"new lesion {', '.join(sorted(reading.lesion for reading in appeared))}"
        elif regrown:
            reason = f"new lesions' sum {mm(total)}, up {mm(total - self.nadir)} from its nadir"
        elif unequivocal:
            reason = "unequivocal progression of a new lesion"
        else:
            reason = "new lesions remain" if any_present else "new lesions gone" if self.last else ""
        self.nadir = total if appeared else min(self.nadir, total)
        return NewLesionResult(
            any_present, bool(appeared), total, others_grew, bool(appeared) or regrown or unequivocal, reason
        )

    def _is_present(self, name: str) -> bool:
        return name in self.last and not self.last[name].is_gone

    def _has_room_for(self, reading: Reading) -> bool:
        in_organ = [
            name for name in self.target_sizes if reading.organ and self.last[name].organ == reading.organ
        ]
        return len(self.target_sizes) < MOST_TARGETS and len(in_organ) < MOST_IN_AN_ORGAN
