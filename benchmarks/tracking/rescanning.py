"""Simulate another scan of a real CT: its posture, breath, table position, coverage, slices and contrast."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from deltarad.imaging.box import Box
from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import itk_image

FIELD_MM = 8.0
UPRIGHT = np.eye(3)[::-1]


@dataclass(frozen=True)
class Motion:
    """Where each point of the simulated scan lies in the host, and the reverse."""

    transform: sitk.Transform
    table_mm: np.ndarray

    def to_host(self, points):
        return np.array([self.transform.TransformPoint(point) for point in np.atleast_2d(points).tolist()])

    def from_host(self, points):
        found = np.atleast_2d(points) + self.table_mm
        for _ in range(40):
            found = found + 0.7 * (points - self.to_host(found))
        return found


STILL = Motion(sitk.Transform(), np.zeros(3))


def extent(grid):
    corners = grid.to_world(Box.whole(grid.shape).corners)
    return corners.min(axis=0), corners.max(axis=0)


def random_motion(grid, rng, *, diaphragm, strength=1.0):
    """`diaphragm` is its height as a share of the scan's. The organs move with it, but not the wall."""
    low, high = extent(grid)
    shape = tuple(((high - low + 120) / FIELD_MM).astype(int)[::-1])
    table = rng.uniform(-1, 1, 3) * [30, 30, 400]
    nodes = Grid(shape, low - 60 + table, UPRIGHT * FIELD_MM)
    offsets = nodes.to_world(np.moveaxis(np.indices(shape), 0, -1)) - table - (low + high) / 2
    posture = Rotation.from_rotvec(strength * rng.uniform(-1, 1, 3) * [4, 4, 7], degrees=True).as_matrix()
    moves = offsets @ (posture * (1 + strength * rng.uniform(-0.04, 0.04, 3))) - offsets
    wobble = ndimage.gaussian_filter(rng.normal(size=moves.shape), 35 / FIELD_MM, axes=(0, 1, 2), mode="wrap")
    moves += strength * 2.5 * wobble / wobble.std()
    height = offsets[..., 2] - (diaphragm - 0.5) * (high - low)[2]
    inner = 1 / (1 + np.exp((np.hypot(offsets[..., 0] / 135, offsets[..., 1] / 100) - 1) / 0.08))
    breath = strength * rng.uniform(-25, 25) * np.exp(-((height / 130) ** 2)) * inner
    moves += breath[..., None] * [0, 0.3, 1]
    field = sitk.GetImageFromArray(moves - table, isVector=True)
    field.SetOrigin(nodes.origin_mm.tolist())
    field.SetSpacing([FIELD_MM] * 3)
    return Motion(sitk.DisplacementFieldTransform(field), table)


def rescan(scan, motion, rng, *, most_cut):
    """Values and their grid. Up to the share `most_cut` of the length is left out at each end."""
    low, high = extent(scan.grid)
    cuts = rng.uniform(0, most_cut, 2) * (high - low)[2]
    low, high = low + [0, 0, cuts[0]], high - [0, 0, cuts[1]]  # noqa: RUF005
    spacing = np.array([rng.choice([2.0, 2.5, 3.0, 5.0]), *[rng.uniform(1.0, 1.3)] * 2])
    shape = tuple(((high - low)[::-1] / spacing + 1).astype(int).tolist())
    grid = Grid(shape, low + motion.table_mm, UPRIGHT * spacing[:, None])
    own = scan.grid.spacing_mm[0]
    values = scan.values.astype(np.float32)
    if spacing[0] > own:
        side = ((spacing[0] / own) ** 2 - 1) / 24
        values = ndimage.correlate1d(values, [side, 1 - 2 * side, side], axis=0)
    moved = sitk.Resample(
        itk_image(values, scan.grid),
        shape[::-1],
        motion.transform,
        sitk.sitkLinear,
        grid.origin_mm.tolist(),
        spacing[::-1].tolist(),
        defaultPixelValue=np.nan,
    )
    values = sitk.GetArrayFromImage(moved)
    # A scanner's end slices are whole, so those that the host does not fill are left out.
    filled = np.isfinite(values[:, shape[1] // 6 : -shape[1] // 6, shape[2] // 6 : -shape[2] // 6])
    whole = np.flatnonzero(filled.mean(axis=(1, 2)) > 0.97)
    values = np.nan_to_num(values[whole[0] : whole[-1] + 1], nan=-1000)
    return values, Grid(values.shape, grid.to_world([whole[0], 0, 0]), grid.steps_mm)


def other_contrast(values, rng):
    """Enhancing tissue gains or loses, and the lungs are more or less dense."""
    gain, lung = rng.uniform(-0.5, 0.4), rng.uniform(-40, 40)
    values += gain * np.clip(values - 50, 0, 200)
    values += lung * np.clip(1 - np.abs(values + 800) / 200, 0, 1)


def as_stored(values, rng):
    """With noise of its own, and half the time with padding beyond the round field of view."""
    noise = rng.standard_normal(values.shape, dtype=np.float32)
    noise[:, 1:] += noise[:, :-1]
    values = np.rint(values + noise * (rng.uniform(5, 20) / 2**0.5)).astype(np.int16)
    if rng.random() < 0.5 and values.shape[1] == values.shape[2]:
        y, x = np.meshgrid(*[np.linspace(-1, 1, values.shape[1])] * 2)
        values[:, np.hypot(y, x) > 1.05] = rng.choice([-2048, -3024])
    return values
