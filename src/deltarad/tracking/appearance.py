"""What the earlier scan says of a proposal: whether it is the lesion, or tissue that was there before."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from deltarad.arrays import Bools, Floats
from deltarad.imaging.box import Box
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.places import lies_in, outline_of, radius_mm, sample_points, to_indices, touches
from deltarad.tracking.registration.registering import Registration

_SAMPLES = 1500
_SPOTS = 25
_RING_MM = (3.0, 8.0)
# Below this, a lesion is known by its texture or shape, and its mean does not show if it is gone.
LEAST_CONTRAST_HU = 20.0
_FAINT_HU = 10.0


@dataclass(frozen=True)
class Evidence:
    overlap: float
    """The share of the proposal that lies where the lesion was, or of the lesion's place that it covers."""
    contrast: float
    """How far it stands out from what would be there without the lesion, as a share of how far that did."""
    is_faint: bool
    """Its values hardly differ from those round it."""


class Site:
    """A lesion of the earlier scan, and its place at follow-up."""

    def __init__(self, registration: Registration, baseline: WholeScan, lesion: Outline, followup: WholeScan):
        self._registration, self._baseline, self._followup = registration, baseline, followup
        self.lesion = lesion
        points = sample_points(lesion, _SAMPLES)
        self.footprint = registration.map_points(points)
        self.centre_mm: Floats = self.footprint.mean(axis=0)
        self._around_hu = surrounding_hu(baseline, lesion)
        self._contrast_hu = _median(values_at(baseline, points)) - self._around_hu

    def carried_over(self) -> Outline:
        """The earlier outline itself, moved to its place in the follow-up, which must show its centre."""
        grid = self._followup.grid
        middle = np.rint(to_indices(grid, self.centre_mm)).clip(0, np.array(grid.shape) - 1).astype(np.intp)
        corners = self.lesion.grid.to_world(self.lesion.box.grown((1, 1, 1)).corners)
        ends = np.rint(to_indices(grid, corners + self.centre_mm - self.lesion.centroid_mm)).astype(int)
        box = Box(tuple(ends.min(axis=0).tolist()), tuple((ends.max(axis=0) + 1).tolist())).cut_to(grid.shape)
        voxels = np.indices(box.shape).reshape(3, -1).T + box.start
        sources = grid.to_world(voxels) - self.centre_mm + self.lesion.centroid_mm
        inside = voxels[touches(self.lesion, sources, within_mm=0)]
        return outline_of(inside if len(inside) else middle[None], grid)

    def likeliest_remnant_mm(self) -> Floats | None:
        """The spot in its place that looks most as the lesion did, if that had a contrast to go by."""
        shown = self.footprint[lies_in(self._followup.grid, self.footprint)]
        if abs(self._contrast_hu) < LEAST_CONTRAST_HU or len(shown) < _SPOTS:
            return None
        _, spots = KDTree(shown).query(shown, k=range(1, len(shown) // _SPOTS + 1))
        best = (values_at(self._followup, shown)[spots].mean(axis=1) * self._contrast_hu).argmax()
        return np.asarray(shown[spots[best]].mean(axis=0))

    def weigh(self, proposal: Outline) -> Evidence:
        points, ring = sample_points(proposal, _SAMPLES), _ring(proposal)
        was_lesion, excess = self._excess(points)
        overlap = max(float(was_lesion.mean()), float(touches(proposal, self.footprint).mean()))
        own_hu, around_hu = (_median(values_at(self._followup, some)) for some in (points, ring))
        is_faint = abs(own_hu - around_hu) < _FAINT_HU
        if abs(self._contrast_hu) < LEAST_CONTRAST_HU:
            return Evidence(overlap, 1.0, is_faint)
        # The ring gives the organ's own change, as in another contrast phase.
        return Evidence(
            overlap, (_median(excess) - _median(self._excess(ring)[1])) / self._contrast_hu, is_faint
        )

    def _excess(self, points: Floats) -> tuple[Bools, Floats]:
        """Whether each follow-up point was in the lesion, and its value over what was there without it."""
        sources = self._registration.map_back(points)
        was_lesion = touches(self.lesion, sources)
        healthy = np.where(was_lesion, self._around_hu, values_at(self._baseline, sources))
        return was_lesion, values_at(self._followup, points) - healthy


def surrounding_hu(scan: WholeScan, outline: Outline) -> float:
    return _median(values_at(scan, _ring(outline)))


def values_at(scan: WholeScan, points: Floats) -> Floats:
    """NaN outside the scan."""
    indices = np.clip(np.rint(to_indices(scan.grid, points)), 0, np.array(scan.grid.shape) - 1)
    return np.where(lies_in(scan.grid, points), scan.values[tuple(indices.astype(np.intp).T)], np.nan)


def _median(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else 0.0


def _ring(outline: Outline) -> Floats:
    """Points a few millimetres outside it."""
    spacing = np.array(outline.grid.spacing_mm)
    strides = np.maximum(radius_mm(outline) / 12 // spacing, 1).astype(int)
    inside = outline.inside[:: strides[0], :: strides[1], :: strides[2]]
    margins = np.ceil(_RING_MM[1] / (spacing * strides)).astype(int)
    distances = ndimage.distance_transform_edt(~np.pad(inside, margins[:, None]), spacing * strides)
    ring = np.argwhere(
        (distances >= _RING_MM[0]) & (distances <= max(_RING_MM[1], (spacing * strides).max()))
    )
    return outline.grid.to_world((ring[:: 1 + len(ring) // _SAMPLES] - margins) * strides + outline.box.start)
