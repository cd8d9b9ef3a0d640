"""Checking that two DICOM scans are of one person, and reading their dates. Only dates are quoted."""

from contextlib import suppress
from datetime import date

from deltarad.errors import InputError
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import parsing, printable, read_dataset
from deltarad.imaging.dicom.identity import identifiers_of
from deltarad.imaging.readers.archive import Member, Opener
from deltarad.imaging.readers.volume import Volume
from deltarad.report.words import joined
from deltarad.web.serve.form import SAME_PERSON_TITLE

_KEYWORDS = {"PatientID": "patient id", "PatientBirthDate": "birth date", "PatientSex": "sex"}


def scan_date(scan: Volume) -> str:
    """The scan's date as `2020-03-01`, or "" if no header gives one."""
    with suppress(ValueError):
        return date.fromisoformat(scan.details.date if scan.details else "").isoformat()
    return ""


def person_doubts(baseline: Volume, followup: Volume, *, is_confirmed: bool) -> list[str]:
    """Refuse scans whose headers are of two people. Once the user has vouched for them, it is a doubt."""
    first, second = _header(baseline), _header(followup)
    if first is None or second is None:
        return []
    with parsing("A scan"):
        differences = _differences(first, second)
    if differences and not is_confirmed:
        raise InputError(
            f"The two scans seem to be of different people: their headers differ in {joined(differences)}. "
            "Choose both scans of one patient. If the headers are wrong, as when an anonymiser gives each "
            f"visit its own id, tick “{SAME_PERSON_TITLE}”."
        )
    # The study's own checks point out different ids.
    others = [one for one in differences if one != _KEYWORDS["PatientID"]]
    return (
        [f"The scans’ headers differ in {joined(others)}, so check that they are of one person"]
        if others
        else []
    )


def _differences(first: Dataset, second: Dataset) -> list[str]:
    """Name the identifiers in which the headers differ. Missing ones and a name's order do not count."""
    differences = [
        title
        for keyword, title in _KEYWORDS.items()
        if len({printable(header.text(keyword)).casefold() for header in (first, second)} - {""}) > 1
    ]
    one, other = (identifiers_of(header).words for header in (first, second))
    return differences + (["name"] if one and other and not (one <= other or other <= one) else [])


def _header(scan: Volume) -> Dataset | None:
    if not (scan.details and scan.details.header_file):
        return None
    path, inner = scan.details.header_file
    with Opener() as opener:
        return read_dataset(opener, Member(path, inner, 0, 0), pixels=False)
