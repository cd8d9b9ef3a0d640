"""NIfTI-1 and NIfTI-2.

nibabel takes longer over two headers than a small lesion's features take, so the few fields that are needed
are read here, and it is the tests' oracle.
"""

import math
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid
from deltarad.imaging.readers.stream import StoredVoxels, read_start
from deltarad.imaging.readers.volume import Volume, require_one_volume

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; any other code means mm
_MAX_HEADER_BYTES = 2**26
_DTYPES = {
    2: "u1",
    4: "i2",
    8: "i4",
    16: "f4",
    64: "f8",
    256: "i1",
    512: "u2",
    768: "u4",
    1024: "i8",
    1280: "u8",
}
# By the header's size: its magic and where that lies, then the place and layout of each field of `_Header`.
_VERSIONS = {
    348: (b"n+1\0", 344, {40: "8h", 70: "h", 76: "8f", 108: "f", 112: "2f", 123: "B", 252: "2h", 256: "18f"}),
    540: (b"n+2\0", 4, {16: "8q", 12: "h", 104: "8d", 168: "q", 176: "2d", 500: "i", 344: "2i", 352: "18d"}),
}


@dataclass(frozen=True)
class _Header:
    size: int
    byte_order: str
    dim: tuple[int, ...]
    datatype: tuple[int]
    pixdim: tuple[float, ...]
    vox_offset: tuple[float]
    slope_and_intercept: tuple[float, float]
    units: tuple[int]
    form_codes: tuple[int, int]
    forms: tuple[float, ...]
    """The quaternion's b, c and d, its offset, and the three rows of the sform."""


def open_nifti(path: Path) -> Volume:
    block, compression = read_start(path, max(_VERSIONS))
    try:
        header = _parse(block)
        if not 1 <= header.dim[0] <= 7:
            raise ValueError(f"it claims {header.dim[0]} dimensions")
        if header.datatype[0] not in _DTYPES:
            raise ValueError("its voxels are not single real numbers")
        if not header.vox_offset[0] <= _MAX_HEADER_BYTES:
            raise ValueError(f"its header claims {header.vox_offset[0]:.0f} bytes")
        skip, dtype = (
            int(max(header.vox_offset[0], header.size + 4)),
            np.dtype(header.byte_order + _DTYPES[header.datatype[0]]),
        )
    except ValueError as error:
        raise InputError(f"{path} is not a readable NIfTI file ({error}). Export it again.") from None
    shape = require_one_volume((*header.dim[1 : header.dim[0] + 1], 1)[: max(3, header.dim[0])], str(path))
    voxels = StoredVoxels(path, shape, dtype, compression, 0, skip, *_scale(header))
    return Volume(str(path), _grid(header, shape), voxels.slabs)


def _parse(block: bytes) -> _Header:
    for size, (magic, place, fields) in _VERSIONS.items():
        if len(block) >= size and block.startswith(magic, place):
            order = ">" if block.startswith(size.to_bytes(4, "big")) else "<"
            return _Header(
                size, order, *(struct.unpack_from(order + layout, block, at) for at, layout in fields.items())
            )
    raise ValueError("it has no NIfTI header")


def _scale(header: _Header) -> tuple[float, float]:
    slope, intercept = header.slope_and_intercept
    if slope == 0 or not math.isfinite(slope):
        return 1.0, 0.0
    if header.size == min(_VERSIONS) and (slope, intercept) != (1, 0):
        # By way of text, a slope of 0.1 in single precision is 0.1 again.
        slope, intercept = float(str(np.float32(slope))), float(str(np.float32(intercept)))
    return slope, intercept if math.isfinite(intercept) else 0.0


def _grid(header: _Header, shape: tuple[int, ...]) -> Grid:
    (has_qform, has_sform), unit = header.form_codes, _MM_PER_UNIT.get(header.units[0] % 8, 1.0)
    # NIfTI's world runs to the right and the front, and ours to the left and the back.
    signs = (-unit, -unit, unit)
    if has_sform > 0:
        rows = [header.forms[start : start + 4] for start in (6, 10, 14)]
    elif has_qform > 0:
        rows = _quaternion_rows(header)
    else:
        rows = [tuple(abs(header.pixdim[at + 1]) * (at == axis) for at in range(4)) for axis in range(3)]
        signs = (unit, unit, unit)
    columns = np.array(
        [[row[at] * sign for row, sign in zip(rows, signs, strict=True)] for at in (2, 1, 0, 3)]
    )
    return Grid(shape, origin_mm=columns[3], steps_mm=columns[:3])


def _quaternion_rows(header: _Header) -> list[tuple[float, ...]]:
    b, c, d = header.forms[:3]
    square = b * b + c * c + d * d
    # As in the standard's own library: so near a half turn, what is left over is rounding error.
    a, norm = (math.sqrt(1 - square), 1.0) if 1 - square > 1e-7 else (0.0, square)
    rotation = [
        (a * a + b * b - c * c - d * d, 2 * (b * c - a * d), 2 * (b * d + a * c)),
        (2 * (b * c + a * d), a * a + c * c - b * b - d * d, 2 * (c * d - a * b)),
        (2 * (b * d - a * c), 2 * (c * d + a * b), a * a + d * d - b * b - c * c),
    ]
    x, y, z = (abs(size) / norm for size in header.pixdim[1:4])
    z *= -1 if header.pixdim[0] < 0 else 1
    return [
        (row[0] * x, row[1] * y, row[2] * z, at) for row, at in zip(rotation, header.forms[3:6], strict=True)
    ]
