"""Telling apart the acquisitions that cover the same place in one series, such as phases or echoes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import parsing, read_dataset
from deltarad.imaging.dicom.index import Frame
from deltarad.imaging.dicom.stack import MAX_UNEVENNESS, SAME_POSITION_MM, heights_of, levels_of
from deltarad.imaging.readers.archive import Opener

_NUMBER, _ORDER = "acquisition number", "order"
# What may tell acquisitions apart, the surest first: each with its keywords, and a multi-frame file's group.
_TRAITS = {
    "temporal position": ("TemporalPositionIdentifier TemporalPositionIndex", "FrameContentSequence"),
    "echo time": ("EchoTime EffectiveEchoTime", "MREchoSequence"),
    "echo": ("EchoNumbers", ""),
    "b-value": ("DiffusionBValue", "MRDiffusionSequence"),
    "image type": ("FrameType ImageType", "MRImageFrameTypeSequence"),
    "stack": ("StackID", "FrameContentSequence"),
    _NUMBER: ("FrameAcquisitionNumber AcquisitionNumber", "FrameContentSequence"),
    "time": ("FrameAcquisitionDateTime AcquisitionDateTime AcquisitionTime", "FrameContentSequence"),
    "trigger time": ("TriggerTime NominalCardiacTriggerDelayTime", "CardiacSynchronizationSequence"),
    "frame time": ("FrameReferenceTime", ""),
    _ORDER: ("InstanceNumber", ""),
}
# The others are free text, or times of day, which no message quotes.
_QUOTED = ("temporal position", "echo time", "echo", "b-value", _NUMBER)
_LEAST_SLICES = 3
# MRI often takes one volume's odd slices and then its even ones, so only these show that there are two.
_OF_CONTRAST = ("temporal position", "echo time", "echo", "b-value")
_OVERLAPPING_STEPS, _SAMPLED_SLICES = 1.5, 8

_Value = tuple[float, str, int]


@dataclass(frozen=True)
class Acquisition:
    """`name` picks it in scans.csv. `numbers` are its slices' acquisition numbers."""

    name: str
    slices: list[Frame]
    numbers: frozenset[str]
    facts: tuple[str, ...]

    def __str__(self) -> str:
        facts = (*self.facts, f"{len(self.slices)} slices", f"with {self.slices[0].member}")
        return f"'{self.name}' ({', '.join(facts)})"


@dataclass(frozen=True)
class _Slice:
    """`level` is the rank of its position in the series."""

    frame: Frame
    level: int
    height_mm: float
    traits: dict[str, _Value]


class _Pile:
    """Slices that may be one acquisition, and the positions that they cover."""

    def __init__(self, slices: Sequence[_Slice]) -> None:
        self.slices = list(slices)
        self.levels = {one.level for one in slices}

    def add(self, other: "_Pile") -> None:
        self.slices += other.slices
        self.levels |= other.levels

    @property
    def is_staggered(self) -> bool:
        """Whether some slices fall between the others' regular positions."""
        gaps = np.diff(sorted({one.level: one.height_mm for one in self.slices}.values()))
        return bool(gaps.size and gaps.min() < (1 - 2 * MAX_UNEVENNESS) * np.quantile(gaps, 0.75))

    def covers(self, other: "_Pile", *, is_staggered: bool) -> bool:
        """Whether most of the smaller one lies where the larger one does."""
        small, large = sorted((self.levels, other.levels), key=len)
        if is_staggered:
            large = set(range(min(large), max(large) + 1))
        return len(small & large) > len(small) / 2


def mostly_repeats(slices: Sequence[Frame]) -> bool:
    """Whether most positions have several slices."""
    return bool((np.bincount(levels_of(heights_of(slices))) > 1).mean() > 0.5)


def are_interleaved(slices: Sequence[Frame], header: Dataset) -> bool:
    """Whether slices that are in order alternate between two acquisitions, each of which covers the body.

    Two phases half a slice apart are as evenly spaced as one series of overlapping slices.
    """
    start = max(len(slices) - _SAMPLED_SLICES, 0) // 2
    if len(middle := slices[start : start + _SAMPLED_SLICES]) < _SAMPLED_SLICES:
        return False
    with parsing(middle[0].member):
        thickness_mm = header.frame_group(0, "PixelMeasuresSequence").number("SliceThickness", 0)
        telling = (*_OF_CONTRAST, _NUMBER, "time") if header.text("Modality") == "CT" else _OF_CONTRAST
    gaps = np.diff(heights_of(middle))
    if gaps.min() < SAME_POSITION_MM or thickness_mm < _OVERLAPPING_STEPS * gaps.mean():
        return False
    traits = _read_traits(middle)
    return any(_alternates([one[trait] for one in traits]) for trait in telling)


def _alternates(values: Sequence[_Value]) -> bool:
    """Whether all the values at even places are below all those at odd places, or the other way round."""
    even, odd = values[::2], values[1::2]
    return max(even) < min(odd) or max(odd) < min(even)


def find_acquisitions(frames: Sequence[Frame], *, is_interleaved: bool = False) -> list[Acquisition]:
    """Split a series into its acquisitions.

    Consecutive parts of one stack are one acquisition, and a slice that was taken twice makes no other.
    """
    piles = _piles(frames, is_interleaved)
    values = {trait: [_quoted(pile, trait) for pile in piles] for trait in _QUOTED}
    numbers = values[_NUMBER]
    is_numbered = all(len(own) == 1 for own in numbers) and len(set(numbers)) == len(piles)
    return [
        Acquisition(
            min(numbers[at]) if is_numbered else str(at + 1),
            [one.frame for one in sorted(pile.slices, key=lambda one: one.height_mm)],
            numbers[at],
            _telling_facts(values, at),
        )
        for at, pile in enumerate(piles)
    ]


def _piles(frames: Sequence[Frame], is_interleaved: bool) -> list[_Pile]:
    """Split by each trait in turn, and drop the piles of only a slice or two."""
    heights = heights_of(frames)
    slices = list(map(_Slice, frames, levels_of(heights).tolist(), heights.tolist(), _read_traits(frames)))
    piles = [_Pile(slices)]
    for trait in _TRAITS:
        piles = [part for pile in piles for part in _split(pile, trait, is_interleaved and len(piles) == 1)]
    least = min(_LEAST_SLICES, max(len(pile.levels) for pile in piles) / 2)
    piles = [pile for pile in piles if len(pile.levels) >= least]
    return [_Pile(slices)] if len(piles) == 1 else piles


def _telling_facts(values: dict[str, list[frozenset[str]]], at: int) -> tuple[str, ...]:
    """Such as `echo 2`: the traits that have one value in the pile `at`, and differ between the piles."""
    return tuple(
        f"{trait} {min(each[at])}"
        for trait, each in values.items()
        if len(each[at]) == 1 and len(set(each)) > 1
    )


def _quoted(pile: _Pile, trait: str) -> frozenset[str]:
    return frozenset(f"{one.traits[trait][0]:g}" for one in pile.slices if np.isfinite(one.traits[trait][0]))


def _split(pile: _Pile, trait: str, is_interleaved: bool) -> list[_Pile]:
    """Split a pile whose slices repeat or interleave, by their values of one trait."""
    is_staggered = is_interleaved or pile.is_staggered
    if not is_staggered and len(pile.levels) == len(pile.slices):
        return [pile]
    if trait == _ORDER and not mostly_repeats([one.frame for one in pile.slices]):
        return [pile]
    ordered = sorted(pile.slices, key=lambda one: one.traits[trait])
    groups = [_Pile(list(same)) for _, same in groupby(ordered, key=lambda one: one.traits[trait])]
    # A scanner takes one whole pass after another, or every phase at one position before it moves on.
    by_pass = _dealt(_passes(groups, is_staggered), is_staggered)
    by_position = _dealt(groups, is_staggered)
    is_by_pass = len(by_pass) <= len(by_position) and _repeats(by_pass) <= _repeats(by_position)
    return by_pass if is_by_pass and not _dwells(groups) else by_position


def _repeats(piles: Sequence[_Pile]) -> int:
    return sum(len(pile.slices) - len(pile.levels) for pile in piles)


def _dwells(groups: Sequence[_Pile]) -> bool:
    """Whether the couch often stays where it is from one group to the next."""
    return sum(one.levels == after.levels for one, after in pairwise(groups)) >= (len(groups) - 1) / 3


def _dealt(groups: Sequence[_Pile], is_staggered: bool) -> list[_Pile]:
    """Each group joins the first pile that has room for it."""
    piles: list[_Pile] = []
    for group in groups:
        if free := next((pile for pile in piles if not pile.covers(group, is_staggered=is_staggered)), None):
            free.add(group)
        else:
            piles.append(_Pile(group.slices))
    return piles


def _passes(groups: Sequence[_Pile], is_staggered: bool) -> list[_Pile]:
    """Each group continues the last pile, until one returns to where that has been."""
    piles = [_Pile(groups[0].slices)]
    for group in groups[1:]:
        if not piles[-1].covers(group, is_staggered=is_staggered):
            piles[-1].add(group)
            continue
        # A longer pass began earlier, with the slices that lead up to this one.
        earlier = piles[-1].slices
        levels = [one.level for one in (*earlier, group.slices[0])]
        jumps = np.flatnonzero(~np.isin(np.abs(np.diff(levels)), (1, 2) if is_staggered else 1))
        start = int(jumps[-1]) + 1 if jumps.size and len(group.slices) == 1 else len(earlier)
        piles[-1:] = _Pile(earlier[:start]), _Pile(earlier[start:] + group.slices)
    return piles


def _read_traits(frames: Sequence[Frame]) -> list[dict[str, _Value]]:
    """Each frame's traits. The headers are read again, so that the index need not keep them."""
    found = {}
    with Opener() as opener:
        by_file = sorted(range(len(frames)), key=lambda at: str(frames[at].member))
        for member, own in groupby(by_file, key=lambda at: frames[at].member):
            header = read_dataset(opener, member, pixels=False)
            with parsing(member):
                assert header is not None
                for at in own:
                    found[at] = {trait: _trait(header, frames[at].number, trait) for trait in _TRAITS}
    return [found[at] for at in range(len(frames))]


def _trait(header: Dataset, frame: int, trait: str) -> _Value:
    """A frame's value of a trait, in a form that sorts numbers as numbers."""
    keywords, group = _TRAITS[trait]
    places = (header.frame_group(frame, group), header) if group else (header,)
    text = next(filter(None, (place.text(keyword) for place in places for keyword in keywords.split())), "")
    rank = frame if trait == _ORDER else 0
    try:
        return float(text), "", rank
    except ValueError:
        return np.inf, text, rank
