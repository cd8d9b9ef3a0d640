"""What a cache entry leaves out of a record, and how it is put back.

The patient's id and the scan's date are read again from one DICOM header, which the entry knows only by its
position among the image's files. Lesion names that the user's table gives come from the request.
"""

import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from deltarad.features.record import ScanOutline, ScanRecord, ScanRequest
from deltarad.imaging.readers.archive import split_archive


class Redactor:
    """Takes identifying details out of a record before it is cached, and puts them back afterwards.

    In its methods, `files` are the absolute paths of all the files of the request's image.
    """

    def __init__(self) -> None:
        self._read: dict[tuple[Path, int], tuple[str, str, tuple[Path, str]]] = {}
        self._archive: tuple[Path, ZipFile] | None = None
        self._open_files = ExitStack()
        weakref.finalize(self, self._open_files.close)

    def redacted(self, found: object, request: ScanRequest, files: Sequence[str]) -> tuple[object, int]:
        """Return the record as it may be stored, and the position of the DICOM header that has the rest."""
        if not isinstance(found, ScanOutline | ScanRecord):
            return found, 0
        found = _with_names(found, [mask.lesion and "-" for mask in request.masks])
        if not ((series := found.acquisition.series) and series.header_file):
            return found, 0
        path, inner = series.header_file
        position = self._opened(path).namelist().index(inner) if inner else files.index(str(path.absolute()))
        return _with_series(found, person="", date="", header_file=None), position

    def restored(self, stored: object, position: int, request: ScanRequest, files: Sequence[str]) -> object:
        """Return the record as it was before it was redacted."""
        if not isinstance(stored, ScanOutline | ScanRecord):
            return stored
        found = _with_names(stored, [mask.lesion for mask in request.masks])
        if not found.acquisition.series:
            return found
        is_zipped = split_archive(Path(files[0])) is not None
        key = (Path(files[0 if is_zipped else position]), position)
        if key not in self._read:
            # pydicom is slow to import, and only DICOM needs it.
            from deltarad.imaging.dicom.identity import read_person_and_date

            inner = self._opened(key[0]).infolist()[position].filename if is_zipped else ""
            with self._open(key[0], inner) as file:
                self._read[key] = (*read_person_and_date(file), (key[0], inner))
        person, date, header_file = self._read[key]
        return _with_series(found, person=person, date=date, header_file=header_file)

    def _open(self, path: Path, inner: str) -> IO[bytes]:
        return self._opened(path).open(inner) if inner else path.open("rb")

    def _opened(self, path: Path) -> ZipFile:
        """Open a zip file. The last one stays open, since it may hold every scan and is slow to list."""
        if not self._archive or self._archive[0] != path:
            self._archive = None
            self._open_files.close()
            self._archive = path, self._open_files.enter_context(ZipFile(path))
        return self._archive[1]


def _with_names(found: Any, names: Sequence[str | None]) -> Any:
    """Rename the lesions of each mask that has a name in `names`."""
    if not any(names):
        return found
    lesions = tuple(replace(one, name=names[one.mask_index] or one.name) for one in found.lesions)
    return replace(found, lesions=lesions)


def _with_series(found: Any, **details: object) -> Any:
    series = replace(found.acquisition.series, **details)
    return replace(found, acquisition=replace(found.acquisition, series=series))
