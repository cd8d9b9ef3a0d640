"""Whether a CT shows anything where a lesion is outlined, as it would not under another patient's mask."""

import math

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.compiled import kernel
from deltarad.imaging.box import Mask
from deltarad.imaging.crops import Crop, Voxels
from deltarad.imaging.outline import Outline
from deltarad.imaging.solid import locate

UNSUPPORTED = "the scan shows no lesion that fits this outline, so check that the mask belongs to this scan"

_MOST_FACES = 600
_CLEAR_STEP_HU = 30.0
_CLEAR_EDGE, _FAINT_EDGE = 0.3, 0.15
# A large lesion of the liver or of muscle may have no edge to speak of. But it is all soft tissue.
_SOFT_TISSUE_HU, _MOSTLY, _LARGE_RADIUS_MM = (-30, 200), 0.75, 12.0
_SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0))  # as steps down and across a slice
_NEIGHBOURS = np.array([(0, row, column) for row in (-1, 0, 1) for column in (-1, 0, 1)])


def is_supported(outline: Outline, crop: Crop) -> bool:
    """Whether the CT has an edge along most of the outline's border, or soft tissue throughout it."""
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
    depth = max(1, round(depth_mm / outline.grid.spacing_mm[1])) + 1
    solid, start = outline.solid, np.subtract(outline.box.start, crop.box.start)
    faces = np.empty(solid.moments[0], dtype=np.int64)
    steps, found = np.empty(len(_SIDES) * min(len(faces), 2 * _MOST_FACES)), 0
    (_, rows, columns), values = solid.padded.shape, np.ascontiguousarray(crop.values)
    for side in _SIDES:
        count = _list_faces(solid.padded.reshape(-1), solid.runs, side[0] * columns + side[1], faces)
        sample = faces[: count : count // _MOST_FACES | 1].copy()
        found += _fill_steps(sample, rows, columns, values, start - solid.border, side, depth, steps[found:])
    return steps[:found]


@kernel
def _list_faces(mask: Mask, runs: Ints, step: int, faces: Ints) -> int:
    """List the flat indices of the voxels with no neighbour one `step` on, and return how many there are."""
    count = 0
    for run in range(len(runs)):
        for voxel in range(runs[run, 0], runs[run, 1]):
            if not mask[voxel + step]:
                faces[count] = voxel
                count += 1
    return count


@kernel
def _fill_steps(
    faces: Ints,
    rows: int,
    columns: int,
    values: Voxels,
    start: Ints,
    side: tuple[int, int],
    depth: int,
    steps: Floats,
) -> int:
    """Compare `depth` voxels on either side of each face that the scan shows, and return their number."""
    (down, across), last_row, last_column, found = side, values.shape[1] - 1, values.shape[2] - 1, 0
    for at in range(len(faces)):
        z, y, x = locate(faces[at], rows, columns)
        plane, row, column = z + start[0], y + start[1], x + start[2]
        if not (0 <= row + down <= last_row and 0 <= column + across <= last_column):
            continue
        total = 0.0
        for offset in range(-depth + 1, depth + 1):
            at_row = min(max(row + offset * down, 0), last_row)
            at_column = min(max(column + offset * across, 0), last_column)
            total += values[plane, at_row, at_column] * (1 if offset <= 0 else -1)
        steps[found] = total / depth
        found += 1
    return found


def _soft_share(outline: Outline, crop: Crop) -> float:
    """The share of the outline that is soft tissue, after smoothing within the slices."""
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
