"""Intensity peaks: the mean in a sphere of 1 cm³, which may reach out of the mask but not out of the scan."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.imaging.solid import Indices

PEAK_RADIUS_MM = 10 * (3 / (4 * math.pi)) ** (1 / 3)


def peak_margins(spacing_mm: tuple[float, ...]) -> list[int]:
    """The voxels either side of its middle that the sphere holds, along each axis."""
    return [math.floor(PEAK_RADIUS_MM / spacing) for spacing in spacing_mm]


def sphere_rows(spacing_mm: tuple[float, ...]) -> Indices:
    """The offset along z and y, and the half length, of each row of the sphere."""
    deep, high, _ = peak_margins(spacing_mm)
    offsets = np.indices((2 * deep + 1, 2 * high + 1)).reshape(2, -1).T - (deep, high)
    room = PEAK_RADIUS_MM**2 - ((offsets * spacing_mm[:2]) ** 2).sum(axis=1)
    return np.column_stack([offsets[room >= 0], np.sqrt(room[room >= 0]) // spacing_mm[2]]).astype(np.int64)


def peaks(
    image: NDArray[Any], voxels: Indices, values: Floats, spacing_mm: tuple[float, ...]
) -> tuple[float, float]:
    """The local and the global intensity peak. `voxels` has rows of indices into `image`."""
    local, highest = peaks_among(sphere_means(image, voxels, spacing_mm), values)
    return float(local), float(highest)


def peaks_among(means: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Both peaks, of the voxels along the last axis."""
    is_brightest = values == values.max(axis=-1, keepdims=True)
    return means.max(axis=-1, where=is_brightest, initial=-np.inf), means.max(axis=-1)


def sphere_means(image: NDArray[Any], voxels: Indices, spacing_mm: tuple[float, ...]) -> Floats:
    """The image's mean in the sphere round each voxel."""
    rows = sphere_rows(spacing_mm)
    running = np.zeros((*image.shape[:2], image.shape[2] + 1))
    np.cumsum(image, axis=2, dtype=np.float64, out=running[:, :, 1:])
    means = np.empty(len(voxels))
    _sphere_means(running, np.ascontiguousarray(voxels), np.ascontiguousarray(rows), means)
    return means


@kernel
def _sphere_means(running: Floats, voxels: Indices, rows: Indices, means: Floats) -> None:
    """`running` has the sums along the image's rows."""
    for voxel in range(len(voxels)):
        total, count = 0.0, 0
        for row in range(len(rows)):
            z, y, x = voxels[voxel, 0] + rows[row, 0], voxels[voxel, 1] + rows[row, 1], voxels[voxel, 2]
            if 0 <= z < running.shape[0] and 0 <= y < running.shape[1]:
                start, stop = max(x - rows[row, 2], 0), min(x + rows[row, 2] + 1, running.shape[2] - 1)
                total += running[z, y, stop] - running[z, y, start]
                count += stop - start
        means[voxel] = total / count
