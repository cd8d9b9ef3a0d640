"""Scans, outlines and registrations in the form in which a viewer takes them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.imaging.box import Box
from deltarad.imaging.geometry import Grid
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.settings.modality import CT, PET, Modality
from deltarad.tracking.registration.registering import Registration

CT_WINDOWS = {
    "Soft tissue": CT.windows["soft-tissue"],
    "Lung": CT.windows["lung"],
    "Liver": (-10, 170),
    "Bone": (-500, 1300),
}
_NODE_MM = 16.0
_MOST_NODES_A_SIDE = 40


@dataclass(frozen=True)
class GridView:
    shape: tuple[int, ...]
    spacing_mm: tuple[float, ...]
    origin_mm: list[float]
    steps_mm: list[list[float]]
    indices_per_mm: list[list[float]]

    @classmethod
    def of(cls, grid: Grid) -> "GridView":
        arrays = (grid.origin_mm, grid.steps_mm, grid.indices_per_mm)
        return cls(tuple(map(int, grid.shape)), grid.spacing_mm, *(array.tolist() for array in arrays))


@dataclass(frozen=True)
class ScanView:
    grid: GridView
    unit: str
    is_integer: bool
    """Whether its slices come as 16-bit integers, or else as 32-bit floats."""
    is_inverted: bool
    windows: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Voxels:
    start: tuple[int, ...]
    shape: tuple[int, ...]
    runs: list[int]
    """The lengths outside and inside by turns, through the box in array order."""


@dataclass(frozen=True)
class Field:
    """How far a registration moves each node of a lattice: x, y and z for one node after another."""

    grid: GridView
    shifts_mm: list[float]


@dataclass(frozen=True)
class Link:
    failure: str | None
    fields: tuple[Field, Field] | None
    """From the baseline, and from the follow-up."""


def scan_view(grid: Grid, kind: Modality, whole: Callable[[], WholeScan]) -> ScanView:
    """Describe a scan to the viewer. `whole` is read only if a window must be fitted to it."""
    windows = CT_WINDOWS if kind is CT else dict(kind.windows)
    if not windows:
        sample = whole().values[::2, ::4, ::4]
        low, high = float(sample.min()), float(np.percentile(sample, 99.5))
        windows = {"Fitted": (low, high if high > low else low + 1)}
    return ScanView(GridView.of(grid), kind.unit, kind is CT, kind is PET, windows)


def slice_bytes(values: NDArray[Any], kind: Modality) -> bytes:
    """A slice's values row by row, as 16-bit integers for CT and otherwise as 32-bit floats."""
    if kind is CT and values.dtype != np.int16:
        values = values.astype(np.float32).round().clip(-(2**15), 2**15 - 1)
    return values.astype("<i2" if kind is CT else "<f4", copy=False).tobytes()


def voxels_of(outline: Outline) -> Voxels:
    changes = np.flatnonzero(np.diff(outline.inside.ravel(), prepend=False, append=False))
    start, shape = (tuple(map(int, values)) for values in (outline.box.start, outline.box.shape))
    return Voxels(start, shape, np.diff(changes, prepend=0).tolist())


def link_of(registration: Registration, baseline: Grid, followup: Grid) -> Link:
    if registration.failure:
        return Link(registration.failure, None)
    fields = []
    for grid, carry in ((baseline, registration.map_points), (followup, registration.map_back)):
        lattice = _lattice_over(grid)
        points = lattice.to_world(np.indices(lattice.shape).reshape(3, -1).T)
        fields.append(Field(GridView.of(lattice), (carry(points) - points).round(1).ravel().tolist()))
    return Link(None, (fields[0], fields[1]))


def _lattice_over(grid: Grid) -> Grid:
    last = np.maximum(Box.whole(grid.shape).corners[-1], 1)
    cells = np.ceil(last * grid.spacing_mm / _NODE_MM).clip(1, _MOST_NODES_A_SIDE)
    return Grid(tuple(int(one) + 1 for one in cells), grid.origin_mm, grid.steps_mm * (last / cells)[:, None])
