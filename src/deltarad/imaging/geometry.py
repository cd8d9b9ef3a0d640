"""Grids of voxels in the patient's space.

Indices are in array order, slowest axis first. World points are x, y, z in mm, towards the patient's
left, back and head. In the canonical grid the array's axes run along +z, +y and +x.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deltarad.arrays import Floats
from deltarad.errors import InputError, TooLarge
from deltarad.imaging import limits
from deltarad.imaging.box import Box

MAX_SHEAR_COSINE = 2e-3  # about 0.1 degree: a header written with few decimals, not a tilted gantry
# A voxel's volume over that of a box with its sides. A gantry tilts by 30 degrees at most, and this is 60.
_MIN_SQUARENESS = 0.5


class Axes:
    """What follows from a grid's steps alone. Most grids share theirs, so it is worked out once."""

    def __init__(self, steps_mm: Floats) -> None:
        self.steps_mm = steps_mm
        self.lengths_mm = [math.hypot(*step) for step in steps_mm.tolist()]

    @cached_property
    def indices_per_mm(self) -> NDArray[Any]:
        return np.linalg.inv(self.steps_mm)

    @cached_property
    def spacing_mm(self) -> tuple[float, ...]:
        """To 1e-6 mm, which sheds the noise of a header in single precision.

        Pixel sizes are often binary fractions such as 0.5703125, which sit exactly on an ordinary
        rounding tie. So the tie is moved to 7/16, half way between two such fractions.
        """
        return tuple(math.floor(length * 1e6 + 9 / 16) / 1e6 for length in self.lengths_mm)

    @cached_property
    def rounded_spacing_mm(self) -> tuple[float, ...]:
        """To 1e-4 mm, which is what features see. Rounding whole numbers leaves no tie to chance."""
        return tuple((round(spacing * 1e6) + 50) // 100 / 1e4 for spacing in self.spacing_mm)

    @cached_property
    def has_possible_spacing(self) -> bool:
        return all(limits.MIN_SPACING_MM <= length <= limits.MAX_SPACING_MM for length in self.lengths_mm)

    @cached_property
    def shear(self) -> float:
        """The largest cosine between two axes."""
        directions = self.steps_mm / np.array(self.lengths_mm)[:, None]
        (_, a, b), (_, _, c), _ = (directions @ directions.T).tolist()
        return float(max(abs(a), abs(b), abs(c)))

    @cached_property
    def upright(self) -> tuple[list[int], list[float]]:
        """The order and the signs that bring the axes nearest to +z, +y and +x."""
        cosines = (self.steps_mm[:, ::-1] / np.array(self.spacing_mm)[:, None]).round(4).tolist()

        def fit(order: tuple[int, ...]) -> float:
            return float(
                round(abs(cosines[order[0]][0]) + abs(cosines[order[1]][1]) + abs(cosines[order[2]][2]), 4)
            )

        def directions(order: tuple[int, ...]) -> list[float]:
            return [
                math.copysign(1, cosines[axis][i]) * cosine
                for i, axis in enumerate(order)
                for cosine in cosines[axis]
            ]

        fits = {order: fit(order) for order in permutations(range(3))}
        # At 45 degrees two orders fit equally; the directions themselves settle it, not the file.
        order = max((order for order in fits if fits[order] == max(fits.values())), key=directions)
        return list(order), [math.copysign(1, cosines[axis][i]) for i, axis in enumerate(order)]


@lru_cache(maxsize=256)
def _axes(steps_mm: bytes) -> Axes:
    return Axes(np.frombuffer(steps_mm).reshape(3, 3))


@dataclass(frozen=True, eq=False)
class Grid:
    """Row `a` of `steps_mm` is the move in the world for one step along array axis `a`."""

    shape: tuple[int, ...]
    origin_mm: Floats
    steps_mm: Floats

    def to_world(self, indices: ArrayLike) -> Floats:
        return self.origin_mm + np.asarray(indices, dtype=np.float64) @ self.steps_mm

    @cached_property
    def axes(self) -> Axes:
        return _axes(np.asarray(self.steps_mm, dtype=np.float64).tobytes())

    @property
    def indices_per_mm(self) -> NDArray[Any]:
        return self.axes.indices_per_mm

    @property
    def spacing_mm(self) -> tuple[float, ...]:
        return self.axes.spacing_mm

    @property
    def rounded_spacing_mm(self) -> tuple[float, ...]:
        return self.axes.rounded_spacing_mm

    def canonical(self) -> "Grid":
        """The same voxels, with the axes swapped and reversed to lie nearest to +z, +y and +x."""
        order, signs = self.axes.upright
        if order == [0, 1, 2] and min(signs) > 0:
            return self
        shape, steps = tuple(self.shape[axis] for axis in order), self.steps_mm.take(order, axis=0)
        origin = (
            self.origin_mm
            + [(side - 1) * (sign < 0) for side, sign in zip(shape, signs, strict=True)] @ steps
        )
        return Grid(shape, origin, (steps.T * signs).T)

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
    """Refuse a header that is absurd, or whose axes nearly lie in one plane."""
    if not (
        1 <= min(grid.shape) <= max(grid.shape) <= limits.MAX_SIDE_VOXELS
        and math.prod(grid.shape[1:]) <= limits.MAX_SLICE_VOXELS
        and math.prod(grid.shape) <= limits.MAX_SCAN_VOXELS
    ):
        raise TooLarge(
            f"{name} claims {times(grid.shape)} voxels, which is empty or beyond the limit for a scan. "
            "Its header is probably damaged: export it again, or crop it."
        )
    spacing, (x, y, z) = grid.axes.lengths_mm, grid.origin_mm.tolist()
    if not (grid.axes.has_possible_spacing and abs(x) < 1e6 and abs(y) < 1e6 and abs(z) < 1e6):
        raise InputError(
            f"{name} has an impossible geometry: spacing {times(spacing)} mm, origin "
            f"{grid.origin_mm.tolist()}. Spacing must be {limits.MIN_SPACING_MM:g} to "
            f"{limits.MAX_SPACING_MM:g} mm: check its units, or export it again."
        )
    is_sheared = grid.axes.shear > MAX_SHEAR_COSINE
    if is_sheared and abs(np.linalg.det(grid.steps_mm)) < _MIN_SQUARENESS * math.prod(spacing):
        raise InputError(
            f"{name} is sheared by over 60°, far more than by any gantry tilt. "
            "Its header is probably damaged: export it again."
        )
