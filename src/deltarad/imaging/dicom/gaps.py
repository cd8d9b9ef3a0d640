"""A grid for slices with a gap, a repeated position or a change of spacing.

One even part of the series sets the grid. A lesion is measured only where the grid's slices are the series'
own, one for one. The others are filled in, and serve only margins and the whole scan's statistics.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.errors import InputError
from deltarad.imaging.box import Box
from deltarad.imaging.dicom.index import Frame
from deltarad.imaging.dicom.stack import (
    MAX_UNEVENNESS,
    check_aligned,
    heights_of,
    levels_of,
    mean_step,
    normal_of,
    plane_steps,
)
from deltarad.imaging.geometry import Grid, check_grid
from deltarad.imaging.lattice import MAX_DRIFT_VOXELS, place
from deltarad.imaging.readers.volume import MaskHints

GAP_STEP = "missing or unevenly spaced slices outside the lesion filled in"
REPEAT_STEP = "repeated slices outside the lesion left out"
BESIDE_STEP = "lesion ends at a gap in the slices"
_ROUNDING_MM = 0.11  # of the gap between two positions that are written with one decimal


@dataclass(frozen=True)
class _Part:
    """The grid that one even run of slices sets, and where every position of the series lies on it."""

    grid: Grid
    places: Floats

    @property
    def tolerance(self) -> float:
        """How far from the grid a position may lie, in slices."""
        return min(max(_ROUNDING_MM / self.grid.spacing_mm[0], MAX_UNEVENNESS), MAX_DRIFT_VOXELS)

    @cached_property
    def joined(self) -> Bools:
        """For each position but the last, whether it and the next are neighbours on the grid."""
        whole = np.rint(self.places)
        is_on = np.abs(self.places - whole) <= self.tolerance
        return np.asarray(is_on[:-1] & is_on[1:] & (np.diff(whole) == 1))

    @cached_property
    def holds(self) -> Bools:
        return np.asarray(np.append(self.joined, False) | np.insert(self.joined, 0, False))


class UnevenStack:
    """An even grid for uneven `slices`, which are in order. `remedy` is what to do about repeated ones."""

    def __init__(
        self,
        slices: Sequence[Frame],
        name: str,
        shape: tuple[int, int],
        *,
        hints: MaskHints,
        part: int | None,
        remedy: str,
    ) -> None:
        self._slices, self._remedy = slices, remedy
        levels = levels_of(heights_of(slices))
        _, self._firsts, self._counts = np.unique(levels, return_index=True, return_counts=True)
        self._kept = [slices[first] for first in self._firsts]
        self._heights = heights_of(self._kept)
        self._parts = _parts(self._kept, shape)
        if part is not None and not 1 <= part <= len(self._parts):
            raise InputError(
                f"{name} has no part {part}: its evenly spaced parts number {len(self._parts)}. "
                "Correct the acquisition column of scans.csv."
            )
        drawn = levels[[frame.instance in hints.instances for frame in slices]]
        self._part = self._likeliest(drawn, hints.grids) if part is None else self._parts[part - 1]
        self.grid = self._part.grid
        check_aligned(slices, self.grid, name)
        check_grid(self.grid, name)
        self._check_not_spread(hints.grids, name)

    @property
    def steps(self) -> tuple[str, ...]:
        applies = {GAP_STEP: not self._part.joined.all(), REPEAT_STEP: self._counts.max() > 1}
        return tuple(step for step in applies if applies[step])

    def filled(self) -> list[Frame]:
        """A real slice for each of the grid's, since a blend of two would be smoother than either.

        A wide gap mirrors the slices on either side, so that none weighs much in the scan's statistics.
        """
        wanted = np.arange(self.grid.shape[0], dtype=np.float64)
        edges = self._part.places[self._nearest(wanted)]
        mirrored = edges - np.sign(wanted - edges) * np.maximum(np.abs(wanted - edges) - 1, 0)
        return [self._kept[level] for level in self._nearest(mirrored)]

    def check_box(self, box: Box) -> tuple[str, ...]:
        """Refuse a lesion's box that lies on repeated slices or across a gap, and note one beside a gap."""
        within = place(box, source=self.grid.canonical(), target=self.grid).box
        places, joined, tolerance = self._part.places, self._part.joined, self._part.tolerance
        # The positions that enclose the box.
        low = max(int(np.searchsorted(places, within.start[0] + tolerance, side="right")) - 1, 0)
        high = min(int(np.searchsorted(places, within.stop[0] - 1 - tolerance)), len(places) - 1)
        if (repeated := low + np.flatnonzero(self._counts[low : high + 1] > 1)).size:
            first = self._firsts[repeated[0]]
            raise InputError(
                f"lies on slices that repeat a position, such as {self._slices[first].member} and "
                f"{self._slices[first + 1].member}, so its values are ambiguous. {self._remedy}"
            )
        if not (joined[low:high].all() and self._part.holds[low]):
            raise self._uneven(low, high)
        return () if joined[max(low - 1, 0) : high + 1].all() else (BESIDE_STEP,)

    def _uneven(self, low: int, high: int) -> InputError:
        usual = self._spacing_mm(self.grid)
        for number, other in enumerate(self._parts, start=1):
            if other.holds[low] and other.joined[low:high].all():
                return InputError(
                    f"lies in another evenly spaced part of the series, with slices "
                    f"{self._spacing_mm(other.grid):.3g} mm apart, than the one that was read, with "
                    f"{usual:.3g} mm. Add 'part {number}' to the acquisition column of scans.csv, or export "
                    "that part alone."
                )
        low = min(low, len(self._kept) - 2)
        at = low + int(self._part.joined[low:].argmin())
        return InputError(
            f"lies across uneven slice spacing: {self._heights[at + 1] - self._heights[at]:.3g} mm between "
            f"{self._kept[at].member} and {self._kept[at + 1].member}, where the usual gap is {usual:.3g} "
            "mm. A slice is probably missing. Export the whole series again, with one slice spacing."
        )

    def _nearest(self, places: Floats) -> Ints:
        return np.searchsorted((self._part.places[:-1] + self._part.places[1:]) / 2, places)

    def _spacing_mm(self, grid: Grid) -> float:
        return float(np.abs(grid.steps_mm @ normal_of(self._kept[0])).max())

    def _shares_slices(self, mask: Grid, scan: Grid) -> bool:
        offset = (mask.origin_mm - scan.origin_mm) @ normal_of(self._kept[0]) / self._spacing_mm(scan)
        is_alike = np.isclose(self._spacing_mm(mask), self._spacing_mm(scan), rtol=1e-3)
        return bool(is_alike and abs(offset - np.rint(offset)) <= MAX_UNEVENNESS)

    def _likeliest(self, drawn: Ints, masks: Sequence[Grid]) -> _Part:
        """The part with the slices that the masks refer to, or with their spacing, or else the largest."""
        return max(
            self._parts,
            key=lambda part: (
                part.holds[drawn].sum(),
                sum(self._shares_slices(mask, part.grid) for mask in masks),
                part.holds.sum(),
                -self._spacing_mm(part.grid),
            ),
        )

    def _check_not_spread(self, masks: Sequence[Grid], name: str) -> None:
        """Refuse a mask that was drawn on the slices spread evenly, as ITK loads such a series."""
        count = len(self._slices)
        steps = np.vstack([mean_step(self._slices), self.grid.steps_mm[1:]])
        spread = Grid((count, *self.grid.shape[1:]), self._slices[0].position_mm, steps)
        for mask in masks:
            is_whole = sorted(mask.shape) == sorted(spread.shape)
            is_spread = self._shares_slices(mask, spread) and (
                is_whole or not self._shares_slices(mask, self.grid)
            )
            if is_spread and count != self.grid.shape[0]:
                raise InputError(
                    f"{name} has missing, repeated or unevenly spaced slices, and its mask was saved as if "
                    f"all {count} were {self._spacing_mm(spread):.3g} mm apart, which moves and stretches "
                    "the lesions. Draw it on an even series, or export it as DICOM SEG or RTSTRUCT."
                )


def _parts(slices: Sequence[Frame], shape: tuple[int, int]) -> list[_Part]:
    """The evenly spaced parts, from the lowest up. Runs on both sides of a missing slice are one part."""
    heights, parts = heights_of(slices), dict[int, _Part]()
    runs = sorted(_even_runs(heights), key=lambda run: run[0] - run[1])
    # A run of two slices is only a gap, unless there is no longer one.
    for first, last in [run for run in runs if run[1] - run[0] > 1] or runs:
        if any(part.joined[first:last].all() for part in parts.values()):
            continue
        places = (heights - heights[first]) / (heights[last] - heights[first]) * (last - first)
        below, step = np.rint(places[0]), mean_step(slices[first : last + 1])
        size = (int(np.rint(places[-1]) - below) + 1, *shape)
        steps = np.vstack([step, plane_steps(slices[first])])
        parts[first] = _Part(Grid(size, slices[first].position_mm + below * step, steps), places - below)
    return [parts[first] for first in sorted(parts)]


def _even_runs(heights_mm: Floats) -> Iterator[tuple[int, int]]:
    """The first and the last slice of each run of equal gaps."""
    first = 0
    for last in range(1, len(heights_mm) - 1):
        step = (heights_mm[last] - heights_mm[first]) / (last - first)
        allowed = min(2 * MAX_UNEVENNESS * step, _ROUNDING_MM)
        if abs(heights_mm[last + 1] - heights_mm[last] - step) > allowed:
            yield first, last
            first = last
    yield first, len(heights_mm) - 1
