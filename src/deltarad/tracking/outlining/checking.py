"""A prompt, checked against its scan and put into the scan's coordinates."""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid
from deltarad.tracking.outlining.channels import Marks
from deltarad.tracking.outlining.prompt import Prompt
from deltarad.tracking.outlining.search import MAX_LENGTH_MM

MIN_LENGTH_MM = 0.1
MAX_CLICKS = 100


def checked_marks(prompt: Prompt, grid: Grid) -> Marks:
    if (prompt.line is None) == (prompt.point is None):
        raise InputError("Give either a line across the lesion or a point in it, and not both.")
    if prompt.line is None:
        start = end = _place(_numbers(prompt.point, (3,), "The point must be x, y and z"), grid, "The point")
    else:
        ends = _numbers(prompt.line, (2, 3), "The line must be two points, each x, y and z")
        start, end = (_place(point, grid, "The line's end") for point in ends)
        _check_length(math.dist(start, end), "The line", "Draw it from one edge of the lesion to the other.")
    if prompt.size_hint_mm is not None:
        _check_length(prompt.size_hint_mm, "The lesion's earlier size", "Give its long axis in mm.")
    add, remove = _clicks(prompt.add, grid, "add"), _clicks(prompt.remove, grid, "remove")
    marks = Marks(start, end, add, remove, prompt.size_hint_mm if prompt.line is None else None)
    if any(math.dist(click, marks.centre) > MAX_LENGTH_MM for click in add):
        raise InputError(f"A click to add lies over {MAX_LENGTH_MM:g} mm from the lesion. Check its numbers.")
    return marks


def _numbers(given: object, shape: tuple[int, ...], rule: str) -> Floats:
    """A `shape` that begins with -1 takes any number of points, or a single one."""
    refusal = InputError(f"{rule} in mm, as finite numbers, but is {given!r:.200}.")
    try:
        numbers = np.array(given, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise refusal from error
    if shape[0] == -1 and (numbers.shape in ((0,), (3,)) or numbers.shape[1:] == (3,)):
        numbers = numbers.reshape(-1, 3)
    elif numbers.shape != shape:
        raise refusal
    if not np.isfinite(numbers).all():
        raise refusal
    return numbers


def _clicks(given: object, grid: Grid, verb: str) -> tuple[Floats, ...]:
    points = _numbers(given, (-1, 3), f"`{verb}` must be a list of points, each x, y and z")
    if len(points) > MAX_CLICKS:
        raise InputError(
            f"There are {len(points):,} clicks to {verb}, over the limit of {MAX_CLICKS}. "
            "Edit the mask in 3D Slicer or ITK-SNAP instead."
        )
    return tuple(_place(point, grid, f"The click to {verb} at") for point in points)


def _place(point: Floats, grid: Grid, name: str) -> Floats:
    indices = (point - grid.origin_mm) @ grid.indices_per_mm
    if (np.abs(indices - (np.array(grid.shape) - 1) / 2) > np.array(grid.shape) / 2 + 1e-3).any():
        raise InputError(
            f"{name} ({', '.join(f'{number:g}' for number in point)}) lies outside the scan, which spans "
            f"{grid.extent()}. Points are LPS millimetres, not voxel indices. For RAS, as 3D Slicer shows "
            "it, change the signs of x and y."
        )
    # Rounding sheds the noise that the order of a file's axes leaves in its origin.
    return np.asarray(indices.round(3) * grid.spacing_mm)


def _check_length(length_mm: float, name: str, remedy: str) -> None:
    if not MIN_LENGTH_MM <= length_mm <= MAX_LENGTH_MM:
        raise InputError(
            f"{name} is {length_mm:g} mm long, but must be {MIN_LENGTH_MM:g} to {MAX_LENGTH_MM:g} mm. "
            f"{remedy}"
        )
