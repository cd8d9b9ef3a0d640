"""One column of the lesion table."""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class Feature:
    """`always_positive` features change by a ratio, others by a difference. A vanished size is 0."""

    name: str
    label: str
    family: str
    unit: str
    always_positive: bool
    is_size: bool


class Kind(Enum):
    POSITIVE = auto()
    SIZE = auto()
    SIGNED = auto()
    # Never negative, but exactly 0 in many small or uniform lesions, where a ratio has no value.
    OFTEN_ZERO = auto()


@dataclass(frozen=True)
class Term:
    """A formula's result, before a feature set gives it a column. `{i}` is the unit of intensity."""

    label: str
    unit: str = ""
    kind: Kind = Kind.POSITIVE

    def as_feature(self, name: str, family: str, *, label: str = "{}", intensity_unit: str = "") -> Feature:
        """`label` is a pattern, with `{}` where the term's own label goes."""
        words = label.format(self.label)
        return Feature(
            name=name,
            label=words[0].upper() + words[1:],
            family=family,
            unit=self.unit.format(i=intensity_unit),
            always_positive=self.kind in (Kind.POSITIVE, Kind.SIZE),
            is_size=self.kind is Kind.SIZE,
        )
