"""The attributes of one PET slice, wherever its kind of file keeps them, and refusals that name them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from deltarad.errors import InputError
from deltarad.imaging.dicom.dataset import Dataset, tag_of

_FRAME_GROUPS = (
    "FrameContentSequence",
    "PixelValueTransformationSequence",
    "PixelMeasuresSequence",
    # A classic series that was converted to one file keeps its PET attributes in these two.
    "UnassignedPerFrameConvertedAttributesSequence",
    "UnassignedSharedConvertedAttributesSequence",
)
_FIRST_BLOCK = 0x10


class Private(NamedTuple):
    """A vendor's attribute. `offset` is its place in the block that `creator` reserves."""

    title: str
    creator: str
    group: int
    offset: int

    def tag(self, block: int = _FIRST_BLOCK) -> int:
        return self.group << 16 | block << 8 | self.offset


Attribute = str | Private
"""A string is a keyword of the standard."""


def title(attribute: Attribute) -> str:
    """Such as `Patient's Weight (0010,1030)`."""
    # pydicom is slow to import, and only a refusal needs it.
    from pydicom.datadict import dictionary_description
    from pydicom.tag import Tag

    if isinstance(attribute, Private):
        return f"{attribute.title} {Tag(attribute.tag())}"
    return f"{dictionary_description(attribute)} {Tag(attribute)}"


@dataclass(frozen=True)
class SliceHeader:
    """`places` are searched in order, from the frame's own groups to the injection's item."""

    name: str
    places: tuple[Dataset, ...]

    @classmethod
    def of(cls, dataset: Dataset, frame_number: int, name: str) -> "SliceHeader":
        groups = (dataset.frame_group(frame_number, group) for group in _FRAME_GROUPS)
        is_multiframe = "PerFrameFunctionalGroupsSequence" in dataset
        own = cls(name, (*groups, dataset) if is_multiframe else (dataset,))
        # Some scanners add an empty item for a second tracer.
        injections = own.items("RadiopharmaceuticalInformationSequence")
        dosed = [item for item in injections if cls(name, (item,)).number("RadionuclideTotalDose")]
        return cls(name, (*own.places, *(dosed or injections)[:1]))

    def items(self, keyword: str) -> list[Dataset]:
        return next((found for place in self.places if (found := place.items(keyword))), [])

    def text(self, attribute: Attribute) -> str:
        return next((found for place, tag in self._holders(attribute) if (found := place.text(tag))), "")

    def values(self, attribute: Attribute) -> list[float]:
        """The attribute's numbers, from the first place that has any."""
        for place, tag in self._holders(attribute):
            try:
                found: list[float] = place.numbers(tag).tolist()
            except ValueError:
                found = [math.nan]
            if not all(map(math.isfinite, found)):
                raise self.refusal(attribute, "is not a number")
            if found:
                return found
        return []

    def number(self, attribute: Attribute) -> float | None:
        return next(iter(self.values(attribute)), None)

    def positive(self, attribute: Attribute) -> float:
        """Scanners and anonymisers write 0 for what they do not know."""
        if (value := self.number(attribute)) is None or value <= 0:
            raise self.refusal(attribute, "is missing" if value is None else "is not above 0")
        return value

    def refusal(self, attribute: Attribute, fault: str, remedy: str = "") -> InputError:
        remedy = remedy or (
            "Export the series again with the right value, and have any anonymiser keep it; or convert it "
            "to SUV yourself, and give it as NIfTI."
        )
        return InputError(f"{self.name} cannot be converted to SUV: {title(attribute)} {fault}. {remedy}")

    def _holders(self, attribute: Attribute) -> list[tuple[Dataset, int]]:
        tags = (
            (place, _private_tag(place, attribute) if isinstance(attribute, Private) else tag_of(attribute))
            for place in self.places
        )
        return [(place, tag) for place, tag in tags if tag is not None and tag in place]


def _private_tag(dataset: Dataset, attribute: Private) -> int | None:
    """Anonymisers often drop the creator and leave the value, which is then in its usual block."""
    block = _FIRST_BLOCK
    while creator := dataset.text(attribute.group << 16 | block):
        if creator.casefold() == attribute.creator.casefold():
            return attribute.tag(block)
        block += 1
    return attribute.tag() if block == _FIRST_BLOCK else None
