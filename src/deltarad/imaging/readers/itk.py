"""ITK's formats, and SimpleITK images. SimpleITK reads the header; plain layouts are then streamed."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from deltarad.arrays import Bools
from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid, check_grid
from deltarad.imaging.limits import MAX_LESIONS_A_MASK, MAX_UNSTREAMED_VOXELS
from deltarad.imaging.readers.array import array_slabs
from deltarad.imaging.readers.itk_paths import reaching
from deltarad.imaging.readers.layout import in_lps_mm, read_layout
from deltarad.imaging.readers.nifti_forms import Fit, fit
from deltarad.imaging.readers.quiet import quiet_libraries
from deltarad.imaging.readers.sources import ITK_READERS, image_suffix
from deltarad.imaging.readers.volume import MaskHints, Slab, Volume, require_one_volume

# ITK, and the libraries within it, report this like any other failure.
_NO_MEMORY = re.compile(r"(failed to|couldn't|cannot) allocate|bad.alloc|[cm]alloc\b.* failed", re.IGNORECASE)
_SOUND_BUT_UNREAD = re.compile(r"number of domain axes|ScalarWithSpace")
_NO_SPACING = "its header gives no voxel size, so 1 mm is assumed"
_DTYPES = {
    getattr(sitk, f"sitk{kind}{name}"): np.dtype(name.lower())
    for name in "Int8 UInt8 Int16 UInt16 Int32 UInt32 Int64 UInt64 Float32 Float64".split()  # noqa: SIM905
    for kind in ("", "Vector")
}


def open_itk_image(image: Any, name: str) -> Volume:
    if not isinstance(image, sitk.Image):
        raise InputError(f"{name} is a {type(image).__name__}. Give a path, an array or a SimpleITK image.")
    grid = _grid(image, name, components=image.GetNumberOfComponentsPerPixel())
    return Volume(name, grid, partial(_image_slabs, image, grid.shape))


def open_itk_file(
    path: Path, hints: Callable[[], MaskHints] = MaskHints
) -> tuple[list[Volume], dict[str, str]]:
    """A volume for each layer or channel, and the notes that an NRRD file's writer left."""
    kind = ITK_READERS[image_suffix(path)]
    reader = sitk.ImageFileReader()
    reader.SetImageIO(kind)
    with _reading(path):
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
    unitless, layers = _grid(reader, str(path)), reader.GetNumberOfComponents()
    if layers > MAX_LESIONS_A_MASK:
        require_one_volume(unitless.shape, str(path), components=layers)
    shape = (*unitless.shape[:2], unitless.shape[2] * layers)
    layout = read_layout(path, kind, shape, _DTYPES[reader.GetPixelID()], layers=layers)
    grid = in_lps_mm(unitless, layout, str(path))
    check_grid(grid, str(path))
    if grid is not unitless and any(fit(mask, unitless) >= Fit.SAME_VOXELS for mask in hints().grids):
        raise InputError(
            f"{path} states units or a space that the program which wrote its mask ignored, so the two do "
            "not line up. Save the scan in mm and left-posterior-superior, and the mask with the same header."
        )
    if layout.voxels is None and math.prod(shape) > MAX_UNSTREAMED_VOXELS:
        raise InputError(f"{path} is too large to read in its encoding. Save it as .nii.gz.")

    def read_whole(wanted: Bools) -> Iterator[tuple[int, Slab]]:
        with _reading(path):
            image = reader.Execute()
        return _image_slabs(image, shape, wanted)

    def read_layer(layer: int, wanted: Bools) -> Iterator[tuple[int, Slab]]:
        for first, slab in (layout.voxels.slabs if layout.voxels else read_whole)(wanted):
            yield first, np.ascontiguousarray(slab[:, :, layer::layers])

    doubts = (_NO_SPACING,) if layout.lacks_spacing else ()
    volumes = [Volume(str(path), grid, partial(read_layer, layer), doubts=doubts) for layer in range(layers)]
    return volumes, layout.notes


def _image_slabs(image: Any, shape: tuple[int, ...], wanted: Bools) -> Iterator[tuple[int, Slab]]:
    # A generator, so that the image outlives the view of its buffer.
    yield from array_slabs(sitk.GetArrayViewFromImage(image).reshape(shape), wanted)


def _grid(header: Any, name: str, *, components: int = 1) -> Grid:
    shape = require_one_volume(header.GetSize(), name, components=components)
    if header.GetPixelID() not in _DTYPES:
        raise InputError(f"{name} does not hold single real numbers. Save it as a scalar image.")
    directions = np.reshape(header.GetDirection(), (header.GetDimension(), -1))[:3, :3]
    steps = (directions * header.GetSpacing()[:3]).T[::-1]
    return Grid(shape, np.array(header.GetOrigin()[:3]), steps)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with quiet_libraries(), reaching(path):
            yield
    except (RuntimeError, TypeError) as error:
        if _NO_MEMORY.search(str(error).replace(str(path), "")):
            raise MemoryError from None
        if _SOUND_BUT_UNREAD.search(str(error)):
            raise InputError(
                f"{path} does not say which three of its axes lie in space, and where. Save it with "
                "`space directions` and `kinds`, or as .nii.gz."
            ) from None
        raise InputError(
            f"{path} is not a readable image of the format that its suffix names: it is damaged, or its "
            "data file is missing. Copy or export it again."
        ) from None
