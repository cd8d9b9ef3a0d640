"""A mask as runs of equal voxels along its rows, which is all that is kept of the file."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.errors import InputError
from deltarad.imaging.geometry import Box, Grid, Mask
from deltarad.imaging.limits import MAX_MASK_RUNS, MAX_MASK_VALUES
from deltarad.imaging.readers.volume import Slab, Volume

_WHOLE_NUMBER_TOLERANCE = 1e-3
# With more values than this, and most runs one voxel long, a file is no label map.
_MANY_VALUES = 16

_Part = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]


class LooksLikeScan(InputError):
    pass


@dataclass(frozen=True)
class Label:
    """The runs of one value. `firsts` holds the three indices of each run's first voxel."""

    value: float
    grid: Grid
    firsts: tuple[NDArray[np.intp], ...]
    lengths: NDArray[np.int64]

    @property
    def box(self) -> Box:
        slices, rows, columns = self.firsts
        stop = (slices[-1] + 1, rows.max() + 1, (columns + self.lengths).max())
        return Box((int(slices[0]), int(rows.min()), int(columns.min())), tuple(map(int, stop)))

    def length_mm(self) -> float:
        return float(np.multiply(self.box.shape, self.grid.spacing_mm).max())

    def paint(self) -> Mask:
        """The label's voxels within its box."""
        box = self.box
        within = tuple(index - start for index, start in zip(self.firsts, box.start, strict=True))
        starts = np.ravel_multi_index(within, box.shape)
        edges = np.column_stack([starts, starts + self.lengths]).ravel()
        spans = np.diff(np.concatenate([[0], edges, [math.prod(box.shape)]]))
        return np.repeat(np.arange(len(spans)) % 2 == 1, spans).reshape(box.shape)


def read_labels(mask: Volume) -> dict[str, Label]:
    """Every label of a mask by name, in ascending order."""
    starts, lengths, values = _read_runs(mask)
    distinct = np.unique(values).tolist()
    if len(distinct) > _MANY_VALUES and np.median(lengths) == 1:
        raise _not_a_mask(mask, values)
    labels = {}
    for value in distinct:
        chosen = values == value
        name = "1" if len(distinct) == 1 and (value == 255 or value % 1) else str(int(value))
        firsts = np.unravel_index(starts[chosen], mask.grid.shape)
        labels[name] = Label(value, mask.grid, firsts, lengths[chosen])
    return labels


def check_slices_adjoin(slices: NDArray[Any], *, least: int) -> None:
    """Outlines from a series with thicker slices would fill only every second or third of these."""
    if len(slices) >= least and np.diff(slices).min() > 1:
        raise InputError(
            f"is outlined on {len(slices)} of its scan's slices, no two of them adjacent. Give the series "
            "that it was drawn on, or interpolate the outlines between the slices."
        )


def _read_runs(mask: Volume) -> _Part:
    parts: list[_Part] = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    distinct = np.empty(0)
    runs = 0
    for first, slab in mask.all_slabs():
        if slab.view(np.uint8).max():  # most slabs are empty, and this is the quickest way to see it
            starts, lengths, values = _runs(slab)
            parts.append((starts + first * slab[0].size, lengths, values))
            distinct, runs = np.union1d(distinct, values), runs + len(values)
            # Judged as it is read, so that a scan given as a mask is refused at its first slab.
            if not _are_labels(distinct) or runs > MAX_MASK_RUNS:
                raise _not_a_mask(mask, distinct)
    starts, lengths, values = (np.concatenate(column) for column in zip(*parts, strict=True))
    return starts, lengths, values


def _runs(slab: Slab) -> _Part:
    columns = slab.shape[-1]
    rows = slab.reshape(-1, columns)
    used = np.flatnonzero(rows.view(np.uint8).max(axis=1))
    voxels = rows[used].ravel()
    begins = np.empty(voxels.size + 1, dtype=np.bool_)
    np.not_equal(voxels[1:], voxels[:-1], out=begins[1:-1])
    begins[::columns] = True
    edges = np.flatnonzero(begins)
    kept = np.flatnonzero(voxels[edges[:-1]])
    row, column = np.divmod(edges[kept], columns)
    values = voxels[edges[kept]].astype(np.float64)
    if slab.dtype.kind == "f":  # a scale slope leaves a label a hair off its whole number
        whole = np.rint(values)
        values = np.where(
            np.isclose(values, whole, rtol=0, atol=_WHOLE_NUMBER_TOLERANCE) & (whole > 0), whole, values
        )
    return used[row] * columns + column, edges[kept + 1] - edges[kept], values


def _are_labels(distinct: NDArray[Any]) -> bool:
    if len(distinct) > MAX_MASK_VALUES or not (np.isfinite(distinct) & (distinct > 0)).all():
        return False
    return len(distinct) == 1 or not (distinct % 1).any()


def _not_a_mask(mask: Volume, values: NDArray[Any]) -> InputError:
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
