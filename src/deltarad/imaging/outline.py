"""A lesion's outline, carried from its mask's grid to its scan's."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deltarad.errors import InputError
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.geometry import Grid, times
from deltarad.imaging.lattice import has_lost_geometry, place
from deltarad.imaging.limits import MAX_BOX_VOXELS
from deltarad.imaging.masks.labels import Label
from deltarad.imaging.masks.regridding import reach, regrid, samples_a_voxel, volume_in_voxels
from deltarad.imaging.solid import Solid

_MAX_VOLUME_ERROR = 0.05


@dataclass(frozen=True)
class Outline:
    """The voxels of one lesion, within their tightest box on the scan's canonical grid."""

    grid: Grid
    box: Box
    inside: Mask
    steps: tuple[str, ...] = ()
    """What was done to put it there, each as a fixed phrase that a report can count."""
    doubts: tuple[str, ...] = ()

    @cached_property
    def solid(self) -> Solid:
        return Solid(self.inside)

    @cached_property
    def centroid_mm(self) -> tuple[float, ...]:
        centre = list(map(operator.add, self.solid.moments[1].tolist(), self.box.start))
        return tuple(self.grid.to_world(centre).tolist())

    @property
    def touches_edge(self) -> bool:
        return 0 in self.box.start or any(map(operator.eq, self.box.stop, self.grid.shape))

    def is_same_lesion(self, other: "Outline") -> bool:
        """Whether most of the smaller outline lies in the other."""
        return self.overlap(other) > 0.5

    def overlap(self, other: "Outline") -> float:
        """The share of the smaller one's voxels that both have."""
        both = Box(
            tuple(map(max, self.box.start, other.box.start)), tuple(map(min, self.box.stop, other.box.stop))
        )
        if min(both.shape) <= 0:
            return 0.0
        shared = self.inside[both.slices_in(self.box)] & other.inside[both.slices_in(other.box)]
        return float(shared.sum() / min(self.inside.sum(), other.inside.sum()))


def place_outline(label: Label, scan: Grid) -> Outline:
    """Put a label on the scan's grid. An error's message continues a sentence about the lesion."""
    box, mask = label.box, label.grid
    placed = place(box, source=mask, target=scan)
    if min(placed.high) < -0.5 or max(map(operator.sub, placed.low, scan.shape)) > -0.5:
        raise _outside("misses its scan", box, mask, scan)
    if has_lost_geometry(mask, scan, on_lattice=placed.on_lattice):
        raise InputError(
            f"has its scan's array shape but lies elsewhere, so one of them has lost its geometry. The mask "
            f"has {times(mask.canonical().spacing_mm)} mm voxels and spans {mask.extent()}; the scan has "
            f"{times(scan.spacing_mm)} mm voxels and spans {scan.extent()}. Save both with the spacing, "
            "origin and direction of the original scan."
        )
    if not placed.on_lattice:
        return _resampled(label, scan)
    if placed.box != placed.box.cut_to(scan.shape):
        raise _outside("lies partly outside its scan", box, mask, scan)
    _check_span(placed.box.shape)
    inside = np.ascontiguousarray(placed.turn(label.paint()))
    return Outline(scan, placed.box, inside, label.steps, label.doubts)


def _resampled(label: Label, scan: Grid) -> Outline:
    low, high, extent = reach(label, scan)
    # A coarse voxel may reach over the scan's edge, but none may lie wholly beyond it.
    if (low + extent / 2 < -0.5).any() or (high - extent / 2 > np.array(scan.shape) - 0.5).any():
        raise _outside("lies partly outside its scan", label.box, label.grid, scan)
    start, stop = np.floor(low - extent).astype(int), np.ceil(high + extent).astype(int) + 1
    around = Box(tuple(start.tolist()), tuple(stop.tolist()))
    _check_span(label.box.shape)
    _check_span(np.multiply(around.shape, samples_a_voxel(label.grid, scan)).tolist())
    box = around.cut_to(scan.shape)
    inside = regrid(label, scan, around)[box.slices_in(around)]
    if not inside.any():
        raise _outside("misses its scan", label.box, label.grid, scan)
    tight, doubts = Box.around(inside), label.doubts
    if abs(inside.sum() / volume_in_voxels(label, scan) - 1) > _MAX_VOLUME_ERROR:
        doubts += ("mask could not keep its volume on the scan's grid",)
    return Outline(
        scan,
        Box(*(tuple(map(operator.add, box.start, end)) for end in (tight.start, tight.stop))),
        np.ascontiguousarray(inside[tight.slices]),
        (*label.steps, "mask resampled to the scan's grid"),
        doubts,
    )


def _check_span(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_BOX_VOXELS:
        raise InputError(
            f"spans {times(shape)} voxels, over the limit of {MAX_BOX_VOXELS:,}. "
            "Check that it outlines one lesion."
        )


def _outside(fault: str, box: Box, mask: Grid, scan: Grid) -> InputError:
    return InputError(
        f"{fault}. The lesion spans {mask.extent(box)}, in a mask that spans {mask.extent()}; the scan spans "
        f"{scan.extent()}. Check that the mask belongs to this scan and was saved with its position."
    )


def joined(outlines: Sequence[Outline]) -> Outline:
    """The voxels of several outlines on one grid, as one."""
    box = Box.enclosing([one.box for one in outlines])
    inside = np.zeros(box.shape, dtype=np.bool_)
    for one in outlines:
        inside[one.box.slices_in(box)] |= one.inside
    return Outline(outlines[0].grid, box, inside)
