"""Finding the scans and the masks in a folder. They are told apart by what they hold, not by their names."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from os.path import commonpath
from pathlib import Path

import numpy as np

from deltarad.commands.init.vocabulary import other_words
from deltarad.errors import InputError, Problems, counted
from deltarad.execution.progress import progress
from deltarad.files import read_text
from deltarad.imaging.dicom.details import series_details
from deltarad.imaging.dicom.files import parsing
from deltarad.imaging.dicom.index import Index, Series, build_index
from deltarad.imaging.dicom.outlines import read_outlines
from deltarad.imaging.dicom.technique import (
    LEAST_SLICES,
    TOO_SHORT,
    Technique,
    series_techniques,
    technique_in,
)
from deltarad.imaging.masks.labels import LooksLikeScan
from deltarad.imaging.opening import open_image, open_mask
from deltarad.imaging.readers.archive import Member, list_members
from deltarad.imaging.readers.sources import image_suffix
from deltarad.settings.modality import BY_DICOM_CODE, CT, Modality
from deltarad.study.lesions.path_names import (
    PathNames,
    read_path,
    shared_folders,
    split_at_visits,
    without_roles,
    without_suffix,
)

_MARKUPS = re.compile(r"\.mrk\.json$", re.IGNORECASE)
_FEW_FILES = 5000  # about a second's work
_NO_ID = re.compile(r"anon.*|unknown|none|0?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Found:
    """`path` is as `scans.csv` gives it, from the folder that was searched."""

    path: str
    shared_folders: int = field(default=0, kw_only=True)

    @cached_property
    def names(self) -> PathNames:
        return read_path(_MARKUPS.sub("", self.path), self.shared_folders)


@dataclass(frozen=True)
class Header:
    """Who and when a series is of. It serves to sort the scans, and only the date is written."""

    series: str
    study: str
    date: str
    patient_id: str
    patient_name: str
    birth_date: str
    modality: Modality = CT
    is_quantitative: bool = False

    @property
    def person(self) -> tuple[str, str] | None:
        """The id and birth date, or None if an anonymiser took the id away."""
        return None if _NO_ID.fullmatch(self.patient_id) else (self.patient_id, self.birth_date)


@dataclass(frozen=True, eq=False)
class FoundScan(Found):
    header: Header | None = None
    one_slice: str = ""
    """Set if `path` holds other series too, from which only a mask that refers to this one can tell it."""
    root: Path = field(default=Path(), kw_only=True)
    """The folder that was searched."""
    series: Series | None = field(default=None, kw_only=True, repr=False)

    @property
    def alone(self) -> str:
        """The path that names it without the help of a mask."""
        return self.one_slice or self.path

    @cached_property
    def techniques(self) -> list[Technique]:
        """One for each acquisition that it holds."""
        try:
            return series_techniques(self.series) if self.series else [_file_technique(self.root, self.path)]
        except InputError:
            return [Technique(fault="damaged, or no three-dimensional scan")]

    @property
    def date(self) -> str:
        return (self.header and self.header.date) or self.names.date


@dataclass(frozen=True, eq=False)
class FoundMask(Found):
    segments: tuple[str, ...]
    strays: tuple[str, ...]
    drawn_on: tuple[str, ...] = ()
    modality: str = ""
    study: str = ""

    @property
    def is_markups(self) -> bool:
        """Whether it is 3D Slicer's lines or points, which stand where a mask would."""
        return bool(_MARKUPS.search(self.path))


@dataclass
class Contents:
    scans: list[FoundScan] = field(default_factory=list)
    masks: list[FoundMask] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)


def find_files(folder: Path) -> Contents:
    """Find every scan and mask below a folder, and note the files that cannot be used."""
    contents, problems = Contents(), Problems()
    images, others = _images_and_others(folder, problems)
    _add_images(images, folder, contents, problems)
    doing = f"Looking for DICOM in {counted(len(others), 'file')}"
    index = build_index(
        progress(others, total=len(others), doing=doing) if len(others) > _FEW_FILES else others
    )
    _add_markups(others, folder, contents)
    contents.scans += dicom_scans(index, folder, problems)
    for outline in index.outlines:
        with problems.gathering():
            mask = read_outlines(outline.member)
            path = _relative(outline.member, folder)
            contents.masks.append(
                FoundMask(path, mask.names, mask.strays(), mask.drawn_on, outline.modality, outline.study)
            )
    zipped = [member for member in index.others if image_suffix(Path(member.inner))]
    contents.unplaced += [*map(str, problems.found), *index.damaged]
    contents.unplaced += [f"{_relative(member, folder)}: only DICOM is read from a zip." for member in zipped]
    shared = shared_folders([found.path for found in (*contents.scans, *contents.masks)])
    contents.scans = [replace(scan, shared_folders=shared) for scan in contents.scans]
    contents.masks = [replace(mask, shared_folders=shared) for mask in contents.masks]
    return contents


def _images_and_others(folder: Path, problems: Problems) -> tuple[list[Member], list[Member]]:
    """The image files, such as NIfTI; and all other files, with those inside zip archives."""
    images, others = [], []
    for member in list_members(folder):
        if image_suffix(member.path):
            images.append(member)
        elif member.path.suffix.lower() == ".zip":
            with problems.gathering():
                others += list_members(member.path)
        else:
            others.append(member)
    return images, others


def _add_images(images: list[Member], folder: Path, contents: Contents, problems: Problems) -> None:
    """Try each image file as a mask. One that looks like a scan is refused at its first slab."""
    if not images:
        return
    for member in progress(
        images, total=len(images), doing=f"Looking at {counted(len(images), 'image file')}"
    ):
        with problems.gathering():
            try:
                mask = open_mask(member.path)
                contents.masks.append(FoundMask(_relative(member, folder), mask.names, mask.strays()))
            except LooksLikeScan:
                contents.scans.append(FoundScan(_relative(member, folder), root=folder))


def _add_markups(members: list[Member], folder: Path, contents: Contents) -> None:
    for member in members:
        if not _MARKUPS.search(member.inner or member.path.name):
            continue
        path = _relative(member, folder)
        if member.inner:
            contents.unplaced.append(f"{path}: only DICOM is read from a zip.")
        elif _holds_marks(member.path):
            contents.masks.append(FoundMask(path, (), ()))
        else:
            contents.unplaced.append(f"{path}: only 3D Slicer's lines and points are taken for lesions.")


def _holds_marks(path: Path) -> bool:
    """Whether a markups file has only lines and points. Boxes and curves have the same file ending."""
    try:
        markups = json.loads(read_text(path).removeprefix("\ufeff"))["markups"]
        return bool(markups) and all(
            one["type"] in ("Line", "Fiducial") and one["controlPoints"] for one in markups
        )
    except (InputError, ValueError, KeyError, TypeError, RecursionError):
        return False


def _relative(member: Member, folder: Path) -> str:
    """The path from `folder`, which it lies in. `Path.relative_to` is slow for a large export."""
    return "/".join(filter(None, (*member.path.parts[len(folder.parts) :], member.inner)))


def dicom_scans(index: Index, folder: Path, problems: Problems) -> Iterator[FoundScan]:
    """Yield the series of several slices, with paths from `folder`."""
    files = {
        uid: sorted({_relative(frame.member, folder) for frame in series.frames})
        for uid, series in index.series.items()
        if len(series.frames) > 1
    }
    homes = {uid: Path(commonpath(paths)) for uid, paths in files.items()}
    held = Counter(place for home in homes.values() for place in (home, *home.parents))
    for uid, home in homes.items():
        series = index.series[uid]
        with problems.gathering(), parsing(series.frames[0].member):
            details = series_details(series)
            if details.not_hu and BY_DICOM_CODE.get(details.modality, CT) is CT:
                raise InputError(
                    f"{files[uid][0]}: its series is not a CT scan in HU, PET or MRI, as {details.not_hu}."
                )
            one_slice = files[uid][0] if held[home] > 1 else ""
            yield FoundScan(home.as_posix(), header_of(series), one_slice, root=folder, series=series)


def _file_technique(root: Path, path: str) -> Technique:
    """An image file's technique, from its grid and its name; or its folder's name, if it is `image`."""
    name = next(filter(without_roles, map(without_suffix, reversed(path.split("/")[-2:]))), "")
    grid = open_image(root / path, None).grid
    axis = int(np.argmax(np.abs(grid.steps_mm[:, 2]) / np.linalg.norm(grid.steps_mm, axis=1)))
    count, step_mm = grid.shape[axis], float(np.linalg.norm(grid.steps_mm[axis]))
    # `T1` in a path is a visit, unless another word names that.
    said = technique_in(" ".join(split_at_visits(name)))
    if read_path(path).counter != "t":
        said = replace(said, sequence=technique_in(name).sequence)
    # As in `venous/P01/pre.nii`.
    above = technique_in(" ".join(folder for folder in path.split("/")[:-1] if not other_words(folder)))
    said = replace(said, phase=said.phase or above.phase, sequence=said.sequence or above.sequence)
    fault = said.fault or (TOO_SHORT if min(grid.shape) < LEAST_SLICES else "")
    return replace(said, slices=count, thickness_mm=step_mm, length_mm=(count - 1) * step_mm, fault=fault)


def header_of(series: Series) -> Header:
    """Who and when the series is of."""
    details = series_details(series)
    date, modality = details.date, BY_DICOM_CODE.get(details.modality, CT)
    keywords = ("StudyInstanceUID", "PatientID", "PatientName", "PatientBirthDate")
    study, patient_id, name, birth = (series.header.text(keyword) for keyword in keywords)
    is_date = len(date) == 8 and date.isdecimal()
    day = f"{date[:4]}-{date[4:6]}-{date[6:]}" * is_date
    return Header(series.uid, study, day, patient_id, name, birth, modality, details.is_quantitative)
