"""Which of a folder's series, and which of that series' acquisitions, is the scan."""

import re
from dataclasses import dataclass
from pathlib import Path

from deltarad.errors import InputError, listing
from deltarad.imaging.dicom.acquisitions import (
    Acquisition,
    are_interleaved,
    find_acquisitions,
    mostly_repeats,
)
from deltarad.imaging.dicom.details import describe_series
from deltarad.imaging.dicom.files import parsing
from deltarad.imaging.dicom.index import Frame, Index, Series
from deltarad.imaging.dicom.stack import distinct_slices, heights_of, is_even, levels_of
from deltarad.imaging.readers.sources import FORMATS
from deltarad.imaging.readers.volume import ImageChoice, MaskHints
from deltarad.settings.modality import MODALITIES

ACQUISITION_STEP = "one of several acquisitions in the series taken"
OTHER_ACQUISITION_DOUBT = "mask drawn on another acquisition of the series"
_ASKED = re.compile(r"(?P<name>.*?)[\s,;]*(?:part\s*(?P<part>\d{1,6}))?", re.IGNORECASE | re.DOTALL)
_KEEP_ONE = "Keep one phase, with one slice at each position."


@dataclass(frozen=True)
class ChosenSlices:
    """The slices in order. `part` is the evenly spaced part asked for; `remedy` is for repeated slices."""

    slices: list[Frame]
    part: int | None = None
    steps: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    remedy: str = _KEEP_ONE


def choose_series(index: Index, path: Path, choice: ImageChoice) -> Series:
    """The one series at `path` that the masks and the modality point to. A choice of several is refused."""
    every = list(index.series.values())
    if not every:
        raise InputError(
            *list(index.damaged)[:3]
            or [f"{path} is not a scan: it holds no DICOM slices, and is not {FORMATS}. Check the path."]
        )
    if len(every) == 1:
        return every[0]
    candidates = _likeliest(every, choice.hints(), MODALITIES[choice.modality].dicom)
    if len(candidates) == 1:
        return candidates[0]
    with parsing(path):
        found = listing(map(describe_series, candidates))
    raise InputError(
        f"{path} holds {len(candidates)} series, and the masks do not say which one they were drawn on: "
        f"{found}. Give the right series' own folder, or any one of its files."
    )


def _likeliest(every: list[Series], hints: MaskHints, modality: str) -> list[Series]:
    """The series that the masks were drawn on, or in whose space they were; else those of the modality."""
    drawn_on = _drawn_on(every, hints)
    spaces = {series.frame_of_reference for series in drawn_on} - {""}
    volumes = [series for series in every if len(series.frames) > 1]
    fitting = _of_modality(volumes, modality)
    # A PET scan often comes with its copy before attenuation correction, which has no SUV.
    fitting = [series for series in fitting if "ATTN" in series.header.text("CorrectedImage")] or fitting
    in_space = [series for series in fitting if series.frame_of_reference in spaces]
    return next(filter(None, (_of_modality(drawn_on, modality), in_space, drawn_on, fitting, volumes, every)))


def _drawn_on(every: list[Series], hints: MaskHints) -> list[Series]:
    named = [series for series in every if series.uid in hints.series]
    return named or [series for series in every if _has_any(series.frames, hints.instances)]


def _of_modality(some: list[Series], modality: str) -> list[Series]:
    return [series for series in some if series.header.text("Modality") == modality]


def _has_any(frames: list[Frame], instances: frozenset[str]) -> bool:
    return any(frame.instance in instances for frame in frames)


def choose_slices(series: Series, name: str, choice: ImageChoice) -> ChosenSlices:
    """The slices of the acquisition that is asked for, that the masks were drawn on, or the only one."""
    slices, (wanted, part) = distinct_slices(series.frames), _asked_for(choice)
    is_interleaved = are_interleaved(slices, series.header)
    if not wanted and not is_interleaved and is_even(slices):
        return ChosenSlices(slices)
    found, referred = find_acquisitions(slices, is_interleaved=is_interleaved), choice.hints().instances
    drawn_on = [one for one in found if _has_any(one.slices, referred)]
    picked = _named(found, wanted, name) if wanted else drawn_on
    if len(found) > 1 and len(picked) == 1:
        doubts = (OTHER_ACQUISITION_DOUBT,) if drawn_on and picked[0] not in drawn_on else ()
        return ChosenSlices(_settled(picked[0].slices, name, referred), part, (ACQUISITION_STEP,), doubts)
    return _all_acquisitions(slices, found, name, referred, part)


def _asked_for(choice: ImageChoice) -> tuple[str, int | None]:
    """The acquisition's name and the part's number, from a cell such as `2, part 1`."""
    asked = _ASKED.fullmatch((choice.acquisition or "").strip(" '\""))
    assert asked is not None
    return asked["name"], int(asked["part"]) if asked["part"] else None


def _named(found: list[Acquisition], wanted: str, name: str) -> list[Acquisition]:
    picked = [one for one in found if wanted == one.name or (len(found) == 1 and wanted in one.numbers)]
    if not picked:
        raise InputError(
            f"{name} does not have the acquisition that is asked for, only {_listed(found)}. "
            "Correct the acquisition column of scans.csv."
        )
    return picked


def _listed(found: list[Acquisition]) -> str:
    return listing(map(str, found), most=12)


def _all_acquisitions(
    slices: list[Frame], found: list[Acquisition], name: str, referred: frozenset[str], part: int | None
) -> ChosenSlices:
    """Take the whole series where nothing picks one acquisition, unless much of it was taken twice."""
    largest = max(len(one.slices) for one in found)
    if largest == 1 or len(found) == 1:
        kept = _settled(slices, name, referred)
        return ChosenSlices(kept, part, (ACQUISITION_STEP,) if len(kept) < len(slices) else ())
    remedy = (
        "Write one of these in the acquisition column of scans.csv (--acquisition for one scan), or export "
        f"it alone: {_listed(found)}."
    )
    if len(slices) - largest < largest / 2:  # most of the scan was taken once, and the lesions may lie there
        return ChosenSlices(slices, part, remedy=remedy)
    raise InputError(
        f"{name} holds {len(found)} acquisitions whose slices repeat a position or alternate, and the masks "
        f"do not say which one they were drawn on. {remedy}"
    )


def _settled(slices: list[Frame], name: str, referred: frozenset[str]) -> list[Frame]:
    """Where most positions repeat, keep at each the slice that the masks refer to, or else refuse."""
    if not mostly_repeats(slices):
        return slices
    levels = levels_of(heights_of(slices)).tolist()
    drawn = [level for level, frame in zip(levels, slices, strict=True) if frame.instance in referred]
    settled = set(drawn)
    if drawn and len(settled) == len(drawn):
        pairs = zip(levels, slices, strict=True)
        return [frame for level, frame in pairs if frame.instance in referred or level not in settled]
    at = next(at for at in range(len(levels)) if levels[at] == levels[at + 1])
    raise InputError(
        f"{name} has {len(levels) - levels[-1]} slices that repeat a position, such as {slices[at].member} "
        f"and {slices[at + 1].member}, so it is not one volume. {_KEEP_ONE}"
    )
