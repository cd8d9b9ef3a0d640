"""One pass over a scan that keeps only the lesions' boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deltarad.compiled import kernel
from deltarad.imaging.box import Box
from deltarad.imaging.coarse_copy import CoarseCopier
from deltarad.imaging.geometry import Grid
from deltarad.imaging.lattice import place
from deltarad.imaging.readers.volume import Slab, Volume
from deltarad.imaging.survey import Survey

Voxels = NDArray[np.float32]
# Where part of a slice is quicker to read, this share of the lesions' slices is still read whole. The survey
# keeps about as many values as it takes from eight slices.
_SURVEYED_ONE_IN = 8


@dataclass(frozen=True)
class Crop:
    """The scan's values in a box of its canonical grid."""

    box: Box
    values: Voxels

    def within(self, box: Box) -> Voxels:
        """A view of a box that lies inside this one."""
        return self.values[box.slices_in(self.box)]

    def raise_padding(self, lowest_hu: float) -> None:
        """Set values under the floor, and any that are not numbers, to the floor, in place."""
        _raise_to(self.values, float(lowest_hu))


@kernel
def _raise_to(values: Voxels, lowest_hu: float) -> None:
    floor, (depth, rows, columns) = np.float32(lowest_hu), values.shape
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                value = values[z, y, x]
                values[z, y, x] = value if (value >= floor) & (value < np.float32(np.inf)) else floor


def read_crops(
    scan: Volume, boxes: Sequence[Box], *, grid: Grid, survey: Survey, copier: CoarseCopier | None = None
) -> list[Crop]:
    """Read the boxes, which are on `grid`, the scan's canonical grid. The survey sees every whole slab."""
    crops = [Crop(box, np.empty(box.shape, dtype=np.float32)) for box in boxes]
    in_file = [place(box, source=grid, target=scan.grid) for box in boxes]
    targets = [(placed.box, placed.turn(crop.values)) for placed, crop in zip(in_file, crops, strict=True)]
    whole = survey.slices_needed()
    if copier:
        whole |= copier.slices_needed()
    in_boxes = np.zeros(len(whole), dtype=np.bool_) if scan.partial_slabs else whole
    for box, _ in targets:
        in_boxes[box.slices[0]] = True
    if scan.partial_slabs:
        whole[np.flatnonzero(in_boxes)[::_SURVEYED_ONE_IN]] = True
        for first, slab in scan.partial_slabs(in_boxes & ~whole, [box for box, _ in targets]):
            _copy_into(targets, first, slab)
    for first, slab in scan.slabs(whole):
        survey.add(first, scan.for_statistics(first, slab))
        if copier:
            copier.add(first, slab)
        _copy_into(targets, first, slab)
    return crops


def _copy_into(targets: Sequence[tuple[Box, Voxels]], first: int, slab: Slab) -> None:
    for box, target in targets:
        start, stop = max(box.start[0], first), min(box.stop[0], first + len(slab))
        if start < stop:
            part = slab[(slice(start - first, stop - first), *box.slices[1:])]
            if part.itemsize > target.itemsize:
                with np.errstate(over="ignore"):
                    part = part.astype(target.dtype)
            target[start - box.start[0] : stop - box.start[0]] = part
