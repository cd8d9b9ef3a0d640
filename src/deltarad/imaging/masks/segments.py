"""What every kind of mask becomes: named segments, which are picked by name, number or pattern."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from unicodedata import normalize

from deltarad.imaging.geometry import Grid
from deltarad.imaging.masks.labels import Label
from deltarad.imaging.privacy.identifiers import NO_IDENTIFIERS, Identifiers

_LESION = re.compile(
    r"gtv|tumou?r|lesion|nodul|node|mass|neoplas|cancer|carcinom|metast|primary|target|\b(mets?|ln)\b"
)
_MARGIN = re.compile(r"ctv|ptv|itv|prv|isodose|\bdose\b|\bring\b|isocent")
_ANATOMY = re.compile(
    r"\b(body|patient|external|couch\w*|table|heart|o?esophagus|trachea|bronch\w*|carina|aorta|vessels?"
    r"|(spinal ?)?(cord|canal)|myelum|plexus|airways?)\b"
)
# Teams also name a lesion after the organ that it lies in. Then only its size tells the two apart.
_SITE = re.compile(
    r"\b(skin|lungs?|liver|kidneys?|spleen|stomach|bowel|bladder|rectum|spine|vertebra\w*|ribs?|bones?"
    r"|chest ?wall|mediastinum|brain(stem)?|thyroid|tissue)\b"
)
_ORGAN_MM = 120.0


@dataclass(frozen=True)
class Segment:
    """`read` gives its voxels. Contours have none of their own, so it is handed the scan's grid."""

    name: str
    number: float
    read: Callable[[Grid], Label]
    length_mm: Callable[[], float]
    """The longest side of its box."""
    other_names: tuple[str, ...] = field(default=(), repr=False)
    written: str = field(default="", repr=False)
    """Its name in the file, if it has one. It may identify the patient, so it serves only to pick by."""
    has_rim: Callable[[], bool] = bool
    """Whether interpolation left lower labels round it."""
    encloses_another: Callable[[], bool] = bool
    frames_of_reference: tuple[str, ...] = field(default=(), repr=False)
    """The UIDs that its file gives for the space that it lies in."""
    drawn_on: tuple[str, ...] = field(default=(), repr=False)
    """The UIDs of the series in that space that its file refers to."""


@dataclass(frozen=True)
class MaskFile:
    """Its segments are those that are not empty. `drawn_on` has the UIDs of the series that it refers to."""

    name: str
    segments: list[Segment]
    drawn_on: tuple[str, ...] = ()
    is_structure_set: bool = False
    identifiers: Identifiers = field(default=NO_IDENTIFIERS, repr=False)
    instances: tuple[str, ...] = ()
    """The UIDs of the slices that it refers to."""
    grid: Grid | None = None
    """Of a mask that is an image."""
    stale_study: str = field(default="", repr=False)
    """Its study's UID, if its references do not name that study, as when an anonymiser passed them over."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(segment.name for segment in self.segments)

    @property
    def has_written_names(self) -> bool:
        return any(segment.written for segment in self.segments)

    def strays(self) -> tuple[str, ...]:
        """The segments that are probably no lesions: in a structure set that names some, all others."""
        found = [one.name for one in self.segments if _is_anatomy(one, is_planned=self.is_structure_set)]
        lesions = [name for name in self.names if name not in found and _LESION.search(_words(name))]
        return (
            tuple(name for name in self.names if name not in lesions)
            if lesions and self.is_structure_set
            else tuple(found)
        )

    def pick(self, label: str) -> list[Segment]:
        """By name, else by number, else by pattern. One that is picked by number is named by it."""
        key = name_key(label)
        pattern = key.replace("[", "[[]")
        tests: list[Callable[[Segment], bool]] = [
            lambda segment: name_key(segment.name) == key,
            lambda segment: bool(segment.written) and name_key(segment.written) == key,
            lambda segment: key in map(name_key, segment.other_names),
        ]
        for test in tests:
            if picked := list(filter(test, self.segments)):
                return picked
        if is_pattern(label):
            return [
                segment
                for segment in self.segments
                if any(
                    fnmatchcase(name_key(name), pattern) for name in (segment.name, segment.written) if name
                )
            ]
        numbered = [segment for segment in self.segments if segment.number == _as_number(label)]
        if len(numbered) == 1 and not numbered[0].name.isdigit():
            return [replace(numbered[0], name=f"{numbered[0].number:.0f}")]
        return numbered


def is_pattern(label: str) -> bool:
    return "*" in label or "?" in label


def with_distinct_names(segments: Sequence[Segment]) -> list[Segment]:
    """Segments that share a name each get their number after it."""
    if len(segments) == 1 and segments[0].name.isalnum():
        return list(segments)
    names = [tidy(segment.name) for segment in segments]
    counts, seen = Counter(map(name_key, names)), Counter[tuple[str, float]]()
    distinct = []
    for name, segment in zip(names, segments, strict=True):
        if counts[name_key(name)] > 1 or not name:
            seen[name, segment.number] += 1
            layer = f".{seen[name, segment.number]}" if seen[name, segment.number] > 1 else ""
            segment = replace(segment, other_names=(name, *segment.other_names))
            name = f"{name} ({segment.number:.0f}{layer})".lstrip()
        distinct.append(replace(segment, name=name))
    return distinct


def tidy(name: str) -> str:
    return " ".join("".join(filter(str.isprintable, name)).split())


def is_called_non_target(name: str) -> bool:
    return bool(re.search(r"\bnon ?target", _words(name)))


def _is_anatomy(segment: Segment, *, is_planned: bool) -> bool:
    """An organ, or a margin. In radiotherapy an organ's name alone is that organ, however little is drawn."""
    words = _words(segment.name)
    if not (words or segment.written):  # as in the many data sets where 1 is the organ and 2 its tumours
        return segment.length_mm() > _ORGAN_MM and segment.encloses_another()
    if _MARGIN.search(words) or re.search(r"\+ ?\d", segment.name):
        return True
    is_lesion, is_site = _LESION.search(words), _SITE.search(words)
    if not is_lesion and (_ANATOMY.search(words) or (is_site and is_planned)):
        return True
    # `Lungs-GTV` is the lungs without the tumour.
    return bool(is_site and (is_planned or not is_lesion) and segment.length_mm() > _ORGAN_MM)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def name_key(name: str) -> str:
    """The same for names that differ only in case, spacing or Unicode form."""
    return " ".join(normalize("NFKC", name).split()).casefold()


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
