"""The other series of a scan's visit, for a user who wants another than `init` chose."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from deltarad.commands.init.finding import FoundScan, Header, dicom_scans, header_of
from deltarad.commands.init.preference import fault_of, ranked
from deltarad.commands.init.visits import are_one_examination, visit_place
from deltarad.commands.init.vocabulary import IdLikeness, id_likeness
from deltarad.errors import InputError, Problems
from deltarad.imaging.dicom.index import index_files, series_of_file
from deltarad.imaging.dicom.technique import Technique
from deltarad.imaging.masks.labels import LooksLikeScan
from deltarad.imaging.opening import open_mask
from deltarad.imaging.readers.archive import Member, Opener, exists, list_members, split_archive
from deltarad.imaging.readers.sources import image_suffix, is_image_file
from deltarad.study.lesions.path_names import read_path, split_words

_MOST_LEVELS_UP = 3
_MOST_FILES_TRIED = 20
# Of one patient. A folder with more in it is the whole export.
_MOST_EXAMINATIONS = 50


@dataclass(frozen=True)
class SeriesChoice:
    """One series, or one acquisition of it, that a row of `scans.csv` could name."""

    image: str
    """The row's `image` cell. A path may hold a name."""
    acquisition: str
    """The row's `acquisition` cell."""
    description: str
    """Such as `CT, 1.25 mm, 300 slices, kernel B30f, contrast`. It identifies nobody."""
    reason: str
    """A sentence on why it is or is not preferred."""
    is_current: bool
    is_usable: bool
    """False for a reformat, a projection and the like."""


def other_series(
    image: Path,
    *,
    study: Path,
    acquisition: str = "",
    mask: Path | None = None,
    like: Path | None = None,
    like_mask: Path | None = None,
) -> list[SeriesChoice]:
    """List the series of the same patient, visit and modality as a scan, itself included, the best first.

    Only the folders round the scan are looked into, so the size of the export hardly matters.

    Parameters
    ----------
    image, acquisition, mask
        The cells of a row of `scans.csv`. A relative path is taken from `study`. The mask says which
        series is meant, where `image` is a folder of several.
    study
        The study's folder.
    like, like_mask
        The scan to match: the patient's first outlined one, or else their baseline.

    Examples
    --------
    >>> choices = other_series(Path("007/FU/SE2"), study=folder, like=Path("007/BL/SE3"))  # doctest: +SKIP
    >>> choices[0].description  # doctest: +SKIP
    'CT, 1.25 mm, 300 slices, kernel B30f, contrast'
    """
    study = _absolute(study)
    own = _scan_at(image, mask, study)
    scans = _files_beside(own) if own.header is None else _series_around(own, own.header)
    reference = Technique()
    # A fault of the other visit is no reason to withhold this one's series.
    with suppress(InputError):
        reference = _scan_at(like, like_mask, study).techniques[0] if like else reference
    options = [(scan, technique) for scan in scans for technique in scan.techniques]
    choices = []
    for at, reason in ranked([technique for _, technique in options], reference):
        scan, technique = options[at]
        is_own = scan.header == own.header if own.header else scan.path == own.path
        choices.append(
            SeriesChoice(
                image=image.as_posix() if is_own else _cell(scan.root / scan.alone, study),
                acquisition=technique.acquisition,
                description=str(technique),
                reason=reason,
                is_current=is_own and technique.acquisition in ("", acquisition),
                is_usable=not fault_of(technique, reference),
            )
        )
    return choices


def _absolute(path: Path) -> Path:
    """The absolute path without resolving links, since a study's cells go through them."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _cell(path: Path, study: Path) -> str:
    return Path(os.path.relpath(path, study) if path.anchor == study.anchor else path).as_posix()


def _top(path: Path, study: Path) -> Path:
    """The folder that no search leaves."""
    return Path(os.path.commonpath([path.parent, study]) if path.anchor == study.anchor else path.anchor)


def _scan_at(image: Path, mask: Path | None, study: Path) -> FoundScan:
    """The scan that a row of `scans.csv` names."""
    path = _absolute(study / image)
    if not exists(path):
        raise InputError(f"{path} does not exist. Check the path.")
    root = _top(path, study)
    if is_image_file(path):
        return FoundScan(path.relative_to(root).as_posix(), root=root)
    scans = _series_at(path, root)
    if not scans:
        raise InputError(f"{path} holds no series of slices. Check the path.")
    if mask and len(scans) > 1:
        drawn_on = open_mask(study / mask).drawn_on
        scans = [scan for scan in scans if scan.series and scan.series.uid in drawn_on] or scans
    first = scans[0]
    if not all(_is_same_visit(first, scan) for scan in scans):
        raise InputError(f"{path} holds several visits or patients. Name one file of the scan in scans.csv.")
    return first


def _series_at(path: Path, root: Path) -> list[FoundScan]:
    """The DICOM series in a folder or archive, or the one that a single slice belongs to."""
    members = list_members(path)
    own = index_files(tuple(members)).series
    if sum(len(series.frames) for series in own.values()) == 1:
        members = [one for one in list_members(path.parent) if one.folder == members[0].folder]
    return [scan for scan in _dicom_scans(members, root) if scan.series and scan.series.uid in own]


def _dicom_scans(members: list[Member], root: Path) -> list[FoundScan]:
    return list(dicom_scans(index_files(tuple(members)), root, Problems()))


def _series_around(own: FoundScan, header: Header) -> list[FoundScan]:
    """The series of the scan's patient, visit and modality, in its own folder and those round it."""
    home = own.root / own.path
    if inside := split_archive(home):
        home = inside[0]
    members = list_members(home)
    scans = _dicom_scans(members, own.root)
    if all(_is_same_visit(own, scan) for scan in scans):
        members += _members_beside(own, home, has_others=len(scans) > 1)
    return [
        scan
        for scan in _dicom_scans(sorted(members, key=str), own.root)
        if scan.header and scan.header.modality is header.modality and _is_same_visit(own, scan)
    ]


def _members_beside(own: FoundScan, home: Path, *, has_others: bool) -> Iterator[Member]:
    """Yield the visit's files, going up from `home` to the first folder with another visit or person too."""
    for folder in home.parents[:_MOST_LEVELS_UP]:
        beside = sorted(folder.iterdir()) if folder.is_relative_to(own.root) else []
        if not beside or (has_others and len(beside) > _MOST_EXAMINATIONS):
            return
        are_same = _compare_visits(own, [path for path in beside if path != home])
        for path in filter(are_same.get, are_same):
            yield from list_members(path)
        if not all(are_same.values()):
            return
        home, has_others = folder, has_others or bool(are_same)


def _compare_visits(own: FoundScan, paths: list[Path]) -> dict[Path, bool]:
    """For each path that holds a slice, whether its first is of the scan's patient and visit."""
    return {
        path: _is_same_visit(own, _found_at(path, found, own)) for path in paths if (found := _sample(path))
    }


def _found_at(path: Path, header: Header, own: FoundScan) -> FoundScan:
    return FoundScan(path.relative_to(own.root).as_posix(), header, root=own.root)


def _is_same_visit(own: FoundScan, other: FoundScan) -> bool:
    assert own.header is not None
    assert other.header is not None
    is_same_person = own.header.person == other.header.person
    # With no id, only the examination's own UID says that two series are one person's.
    return is_same_person and are_one_examination(own, other, are_dated=own.header.person is not None)


def _sample(path: Path) -> Header | None:
    """The header of the first slice at or below `path`."""
    with Opener() as opener, suppress(InputError):
        for member in islice(_members(path), _MOST_FILES_TRIED):
            if series := series_of_file(opener, member):
                return header_of(series)
    return None


def _members(path: Path) -> Iterator[Member]:
    """Yield the first few files of each folder at or below `path`, without listing the rest."""
    if path.name.startswith("."):
        return
    if path.is_dir():
        with suppress(OSError), os.scandir(path) as children:
            for child in islice(children, _MOST_FILES_TRIED):
                yield from _members(Path(child.path))
    elif path.is_file() and not image_suffix(path):
        yield from list_members(path)


def _files_beside(own: FoundScan) -> list[FoundScan]:
    """The scans in its folder, or in those beside it, whose paths differ only in words for the technique."""
    path = own.root / own.path
    place, visit = visit_place(own.path), own.names.visit
    folders = [glob.escape(name) if _is_fixed(name) else "*" for name in own.path.split("/")[:-1]]
    files = own.root.glob("/".join([*folders, "*"]))
    scans = [FoundScan(file.relative_to(own.root).as_posix(), root=own.root) for file in sorted(files)]
    # `pre/P01.nii` lies beside other patients, and `P01/pre/3 Thorax.nii` beside its own visit's series.
    is_one_persons = bool(read_path(path.parent.name).visit) and any(
        id_likeness(name) >= IdLikeness.CODE for name in Path(own.path).parts[-3:-1]
    )
    return [
        scan
        for scan in scans
        if image_suffix(Path(scan.path))
        and scan.names.visit == visit
        and (visit_place(scan.path) == place or (is_one_persons and _is_near(scan.path, own.path)))
        and (scan.path == own.path or _is_scan(own.root / scan.path))
    ]


def _is_fixed(folder: str) -> bool:
    """Whether the visit's other series lie in a folder of the same name, as they do not for `pre_venous`."""
    return bool(visit_place(folder)) and len(visit_place(folder)) == len(split_words(folder))


def _is_near(path: str, other: str) -> bool:
    return visit_place(path.rpartition("/")[0]) == visit_place(other.rpartition("/")[0])


def _is_scan(path: Path) -> bool:
    try:
        open_mask(path)
    except InputError as error:
        return isinstance(error, LooksLikeScan)
    return False
