"""What was read from each scan, kept until its files, the settings or the code change."""

import dataclasses
import io
import os
import pickle
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from isal import isal_zlib

from deltarad.errors import InputError
from deltarad.execution.cache_entries import Redactor
from deltarad.execution.cache_folder import CACHE_FOLDER, CACHE_VARIABLE, CacheFolder
from deltarad.execution.code_version import DICOM_LIBRARIES, library_versions, reading_version
from deltarad.execution.progress import log
from deltarad.features import record
from deltarad.features.record import ScanRequest
from deltarad.imaging.dependencies import files_behind
from deltarad.imaging.readers.archive import split_archive
from deltarad.imaging.readers.file_state import FileState, file_state
from deltarad.imaging.readers.sources import is_image_file

__all__ = ["CACHE_FOLDER", "CACHE_VARIABLE", "ScanCache"]

_SECOND_NS = 10**9
# A file may change again within one tick of its file system's clock, and keep its times.
_FINE_TICK_NS, _COARSE_TICK_NS = _SECOND_NS // 50, 2 * _SECOND_NS
_DISK_BLOCK_BYTES = 4096
_STUDY_TAG, _IMAGE_TAG = 8, 16  # hexadecimal digits, of the 64 in an entry's name
_ARRAY_PARTS = {"dtype", "ndarray", "scalar", "_reconstruct", "_frombuffer"}
_UNUSABLE: tuple[Any, ...] = (OSError, InputError, BadZipFile, isal_zlib.error, pickle.UnpicklingError)


class _Stamp(NamedTuple):
    """The state of a request's files. Paths and labels are hashed with inodes and times, to hide them."""

    owner: str
    """The tags of the study and of the image, with which the entry's name begins."""
    request: bytes
    """A digest of the request and of the state of its image's files. It names the entry."""
    files: bytes
    """A digest of that, of its masks' files and of the optional libraries. It says if the entry is valid."""
    packed_paths: bytes
    """Never stored. Compressed, since a large study has millions of slices."""

    @property
    def image_files(self) -> list[str]:
        return os.fsdecode(isal_zlib.decompress(self.packed_paths)).split("\0")

    def key(self, task: str) -> str:
        return self.owner + sha256(self.request + task.encode()).hexdigest()[len(self.owner) :]


class ScanCache:
    """Keeps one file for each scan and task. A reading with a newer mask replaces it.

    `libraries` are those that the records depend on, besides the ones that all records do.
    """

    def __init__(self, study: Path, libraries: tuple[str, ...] = ()) -> None:
        self._libraries = libraries
        self._folder, self._redactor = CacheFolder(study, reading_version()), Redactor()
        self._stamps: dict[ScanRequest, _Stamp | None] = {}
        self._can_write, self._study = True, _absolute(study).removesuffix(f"{os.sep}.") + os.sep
        self._study_tag = _study_tag(self._study)

    def get(self, request: ScanRequest, task: str) -> Any:
        """Return the cached record, or None. Call it before reading the scan: it notes its files' state."""
        if request not in self._stamps:
            self._stamps[request] = _stamp(request, self._study, self._study_tag, self._libraries)
        if (stamp := self._stamps[request]) and self._folder.may_have_entries:
            with suppress(*_UNUSABLE):
                content = self._folder.read(stamp.key(task))
                if content.startswith(stamp.files):
                    pickled = isal_zlib.decompress(content[len(stamp.files) :])
                    stored, position = _RecordsOnly(io.BytesIO(pickled)).load()
                    return self._redactor.restored(stored, position, request, stamp.image_files)
        return None

    def put(self, request: ScanRequest, task: str, found: object) -> None:
        """Store a record under the state that `get` noted. A cache that cannot be written costs a warning."""
        if not (self._can_write and (stamp := self._stamps[request])):
            return
        try:
            entry = self._redactor.redacted(found, request, stamp.image_files)
        except (OSError, ValueError, BadZipFile):  # the image's files changed while it was read
            return
        try:
            self._folder.write(stamp.key(task), stamp.files + _packed(pickle.dumps(entry)))
        except OSError as error:
            self._can_write = False
            log.warning(
                f"Cannot write to {self._folder.path} ({error.strerror}), so the next run will read the "
                f"scans again. Set {CACHE_VARIABLE} to a folder of your own with room."
            )

    def keep_only(self, images: Iterable[Path]) -> None:
        """Delete the study's entries for any other image, and for earlier contents of these.

        If there are images and none can be found, their disk is probably not connected, and all is kept.
        """
        tags = [_image_tag(_absolute(image), self._study) for image in images]
        if any(tags) or not tags:
            study = self._study_tag
            self._folder.keep_only({study + tag for tag in tags if tag}, study, len(study) + _IMAGE_TAG)


class _RecordsOnly(pickle.Unpickler):
    """Loads only records and arrays, since other people may be able to write to a study's folder."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _ARRAY_PARTS:
            return super().find_class(module, name)
        if dataclasses.is_dataclass(kind := getattr(record, name, None)):
            return kind
        raise pickle.UnpicklingError(name)


def _packed(content: bytes) -> bytes:
    """Compress it. What fits one block of a disk anyway gets the quickest level, which has a checksum too."""
    return isal_zlib.compress(content, 0 if len(content) < _DISK_BLOCK_BYTES else 1)


def _absolute(source: Any) -> str:
    return os.path.join(os.getcwd(), source)  # noqa: PTH109, PTH118  # pathlib would take a third of a rerun


def _study_tag(study: str) -> str:
    """Tell a study from the others that share a cache, by its folder's inode, which a move keeps."""
    with suppress(OSError):
        return sha256(str(Path(study).stat().st_ino).encode()).hexdigest()[:_STUDY_TAG]
    return "0" * _STUDY_TAG


def _image_tag(image: str, study: str) -> str:
    """A digest of an image's path, inode and time, from one look at the disk. Empty if it is not there."""
    archive = split_archive(Path(image))
    with suppress(OSError, ValueError):
        status = (archive[0] if archive else Path(image)).stat()
        described = image.removeprefix(study), status.st_ino, status.st_mtime_ns
        return sha256(repr(described).encode()).hexdigest()[:_IMAGE_TAG]
    return ""


def _stamp(request: ScanRequest, study: str, study_tag: str, libraries: tuple[str, ...]) -> _Stamp | None:
    """Describe the state of the request's files, or return None if it cannot be trusted.

    Paths count from the study's folder, so that moving it changes no digest. The inodes tell files apart.
    """
    masks, image = [_absolute(mask.source) for mask in request.masks], _absolute(request.image)
    paths = {source: Path(source) for source in (image, *masks)}
    of_image = _states(paths[image], is_mask=False)
    of_masks = [_states(paths[source], is_mask=True) for source in dict.fromkeys(masks)]
    if not (of_image and all(of_masks) and (tag := _image_tag(image, study))):
        return None

    def described(states: dict[str, FileState]) -> list[tuple[str, FileState]]:
        return [(path.removeprefix(study), state) for path, state in states.items()]

    sources = [source.removeprefix(study) for source in (image, *masks)]
    choices = [(mask.label, mask.lesion) for mask in request.masks], request.acquisition, request.spots
    asked = sha256(repr((reading_version(), sources, choices, described(of_image))).encode()).digest()
    packed = _packed(os.fsencode("\0".join(of_image)))
    if not all(map(is_image_file, paths.values())):
        libraries += DICOM_LIBRARIES
    rest = list(map(described, of_masks)), library_versions(libraries)
    return _Stamp(study_tag + tag, asked, sha256(asked + repr(rest).encode()).digest(), packed)


def _states(source: Path, *, is_mask: bool) -> dict[str, FileState]:
    """The state of each file behind `source`. Empty if one is unknown, or has only just changed."""
    states = {}
    try:
        for path in files_behind(source, is_mask=is_mask) or ():
            try:
                state = states[str(path)] = file_state(path)
            except FileNotFoundError:
                continue
            is_fine = state.modified_ns % _SECOND_NS or state.latest_ns % _SECOND_NS
            if abs(time.time_ns() - state.latest_ns) < (_FINE_TICK_NS if is_fine else _COARSE_TICK_NS):
                return {}
    except (OSError, InputError):  # the reader will say what is wrong
        return {}
    return states
