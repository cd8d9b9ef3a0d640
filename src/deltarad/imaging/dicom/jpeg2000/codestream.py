"""Emptying the code-blocks of a JPEG 2000 codestream that lie away from the lesions (ITU-T T.800, A and B).

A pixel depends only on the wavelet coefficients near it, and the decoder spends nothing on an empty block.
OpenJPEG can decode an area, but no package that installs by pip alone offers that.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from deltarad.imaging.dicom.jpeg2000.packets import Subband, read_packet, write_packet

Window = tuple[slice, ...]
"""Rows and columns."""

_START, _TILE, _DATA, _END = b"\xff\x4f", b"\xff\x90", b"\xff\x93", b"\xff\xd9"
_SIZE, _CODING, _QUANTISATION = b"\xff\x51", b"\xff\x52", b"\xff\x5c"
# Comments, and tables of the lengths of tiles and of packets.
_DISPENSABLE = (b"\xff\x64", b"\xff\x55", b"\xff\x57", b"\xff\x58")
# Bypass, termination at each pass, and the high-throughput coders: all split a block's data otherwise.
_OTHER_BLOCK_STYLES = 0b11000101
_MOST_LAYERS = 100
_FILTER_REACH = 2
"""The coefficients on either side that a pixel depends on at each level, for the longer, 9-7 filter."""


@dataclass(frozen=True)
class _Coding:
    is_layer_by_layer: bool
    layers: int
    levels: int
    block_shape: tuple[int, int]


def thinned(data: bytes, shape: tuple[int, int], windows: Sequence[Window]) -> bytes:
    """Return a codestream that decodes to the same pixels within the windows, and to any outside them.

    Only the usual layout is thinned, with one component, tile and precinct. Any other stream comes back
    as it is, and so does a damaged one, for the decoder to judge.
    """
    try:
        segments, packets = _split(data)
        _check_size(segments[_SIZE], shape)
        coding = _read_coding(segments[_CODING])
        resolutions = _read_packets(packets, shape, coding)
    except (ValueError, LookupError, struct.error):
        return data
    _empty_blocks_outside(resolutions, windows, coding.block_shape)
    packets = b"".join(map(write_packet, resolutions))
    segments[_CODING] = segments[_CODING][:6] + struct.pack(">H", 1) + segments[_CODING][8:]  # one layer
    tile = _TILE + struct.pack(">HHLBB", 10, 0, 14 + len(packets), 0, 1) + _DATA
    return b"".join([_START, *segments.values(), tile, packets, _END])


def _split(data: bytes) -> tuple[dict[bytes, bytes], bytes]:
    """The marker segments that the decoder needs, by their markers; and the packets."""
    segments, at = {}, len(_START)
    while (marker := data[at : at + 2]) != _DATA:
        stop = at + 2 + struct.unpack_from(">H", data, at + 2)[0]
        if marker in segments or marker not in (_SIZE, _CODING, _QUANTISATION, _TILE, *_DISPENSABLE):
            raise ValueError("an unusual marker")
        if marker not in _DISPENSABLE:
            segments[marker] = data[at:stop]
        at = stop
    del segments[_TILE]
    if not (data.startswith(_START) and data.endswith(_END)):
        raise ValueError("no bare codestream")
    return segments, data[at + len(_DATA) : -len(_END)]


def _check_size(segment: bytes, shape: tuple[int, int]) -> None:
    columns, rows, x, y, tile_columns, tile_rows, tile_x, tile_y, components, _, *steps = struct.unpack_from(
        ">8LH3B", segment, 6
    )
    is_one_tile = tile_rows >= rows and tile_columns >= columns and not any((x, y, tile_x, tile_y))
    if not (is_one_tile and (rows, columns) == shape and components == 1 and steps == [1, 1]):
        raise ValueError("not one tile of the slice's size")


def _read_coding(segment: bytes) -> _Coding:
    style, progression, layers, _, levels, width, height, block_style = struct.unpack_from(
        ">BBHBBBBB", segment, 4
    )
    if style or block_style & _OTHER_BLOCK_STYLES or layers > _MOST_LAYERS:
        raise ValueError("precincts, markers between packets, or an unusual coder")
    # With one component and precinct, the other four progressions all go resolution by resolution.
    return _Coding(progression == 0, layers, levels, (2 ** (height + 2), 2 ** (width + 2)))


def _read_packets(packets: bytes, shape: tuple[int, int], coding: _Coding) -> list[list[Subband]]:
    """The subbands of each resolution, from the lowest up."""

    def subband(rows: int, columns: int) -> Subband:
        return Subband(math.ceil(rows / coding.block_shape[0]), math.ceil(columns / coding.block_shape[1]))

    (rows, columns), resolutions = shape, list[list[Subband]]()
    for _ in range(coding.levels):
        high_rows, high_columns = rows // 2, columns // 2
        rows, columns = rows - high_rows, columns - high_columns
        sizes = (rows, high_columns), (high_rows, columns), (high_rows, high_columns)
        resolutions.insert(0, [subband(*size) for size in sizes])
    resolutions.insert(0, [subband(rows, columns)])
    order, at = list(product(resolutions, range(coding.layers))), 0
    if coding.is_layer_by_layer:
        order.sort(key=lambda pair: pair[1])
    for subbands, layer in order:
        at = read_packet(packets, at, subbands, layer)
    if at != len(packets):
        raise ValueError("the packets do not fill the tile")
    return resolutions


def _empty_blocks_outside(
    resolutions: list[list[Subband]], windows: Sequence[Window], block_shape: tuple[int, int]
) -> None:
    """The lowest resolution is kept whole."""
    ends = [[(side.start, side.stop - 1) for side in window] for window in windows]
    for subbands in reversed(resolutions[1:]):
        ends = [[(low // 2 - _FILTER_REACH, high // 2 + _FILTER_REACH) for low, high in one] for one in ends]
        needed = set[tuple[int, ...]]()
        for one in ends:
            sides = zip(one, block_shape, strict=True)
            needed.update(product(*(range(low // size, high // size + 1) for (low, high), size in sides)))
        for block in (block for subband in subbands for block in subband.blocks):
            if (block.row, block.column) not in needed:
                block.passes = 0
