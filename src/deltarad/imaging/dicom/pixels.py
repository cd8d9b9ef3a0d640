"""One frame's stored values, from uncompressed, run-length encoded or JPEG pixel data."""

import math
import re
import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from deltarad.errors import InputError
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.elements import ITEM, item_head
from deltarad.imaging.dicom.files import BIG_ENDIAN, DEFLATED, EXPLICIT, IMPLICIT, PIXEL_KEYWORDS
from deltarad.imaging.dicom.index import Frame
from deltarad.imaging.dicom.jpeg2000.codestream import Window, thinned
from deltarad.imaging.readers.quiet import quiet_libraries
from deltarad.imaging.readers.volume import Slab

_RLE = "1.2.840.10008.1.2.5"
# imagecodecs' decoder for each transfer syntax. Of pydicom's own decoders for lossless JPEG one is under the
# GPL, and the other brings the process down on a damaged file.
_CODECS = {
    f"1.2.840.10008.1.2.4.{number}": codec
    for codec, numbers in {
        "jpeg8_decode": (50, 51, 57, 70),
        "jpegls_decode": (80, 81),
        "jpeg2k_decode": (90, 91, 92, 93, 201, 202, 203),
    }.items()
    for number in numbers
}
_START_OF_IMAGE = re.compile(rb"\xff\xd8\xff|\xff\x4f\xff\x51|\0\0\0\x0cjP")
_END_OF_IMAGE = b"\xff\xd9"
# The markers that begin a frame's header, and how many bytes after them it gives its precision.
_JPEG_2000_SIZE, _JPEG_LS_FRAME = (b"\xff\x4f\xff\x51", 42), (b"\xff\xf7\x00\x0b", 4)
# So that a file of many frames has its fragments found once.
_FRAGMENTS = WeakKeyDictionary[Dataset, list[list[memoryview]]]()


def slice_shape(dataset: Dataset) -> tuple[int, int]:
    """The rows and the columns of each frame."""
    return dataset.integer("Rows"), dataset.integer("Columns")


def is_jpeg_2000(dataset: Dataset) -> bool:
    """Whether the pixels are in JPEG 2000, the one encoding of which a part is quicker to decode."""
    return _CODECS.get(dataset.syntax) == "jpeg2k_decode"


def decode_frame(dataset: Dataset, frame: Frame, windows: Sequence[Window] = ()) -> Slab:
    """The frame's stored values, as rows and columns. The array may be a read-only view of the file.

    If `windows` are given, the values outside them may be wrong.
    """
    if dataset.integer("SamplesPerPixel", 1) != 1:
        raise InputError(f"{frame.member} holds colour pictures, not a scan. Remove it.")
    _check_high_bit(dataset, frame)
    if dataset.syntax in _CODECS:
        return _decode_jpeg(dataset, _compressed_frame(dataset, frame.number), windows)
    if dataset.syntax == _RLE:
        return _decode_rle(dataset, _compressed_frame(dataset, frame.number))
    if dataset.syntax not in (IMPLICIT, EXPLICIT, DEFLATED, BIG_ENDIAN):
        raise InputError(f"{frame.member} has a compression that is not supported. Export it uncompressed.")
    return _read_uncompressed(dataset, frame.number)


def _check_high_bit(dataset: Dataset, frame: Frame) -> None:
    """Refuse values that are not in the lowest bits of each pixel, where PS3.5, 8.1.1 puts them."""
    bits = dataset.integer("BitsStored", 0)
    if bits and (high_bit := dataset.integer("HighBit", bits - 1)) != bits - 1:
        raise InputError(
            f"{frame.member} has HighBit {high_bit} with BitsStored {bits}, where DICOM requires {bits - 1}, "
            "so its values could be misread. Export it again from the scanner or the PACS."
        )


def _read_uncompressed(dataset: Dataset, number: int) -> Slab:
    keyword = next(keyword for keyword in PIXEL_KEYWORDS if keyword in dataset)
    (vr, start, stop), bits = dataset.span(keyword), dataset.integer("BitsAllocated")
    data, shape = memoryview(dataset.data)[start:stop], slice_shape(dataset)
    count, order = math.prod(shape), dataset.encoding.byte_order
    if 8 * len(data) < bits * count * _frame_count(dataset):
        raise EOFError
    if order == ">" and vr == b"OW" and bits <= 8:
        data = np.frombuffer(data, np.uint16).byteswap().data.cast("B")
    if bits == 1:  # such frames follow each other with no padding
        first, skip = divmod(number * count, 8)
        packed = np.frombuffer(data, np.uint8, math.ceil((skip + count) / 8), first)
        return np.unpackbits(packed, bitorder="little")[skip : skip + count].reshape(shape)
    dtype = np.dtype(f"{'u' if keyword == 'PixelData' else 'f'}{bits / 8:g}")
    pixels = np.frombuffer(data, f"{order}{dtype.char}", count, number * count * dtype.itemsize)
    pixels = pixels.astype(dtype, copy=False).reshape(shape)
    return pixels if dtype.kind == "f" else _used_bits(pixels, dataset.integer("BitsStored"), dataset)


def _used_bits(pixels: Slab, bits: int, dataset: Dataset) -> Slab:
    """Keep the lowest `bits` of unsigned pixels. The highest of them is the sign, if the header has one."""
    spare = 8 * pixels.itemsize - bits
    if spare < 0 or bits < 1:
        raise ValueError("the stored bits do not fit in those allocated")
    dtype = f"{'i' if dataset.integer('PixelRepresentation') else 'u'}{pixels.itemsize}"
    return np.asarray((pixels << spare).view(dtype) >> spare) if spare else pixels.view(dtype)


def _frame_count(dataset: Dataset) -> int:
    return dataset.integer("NumberOfFrames", 1) or 1


def _compressed_frame(dataset: Dataset, number: int) -> bytes:
    if dataset not in _FRAGMENTS:
        _FRAGMENTS[dataset] = _fragments_by_frame(dataset)
    return b"".join(_FRAGMENTS[dataset][number])


def _fragments_by_frame(dataset: Dataset) -> list[list[memoryview]]:
    """A frame may be split over several fragments, and the table of offsets is optional (PS3.5, A.4)."""
    _offsets, *fragments = _pixel_items(dataset)
    if (count := _frame_count(dataset)) == 1:
        return [fragments]
    if count == len(fragments):
        return [[fragment] for fragment in fragments]
    firsts = [at for at, fragment in enumerate(fragments) if _START_OF_IMAGE.match(fragment)]
    if len(firsts) != count:
        raise ValueError("the fragments do not make up the frames")
    return [fragments[first:stop] for first, stop in pairwise([*firsts, len(fragments)])]


def _pixel_items(dataset: Dataset) -> Iterator[memoryview]:
    _, at, stop = dataset.span("PixelData")
    while at < stop:
        tag, length = item_head(dataset.data, at, "<")
        if tag != ITEM:
            return
        at += 8 + length
        yield memoryview(dataset.data)[at - length : at]


def _decode_rle(dataset: Dataset, data: bytes) -> Slab:
    """Each byte of a pixel has a segment of its own, the most significant first (PS3.5, annex G)."""
    import imagecodecs

    shape, width = slice_shape(dataset), math.ceil(dataset.integer("BitsAllocated") / 8)
    count, *offsets = struct.unpack_from("<16L", data)
    if count != width:
        raise ValueError("the segments do not make up the pixels")
    pixels = np.empty((math.prod(shape), width), np.uint8)
    for byte, (start, stop) in enumerate(pairwise([*offsets[:count], len(data)])):
        segment = imagecodecs.packbits_decode(data[start:stop])
        pixels[:, -1 - byte] = np.frombuffer(segment, np.uint8, len(pixels))
    return _used_bits(pixels.view(f"<u{width}").reshape(shape), dataset.integer("BitsStored"), dataset)


def _decode_jpeg(dataset: Dataset, data: bytes, windows: Sequence[Window]) -> Slab:
    import imagecodecs

    # Padding may follow the end. With no end, the JPEG decoder would fill in what is missing.
    data = data[: data.rindex(_END_OF_IMAGE) + len(_END_OF_IMAGE)]
    shape, width = slice_shape(dataset), math.ceil(dataset.integer("BitsAllocated") / 8)
    codec, bits_stored = _CODECS[dataset.syntax], dataset.integer("BitsStored")
    if windows and is_jpeg_2000(dataset) and not _sign_depends_on_all(data, dataset):
        data = thinned(data, shape, windows)
    with quiet_libraries():
        # Into room for the header's size, so that a stream that claims more takes no memory.
        pixels = getattr(imagecodecs, codec)(data, out=bytearray(math.prod(shape) * width)).reshape(shape)
    bits = _precision(data, codec, pixels, bits_stored)
    return _used_bits(pixels.astype(f"u{width}", copy=False), bits, dataset)


def _stated_precision(data: bytes, marker: bytes, offset: int) -> int:
    return data[data.index(marker) + offset]


def _sign_depends_on_all(data: bytes, dataset: Dataset) -> bool:
    """Whether `_precision` needs the highest value of a JPEG 2000 frame to tell which bit is the sign."""
    is_wider_and_unsigned = dataset.integer("BitsStored") <= _stated_precision(data, *_JPEG_2000_SIZE) < 0x80
    return is_wider_and_unsigned and bool(dataset.integer("PixelRepresentation"))


def _precision(data: bytes, codec: str, pixels: Slab, bits_stored: int) -> int:
    """The bits that count. Where the stream's precision is not the header's, it decides (PS3.5, 8.2.4)."""
    if codec == "jpeg8_decode":
        return bits_stored
    stated = _stated_precision(data, *(_JPEG_2000_SIZE if codec == "jpeg2k_decode" else _JPEG_LS_FRAME))
    if codec == "jpegls_decode":
        return min(stated, bits_stored)
    precision = (stated & 0x7F) + 1
    # A wider stream with no sign may hold just the stored bits, the sign among them.
    fits_header = pixels.dtype.kind == "u" and int(pixels.max()) < 2**bits_stored
    return min(precision, bits_stored) if fits_header else precision
