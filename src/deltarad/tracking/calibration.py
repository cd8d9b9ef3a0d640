"""Draw a follow-up's edge where the reader drew the baseline's.

The network draws more or less generously than a reader, and most so in small lesions. Left alone, that would
pass for growth or shrinkage. So each voxel near a proposal gets a score, from its place and its value. The
level of that score which gives the reader's volume at baseline draws the edge at follow-up, and
`departures` then adds what no such rule can know of the reader's outline.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from deltarad.arrays import Floats
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.appearance import LEAST_CONTRAST_HU, surrounding_hu
from deltarad.tracking.departures import with_departures
from deltarad.tracking.outlining.connectivity import main_piece, without_holes
from deltarad.tracking.places import outline_of, radius_mm, with_room

_MOST_CORRECTION = 1.7
_EDGE_MM, _EDGE_OF_RADIUS, _MOST_EDGE_MM = 2.0, 0.13, 5.0
_PLAIN_EDGE_MM = 1.5
_SMOOTHING_HU_MM = 100.0
_PLACE_POWER = 0.6
_CORE_PERCENTILE = 85
_RANK_SPREAD = 0.1
# Below this level the edge would run out along vessels. A more generous reader gets an even margin instead.
_LEAST_LEVEL = 0.15
# Voxels this deep count whatever their value, as necrosis or a cavity does.
_DEEP = 0.7
# A voxel that stands out this many times as much as the lesion is something else, such as fat or bone.
_FOREIGN = 3.0


def calibrated(
    proposal: Outline, followup: WholeScan, *, rehearsal: Outline, drawn: Outline, baseline: WholeScan
) -> Outline:
    """`rehearsal` is the network's outline of the lesion that a reader has `drawn` at baseline."""
    before, after = _Edge(rehearsal, baseline), _Edge(proposal, followup)
    has_contrast = min(abs(before.contrast_hu), abs(after.contrast_hu)) >= LEAST_CONTRAST_HU
    earlier, later = before.scores(has_contrast), after.scores(has_contrast)
    own = int(rehearsal.inside.sum())
    count = round(
        np.clip(drawn.inside.sum(), own / _MOST_CORRECTION, min(own * _MOST_CORRECTION, earlier.size))
    )
    # The mean of the scores round that rank lies midway in the gap that a sharp edge leaves among them.
    ranks = slice(int((1 - _RANK_SPREAD) * count), int((1 + _RANK_SPREAD) * count) + 1)
    level = np.sort(earlier, axis=None)[::-1][ranks].mean()
    shortfall = count / max(np.count_nonzero(earlier >= _LEAST_LEVEL), 1) if level < _LEAST_LEVEL else 1.0
    margin_mm = float(radius_mm(rehearsal) * np.cbrt(count / own) * (1 - 1 / np.cbrt(shortfall)))
    by_rule = before.outline_at(earlier, level, margin_mm), after.outline_at(later, level, margin_mm)
    return with_departures(by_rule[1], earlier=by_rule[0], drawn=drawn)


def _widened(outline: Outline, margin_mm: float) -> Outline:
    """With the volume that this margin would add to a ball, though it be less than a voxel."""
    spacing = np.array(outline.grid.spacing_mm)
    box, inside = with_room(outline, 2 * margin_mm)
    # The blur decides between voxels at the same distance.
    distances = ndimage.distance_transform_edt(~inside, spacing) - _blurred(inside, _PLAIN_EDGE_MM, spacing)
    count = round(inside.sum() * (1 + margin_mm / radius_mm(outline)) ** 3)
    nearest = np.argsort(distances, axis=None, kind="stable")[:count]
    return outline_of(np.transpose(np.unravel_index(nearest, box.shape)) + box.start, outline.grid)


def _blurred(values: NDArray[Any], width_mm: float, spacing_mm: Floats) -> Floats:
    return np.asarray(ndimage.gaussian_filter(values.astype(np.float64), width_mm / spacing_mm))


class _Edge:
    def __init__(self, outline: Outline, scan: WholeScan) -> None:
        self._grid, self._spacing = outline.grid, np.array(outline.grid.spacing_mm)
        width_mm = min(_EDGE_MM + _EDGE_OF_RADIUS * radius_mm(outline), _MOST_EDGE_MM)
        self.box, self._inside = with_room(outline, 2 * width_mm)
        self._depth = _blurred(self._inside, width_mm, self._spacing)
        self._excess = scan.values[self.box.slices] - np.float32(surrounding_hu(scan, outline))
        is_core = self._depth >= np.percentile(self._depth[self._inside], _CORE_PERCENTILE)
        self.contrast_hu = float(np.median(self._excess[is_core]))

    def scores(self, has_contrast: bool) -> Floats:
        if not has_contrast:
            return _blurred(self._inside, _PLAIN_EDGE_MM, self._spacing)
        # The fainter the lesion, the more noise must be smoothed away.
        width_mm = min(_SMOOTHING_HU_MM / abs(self.contrast_hu), _PLAIN_EDGE_MM)
        share = _blurred(self._excess, width_mm, self._spacing) / self.contrast_hu
        likeness = np.maximum(np.minimum(share, _FOREIGN - share), (self._depth - _DEEP) / (1 - _DEEP))
        return np.asarray(self._depth**_PLACE_POWER * np.clip(likeness, 0, 1))

    def outline_at(self, scores: Floats, level: float, margin_mm: float) -> Outline:
        """The piece of voxels whose scores reach `level`, widened by the margin."""
        # A lesion of a few voxels may not reach that level at all.
        least = max(round(self._inside.sum() / _MOST_CORRECTION**2), 1)
        inside = scores >= min(max(level, _LEAST_LEVEL), np.partition(scores.ravel(), -least)[-least])
        piece = without_holes(main_piece(inside, np.array(np.unravel_index(scores.argmax(), scores.shape))))
        outline = outline_of(np.argwhere(piece) + self.box.start, self._grid)
        return _widened(outline, margin_mm) if margin_mm > 0 else outline
