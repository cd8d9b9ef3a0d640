"""Who and when a DICOM header is of."""

from hashlib import sha256
from typing import IO

from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import parsing, printable, read_header
from deltarad.imaging.privacy.identifiers import Identifiers, header_identifiers

_ID_KEYWORDS = ("PatientID", "OtherPatientIDs", "AccessionNumber", "PatientBirthDate")


def patient_name(header: Dataset) -> str:
    return printable(header.text("PatientName"))


def patient_ids(header: Dataset) -> list[str]:
    """The record numbers, the accession number and the birth date, as far as they are given."""
    ids = (printable(one) for keyword in _ID_KEYWORDS for one in header.texts(keyword))
    return list(filter(None, ids))


def identifiers_of(header: Dataset) -> Identifiers:
    return header_identifiers(patient_name(header), patient_ids(header))


def person_and_date(header: Dataset) -> tuple[str, str]:
    """A digest of the patient's id, and the scan's date. The digest can be guessed, so it is never stored."""
    date = header.text("StudyDate") or header.text("SeriesDate") or header.text("AcquisitionDate")
    return sha256(printable(header.text("PatientID")).encode()).hexdigest(), printable(date)


def read_person_and_date(file: IO[bytes]) -> tuple[str, str]:
    """Read `person_and_date` from the header of an open file."""
    with parsing("The scan"):
        return person_and_date(read_header(file))
