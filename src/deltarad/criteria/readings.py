"""What a reader recorded at a visit. Diameters are decimals, so that exactly 20% is exactly 20%."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import cached_property

NORMAL_NODE_MM = Decimal(10)
MEASURABLE_MM, MEASURABLE_NODE_MM = Decimal(10), Decimal(15)
TOO_SMALL_MM = Decimal(5)
MOST_TARGETS, MOST_IN_AN_ORGAN = 5, 2
LYMPH_NODE = "lymph node"


class Role(StrEnum):
    TARGET = "target"
    NON_TARGET = "non-target"
    NEW = "new"


class Seen(StrEnum):
    PRESENT = "present"
    ABSENT = "absent"
    TOO_SMALL = "too small"
    MERGED = "merged"
    NOT_EVALUATED = "not evaluated"
    PROGRESSION = "progression"
    INCREASED = "increased"
    DECREASED = "decreased"
    EQUIVOCAL = "equivocal"


_SIZE_WITHOUT_DIAMETER = {Seen.ABSENT: Decimal(0), Seen.MERGED: Decimal(0), Seen.TOO_SMALL: TOO_SMALL_MM}


class Response(StrEnum):
    CR = "CR"
    PR = "PR"
    SD = "SD"
    NON_CR_NON_PD = "NON-CR/NON-PD"
    PD = "PD"
    NE = "NE"


class ImmuneResponse(StrEnum):
    CR = "iCR"
    PR = "iPR"
    SD = "iSD"
    NON_CR_NON_PD = "NON-iCR/NON-iUPD"
    UNCONFIRMED = "iUPD"
    CONFIRMED = "iCPD"
    NE = "NE"

    @property
    def is_control(self) -> bool:
        return self not in (self.UNCONFIRMED, self.CONFIRMED, self.NE)


@dataclass(frozen=True)
class Reading:
    """One lesion at one visit."""

    lesion: str
    role: Role = Role.TARGET
    diameter_mm: Decimal | None = None
    """The longest diameter, or a node's short axis."""
    seen: Seen = Seen.PRESENT
    organ: str = ""
    may_be_summed: bool = True
    """False for a new lesion that the reader calls a non-target."""

    @property
    def is_node(self) -> bool:
        return self.organ == LYMPH_NODE

    @property
    def size_mm(self) -> Decimal | None:
        """What the lesion adds to a sum, or None if that is not known."""
        if self.diameter_mm is not None:
            return self.diameter_mm
        return _SIZE_WITHOUT_DIAMETER.get(self.seen)

    @property
    def is_gone(self) -> bool:
        """Whether it has disappeared, or is a lymph node of normal size."""
        size = self.size_mm
        return size is not None and (size < NORMAL_NODE_MM if self.is_node else size == 0)

    @property
    def is_measurable(self) -> bool:
        return (self.diameter_mm or 0) >= (MEASURABLE_NODE_MM if self.is_node else MEASURABLE_MM)

    def has_grown_since(self, earlier: "Reading | None") -> bool:
        if earlier and earlier.diameter_mm is not None and self.diameter_mm is not None:
            return self.diameter_mm > earlier.diameter_mm
        return self.seen is Seen.INCREASED


@dataclass(frozen=True)
class Assessment:
    """All the lesions that were read at one visit."""

    day: int
    """Counted from the start of treatment."""
    readings: tuple[Reading, ...]

    def of(self, role: Role) -> dict[str, Reading]:
        """The evaluated lesions of one role, by name."""
        return {
            reading.lesion: reading
            for reading in self.readings
            if reading.role is role and reading.seen is not Seen.NOT_EVALUATED
        }

    @cached_property
    def target_sizes(self) -> dict[str, Decimal]:
        sizes = {name: reading.size_mm for name, reading in self.of(Role.TARGET).items()}
        return {name: size for name, size in sizes.items() if size is not None}

    @cached_property
    def target_sum(self) -> Decimal:
        return sum(self.target_sizes.values(), Decimal(0))


def mm(length: Decimal) -> str:
    return f"{length.normalize():f} mm"
