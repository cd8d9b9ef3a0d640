"""One frame's stored values.

The JPEG family goes to imagecodecs. Of pydicom's own decoders for lossless JPEG one is under the GPL, and
the other brings the process down on a damaged file.
"""

import math

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.decoders.base import get_decoder

from deltarad.errors import InputError
from deltarad.imaging.dicom.index import Frame
from deltarad.imaging.readers.quiet import quiet_libraries
from deltarad.imaging.readers.volume import Slab

_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}
_END_OF_IMAGE = b"\xff\xd9"


def decode_frame(dataset: Dataset, frame: Frame) -> Slab:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in _CODECS:
        return _decompress(dataset, frame.number, _CODECS[syntax])
    if syntax not in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        raise InputError(f"{frame.member} has a compression that is not supported. Export it uncompressed.")
    if dataset.BitsAllocated == 1 and syntax != uid.RLELossless:
        return _unpack_bits(dataset, frame.number)
    return get_decoder(syntax).as_array(dataset, index=frame.number)[0]


def _unpack_bits(dataset: Dataset, number: int) -> Slab:
    """Frames of single bits follow each other with no padding, which pydicom 3.0 does not allow for."""
    count = dataset.Rows * dataset.Columns
    start, skip = divmod(number * count, 8)
    packed = np.frombuffer(dataset.PixelData, np.uint8, math.ceil((skip + count) / 8), start)
    return np.unpackbits(packed, bitorder="little")[skip : skip + count].reshape(dataset.Rows, -1)


def _decompress(dataset: Dataset, number: int, codec: str) -> Slab:
    import imagecodecs

    data = get_frame(dataset.PixelData, number, number_of_frames=int(dataset.get("NumberOfFrames") or 1))
    if _END_OF_IMAGE not in data[-8:]:  # the JPEG decoder would fill in what is missing
        raise ValueError("the frame is cut short")
    shape, width = (dataset.Rows, dataset.Columns), math.ceil(dataset.BitsAllocated / 8)
    with quiet_libraries():
        # Into room for the header's size, so that a stream that claims more takes no memory.
        pixels = getattr(imagecodecs, codec)(data, out=bytearray(math.prod(shape) * width)).reshape(shape)
    # Only the stored bits count, and the highest of them is the sign, of which JPEG knows nothing.
    spare = 8 * width - dataset.BitsStored
    kind = "i" if dataset.PixelRepresentation else "u"
    return np.asarray((pixels.astype(f"u{width}") << spare).view(f"{kind}{width}") >> spare)
