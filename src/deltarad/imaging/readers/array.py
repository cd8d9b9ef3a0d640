"""Voxels that are already in memory."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Bools
from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid, times
from deltarad.imaging.readers.volume import Slab, Volume, slab_ranges


def given_spacing(spacing_mm: Any) -> tuple[float, ...] | None:
    """A caller's `spacing_mm`, as numbers."""
    if spacing_mm is None:
        return None
    with suppress(TypeError, ValueError):
        sides = tuple(np.array(spacing_mm, dtype=np.float64).tolist())
        if all(map(math.isfinite, sides)):
            return sides
    raise InputError(
        f"spacing_mm is the size of an array's voxels. Give three positive numbers (x, y, z), "
        f"not {spacing_mm!r}. To resample, set spacing_mm under [extraction]."
    )


def plain_grid(array: NDArray[Any], spacing_mm: tuple[float, ...] | None, name: str) -> Grid:
    """The grid of an array in z, y, x order, whose spacing is given as x, y, z."""
    if array.ndim != 3:
        raise InputError(f"{name} has {array.ndim} dimensions. Give a 3D array in z, y, x order.")
    if spacing_mm is None or len(spacing_mm) != 3 or min(spacing_mm) <= 0:
        raise InputError(f"{name} needs spacing_mm, as three positive numbers (x, y, z), not {spacing_mm}.")
    steps_mm = np.zeros((3, 3))
    steps_mm[2, 0], steps_mm[1, 1], steps_mm[0, 2] = spacing_mm
    return Grid(array.shape, np.zeros(3), steps_mm)


def open_array(array: NDArray[Any], grid: Grid, name: str) -> Volume:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {array.dtype} values. Give an array of real numbers.")
    if array.shape != grid.shape:
        raise InputError(
            f"{name} has {times(array.shape)} voxels, but its image has {times(grid.shape)}. "
            "An array has no position of its own, so give it the image's shape."
        )
    return Volume(name, grid, partial(array_slabs, array))


def array_slabs(array: NDArray[Any], wanted: Bools) -> Iterator[tuple[int, Slab]]:
    dtype, is_wanted = np.uint8 if array.dtype.kind == "b" else array.dtype.type, wanted.tolist()
    for slices in slab_ranges(array.shape):
        if any(is_wanted[slices]):
            yield slices.start, np.ascontiguousarray(array[slices], dtype=dtype)
