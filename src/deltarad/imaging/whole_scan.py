"""A scan held whole in memory, for the work that looks all over it: registering, outlining and viewing."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from deltarad.errors import TooLarge
from deltarad.imaging.box import Box
from deltarad.imaging.geometry import Grid, times
from deltarad.imaging.lattice import place
from deltarad.imaging.limits import MAX_UNSTREAMED_VOXELS
from deltarad.imaging.opening import ANY_CT, open_image
from deltarad.imaging.outline import Outline
from deltarad.imaging.readers.volume import ImageChoice, Volume, fits_int16

if TYPE_CHECKING:
    import SimpleITK


@dataclass(frozen=True, eq=False)
class WholeScan:
    """`values` lie on `grid`, which is canonical. They may be a turned view of the file's array."""

    grid: Grid
    values: NDArray[Any]
    """16-bit integers or 32-bit floats, all finite. A CT's padding is as the file has it."""
    file_grid: Grid
    """The same voxels in the file's own order, which a mask must share to open in ITK-SNAP."""

    def mask_image(self, outline: Outline | None) -> "SimpleITK.Image":
        """The outline as ones among zeros, on the file's grid."""
        mask = np.zeros(self.file_grid.shape, dtype=np.uint8)
        if outline is not None:
            placed = place(outline.box, source=self.grid, target=self.file_grid)
            mask[placed.box.slices] = placed.turn(outline.inside)
        return itk_image(mask, self.file_grid)


def load_scan(source: object, choice: ImageChoice = ANY_CT) -> WholeScan:
    """Read all of an image file, a DICOM folder or archive, or a SimpleITK image."""
    return source if isinstance(source, WholeScan) else read_whole(open_image(source, None, choice))


def read_whole(scan: Volume) -> WholeScan:
    """Read every voxel, as int16 if that holds them. NaN and infinity become 0, or any lower value."""
    shape = scan.grid.shape
    if math.prod(shape) > MAX_UNSTREAMED_VOXELS:
        raise TooLarge(
            f"{scan.name} has {times(shape)} voxels, over the limit of {MAX_UNSTREAMED_VOXELS:,} for "
            "registering and outlining. Crop it, or give a series with thicker slices."
        )
    stored: NDArray[Any] = np.zeros(shape, dtype=np.int16)
    for first, slab in scan.all_slabs():
        if stored.dtype == np.int16 and not (np.can_cast(slab.dtype, np.int16) or fits_int16(slab)):
            stored = stored.astype(np.float32)
        with np.errstate(over="ignore"):
            stored[first : first + len(slab)] = slab
        if slab.dtype.kind == "f" and not np.isfinite(part := stored[first : first + len(slab)]).all():
            part[~np.isfinite(part)] = part[np.isfinite(part)].min(initial=0)
    grid = scan.grid.canonical()
    return WholeScan(grid, place(Box.whole(shape), source=scan.grid, target=grid).turn(stored), scan.grid)


def itk_image(values: NDArray[Any], grid: Grid) -> "SimpleITK.Image":
    """The array as a SimpleITK image with the grid's geometry."""
    # SimpleITK is slow to import, and most scans are read without it.
    import SimpleITK as sitk

    image, spacing = sitk.GetImageFromArray(values), np.array(grid.axes.lengths_mm[::-1])
    image.SetOrigin(grid.origin_mm.tolist())
    image.SetSpacing(spacing.tolist())
    image.SetDirection((grid.steps_mm[::-1].T / spacing).ravel().tolist())
    return image
