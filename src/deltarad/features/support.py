"""Whether a CT shows anything where a lesion is outlined, as it would not under another patient's mask."""

import math

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.compiled import kernel
from deltarad.imaging.box import Mask
from deltarad.imaging.crops import Crop, Voxels
from deltarad.imaging.outline import Outline

UNSUPPORTED = "the scan shows no lesion that fits this outline, so check that the mask belongs to this scan"

_MOST_FACES = 600
_CLEAR_STEP_HU = 30.0
_CLEAR_EDGE, _FAINT_EDGE = 0.3, 0.15
# A large lesion of the liver or of muscle may have no edge to speak of. But it is all soft tissue.
_SOFT_TISSUE_HU, _MOSTLY, _LARGE_RADIUS_MM = (-30, 200), 0.75, 12.0
_SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0))  # as steps down and across a slice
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
    depth = max(1, round(depth_mm / outline.grid.spacing_mm[1])) + 1
    start = np.subtract(outline.box.start, crop.box.start)
    return _steps(np.ascontiguousarray(outline.inside), np.ascontiguousarray(crop.values), start, depth)


@kernel
def _steps(inside: Mask, values: Voxels, start: Ints, depth: int) -> Floats:
    """Take a sample of each side's border voxels, and `depth` voxels on either side of each."""
    faces, counts = _border_voxels(inside, int(np.count_nonzero(inside)))
    steps, found = np.empty(counts.sum()), 0
    last_row, last_column = values.shape[1] - 1, values.shape[2] - 1
    for side in range(len(_SIDES)):
        down, across = _SIDES[side]
        for face in faces[side, : counts[side] : counts[side] // _MOST_FACES | 1]:
            plane, within = divmod(face, inside.shape[1] * inside.shape[2])
            row, column = within // inside.shape[2] + start[1], within % inside.shape[2] + start[2]
            if not (0 <= row + down <= last_row and 0 <= column + across <= last_column):
                continue
            total = 0.0
            for offset in range(-depth + 1, depth + 1):
                at_row = min(max(row + offset * down, 0), last_row)
                at_column = min(max(column + offset * across, 0), last_column)
                value = values[plane + start[0], at_row, at_column]
                total += value if offset <= 0 else -value
            steps[found] = total / depth
            found += 1
    return steps[:found]


@kernel
def _border_voxels(inside: Mask, voxels: int) -> tuple[Ints, Ints]:
    """For each side, the flat indices of the voxels with no neighbour there, and how many there are."""
    planes, rows, columns = inside.shape
    faces, counts = np.empty((len(_SIDES), voxels), np.intp), np.zeros(len(_SIDES), np.intp)
    for plane in range(planes):
        for row in range(rows):
            for column in range(columns):
                if not inside[plane, row, column]:
                    continue
                for side in range(len(_SIDES)):
                    next_row, next_column = row + _SIDES[side][0], column + _SIDES[side][1]
                    if not (
                        0 <= next_row < rows
                        and 0 <= next_column < columns
                        and inside[plane, next_row, next_column]
                    ):
                        faces[side, counts[side]] = (plane * rows + row) * columns + column
                        counts[side] += 1
    return faces, counts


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
