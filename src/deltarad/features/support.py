"""Whether a CT shows anything where a lesion is outlined, as it would not under another patient's mask."""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.imaging.crops import Crop
from deltarad.imaging.outline import Outline

UNSUPPORTED = "the scan shows no lesion that fits this outline, so check that the mask belongs to this scan"

_MOST_FACES = 600
_CLEAR_STEP_HU = 30.0
_CLEAR_EDGE, _FAINT_EDGE = 0.3, 0.15
# A large lesion of the liver or of muscle may have no edge to speak of. But it is all soft tissue.
_SOFT_TISSUE_HU, _MOSTLY, _LARGE_RADIUS_MM = (-30, 200), 0.75, 12.0
_SIDES = np.array([(0, 0, 1), (0, 0, -1), (0, 1, 0), (0, -1, 0)])
_NEIGHBOURS = np.array([(0, row, column) for row in (-1, 0, 1) for column in (-1, 0, 1)])


def is_supported(outline: Outline, crop: Crop) -> bool:
    """An outline is supported by an edge along most of its border, or by soft tissue throughout."""
    if outline.box.shape[1:] == outline.grid.shape[1:]:
        return True  # the scan was cut to this very outline
    voxel_mm3 = math.prod(outline.grid.spacing_mm)
    radius_mm = (np.count_nonzero(outline.inside) * voxel_mm3 * 3 / (4 * math.pi)) ** (1 / 3)
    steps = _steps_across_border(outline, crop, depth_mm=min(max(radius_mm / 3, 1), 5))
    if not len(steps):
        return True
    edge = abs(np.tanh(steps / _CLEAR_STEP_HU).mean())
    if edge > _CLEAR_EDGE:
        return True
    return (radius_mm > _LARGE_RADIUS_MM or edge > _FAINT_EDGE) and _soft_share(outline, crop) > _MOSTLY


def _steps_across_border(outline: Outline, crop: Crop, depth_mm: float) -> Floats:
    """Within the slices, the mean just inside less the mean just outside, where the scan shows both."""
    padded = np.pad(outline.inside, ((0, 0), (1, 1), (1, 1)))
    depths = np.arange(max(1, round(depth_mm / outline.grid.spacing_mm[1])) + 1)[:, None, None]
    steps = []
    for side in _SIDES:
        beside = np.roll(padded, -side, axis=(0, 1, 2))[:, 1:-1, 1:-1]
        faces = _sample(outline.inside & ~beside, outline, crop)
        inner, outer = faces - depths * side, faces + (depths + 1) * side
        is_shown = ((outer[0] >= 0) & (outer[0] < crop.box.shape)).all(axis=1)
        steps.append((_values(crop, inner) - _values(crop, outer)).mean(axis=0)[is_shown])
    return np.concatenate(steps)


def _soft_share(outline: Outline, crop: Crop) -> float:
    smoothed = _values(crop, _sample(outline.inside, outline, crop) + _NEIGHBOURS[:, None]).mean(axis=0)
    return float(((smoothed > _SOFT_TISSUE_HU[0]) & (smoothed < _SOFT_TISSUE_HU[1])).mean())


def _sample(chosen: np.ndarray, outline: Outline, crop: Crop) -> np.ndarray:
    """Some of the chosen voxels of the outline's box, as indices into the crop."""
    voxels = np.flatnonzero(chosen)
    indices = np.unravel_index(voxels[:: len(voxels) // _MOST_FACES | 1], chosen.shape)
    return np.asarray(np.transpose(indices) + np.subtract(outline.box.start, crop.box.start))


def _values(crop: Crop, indices: np.ndarray) -> Floats:
    flat = np.ravel_multi_index(tuple(np.moveaxis(indices, -1, 0)), crop.box.shape, mode="clip")
    return np.asarray(crop.values.take(flat), dtype=np.float64)
