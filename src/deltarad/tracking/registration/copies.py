"""Copies of a scan in cubic voxels along the patient's axes, which show structure whatever the contrast.

Throughout this package, places are z, y, x in mm: the reverse of LPS points, in the order of the arrays.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from deltarad.arrays import Floats, Singles
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import WholeScan, itk_image

# Soft tissue gets as much of the grey scale as lung does. Bone, contrast medium and metal are cut short.
_HU, _GREY = (-1000, -200, 200, 600), (0.0, 0.4, 0.9, 1.0)
TISSUE_GREY = 0.2
_NOISE_GREY = 0.012
_WINDOW_VOXELS = 5
_BODY_MARGIN_VOXELS = 2
_SAMPLES_A_SIDE = 40


@dataclass(frozen=True, eq=False)
class Copy:
    """`values` are NaN where the scan does not reach."""

    values: Singles
    origin_mm: Floats
    spacing_mm: float

    @property
    def grid(self) -> Grid:
        return Grid(self.values.shape, self.origin_mm[::-1], np.eye(3)[::-1] * self.spacing_mm)

    def nearest_indices(self, other: "Copy") -> list[NDArray[np.intp]]:
        """Along each axis, the index here of each voxel of `other`. It may lie outside the array."""
        starts = (other.origin_mm - self.origin_mm) / self.spacing_mm
        step = other.spacing_mm / self.spacing_mm
        sides = zip(starts, other.values.shape, strict=True)
        return [np.floor(start + step * np.arange(side) + 0.5).astype(np.intp) for start, side in sides]


def resample(values: NDArray[Any], grid: Grid, spacing_mm: float, slice_mm: float = 0.0) -> Copy:
    """Average into cubic voxels. Slices are first thickened to `slice_mm`, to resemble the other scan's."""
    wanted = np.array([max(spacing_mm, slice_mm), spacing_mm, spacing_mm])
    factors = np.clip(np.floor(wanted / grid.spacing_mm + 0.4).astype(int), 1, grid.shape)
    for axis, factor in enumerate(factors.tolist()):
        values = _binned(values, axis, factor)
    binned = Grid(values.shape, grid.to_world((factors - 1) / 2), grid.steps_mm * factors[:, None])
    corners = binned.to_world(Box.whole(binned.shape).corners)
    low, size = corners.min(axis=0), (np.ptp(corners, axis=0) / spacing_mm + 1.25).astype(int)
    resampler = sitk.ResampleImageFilter()
    resampler.SetSize(size.tolist())
    resampler.SetOutputOrigin(low.tolist())
    resampler.SetOutputSpacing([spacing_mm] * 3)
    resampler.SetDefaultPixelValue(np.nan)
    resampler.SetNumberOfThreads(1)
    return Copy(sitk.GetArrayFromImage(resampler.Execute(itk_image(values, binned))), low[::-1], spacing_mm)


def _binned(values: NDArray[Any], axis: int, factor: int) -> Singles:
    stop = values.shape[axis] // factor * factor
    parts = [values[(*[slice(None)] * axis, slice(first, stop, factor))] for first in range(factor)]
    total = parts[0].astype(np.float32)
    for part in parts[1:]:
        total += part
    total /= factor
    return total


def grey_copy(scan: WholeScan, spacing_mm: float, slice_mm: float) -> Copy:
    """From 0 for air to about 1. A scan without Hounsfield units is scaled by its own bright tissue."""
    copy = resample(scan.values, scan.grid, spacing_mm, slice_mm)
    if is_ct(scan):
        grey = np.zeros_like(copy.values)
        for low, high, rise in zip(_HU, _HU[1:], np.diff(_GREY).tolist(), strict=False):
            grey += (np.clip(copy.values, low, high) - low) * (rise / (high - low))
    else:
        sample = _sample(scan).astype(np.float64)
        above = sample - (floor := float(sample.min(initial=0)))
        bright = float(np.percentile(above[above >= above.mean()], 90)) if above.any() else 1.0
        grey = np.sqrt(np.clip((copy.values - floor) / bright, 0, 2)) * 0.8
    return Copy(grey, copy.origin_mm, spacing_mm)


def is_ct(scan: WholeScan) -> bool:
    """CT shows air or fat, which are negative. MRI and PET are not, beyond a little noise."""
    return bool(np.percentile(_sample(scan), 1) < -30)


def _sample(scan: WholeScan) -> NDArray[Any]:
    return scan.values[tuple(slice(None, None, 1 + side // _SAMPLES_A_SIDE) for side in scan.grid.shape)]


def find_body(grey: Copy) -> Copy:
    """1 within the patient and 0 elsewhere, for a copy of about 6 mm. The couch is too thin to count."""
    in_slice = ndimage.generate_binary_structure(2, 1)[None]
    solid = ndimage.binary_erosion(grey.values > TISSUE_GREY, in_slice, border_value=1)
    pieces, _ = ndimage.label(solid)
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    solid = (sizes > 0.2 * sizes.max())[pieces]
    body = _between(solid, axis=1) | _between(solid, axis=2)
    return Copy(body.astype(np.float32), grey.origin_mm, grey.spacing_mm)


def _between(solid: Mask, axis: int) -> Mask:
    after = np.logical_or.accumulate(solid, axis)
    return np.asarray(after & np.flip(np.logical_or.accumulate(np.flip(solid, axis), axis), axis))


def within_body(grey: Copy, body: Copy) -> Copy:
    """Cut to the body, with air in place of the couch, clothes and padding."""
    reach = 2 * _BODY_MARGIN_VOXELS + 1
    near = ndimage.maximum_filter(body.values > 0, (3, reach, reach))
    for axis, indices in enumerate(body.nearest_indices(grey)):
        near = near.take(indices, axis, mode="clip")
    box = Box.around(near)
    values = grey.values[box.slices] * near[box.slices]
    return Copy(values, grey.origin_mm + np.multiply(box.start, grey.spacing_mm), grey.spacing_mm)


def structure(grey: Copy) -> Copy:
    """Local contrast normalisation, after which a mean of products is a local correlation."""
    known = np.isfinite(grey.values)
    values = np.where(known, grey.values, np.float32(0))
    share = np.float32(1) if known.all() else np.maximum(_local_mean(known.astype(np.float32)), 1e-3)
    values -= _local_mean(values) / share
    values *= known
    values /= np.sqrt(np.abs(_local_mean(values * values)) / share + _NOISE_GREY**2)
    values[~known] = np.nan
    return Copy(values, grey.origin_mm, grey.spacing_mm)


def _local_mean(values: Singles) -> Singles:
    return np.asarray(ndimage.uniform_filter(values, _WINDOW_VOXELS, mode="nearest"))
