"""Finding where each data element lies in a DICOM file's bytes (DICOM PS3.5, section 7).

pydicom takes several times as long over a series' headers as everything else in an extraction, so the
elements are found here, and it is the tests' oracle. Damaged bytes raise an error of any type.
"""

from itertools import product
from string import ascii_uppercase
from struct import Struct
from typing import NamedTuple

Elements = dict[int, tuple[bytes, int, int]]
"""By tag: the value representation (VR), which is empty if implicit, and where the value starts and stops."""

UNDEFINED_LENGTH = 0xFFFFFFFF
ITEM, _ITEM_END, _SEQUENCE_END = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
_HEAD_BYTES = 8
_VRS = frozenset(map(bytes, product(ascii_uppercase.encode(), repeat=2)))
_VRS_WITH_LONG_LENGTH = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())
_LAYOUTS = {order: (Struct(f"{order}HH2sH"), Struct(f"{order}L"), Struct(f"{order}HHL")) for order in "<>"}


class Encoding(NamedTuple):
    """`byte_order` is `<` or `>`."""

    is_implicit: bool
    byte_order: str


def has_explicit_vr(data: bytes, at: int) -> bool:
    """Whether the element at `at` states its VR. Some files declare one encoding and use the other."""
    return data[at + 4 : at + 6] in _VRS


def read_elements(
    data: bytes, at: int, stop: int, encoding: Encoding, *, last_tags: tuple[int, int]
) -> tuple[Elements, int]:
    """Read the elements from `at` up to `stop`, and return them with the position that was reached.

    An element whose tag is in the range `last_tags` ends the reading: it is listed, but not stepped over.
    The position is beyond `stop` if the last value does not fit.
    """
    head, long_length, _ = (layout.unpack_from for layout in _LAYOUTS[encoding.byte_order])
    stated_vrs = frozenset() if encoding.is_implicit else _VRS
    (low, high), last_head = last_tags, stop - _HEAD_BYTES
    elements: Elements = {}
    while at <= last_head:
        group, number, vr, length = head(data, at)
        tag, start = group << 16 | number, at + _HEAD_BYTES
        if vr not in stated_vrs:
            vr, (length,) = b"", long_length(data, at + 4)
        elif vr in _VRS_WITH_LONG_LENGTH:
            (length,), start = long_length(data, start), start + 4
        if low <= tag <= high:
            elements[tag] = vr, start, start + length
            break
        at = start + length if length != UNDEFINED_LENGTH else _end_of_value(data, start, encoding)
        elements[tag] = vr, start, at
    return elements, at


def read_items(
    data: bytes, at: int, stop: int, encoding: Encoding
) -> tuple[list[tuple[Elements, Encoding]], int]:
    """Read a sequence's items, up to `stop` or its delimiter, and return them with the position reached."""
    items = []
    while at < stop:
        tag, length = item_head(data, at, encoding.byte_order)
        at += _HEAD_BYTES
        if tag == _SEQUENCE_END:
            break
        if tag != ITEM:
            raise ValueError("a sequence holds something other than items")
        # An item may be implicit in an explicit file, as it is in a sequence of unknown VR.
        own = encoding if has_explicit_vr(data, at) else Encoding(True, encoding.byte_order)
        item_stop = len(data) if length == UNDEFINED_LENGTH else at + length
        elements, at = read_elements(data, at, item_stop, own, last_tags=(_ITEM_END, _ITEM_END))
        if _ITEM_END in elements:
            at += _HEAD_BYTES
        elif length == UNDEFINED_LENGTH or at > len(data):
            raise EOFError
        items.append((elements, own))
    return items, at


def item_head(data: bytes, at: int, byte_order: str) -> tuple[int, int]:
    """The tag and the length of an item or a delimiter."""
    group, number, length = _LAYOUTS[byte_order][2].unpack_from(data, at)
    return group << 16 | number, length


def _end_of_value(data: bytes, start: int, encoding: Encoding) -> int:
    """The position after the delimiter that closes a value of undefined length; past the end if none does."""
    # Only a sequence can hold further delimiters. Other such values, like a compressed icon, are bytes.
    is_bytes = data[start - 8 : start - 4] in (b"OB\0\0", b"OW\0\0")
    if not is_bytes and item_head(data, start, encoding.byte_order)[0] == ITEM:
        return read_items(data, start, UNDEFINED_LENGTH, encoding)[1]
    delimiter = _LAYOUTS[encoding.byte_order][2].pack(*divmod(_SEQUENCE_END, 2**16), 0)
    found = data.find(delimiter, start)
    return (len(data) if found < 0 else found) + _HEAD_BYTES
