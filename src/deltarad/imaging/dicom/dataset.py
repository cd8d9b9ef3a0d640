"""The attributes of a DICOM file or of a sequence's item, each decoded when it is asked for."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from deltarad.arrays import Floats
from deltarad.imaging.dicom.dictionary import TAGS, VRS
from deltarad.imaging.dicom.elements import Elements, Encoding, read_items
from deltarad.process_wide import process_wide

Key = str | int
"""A keyword that `dictionary.py` lists, or a tag."""

_BINARY_TYPES = {b"US": "u2", b"SS": "i2", b"UL": "u4", b"SL": "i4", b"FL": "f4", b"FD": "f8"}
_ESCAPE = b"\x1b"
_COMMA_NUMBERS = re.compile(rb"[-+\deE ]*+(?:,\d[-+\deE ]*+)?(?:\\[-+\deE ]*+(?:,\d[-+\deE ]*+)?)*+")


class DecimalCommaError(ValueError):
    """A number is written as `0,8`. The argument is the attribute's keyword."""


class Dataset:
    """An absent attribute reads as an empty one. A damaged one raises an error of any type."""

    def __init__(
        self,
        data: bytes,
        elements: Elements,
        encoding: Encoding,
        *,
        syntax: str = "",
        stored_class: str = "",
        charset: bytes = b"",
    ) -> None:
        self.data, self.encoding = data, encoding
        self.syntax = syntax
        """The file's transfer syntax UID."""
        self.stored_class = stored_class
        """The SOP class UID that the file's meta information gives."""
        self._elements, self._inherited_charset = elements, charset
        self._items: dict[Key, list[Dataset]] = {}

    def __contains__(self, key: Key) -> bool:
        return tag_of(key) in self._elements

    def span(self, key: Key) -> tuple[bytes, int, int]:
        """An attribute's VR, and where its value starts and stops in `data`."""
        tag = tag_of(key)
        vr, start, stop = self._elements.get(tag, (b"", 0, 0))
        return (VRS.get(tag, b"") if vr in (b"", b"UN") else vr), start, stop

    def text(self, key: Key) -> str:
        """The value as text without its padding. Several values are separated by backslashes."""
        vr, start, stop = self.span(key)
        if vr in _BINARY_TYPES:
            return "\\".join(map(str, self._binary(vr, start, stop).tolist()))
        value = self.data[start:stop]
        is_plain = value.isascii() and _ESCAPE not in value
        return (value.decode() if is_plain else _decoded(value, self._charset())).strip("\0 ")

    def texts(self, key: Key) -> list[str]:
        """Each of the attribute's values as text."""
        text = self.text(key)
        return [value.strip("\0 ") for value in text.split("\\")] if text else []

    def numbers(self, key: Key) -> Floats:
        """The values of an attribute that holds numbers, whether as text or in binary."""
        vr, start, stop = self.span(key)
        if vr in _BINARY_TYPES:
            return self._binary(vr, start, stop).astype(np.float64)
        value = self.data[start:stop].strip(b"\0 ")
        if b"," in value and _COMMA_NUMBERS.fullmatch(value):
            raise DecimalCommaError(key)
        return np.array(list(map(float, value.split(b"\\"))) if value else (), dtype=np.float64)

    def number(self, key: Key, default: float | None = None) -> float:
        """The first value. Without a `default`, an empty attribute is an error."""
        values = self.numbers(key)
        return default if default is not None and not len(values) else float(values[0])

    def integer(self, key: Key, default: int | None = None) -> int:
        """The first value, as a whole number."""
        return int(self.number(key, default))

    def items(self, key: Key) -> list["Dataset"]:
        """The items of a sequence."""
        if key not in self._items:
            _, start, stop = self.span(key)
            self._items[key] = [
                Dataset(self.data, elements, encoding, charset=self._charset())
                for elements, encoding in read_items(self.data, start, stop, self.encoding)[0]
            ]
        return self._items[key]

    def frame_group(self, frame: int, sequence: str) -> "Dataset":
        """Where a frame keeps a functional group: with itself, with all frames, or at the top level."""
        own = self.items("PerFrameFunctionalGroupsSequence")[frame : frame + 1]
        for groups in (*own, *self.items("SharedFunctionalGroupsSequence")):
            if items := groups.items(sequence):
                return items[0]
        return self

    def _binary(self, vr: bytes, start: int, stop: int) -> np.ndarray:
        return np.frombuffer(self.data[start:stop], self.encoding.byte_order + _BINARY_TYPES[vr])

    def _charset(self) -> bytes:
        _, start, stop = self.span("SpecificCharacterSet")
        return self.data[start:stop] or self._inherited_charset


def tag_of(key: Key) -> int:
    """The group in the upper 16 bits, and the element in the lower."""
    return TAGS[key] if isinstance(key, str) else key


def _decoded(value: bytes, charset: bytes) -> str:
    """Text in any of DICOM's character sets, which may change at each escape sequence."""
    # pydicom is slow to import, and most headers are plain ASCII.
    from pydicom.charset import convert_encodings, decode_bytes

    names = [name.strip("\0 ") for name in charset.decode("latin-1").split("\\")]
    with _without_messages():
        return decode_bytes(value, convert_encodings(names), set(b"\t\n\f\r"))


@process_wide
@contextmanager
def _without_messages() -> Iterator[None]:
    """pydicom's own messages can quote a header, so none is passed on."""
    library = logging.getLogger("pydicom")
    was_propagating, library.propagate = library.propagate, False
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        library.propagate = was_propagating
