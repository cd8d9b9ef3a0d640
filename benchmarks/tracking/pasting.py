"""Paste real lesions into a scan, at any size and angle, and keep their true outlines."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from sources import Donor

from deltarad.imaging.box import Box
from deltarad.tracking.places import to_indices

SAMPLES_A_SLICE = 3


@dataclass(frozen=True)
class Lump:
    donor: Donor
    centre_mm: np.ndarray
    diameter_mm: float
    shaping: np.ndarray
    """Takes offsets in the scan to offsets in the donor, but for the scale."""
    contrast_hu: float | None
    """How much darker than the liver it is. None in the lung, where it keeps its own values."""


def paste(lump, values, grid):
    """Change `values`, and return the indices of the lump's voxels. There are none if the scan misses it."""
    middle, reach = to_indices(grid, lump.centre_mm), (1.1 * lump.diameter_mm + 4) / np.array(grid.spacing_mm)
    box = Box(*(tuple(end.astype(int).tolist()) for end in (middle - reach, middle + reach + 2))).cut_to(
        grid.shape
    )
    if min(box.shape) <= 0:
        return np.empty((0, 3), dtype=int)
    indices = np.moveaxis(np.indices(box.shape), 0, -1) + box.start
    depths = (np.arange(SAMPLES_A_SLICE) + 0.5) / SAMPLES_A_SLICE - 0.5
    donor, old = lump.donor, values[box.slices]
    offsets = grid.to_world(indices + depths[:, None, None, None, None] * [1, 0, 0]) - lump.centre_mm
    points = donor.centre_mm + offsets @ lump.shaping * (donor.diameter_mm / lump.diameter_mm)
    places = np.moveaxis(to_indices(donor.scan.grid, points), -1, 0)
    inside = ndimage.map_coordinates(donor.inside, places, order=1, mode="grid-constant")
    own = ndimage.map_coordinates(donor.scan.values, places, np.float32, order=1, mode="nearest")
    if lump.contrast_hu is None:
        # The nodule's real, blurred edge comes with it.
        rim = ndimage.gaussian_filter(inside, 1, axes=(2, 3))
        new = old + np.clip(4 * np.maximum(inside, rim), 0, 1) * np.maximum(own - old, 0)
    else:
        liver = np.median(old[inside.max(axis=0) > 0.5]) if inside.max() > 0.5 else 0
        texture = np.clip(own - donor.median_hu, -60, 60)
        new = old + ndimage.gaussian_filter(inside, 0.8, axes=(2, 3)) * (
            liver - lump.contrast_hu + texture - old
        )
    values[box.slices] = new.mean(axis=0)
    return indices[(inside >= 0.5).mean(axis=0) > 0.5]
