"""One pass over a scan that keeps only the lesions' boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deltarad.imaging.box import Box
from deltarad.imaging.coarse_copy import CoarseCopier
from deltarad.imaging.geometry import Grid
from deltarad.imaging.lattice import place
from deltarad.imaging.readers.volume import Volume
from deltarad.imaging.survey import Survey

Voxels = NDArray[np.float32]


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
        np.fmax(self.values, np.float32(lowest_hu), out=self.values)
        if self.values.max() == np.inf:
            self.values[np.isinf(self.values)] = lowest_hu


def read_crops(
    scan: Volume, boxes: Sequence[Box], *, grid: Grid, survey: Survey, copier: CoarseCopier | None = None
) -> list[Crop]:
    """`boxes` are on `grid`, the scan's canonical grid. The survey is shown every slab that is read."""
    crops = [Crop(box, np.empty(box.shape, dtype=np.float32)) for box in boxes]
    in_file = [place(box, source=grid, target=scan.grid) for box in boxes]
    targets = [(placed.box, placed.turn(crop.values)) for placed, crop in zip(in_file, crops, strict=True)]
    wanted = survey.slices_needed()
    if copier:
        wanted |= copier.slices_needed()
    for box, _ in targets:
        wanted[box.slices[0]] = True
    for first, slab in scan.slabs(wanted):
        survey.add(first, scan.for_statistics(first, slab))
        if copier:
            copier.add(first, slab)
        for box, target in targets:
            start, stop = max(box.start[0], first), min(box.stop[0], first + len(slab))
            if start < stop:
                part = slab[(slice(start - first, stop - first), *box.slices[1:])]
                with np.errstate(over="ignore"):
                    target[start - box.start[0] : stop - box.start[0]] = part
    return crops
