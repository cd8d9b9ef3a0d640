"""NIfTI-1 and NIfTI-2. nibabel reads the header, and the voxels are streamed."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.spatialimages import HeaderDataError

from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid
from deltarad.imaging.readers.stream import GZIP_MAGIC, Compression, StoredVoxels, open_bytes
from deltarad.imaging.readers.volume import Volume, require_one_volume

_RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; any other code means mm
_MAX_HEADER_BYTES = 2**26


def open_nifti(path: Path) -> Volume:
    with open_bytes(path, "raw") as file:
        compression: Compression = "gzip" if file.read(2) == GZIP_MAGIC else "raw"
    with open_bytes(path, compression) as stream:
        block = stream.read(Nifti2Header.sizeof_hdr)
    try:
        with np.errstate(all="ignore"):
            header = _parse(block)
            shape = require_one_volume((*header.get_data_shape(), 1)[: max(3, header["dim"][0])], str(path))
            voxels = StoredVoxels(path, shape, _dtype(header), compression, 0, _skip(header), *_scale(header))
            grid = _grid(header, shape)
    except InputError:
        raise
    except (HeaderDataError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{path} is not a readable NIfTI file ({error}). Export it again.") from None
    return Volume(str(path), grid, voxels.slabs)


def _parse(block: bytes) -> Any:
    kinds: tuple[Any, ...] = (Nifti1Header, Nifti2Header)
    for kind in kinds:
        if len(block) >= kind.sizeof_hdr:
            header = kind(block[: kind.sizeof_hdr], check=False)
            if header["magic"].item() == kind.single_magic:
                return header
    raise ValueError("it has no NIfTI header")


def _dtype(header: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = header.get_data_dtype()
    if dtype.kind not in "iuf" or dtype.itemsize > 8:
        raise ValueError("its voxels are not single real numbers")
    return dtype


def _skip(header: Any) -> int:
    offset = int(header.get_data_offset())
    if offset > _MAX_HEADER_BYTES:
        raise ValueError(f"its header claims {offset} bytes")
    return max(offset, int(header.single_vox_offset))


def _scale(header: Any) -> tuple[float, float]:
    # By way of text, a slope of 0.1 in single precision is 0.1 again.
    slope, intercept = (float(str(header[key][()])) for key in ("scl_slope", "scl_inter"))
    if slope == 0 or not math.isfinite(slope):
        return 1.0, 0.0
    return slope, intercept if math.isfinite(intercept) else 0.0


def _grid(header: Any, shape: tuple[int, ...]) -> Grid:
    if header["sform_code"] > 0 or header["qform_code"] > 0:
        if header["pixdim"][0] != -1:
            header["pixdim"][0] = 1  # the standard reads 0 as 1
        affine = header.get_sform() if header["sform_code"] > 0 else header.get_qform()
        columns = affine[:3].T * _RAS_TO_LPS
    else:
        columns = np.vstack([np.diag(np.abs(header["pixdim"][1:4])), np.zeros(3)])
    columns = columns * _MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    return Grid(shape, origin_mm=columns[3], steps_mm=columns[2::-1])
