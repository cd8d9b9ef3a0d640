"""The numbers that patients got in earlier drafts, so that drafting again gives nobody another's id."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import product
from pathlib import Path

from deltarad.commands.init.patients import Patient
from deltarad.errors import InputError
from deltarad.files import read_text, written_whole
from deltarad.study.columns import USUAL_ID_NAMES
from deltarad.tables.reading import find_table, read_table

NUMBERS_FILE = ".deltarad-numbers.json"
NUMBERED_PATIENT = re.compile(r"P\d{3,}")


class Numbers:
    """The ids of earlier drafts, in the study's folder or in the export, by digests of the patients' scans.

    They have a file of their own, since drafting again begins with deleting `scans.csv`. `prefix` leads from
    the study to the export.
    """

    def __init__(self, study: Path, source: Path, prefix: Path) -> None:
        self._study, self._prefix = study, prefix
        self._ids = _recorded(source, prefix) | _recorded(study, Path())

    @property
    def used(self) -> Collection[str]:
        """Every number that was given, even to a patient who has since left the export."""
        return set(self._ids.values())

    def kept(self, patients: Sequence[Patient]) -> dict[Patient, str]:
        """Return the earlier number of each patient who had one. A split or merged patient has none."""
        found = {
            one: {self._ids[key] for key in keys if key in self._ids}
            for one, keys in self._own_keys(patients).items()
        }
        claims = Counter(name for names in found.values() for name in names)
        return {one: min(names) for one, names in found.items() if len(names) == 1 == claims[min(names)]}

    def save(self, patients: Mapping[str, Patient]) -> None:
        """Add this draft's numbers to the study's file. A study with none gets no file."""
        keys = self._own_keys(list(patients.values()))
        ids = self._ids | {key: name for name, one in patients.items() for key in keys[one]}
        # A number that lost its scans to another stays in the file under itself, and is not given again.
        ids |= {name: name for name in set(self.used) - set(ids.values())}
        if numbered := {key: name for key, name in ids.items() if NUMBERED_PATIENT.fullmatch(name)}:
            with written_whole(self._study / NUMBERS_FILE) as aside:
                aside.write_text(json.dumps(numbered, indent=0, sort_keys=True), encoding="utf-8")

    def _own_keys(self, patients: Sequence[Patient]) -> dict[Patient, set[str]]:
        """The digests of each patient's scans, without those of a folder that several patients share."""
        keys = {one: set(self._keys(one)) for one in patients}
        owners = Counter(key for own in keys.values() for key in own)
        return {one: {key for key in own if owners[key] == 1} for one, own in keys.items()}

    def _keys(self, patient: Patient) -> Iterator[str]:
        for scan in patient.scans:
            # From the study as `scans.csv` has it, and from the export, which may have been moved.
            paths = product((self._prefix, Path()), (scan.path, scan.alone))
            yield from (_digest((base / path).as_posix()) for base, path in paths)
            if scan.header and scan.header.series:
                yield _digest(scan.header.series)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:24]


def _recorded(folder: Path, prefix: Path) -> dict[str, str]:
    """The numbers in a folder's file, and those in its table of scans, whose paths start at `prefix`."""
    ids = _stored(folder / NUMBERS_FILE)
    if folder.is_dir() and (path := find_table(folder, "scans")):
        # A table that is not laid out as a draft holds none of our numbers.
        with suppress(InputError):
            table = read_table(path, USUAL_ID_NAMES)
            images = (prefix / text.replace("\\", "/") for text in table.text(table.find("image")))
            ids |= {_digest(image.as_posix()): name for name, image in zip(table.ids, images, strict=True)}
    return {key: name for key, name in ids.items() if NUMBERED_PATIENT.fullmatch(name)}


def _stored(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        return {key: str(name) for key, name in json.loads(read_text(path)).items()}
    except (ValueError, AttributeError):
        raise InputError(
            f"{path} is damaged, so the patients' earlier numbers are not known. Restore it; or delete it, "
            "and check each id of the new draft against your other tables."
        ) from None
