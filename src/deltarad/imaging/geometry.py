"""Grids of voxels in the patient's space.

Indices are in array order, slowest axis first. World points are x, y, z in mm, towards the patient's
left, back and head. In the canonical grid the array's axes run along +z, +y and +x.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging import limits

Mask = NDArray[np.bool_]

MAX_SHEAR_COSINE = 2e-3  # about 0.1 degree: a header written with few decimals, not a tilted gantry


@dataclass(frozen=True)
class Box:
    """The voxels from `start` up to, but not including, `stop`."""

    start: tuple[int, ...]
    stop: tuple[int, ...]

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "Box":
        return cls((0, 0, 0), tuple(shape))

    @classmethod
    def around(cls, mask: Mask) -> "Box":
        """The tightest box around a mask that is not empty."""
        plane = np.asarray(mask.any(axis=0))
        lines = (mask.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0))
        used = [np.flatnonzero(line) for line in lines]
        return cls(tuple(int(axis[0]) for axis in used), tuple(int(axis[-1]) + 1 for axis in used))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(stop - start for start, stop in zip(self.start, self.stop, strict=True))

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    @cached_property
    def corners(self) -> Floats:
        """The indices of the eight corner voxels."""
        ends = [(start, stop - 1) for start, stop in zip(self.start, self.stop, strict=True)]
        return np.array(list(product(*ends)), dtype=np.float64)

    def slices_in(self, outer: "Box") -> tuple[slice, ...]:
        """Where it lies in the array of a box around it."""
        ends = zip(self.start, self.stop, outer.start, strict=True)
        return tuple(slice(start - first, stop - first) for start, stop, first in ends)

    def grown(self, margins: Sequence[int]) -> "Box":
        return Box(
            tuple(map(operator.sub, self.start, margins)), tuple(map(operator.add, self.stop, margins))
        )

    def cut_to(self, shape: Sequence[int]) -> "Box":
        return Box(tuple(max(i, 0) for i in self.start), tuple(map(min, self.stop, shape)))


@dataclass(frozen=True, eq=False)
class Grid:
    """Row `a` of `steps_mm` is the move in the world for one step along array axis `a`."""

    shape: tuple[int, ...]
    origin_mm: Floats
    steps_mm: Floats

    def to_world(self, indices: ArrayLike) -> Floats:
        return self.origin_mm + np.asarray(indices, dtype=np.float64) @ self.steps_mm

    @cached_property
    def indices_per_mm(self) -> NDArray[Any]:
        return np.linalg.inv(self.steps_mm)

    @cached_property
    def spacing_mm(self) -> tuple[float, ...]:
        """To 1e-6 mm, which sheds the noise of a header in single precision.

        Pixel sizes are often binary fractions such as 0.5703125, which sit exactly on an ordinary
        rounding tie. So the tie is moved to 7/16, half way between two such fractions.
        """
        return tuple(math.floor(math.hypot(*step) * 1e6 + 9 / 16) / 1e6 for step in self.steps_mm.tolist())

    @cached_property
    def rounded_spacing_mm(self) -> tuple[float, ...]:
        """To 1e-4 mm, which is what features see. Rounding whole numbers leaves no tie to chance."""
        return tuple((round(spacing * 1e6) + 50) // 100 / 1e4 for spacing in self.spacing_mm)

    def canonical(self) -> "Grid":
        """The same voxels, with the axes swapped and reversed to lie nearest to +z, +y and +x."""
        cosines = np.round(self.steps_mm[:, ::-1] / np.array(self.spacing_mm)[:, None], 4).tolist()

        def fit(order: tuple[int, ...]) -> tuple[float, list[float]]:
            rows = [cosines[axis] for axis in order]
            # At 45 degrees two orders fit equally; the directions themselves settle it, not the file.
            upright = [math.copysign(1, row[i]) * cosine for i, row in enumerate(rows) for cosine in row]
            return round(sum(upright[::4]), 4), upright

        order = max(permutations(range(3)), key=fit)
        signs = np.array([math.copysign(1, cosines[axis][i]) for i, axis in enumerate(order)])
        shape, steps = tuple(self.shape[axis] for axis in order), self.steps_mm[list(order)]
        origin = self.origin_mm + ((np.array(shape) - 1) * (signs < 0)) @ steps
        return Grid(shape, origin, steps * signs[:, None])

    def extent(self, box: Box | None = None) -> str:
        """Where the grid, or a box of it, lies in the world, in words."""
        return span(self.to_world((box or Box.whole(self.shape)).corners))


def span(points_mm: Floats) -> str:
    ranges = zip("xyz", points_mm.min(axis=0), points_mm.max(axis=0), strict=True)
    return ", ".join(f"{axis} {low + 0:.1f} to {high + 0:.1f}" for axis, low, high in ranges) + " mm"


def times(values: Sequence[float]) -> str:
    """A shape or spacing in array order, written x first."""
    return " × ".join(f"{value:g}" for value in reversed(values))


def check_grid(grid: Grid, name: str) -> None:
    """Refuse a header that is absurd, or whose axes are not at right angles."""
    if not (
        all(1 <= side <= limits.MAX_SIDE_VOXELS for side in grid.shape)
        and math.prod(grid.shape[1:]) <= limits.MAX_SLICE_VOXELS
        and math.prod(grid.shape) <= limits.MAX_SCAN_VOXELS
    ):
        raise InputError(
            f"{name} claims {times(grid.shape)} voxels, which is empty or beyond the limit for a scan. "
            "Its header is probably damaged: export it again, or crop it."
        )
    with np.errstate(all="ignore"):
        spacing = np.linalg.norm(grid.steps_mm, axis=1)
    sound = (spacing >= limits.MIN_SPACING_MM) & (spacing <= limits.MAX_SPACING_MM)
    if not (sound.all() and (np.abs(grid.origin_mm) < 1e6).all()):
        raise InputError(
            f"{name} has an impossible geometry: spacing {times(spacing.tolist())} mm, origin "
            f"{grid.origin_mm.tolist()}. Spacing must be {limits.MIN_SPACING_MM:g} to "
            f"{limits.MAX_SPACING_MM:g} mm: check its units, or export it again."
        )
    directions = grid.steps_mm / spacing[:, None]
    shear = np.abs(directions @ directions.T - np.eye(3)).max()
    if shear > MAX_SHEAR_COSINE:
        raise InputError(
            f"{name} is sheared by {math.degrees(math.asin(min(shear, 1))):.1f}°, as with a gantry tilt. "
            "Resample the scan and its mask to a grid with right angles first."
        )
