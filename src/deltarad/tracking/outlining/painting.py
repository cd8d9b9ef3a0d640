"""From the network's cube to one solid piece of the scan's voxels, which obeys every click."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.errors import InputError
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.geometry import Grid
from deltarad.imaging.outline import Outline
from deltarad.tracking.outlining.channels import Marks
from deltarad.tracking.outlining.connectivity import main_piece, without_holes
from deltarad.tracking.outlining.search import Consensus

_BRUSH_CELLS = (1.5, 0.75, 0.0, 0.0)


def paint(found: Consensus, threshold: float, marks: Marks, grid: Grid) -> Outline:
    probabilities, window, spacing = found.probabilities, found.window, np.array(grid.spacing_mm)
    likely = Box.around(probabilities >= threshold).grown((1, 1, 1))
    corners = window.cell_centres_mm[:, 0] + likely.corners * window.cell_mm
    places = np.array([*corners, marks.centre, *marks.add]) / spacing
    start, stop = np.floor(places.min(axis=0)).astype(int), np.ceil(places.max(axis=0)).astype(int) + 1
    box = Box(tuple(start.tolist()), tuple(stop.tolist())).cut_to(grid.shape)
    axes = [
        np.arange(first, last) * step for first, last, step in zip(box.start, box.stop, spacing, strict=True)
    ]
    inside = window.interpolate(probabilities, axes) >= threshold

    def voxels(*points: Floats) -> Ints:
        indices = np.clip(np.rint(np.reshape(points, (-1, 3)) / spacing), 0, np.array(grid.shape) - 1)
        within = indices.astype(np.intp) - box.start
        return np.asarray(within[((within >= 0) & (within < box.shape)).all(axis=1)])

    (seed,) = voxels(marks.centre)
    is_click = marks.kind == "click"
    clicks = _Clicks(voxels(*[marks.centre] * is_click, *marks.add), voxels(*marks.remove), spacing)
    inside = clicks.obeyed(inside, seed, window.cell_mm)
    tight = Box.around(inside)
    placed = Box(*(tuple(np.add(box.start, end).tolist()) for end in (tight.start, tight.stop)))
    return Outline(grid, placed, np.ascontiguousarray(inside[tight.slices]))


@dataclass(frozen=True, eq=False)
class _Clicks:
    """The network heeds clicks, but need not. What it left undone is painted with a round brush."""

    add: Ints
    remove: Ints
    spacing_mm: Floats

    def obeyed(self, inside: Mask, seed: Ints, cell_mm: float) -> Mask:
        inside[tuple(seed)] |= not inside.any()
        piece = without_holes(main_piece(inside, seed))
        # A stroke may undo another click's work, so the brush grows finer.
        for cells in _BRUSH_CELLS:
            if piece[tuple(self.add.T)].all() and not piece[tuple(self.remove.T)].any():
                return piece
            for click in self.remove:
                if piece[tuple(click)]:
                    piece &= ~self._stroke(click, ~piece, cells * cell_mm, sparing=self.add)
            piece = self._with_added(piece, inside, cells * cell_mm)
            piece = without_holes(main_piece(piece, self.add[0] if len(self.add) else seed))
        raise InputError(
            "The clicks that add and those that remove lie too close together for one outline to obey them "
            "all. Leave some out."
        )

    def _with_added(self, piece: Mask, likely: Mask, radius_mm: float) -> Mask:
        if not piece.any():
            free = np.ones_like(piece)
            free[tuple(self.remove.T)] = False
            piece[tuple(self.add[0] if len(self.add) else self._nearest(self.remove[0], free))] = True
        for click in self.add:
            if not piece[tuple(click)]:
                piece |= self._stroke(click, piece, radius_mm, sparing=self.remove)
                if likely[tuple(click)] and radius_mm > 0:
                    piece |= main_piece(likely, click)
        return piece

    def _nearest(self, voxel: Ints, target: Mask) -> Ints:
        """A voxel of `target`, looked for in ever larger boxes. It is `voxel` if there is none."""
        for reach_mm in 4.0 * 2 ** np.arange(9):
            margins = np.ceil(reach_mm / self.spacing_mm).astype(int).tolist()
            box = Box(tuple(voxel), tuple(voxel + 1)).grown(margins).cut_to(target.shape)
            if len(found := np.argwhere(target[box.slices]) + box.start):
                return np.asarray(found[(((found - voxel) * self.spacing_mm) ** 2).sum(axis=1).argmin()])
        return voxel

    def _stroke(self, click: Ints, target: Mask, radius_mm: float, *, sparing: Ints) -> Mask:
        """From the click to the nearest voxel of `target`, connected through faces."""
        end, path = self._nearest(click, target), [click]
        while (left := end - path[-1]).any():
            axis = (np.abs(left) / np.maximum(np.abs(end - click), 1)).argmax()
            path.append(path[-1] + np.sign(left) * (np.arange(3) == axis))
        reach = (radius_mm / self.spacing_mm).astype(int)
        offsets = np.argwhere(np.ones(2 * reach + 1)) - reach
        brush = offsets[np.linalg.norm(offsets * self.spacing_mm, axis=1) <= radius_mm]
        stroke = np.zeros_like(target)
        for voxel in path:
            stroke[tuple(np.clip(voxel + brush, 0, np.array(target.shape) - 1).T)] = True
        stroke[tuple(sparing.T)] = False
        return stroke
