"""Whether a scan's file name may stand for its patient in a table."""

import os
import re
from pathlib import Path

from deltarad.errors import InputError
from deltarad.imaging.privacy.identifiers import (
    header_identifiers,
    unusual_words,
    without_identifiers,
    without_record_numbers,
)
from deltarad.imaging.readers.archive import list_members
from deltarad.imaging.readers.sources import is_image_file


def pseudonym_or_none(path: str | os.PathLike[str]) -> str | None:
    """The stem of a scan's file or folder, or None if it may identify the patient.

    It may if it holds a record number or a date, reads as a person's name, or repeats the name or an id
    from a DICOM header that has a real name.
    """
    path = Path(path)
    stem = Path(path.name.removesuffix(".gz")).stem
    if not stem or without_record_numbers(stem) != stem or _reads_as_name(stem):
        return None
    return stem if is_image_file(path) or not _repeats_header(stem, path) else None


def _reads_as_name(stem: str) -> bool:
    """`Wang_Fang`, `WangFang_2` and `王芳` do. A numbered code such as `LIDC-IDRI-0001` does not."""
    words = list(unusual_words(stem))
    is_code = any(map(str.isdigit, stem)) and not all(word.istitle() for word in words)
    return not all(map(str.isascii, words)) or (len(words) > 1 and not is_code)


def _repeats_header(stem: str, path: Path) -> bool:
    # Only DICOM needs its reader imported.
    from deltarad.imaging.dicom.files import parsing
    from deltarad.imaging.dicom.identity import patient_ids, patient_name
    from deltarad.imaging.dicom.index import index_files

    try:
        with parsing(path):
            headers = [series.header for series in index_files(tuple(list_members(path))).series.values()]
            patients = [(patient_name(header), patient_ids(header)) for header in headers]
    except InputError:
        return True  # what cannot be read cannot be cleared
    for name, ids in patients:
        known = header_identifiers(name, ids)
        has_id = any(re.search(rf"(?<![^\W_]){re.escape(one)}(?![^\W_])", stem, re.IGNORECASE) for one in ids)
        if known.words and (has_id or without_identifiers(stem, known) != stem):
            return True
    return not patients
