"""NRRD, MetaImage and SimpleITK images. SimpleITK reads the header; plain layouts are then streamed."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid
from deltarad.imaging.limits import MAX_UNSTREAMED_VOXELS
from deltarad.imaging.readers.array import array_slabs
from deltarad.imaging.readers.layout import find_voxels
from deltarad.imaging.readers.volume import Slab, Volume, require_one_volume

_DTYPES = {
    getattr(sitk, f"sitk{name}"): np.dtype(name.lower())
    for name in "Int8 UInt8 Int16 UInt16 Int32 UInt32 Int64 UInt64 Float32 Float64".split()  # noqa: SIM905
}


def open_itk_image(image: Any, name: str) -> Volume:
    if not isinstance(image, sitk.Image):
        raise InputError(f"{name} is a {type(image).__name__}. Give a path, an array or a SimpleITK image.")
    grid = _grid(image, name, components=image.GetNumberOfComponentsPerPixel())
    return Volume(name, grid, lambda: _image_slabs(image, grid))


def open_itk_file(path: Path, *, nrrd: bool) -> Volume:
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if nrrd else "MetaImageIO")
    with _reading(path):
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
    grid = _grid(reader, str(path), components=reader.GetNumberOfComponents())
    if voxels := find_voxels(path, grid.shape, _DTYPES[reader.GetPixelID()], nrrd=nrrd):
        return Volume(str(path), grid, voxels.slabs)
    if math.prod(grid.shape) > MAX_UNSTREAMED_VOXELS:
        raise InputError(f"{path} is too large to read in its encoding. Save it as raw or gzip data.")

    def read_whole() -> Iterator[Slab]:
        with _reading(path):
            image = reader.Execute()
        return _image_slabs(image, grid)

    return Volume(str(path), grid, read_whole)


def _image_slabs(image: Any, grid: Grid) -> Iterator[Slab]:
    # A generator, so that the image outlives the view of its buffer.
    yield from array_slabs(sitk.GetArrayViewFromImage(image).reshape(grid.shape))


def _grid(header: Any, name: str, *, components: int) -> Grid:
    shape = require_one_volume(header.GetSize(), name, components=components)
    if header.GetPixelID() not in _DTYPES:
        raise InputError(f"{name} does not hold single real numbers. Save it as a scalar image.")
    directions = np.reshape(header.GetDirection(), (header.GetDimension(), -1))[:3, :3]
    steps = (directions * header.GetSpacing()[:3]).T[::-1]
    return Grid(shape, np.array(header.GetOrigin()[:3]), steps)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """ITK's parsers write to the process's standard error, past Python, so it is shut for the call."""
    standard_error, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    except (RuntimeError, TypeError):
        raise InputError(
            f"{path} is not a readable NRRD or MetaImage file: it is damaged, or its data file is missing. "
            "Copy or export it again."
        ) from None
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
        os.close(nowhere)
