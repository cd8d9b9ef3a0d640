"""NIfTI-1 and NIfTI-2, as one file or as a `.hdr` and `.img` pair.

nibabel takes longer over two headers than a small lesion's features take, so the few fields that are needed
are read here, and it is the tests' oracle.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid
from deltarad.imaging.lattice import MAX_DRIFT_VOXELS
from deltarad.imaging.limits import MAX_SPACING_MM, MIN_SPACING_MM
from deltarad.imaging.readers.stream import Compression, StoredVoxels, read_start
from deltarad.imaging.readers.volume import Volume, require_one_volume

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; any other code means mm
_MAX_HEADER_BYTES = 2**26
# Near a half turn, a quaternion in single precision gives the directions to about half of this.
_MAX_DIRECTION_ERROR = 2e-3
_DATA_SUFFIXES = (".img", ".img.gz", ".IMG", ".IMG.GZ")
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
# By the header's size: its magic in one file and in a pair, where that lies, then the place and layout
# of each field of `_Header`.
_VERSIONS = {
    348: (
        (b"n+1\0", b"ni1\0"),
        344,
        {40: "8h", 70: "h", 76: "8f", 108: "f", 112: "2f", 123: "B", 252: "2h", 256: "18f"},
    ),
    540: (
        (b"n+2\0", b"ni2\0"),
        4,
        {16: "8q", 12: "h", 104: "8d", 168: "q", 176: "2d", 500: "i", 344: "2i", 352: "18d"},
    ),
}


class _Header(NamedTuple):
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


class _Geometry(NamedTuple):
    form_codes: tuple[int, int]
    forms: tuple[float, ...]
    pixdim: tuple[float, ...]
    unit_mm: float


_Rows = Sequence[tuple[float, ...]]


def open_nifti(path: Path) -> Volume:
    """Open a file by its sform, whatever its qform says."""
    return nifti_readings(path)[0]


def is_nifti_pair(path: Path) -> bool:
    """Whether it is the `.hdr` of a NIfTI pair, and not of Analyze, which has no magic and no orientation."""
    return (
        path.suffix.lower() == ".hdr"
        and _parse(read_start(path, max(_VERSIONS)).header, is_pair=True) is not None
    )


def nifti_readings(path: Path) -> list[Volume]:
    """The file as one volume; or where its two valid forms disagree, as one by each: sform, then qform."""
    block, compression, content = read_start(path, max(_VERSIONS))
    is_pair = path.suffix.lower() == ".hdr"
    try:
        if (header := _parse(block, is_pair=is_pair)) is None:
            raise ValueError("it has no NIfTI header")
        if not 1 <= header.dim[0] <= 7:
            raise ValueError(f"it claims {header.dim[0]} dimensions")
        if header.datatype[0] not in _DTYPES:
            raise ValueError("its voxels are not single real numbers")
        if not header.vox_offset[0] <= _MAX_HEADER_BYTES:
            raise ValueError(f"its header claims {header.vox_offset[0]:.0f} bytes")
        skip, dtype = (
            int(max(header.vox_offset[0], 0 if is_pair else header.size + 4)),
            np.dtype(header.byte_order + _DTYPES[header.datatype[0]]),
        )
    except ValueError as error:
        raise InputError(f"{path} is not a readable NIfTI file ({error}). Export it again.") from None
    shape = require_one_volume((*header.dim[1 : header.dim[0] + 1], 1)[: max(3, header.dim[0])], str(path))
    voxels = StoredVoxels(path, shape, dtype, compression, 0, skip, *_scale(header), content=content)
    if is_pair:
        voxels = _in_data_file(voxels)
    unit_mm = _MM_PER_UNIT.get(header.units[0] % 8, 1.0)
    grids = _grids(shape, _Geometry(header.form_codes, header.forms, header.pixdim[:4], unit_mm))
    if len(grids) == 1:
        return [Volume(str(path), grids[0], voxels.slabs)]
    return [
        Volume(
            str(path), grid, voxels.slabs, steps=(f"placed by the {form} of two NIfTI forms that disagree",)
        )
        for form, grid in zip(("sform", "qform"), grids, strict=True)
    ]


def _in_data_file(voxels: StoredVoxels) -> StoredVoxels:
    name = f"The .img file beside {voxels.path}"
    for suffix in _DATA_SUFFIXES:
        if (path := voxels.path.with_suffix(suffix)).is_file():
            compression: Compression = "gzip" if suffix.lower().endswith(".gz") else "raw"
            return replace(voxels, path=path, compression=compression, name=name, content=None)
    raise InputError(f"{name} is missing, and it holds the voxels. Copy both files, under one name.")


def _parse(block: bytes, *, is_pair: bool) -> _Header | None:
    for size, (magics, start, fields) in _VERSIONS.items():
        if len(block) >= size and block.startswith(magics if is_pair else magics[0], start):
            order = ">" if block.startswith(size.to_bytes(4, "big")) else "<"
            found = [struct.unpack_from(order + layout, block, at) for at, layout in fields.items()]
            return _Header(size, order, *found)
    return None


def _scale(header: _Header) -> tuple[float, float]:
    slope, intercept = header.slope_and_intercept
    if slope == 0 or not math.isfinite(slope):
        return 1.0, 0.0
    if header.size == min(_VERSIONS) and (slope, intercept) != (1, 0):
        # By way of text, a slope of 0.1 in single precision is 0.1 again.
        slope, intercept = float(str(np.float32(slope))), float(str(np.float32(intercept)))
    return slope, intercept if math.isfinite(intercept) else 0.0


# A mask mostly has its scan's geometry, and on the very same grid it needs no placing.
@lru_cache(maxsize=4)
def _grids(shape: tuple[int, ...], geometry: _Geometry) -> list[Grid]:
    """The grid of each valid form, or of one if they agree."""
    (qform_code, sform_code), unit = geometry.form_codes, geometry.unit_mm
    forms: list[_Rows] = []
    if sform_code > 0:
        forms.append([geometry.forms[start : start + 4] for start in (6, 10, 14)])
    if qform_code > 0:
        forms.append(_quaternion_rows(geometry))
    if not forms:
        rows = [tuple(abs(geometry.pixdim[axis + 1]) * (at == axis) for at in range(4)) for axis in range(3)]
        return [_grid(rows, shape, (unit, unit, unit))]
    if len(forms) == 2:
        # With no valid form, the first is kept to be refused for what is wrong with it.
        forms = forms[:1] if _agree(*forms) else [one for one in forms if _is_valid(one, unit)] or forms[:1]
    # NIfTI's world runs to the right and the front, and ours to the left and the back.
    return [_grid(form, shape, (-unit, -unit, unit)) for form in forms]


def _agree(sform: _Rows, qform: _Rows) -> bool:
    *steps, origin = zip(*sform, strict=True)
    *other_steps, other_origin = zip(*qform, strict=True)
    lengths = [math.hypot(*step) for step in steps]
    return math.dist(origin, other_origin) <= MAX_DRIFT_VOXELS * min(lengths) and all(
        math.dist(step, other) <= _MAX_DIRECTION_ERROR * length < math.inf
        for step, other, length in zip(steps, other_steps, lengths, strict=True)
    )


def _is_valid(form: _Rows, unit: float) -> bool:
    *steps, origin = zip(*form, strict=True)
    lengths = [math.hypot(*step) for step in steps]
    return (
        all(map(math.isfinite, origin))
        and all(MIN_SPACING_MM <= length * unit <= MAX_SPACING_MM for length in lengths)
        and bool(abs(np.linalg.det(steps)) > _MAX_DIRECTION_ERROR * math.prod(lengths))
    )


def _grid(rows: _Rows, shape: tuple[int, ...], signs: tuple[float, ...]) -> Grid:
    columns = np.array(
        [[row[at] * sign for row, sign in zip(rows, signs, strict=True)] for at in (2, 1, 0, 3)]
    )
    return Grid(shape, origin_mm=columns[3], steps_mm=columns[:3])


def _quaternion_rows(header: _Geometry) -> list[tuple[float, ...]]:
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
