"""A mask as runs of equal voxels along its rows, which is all that is kept of the file."""

import math
import operator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.compiled import kernel
from deltarad.errors import InputError
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.geometry import Grid
from deltarad.imaging.limits import MAX_MASK_RUNS, MAX_MASK_VALUES
from deltarad.imaging.readers.volume import Slab, Volume
from deltarad.imaging.solid import locate

# Labels that were scaled to fill 8 bits miss their whole numbers by this much. The background is nearly
# exact, and must be told from a label of 1/255.
_LABEL_RESIDUE, _BACKGROUND_RESIDUE = 0.02, 1e-3
# With more values than this, and most runs one voxel long, a file is no label map.
_MANY_VALUES = 16


class LooksLikeScan(InputError):
    pass


@dataclass(frozen=True)
class Label:
    """The runs of one value, in reading order: each one's slice, row, first column and stop."""

    value: float
    grid: Grid
    runs: Ints
    steps: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def voxels(self) -> int:
        return int((self.runs[:, 3] - self.runs[:, 2]).sum())

    @cached_property
    def box(self) -> Box:
        return Box(*_bounds(self.runs))

    def length_mm(self) -> float:
        return float(max(map(operator.mul, self.box.shape, self.grid.spacing_mm)))

    def paint(self) -> Mask:
        """The label's voxels within its box."""
        inside = np.zeros(self.box.shape, dtype=np.bool_)
        _paint(self.runs, self.box.start, inside)
        return inside

    def paint_within(self, box: Box) -> Mask:
        """Its voxels within any box."""
        runs = self.runs[
            ((self.runs[:, :2] >= box.start[:2]) & (self.runs[:, :2] < box.stop[:2])).all(axis=1)
        ]
        runs[:, 2:] = runs[:, 2:].clip(box.start[2], box.stop[2])
        inside = np.zeros(box.shape, dtype=np.bool_)
        _paint(runs, box.start, inside)
        return inside


@kernel
def _bounds(runs: Ints) -> tuple[tuple[int, ...], tuple[int, ...]]:
    top, bottom, left, right = runs[0, 1], runs[0, 1], runs[0, 2], runs[0, 3]
    for run in range(len(runs)):
        top, bottom = min(top, runs[run, 1]), max(bottom, runs[run, 1])
        left, right = min(left, runs[run, 2]), max(right, runs[run, 3])
    return (runs[0, 0], top, left), (runs[-1, 0] + 1, bottom + 1, right)


@kernel
def _paint(runs: Ints, start: tuple[int, ...], inside: Mask) -> None:
    for run in range(len(runs)):
        z, y = runs[run, 0] - start[0], runs[run, 1] - start[1]
        for x in range(np.uint64(runs[run, 2] - start[2]), np.uint64(runs[run, 3] - start[2])):
            inside[z, y, x] = True


def read_labels(mask: Volume, *, snap: bool = True) -> dict[str, Label]:
    """Every label of a mask by name, in ascending order. With `snap`, rounding residue is taken off."""
    parts, distinct, is_snapped = _read_runs(mask, snap=snap)
    if not distinct:
        # With no label beside them, tiny values are no residue: the one label may be 1/65535.
        return read_labels(mask, snap=False) if is_snapped else {}
    steps = (*mask.steps, *(["mask's values rounded to whole labels"] if is_snapped else []))
    label = partial(Label, grid=mask.grid, steps=steps, doubts=mask.doubts)
    runs, values = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    if len(distinct) > _MANY_VALUES and np.median(runs[:, 3] - runs[:, 2]) == 1:
        raise _not_a_mask(mask, distinct)
    if len(distinct) == 1:
        (value,) = distinct
        return {"1" if value == 255 or value % 1 else str(int(value)): label(value, runs=runs)}
    return {str(int(value)): label(value, runs=runs[values == value]) for value in sorted(distinct)}


def _read_runs(mask: Volume, *, snap: bool) -> tuple[list[tuple[Ints, Floats]], set[float], bool]:
    """Each slab's runs with their values, the distinct values, and whether any were rounded."""
    distinct: set[float] = set()
    parts, count, is_snapped = [], 0, False
    for first, slab in mask.all_slabs():
        # Most slabs of a whole scan's mask are empty, and this is the quickest way to see it.
        if len(slab) < mask.grid.shape[0] and not slab.view(np.uint8).max():
            continue
        # `init` tries every scan as a mask.
        if slab.dtype.kind != "u" and slab.item(slab.argmin()) < -_BACKGROUND_RESIDUE:
            raise _not_a_mask(mask, {float(slab.min()), float(slab.max())})
        runs, values, is_uniform = _runs(first, slab)
        if snap and slab.dtype.kind == "f" and (_snapped(values) != values).any():
            (runs, values, is_uniform), is_snapped = _runs(first, _snapped(slab)), True
        parts.append((runs, values))
        distinct.update((values[:1] if is_uniform else values).tolist())
        count += len(values)
        # Judged as it is read, so that a scan given as a mask is refused at its first slab.
        if not _are_labels(distinct) or count > MAX_MASK_RUNS:
            raise _not_a_mask(mask, distinct)
    return parts, distinct, is_snapped


def _snapped(values: Slab) -> Slab:
    whole = np.rint(values)
    with np.errstate(invalid="ignore"):
        is_near = np.abs(values - whole) <= np.where(whole > 0, _LABEL_RESIDUE, _BACKGROUND_RESIDUE)
    return np.where(is_near, whole, values)


def _runs(first: int, slab: Slab) -> tuple[Ints, Floats, bool]:
    """The runs that are not background, their values, and whether those are all the same."""
    _, rows, columns = slab.shape
    voxels = slab.reshape(-1)
    begins = np.empty(voxels.size + 1, dtype=np.bool_)
    np.not_equal(voxels[1:], voxels[:-1], out=begins[1:-1])
    begins[::columns] = True
    edges = begins.nonzero()[0]
    values = voxels[edges[:-1]].astype(np.float64)
    runs = np.empty((np.count_nonzero(values), 4), dtype=np.intp)
    return runs, values[: len(runs)], _unravel(edges, values, first, rows, columns, runs)


@kernel
def _unravel(edges: Ints, values: Floats, first: int, rows: int, columns: int, runs: Ints) -> bool:
    """Fill `runs`, move their values to the front of `values`, and return whether those are all the same."""
    run, is_uniform = 0, True
    for edge in range(len(values)):
        if values[edge] != 0:
            z, y, x = locate(edges[edge], rows, columns)
            runs[run, 0], runs[run, 1], runs[run, 2] = first + z, y, x
            runs[run, 3], values[run] = x + edges[edge + 1] - edges[edge], values[edge]
            is_uniform &= values[run] == values[0]
            run += 1
    return is_uniform


def _are_labels(distinct: set[float]) -> bool:
    if len(distinct) > MAX_MASK_VALUES or not all(0 < value < math.inf for value in distinct):
        return False
    return len(distinct) == 1 or not any(value % 1 for value in distinct)


def _not_a_mask(mask: Volume, distinct: set[float]) -> InputError:
    values = np.array(list(distinct))
    if not np.isfinite(values).all():
        return InputError(f"{mask.name} holds NaN or infinite values. Set its background to 0.")
    low, high = values.min(), values.max()
    if low < 0 or high > 255:
        return LooksLikeScan(
            f"{mask.name} looks like a scan, not a mask: it has values from {low:g} to {high:g}, where a "
            "mask has 0 and a few positive labels. Check that the image and the mask are not swapped."
        )
    return InputError(
        f"{mask.name} looks like a probability map or a grey-level image, not a mask: it has many values "
        f"from {low:g} to {high:g}. Threshold it, so that each lesion has one whole-number label."
    )
