"""Putting a series' slices in order, and finding the grid of those that are evenly spaced."""

from collections.abc import Sequence

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.errors import InputError
from deltarad.imaging.dicom.index import Frame
from deltarad.imaging.geometry import Grid

SAME_POSITION_MM = 0.01
# Positions are written with few decimals. One missing slice moves some other by a third of a step or more.
MAX_UNEVENNESS = 0.1
_SAME_PLANE = 1e-3


def plane_steps(frame: Frame) -> Floats:
    """The moves in the world to the next row and to the next column."""
    return np.asarray(frame.orientation.reshape(2, 3)[::-1] * frame.pixel_mm[:, None])


def normal_of(frame: Frame) -> Floats:
    """The unit vector at right angles to the slice."""
    return np.cross(frame.orientation[:3], frame.orientation[3:])


def heights_of(frames: Sequence[Frame]) -> Floats:
    """Their positions in mm along the first one's normal."""
    return np.asarray(np.array([frame.position_mm for frame in frames]) @ normal_of(frames[0]))


def levels_of(heights_mm: Floats) -> Ints:
    """The rank of each height among the distinct ones."""
    order = np.argsort(heights_mm)
    levels = np.zeros(len(order), dtype=np.intp)
    levels[order[1:]] = np.cumsum(np.diff(heights_mm[order]) >= SAME_POSITION_MM)
    return levels


def distinct_slices(frames: Sequence[Frame]) -> list[Frame]:
    """The slices in order along their normal, counting a file that was copied twice as one."""
    copies = {(frame.instance, frame.number, frame.position_mm.tobytes()): frame for frame in frames}
    slices = list(copies.values())
    differs = _differences(slices)
    # Scanners put one picture across the slices into a reformatted series, to show where they lie.
    if differs.any(axis=1).sum() == 1 and differs[:, :6].any():
        del slices[differs.any(axis=1).argmax()]
    return [slices[index] for index in np.argsort(heights_of(slices), kind="stable")]


def is_even(slices: Sequence[Frame]) -> bool:
    """Whether slices that are in order lie one step apart."""
    heights = heights_of(slices)
    if len(heights) == 1:
        return True
    gaps, even = np.diff(heights), np.linspace(heights[0], heights[-1], len(heights))
    return bool(
        gaps.min() >= SAME_POSITION_MM and np.abs(heights - even).max() <= MAX_UNEVENNESS * gaps.mean()
    )


def even_grid(slices: Sequence[Frame], name: str, *, rows: int, columns: int, thickness_mm: float) -> Grid:
    """The grid of slices that are in order and even. `thickness_mm` serves only if there is one slice."""
    first, count = slices[0], len(slices)
    step = mean_step(slices) if count > 1 else normal_of(first) * thickness_mm
    grid = Grid((count, rows, columns), first.position_mm, np.vstack([step, plane_steps(first)]))
    check_aligned(slices, grid, name)
    return grid


def mean_step(slices: Sequence[Frame]) -> Floats:
    """The mean move in the world from one slice to the next."""
    return (slices[-1].position_mm - slices[0].position_mm) / (len(slices) - 1)


def check_aligned(slices: Sequence[Frame], grid: Grid, name: str) -> None:
    """Refuse slices whose pixels do not line up along the grid's first axis."""
    if _differences(slices).any():
        raise InputError(
            f"{name} mixes slices of different orientation or pixel size, so it is not one volume. "
            "Export the one reconstruction that the mask was drawn on."
        )
    if len(slices) == 1:
        return
    normal, step = normal_of(slices[0]), grid.steps_mm[0]
    offsets = np.array([frame.position_mm for frame in slices]) - grid.origin_mm
    sideways = np.linalg.norm(offsets - np.outer(offsets @ normal / (step @ normal), step), axis=1)
    if sideways.max() > slices[0].pixel_mm.min() / 2:
        raise InputError(
            f"{name} has slices that are shifted sideways by up to {sideways.max():.1f} mm, so it is not "
            "one volume. Export the one reconstruction that the mask was drawn on."
        )


def _differences(frames: Sequence[Frame]) -> Bools:
    """For each frame, which of its six cosines and two pixel sizes are not the usual ones."""
    planes = np.hstack([[frame.orientation for frame in frames], [frame.pixel_mm for frame in frames]])
    return np.asarray(np.abs(planes - np.median(planes, axis=0)) > _SAME_PLANE)
