"""Any sheared volume, as from a tilted gantry, on a grid with right angles.

The slices keep their planes, so contours still lie on them, and each slides within its plane by whole pixels.
That moves a voxel by half a pixel at most. Interpolation would smooth each slice by a different amount, and
blend a lesion's rim with what lies outside its mask.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.errors import InputError
from deltarad.imaging.box import Box
from deltarad.imaging.geometry import MAX_SHEAR_COSINE, Grid
from deltarad.imaging.lattice import place
from deltarad.imaging.limits import MAX_UNSTREAMED_VOXELS
from deltarad.imaging.readers.volume import Slab, Volume

TILT_STEP = "tilted or sheared scan put on a grid with right angles"
UNSHEARED_STEP = "mask that was saved without its scan's tilt matched slice by slice"
_THICK = 1.2
_NO_MOVE = 1e-9


def straightened(scan: Volume) -> Volume:
    """The scan on a grid with right angles that holds every voxel. Empty corners repeat the scan's edge."""
    if scan.grid.axes.shear <= MAX_SHEAR_COSINE:
        return scan
    across = _slice_axis(scan)
    if across and math.prod(scan.grid.shape) > MAX_UNSTREAMED_VOXELS:
        raise InputError(f"{scan.name} is sheared, and too large to straighten. Crop it.")
    grid = _square_grid(scan.grid, across)
    return replace(
        scan,
        grid=grid,
        stored_grid=scan.grid,
        slabs=partial(_slabs, scan, grid, across),
        partial_slabs=None,
        for_statistics=partial(_without_corners, scan.grid, grid),
        steps=(*scan.steps, TILT_STEP),
        check_box=partial(_check_box, scan, grid),
    )


def _slice_axis(scan: Volume) -> int:
    """The axis across the acquired slices: the first, or in an image file one with much thicker voxels."""
    lengths = scan.grid.axes.lengths_mm
    _, middle, longest = np.argsort(lengths).tolist()
    return longest if scan.details is None and lengths[longest] > _THICK * lengths[middle] else 0


def _square_grid(sheared: Grid, across: int) -> Grid:
    order = [*(axis for axis in (2, 1, 0) if axis != across), across]
    directions, lengths = np.linalg.qr(sheared.steps_mm[order].T)
    steps = np.empty((3, 3))
    steps[order] = (directions * lengths.diagonal()).T
    to_square = sheared.steps_mm @ np.linalg.inv(steps)
    slides = np.outer(np.arange(sheared.shape[across], dtype=np.float64), to_square[across])
    phase = np.array([_clear_of_ties(slides[:, axis]) for axis in range(3)])
    corners = np.rint(Box.whole(sheared.shape).corners @ to_square - phase)
    low, high = corners.min(axis=0), corners.max(axis=0)
    shape = tuple(int(side) for side in high - low + 1)
    return Grid(shape, sheared.origin_mm + (low + phase) @ steps, steps)


def _clear_of_ties(slides: Floats) -> float:
    """The offset that leaves slides furthest from half a pixel, where a mask might round the other way."""
    fractions = np.sort(slides.round(6) % 1)
    gaps = np.diff(fractions, append=fractions[0] + 1)
    widest = gaps.round(4).argmax()
    return float(fractions[widest] + gaps[widest] / 2 - 0.5)


def _nearest(sheared: Grid, grid: Grid, index: int) -> Iterator[Ints]:
    """Along each axis of `sheared`, the nearest voxel to each pixel of one slice of `grid`."""
    corner = (grid.to_world((index, 0, 0)) - sheared.origin_mm) @ sheared.indices_per_mm
    pixels = np.indices(grid.shape[1:], sparse=True)
    for at, moves in zip(corner, (grid.steps_mm[1:] @ sheared.indices_per_mm).T, strict=True):
        # Most depend on the row alone or on the column alone, and so stay small arrays.
        terms = (indices * move for indices, move in zip(pixels, moves, strict=True) if abs(move) > _NO_MOVE)
        yield np.rint(at + sum(terms)).astype(np.intp)


def _without_corners(sheared: Grid, grid: Grid, index: int, slab: Slab) -> Slab:
    """A slice's real pixels, spread evenly over it."""
    is_real = np.ones(grid.shape[1:], dtype=np.bool_)
    for nearest, side in zip(_nearest(sheared, grid, index), sheared.shape, strict=True):
        is_real &= (nearest >= 0) & (nearest < side)
    real = slab[0][is_real]
    return real[np.arange(slab.size) * real.size // slab.size].reshape(slab.shape) if real.size else slab


def _slabs(scan: Volume, grid: Grid, across: int, wanted: Bools) -> Iterator[tuple[int, Slab]]:
    def gather(slab: Slab, first: int, index: int) -> Slab:
        slices, rows, columns = _nearest(scan.grid, grid, index)
        each_axis = zip((slices - first, rows, columns), slab.shape, strict=True)
        return np.ascontiguousarray(slab[tuple(np.clip(at, 0, side - 1) for at, side in each_axis)][None])

    if across:  # each new slice cuts through all of the file's
        whole = np.concatenate([slab for _, slab in scan.all_slabs()])
        yield from ((index, gather(whole, 0, index)) for index in np.flatnonzero(wanted).tolist())
        return
    for first, slab in scan.slabs(wanted):
        for index in (first + np.flatnonzero(wanted[first : first + len(slab)])).tolist():
            yield index, gather(slab, first, index)


def _check_box(scan: Volume, grid: Grid, box: Box) -> tuple[str, ...]:
    sheared = scan.grid.canonical()
    placed = place(box, source=grid.canonical(), target=sheared)
    # The box's own corners may jut out of the scan where the lesion does not.
    middle = np.add(placed.low, placed.high) / 2
    if (middle < -0.5).any() or (middle > np.subtract(sheared.shape, 0.5)).any():
        raise InputError(
            "lies outside the slices of its tilted scan. Check that the mask belongs to this scan."
        )
    around = Box(tuple(map(round, placed.low)), tuple(round(high) + 1 for high in placed.high))
    return scan.check_box(around.cut_to(sheared.shape))


def with_scans_shear(mask: Grid, scan: Grid) -> Grid | None:
    """The true grid of a mask that was drawn on a tilted `scan` as ITK loads it; None for any other mask.

    ITK stacks the slices straight above the first, so such a mask is right by index and wrong in space.
    """
    normal = np.cross(*scan.steps_mm[1:])
    normal *= np.sign(normal @ scan.steps_mm[0]) / np.linalg.norm(normal)
    along, across = np.linalg.norm(scan.steps_mm[0]), normal @ scan.steps_mm[0]
    for spacing, first in product((along, across), (0, scan.shape[0] - 1)):
        origin = scan.to_world((first, 0, 0)) - first * spacing * normal
        stacked = Grid(scan.shape, origin, np.vstack([spacing * normal, scan.steps_mm[1:]]))
        placed = place(Box.whole(mask.shape), source=mask, target=stacked)
        # A mask in true coordinates never has the slices' slanted distance, but a crop of it may have the
        # other.
        is_slanted = (
            spacing == along
            and along > 1.001 * across
            and np.isclose(mask.axes.lengths_mm, along, rtol=1e-4).any()
        )
        if (
            mask.axes.shear <= MAX_SHEAR_COSINE
            and placed.on_lattice
            and (is_slanted or placed.box == Box.whole(scan.shape))
        ):
            to_scan = stacked.indices_per_mm @ scan.steps_mm
            return Grid(
                mask.shape, scan.origin_mm + (mask.origin_mm - origin) @ to_scan, mask.steps_mm @ to_scan
            )
    return None
