"""Reading one DICOM file: its preamble, its meta information and its data set (DICOM PS3.10, section 7)."""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import numpy as np

from deltarad.errors import InputError
from deltarad.imaging.dicom.dataset import Dataset, DecimalCommaError
from deltarad.imaging.dicom.dictionary import TAGS
from deltarad.imaging.dicom.elements import Elements, Encoding, has_explicit_vr, read_elements
from deltarad.imaging.limits import MAX_DICOM_FILE_BYTES
from deltarad.imaging.readers.archive import Member, Opener

IMPLICIT, EXPLICIT = "1.2.840.10008.1.2", "1.2.840.10008.1.2.1"
DEFLATED, BIG_ENDIAN = "1.2.840.10008.1.2.1.99", "1.2.840.10008.1.2.2"
PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")

_PREAMBLE_BYTES = 128
_PREFIX = b"DICM"
# Some systems write no preamble, and begin with the prefix, the file's meta information, or group 8.
_BIG_ENDIAN_START = re.compile(rb"\x00\x08\x00.[A-Z]{2}", re.DOTALL)
_BARE_START = re.compile(
    rb"(DICM)?\x02\x00.\x00(UL|OB|UI|\x04\x00\x00\x00)|\x08\x00|" + _BIG_ENDIAN_START.pattern, re.DOTALL
)
_TEXT = re.compile(rb"[^\x00-\x08\x0e-\x1f]+")
_STANDARD_UID_ROOT = b"1.2.840.10008."
_AFTER_META_TAGS = (0x00030000, 0xFFFFFFFF)
_PIXEL_TAGS = (TAGS["FloatPixelData"], TAGS["PixelData"])
# Most headers fit in the first, and most slices in the second.
_HEADER_BYTES, _SLICE_BYTES = 2**13, 2**22


@contextmanager
def parsing(name: object) -> Iterator[None]:
    """Report any error within as damage to the file `name`. Values are decoded only as they are used."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except DecimalCommaError as error:
        raise InputError(
            f"{name} has a decimal comma in {error}, where DICOM requires a point. The program that wrote it "
            "may use a regional number format. Set the decimal symbol to a point, and export again."
        ) from None
    except Exception:
        raise InputError(f"{name} is a damaged or incomplete DICOM file. Copy or export it again.") from None


def read_dataset(opener: Opener, member: Member, *, pixels: bool = True) -> Dataset | None:
    """Read a file, or without `pixels` only its header. Return None if it is not DICOM."""
    with opener.open(member) as file:
        start = file.read(min(member.size, _SLICE_BYTES) if pixels else _HEADER_BYTES)
        if not _is_dicom(start):
            if str(member).lower().endswith(".dcm") and _is_remnant(start):
                raise _remnant_error(member)
            return None
        if member.size > MAX_DICOM_FILE_BYTES:
            raise InputError(
                f"{member} is over the limit of {MAX_DICOM_FILE_BYTES / 1e9:.0f} GB for a DICOM file. "
                "Export it as one file for each slice."
            )
        with parsing(member):
            return _parse(start + file.read()) if pixels else read_header(file, start)


def refuse_remnant(opener: Opener, member: Member) -> None:
    """Refuse a file that is not DICOM, if it could be what a failed copy left of a slice."""
    with opener.open(member) as file:
        if _is_remnant(file.read(_HEADER_BYTES)):
            raise _remnant_error(member)


def read_header(file: IO[bytes], start: bytes = b"") -> Dataset:
    """Read little more of an open file than what comes before its pixels. `start` has been read already."""
    data = start or file.read(_HEADER_BYTES)
    while True:
        with suppress(EOFError, ValueError, struct.error):
            header = _parse(data)
            if any(keyword in header for keyword in PIXEL_KEYWORDS):
                return header
        if not (more := file.read(7 * len(data))):
            return _parse(data)
        data += more


def printable(text: str) -> str:
    """A header's text as one line, without control characters."""
    return " ".join("".join(filter(str.isprintable, text)).split())


def _is_dicom(start: bytes) -> bool:
    if start.startswith(_PREFIX, _PREAMBLE_BYTES):
        return True
    return bool(_BARE_START.match(start)) and (_STANDARD_UID_ROOT in start or b"\x08\x00\x60\x00" in start)


def _is_remnant(start: bytes) -> bool:
    """Whether the file is empty or all zeros, or ends before anything shows that it is DICOM."""
    # A preamble is zeros, or the header of another binary format. A note or a checksum is text.
    is_preamble = len(start) < _PREAMBLE_BYTES + len(_PREFIX) and not _TEXT.fullmatch(start)
    return is_preamble or not any(start) or bool(_BARE_START.match(start))


def _remnant_error(member: Member) -> InputError:
    return InputError(
        f"{member} is an empty or incomplete DICOM file. Copy or export it again, or remove it if it is "
        "not a slice."
    )


def _parse(data: bytes) -> Dataset:
    has_preamble = data.startswith(_PREFIX, _PREAMBLE_BYTES)
    at = _PREAMBLE_BYTES + len(_PREFIX) if has_preamble else len(_PREFIX) if data.startswith(_PREFIX) else 0
    explicit = Encoding(is_implicit=False, byte_order="<")
    meta, at = read_elements(data, at, len(data), explicit, last_tags=_AFTER_META_TAGS)
    stated = Dataset(data, meta, explicit)
    syntax = stated.text("TransferSyntaxUID") or (
        BIG_ENDIAN if _BIG_ENDIAN_START.match(data, at) else IMPLICIT
    )
    stored_class = stated.text("MediaStorageSOPClassUID")
    if syntax == DEFLATED:
        data, at = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data[at:], MAX_DICOM_FILE_BYTES), 0
    encoding = Encoding(not has_explicit_vr(data, at), ">" if syntax == BIG_ENDIAN else "<")
    elements, at = read_elements(data, at, len(data), encoding, last_tags=_PIXEL_TAGS)
    if at > len(data) and not _ends_in_padding(elements):
        raise EOFError
    return Dataset(data, elements, encoding, syntax=syntax, stored_class=stored_class)


def _ends_in_padding(elements: Elements) -> bool:
    """Whether the last element is only stray bytes after the data set, as its tag is out of order."""
    tags = list(elements)
    return len(tags) > 1 and not tags[-2] < tags[-1] < TAGS["PixelData"]
