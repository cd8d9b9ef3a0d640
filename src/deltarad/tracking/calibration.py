"""Draw a follow-up's edge where the reader drew the baseline's.

The network draws more or less generously than a reader, and most so in small lesions. Left alone, that would
pass for growth or shrinkage. So each voxel near a proposal gets a score, from its place and its value. The
level of that score which gives the reader's volume at baseline draws the edge at follow-up.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from deltarad.arrays import Floats
from deltarad.imaging.box import Box
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.appearance import LEAST_CONTRAST_HU, surrounding_hu
from deltarad.tracking.outlining.connectivity import main_piece, without_holes
from deltarad.tracking.places import outline_of, radius_mm

_MOST_CORRECTION = 1.7
_EDGE_MM, _EDGE_OF_RADIUS, _MOST_EDGE_MM = 2.0, 0.13, 5.0
_PLAIN_EDGE_MM = 1.5
_PLACE_POWER = 0.6
_CORE_PERCENTILE = 85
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
    level = np.partition(earlier.ravel(), -count)[-count]
    # A lesion of a few voxels may not reach that level at all.
    least = max(round(proposal.inside.sum() / _MOST_CORRECTION**2), 1)
    inside = later >= min(level, np.partition(later.ravel(), -least)[-least])
    piece = without_holes(main_piece(inside, np.array(np.unravel_index(later.argmax(), later.shape))))
    return outline_of(np.argwhere(piece) + after.box.start, proposal.grid)


class _Edge:
    def __init__(self, outline: Outline, scan: WholeScan) -> None:
        self._spacing = np.array(outline.grid.spacing_mm)
        width_mm = min(_EDGE_MM + _EDGE_OF_RADIUS * radius_mm(outline), _MOST_EDGE_MM)
        margins = np.ceil(2 * width_mm / self._spacing).astype(int).tolist()
        self.box: Box = outline.box.grown(margins).cut_to(outline.grid.shape)
        self._inside = np.zeros(self.box.shape, dtype=np.bool_)
        self._inside[outline.box.slices_in(self.box)] = outline.inside
        self._depth = self._blurred(self._inside, width_mm)
        self._excess = scan.values[self.box.slices] - np.float32(surrounding_hu(scan, outline))
        is_core = self._depth >= np.percentile(self._depth[self._inside], _CORE_PERCENTILE)
        self.contrast_hu = float(np.median(self._excess[is_core]))

    def scores(self, has_contrast: bool) -> Floats:
        if not has_contrast:
            return self._blurred(self._inside, _PLAIN_EDGE_MM)
        # The fainter the lesion, the more noise must be smoothed away.
        share = self._blurred(self._excess, min(100 / abs(self.contrast_hu), 1.5)) / self.contrast_hu
        likeness = np.maximum(np.minimum(share, _FOREIGN - share), (self._depth - _DEEP) / (1 - _DEEP))
        return np.asarray(self._depth**_PLACE_POWER * np.clip(likeness, 0, 1))

    def _blurred(self, values: NDArray[Any], width_mm: float) -> Floats:
        return np.asarray(ndimage.gaussian_filter(values.astype(np.float64), width_mm / self._spacing))
