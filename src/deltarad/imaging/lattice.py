"""Moving boxes and arrays between two grids whose voxels coincide in the world."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.imaging.geometry import Box, Grid

# Headers with rounded spacing drift by a fraction of a voxel over a scan; half a voxel is a real shift.
MAX_DRIFT_VOXELS = 0.25
MAX_STEP_ERROR = 0.01


@dataclass(frozen=True)
class Placement:
    """Where a box of one grid lies on another, and how to turn its array to match."""

    box: Box
    source_axes: tuple[int, ...]
    signs: tuple[int, ...]

    def turn(self, array: NDArray[Any]) -> NDArray[Any]:
        return array.transpose(self.source_axes)[tuple(slice(None, None, sign) for sign in self.signs)]


def corners_on(target: Grid, box: Box, source: Grid) -> NDArray[Any]:
    """The corner voxels of a box of `source`, as fractional indices of `target`."""
    return np.asarray((source.to_world(box.corners) - target.origin_mm) @ target.indices_per_mm)


def on_lattice(box: Box, *, source: Grid, target: Grid) -> bool:
    """Whether the voxels of a box of `source` fall one for one on those of `target`, or its extension."""
    steps = source.steps_mm @ target.indices_per_mm
    whole = np.rint(steps)
    if np.abs(steps - whole).max() > MAX_STEP_ERROR or not np.array_equal(whole @ whole.T, np.eye(3)):
        return False
    corners = corners_on(target, box, source)
    expected = np.rint(corners[0]) + (box.corners - box.start) @ whole
    return bool(np.abs(corners - expected).max() <= MAX_DRIFT_VOXELS)


def place(box: Box, *, source: Grid, target: Grid) -> Placement:
    """Carry a box to a grid on the same lattice."""
    steps = np.rint(source.steps_mm @ target.indices_per_mm)
    corners = np.rint(corners_on(target, box, source)).astype(np.int64)
    return Placement(
        Box(tuple(corners.min(axis=0).tolist()), tuple((corners.max(axis=0) + 1).tolist())),
        source_axes=tuple(np.abs(steps).argmax(axis=0).tolist()),
        signs=tuple(int(sign) for sign in steps.sum(axis=0)),
    )
