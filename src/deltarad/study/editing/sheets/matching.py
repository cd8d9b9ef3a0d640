"""Which patient of the study each id of a sheet stands for."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from itertools import islice
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from deltarad.errors import InputError
from deltarad.imaging.dicom.identity import read_person_and_date
from deltarad.imaging.readers.archive import Opener, list_members
from deltarad.imaging.readers.sources import image_suffix
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.overview.roster import Entry, Roster

SAME, SPELLING, FOLDER, HEADER, CHOSEN = "same id", "spelling", "folder", "DICOM id", "your choice"
_MOST_FILES_TRIED = 3


def loose(text: str) -> str:
    """Normalise an id, so that case, leading zeros, spacing and punctuation do not matter."""
    parts = re.findall(r"\d+|[^\W\d_]", normalize("NFKC", text).casefold())
    return " ".join(part.lstrip("0") or "0" for part in parts)


class Matcher:
    """Matches a sheet's ids to patients by id, folder or DICOM id. A shared key matches nobody."""

    def __init__(self, roster: Roster) -> None:
        self._folder = roster.folder
        self._entries = [one for one in roster.entries.values() if one.rows or roster.scans is None]
        self.patients = [entry.patient for entry in self._entries]
        self._by_id = {patient: patient for patient in self.patients}
        self._by_spelling = self._index(lambda entry: [loose(entry.patient)])
        self._by_folder = self._index(lambda entry: map(loose, _folders(entry)))

    def match(self, typed: str) -> tuple[str, str] | None:
        """The patient, and how they were recognised."""
        for index, key, how in self._ways(typed):
            if typed and key and key in index:
                return index[key], how
        return None

    def _ways(self, typed: str) -> Iterator[tuple[Mapping[str, str], str, str]]:
        yield self._by_id, typed, SAME
        yield self._by_spelling, loose(typed), SPELLING
        yield self._by_folder, loose(typed), FOLDER
        yield self._by_header, sha256(typed.encode()).hexdigest(), HEADER

    @cached_property
    def _by_header(self) -> dict[str, str]:
        return self._index(lambda entry: _person(entry, self._folder))

    def _index(self, keys_of: Callable[[Entry], Iterable[str]]) -> dict[str, str]:
        owners: dict[str, set[str]] = {}
        for entry in self._entries:
            for key in keys_of(entry):
                owners.setdefault(key, set()).add(entry.patient)
        return {key: patients.pop() for key, patients in owners.items() if len(patients) == 1}


def _folders(entry: Entry) -> set[str]:
    """The names of the folders that hold all of the patient's scans, and the record numbers in them."""
    paths = [PurePosixPath(row["image"].replace("\\", "/")) for row in entry.rows if row["image"]]
    names = set.intersection(*(set(path.parts) for path in paths)) if paths else set()
    # A series' folder may be a small number that one patient alone happens to have.
    names = {name for name in names if not (name.isdigit() and len(name) < 4)}
    return names | {number for name in names for number in re.findall(r"(?<![\d.])\d{5,}(?![\d.])", name)}


def _person(entry: Entry, folder: Path) -> list[str]:
    """The digest of the id in the header of the patient's first scan, if that is DICOM."""
    for path in [study_path(folder, row["image"]) for row in entry.rows if row["image"]][:1]:
        with Opener() as opener, suppress(InputError, OSError):
            for member in () if image_suffix(path) else islice(list_members(path), _MOST_FILES_TRIED):
                with suppress(InputError), opener.open(member) as file:
                    return [read_person_and_date(file)[0]]
    return []
