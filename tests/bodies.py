"""A synthetic body with a pattern of its own, scanned before and after a known motion."""

from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.places import outline_of

TABLE_MM = np.array([25.0, -18.0, 340.0])
TURN = Rotation.from_rotvec([2, -3, 5], degrees=True).as_matrix()
PATTERN_MM = 3.0


def moved(points):
    """A breath along z, whose depth depends on x and y; then a turn; then the table."""
    return (points + _breath(points)) @ TURN + TABLE_MM


def unmoved(points):
    turned = (points - TABLE_MM) @ TURN.T
    return turned - _breath(turned)


def _breath(points):
    return 12 * np.exp(-(points[..., :2] ** 2).sum(axis=-1, keepdims=True) / 90**2) * [0, 0, 1]


def inner_points():
    return np.random.default_rng(0).uniform(-1, 1, (100, 3)) * [55, 40, 55]


def scan_of(values, origin_mm, steps_mm):
    grid = Grid(values.shape, np.asarray(origin_mm, dtype=float), steps_mm)
    return WholeScan(grid, values, grid)


@cache
def body_scan(*, is_moved=False, person=0, spacing_mm=(2.5, 2.5, 2.5), z_mm=(-90, 90), tilt_degrees=0):
    """Fat and soft tissue in an elliptic cylinder, 200 by 160 mm."""
    tilt = Rotation.from_rotvec([tilt_degrees, 0, 0], degrees=True).as_matrix()
    shape = tuple(
        int(side / step) for side, step in zip((z_mm[1] - z_mm[0], 210, 240), spacing_mm, strict=True)
    )
    origin = np.array([-120, -105, z_mm[0]]) @ tilt + TABLE_MM * is_moved
    grid = Grid(shape, origin, np.diag(spacing_mm)[:, ::-1] @ tilt)
    places = grid.to_world(np.moveaxis(np.indices(shape), 0, -1))
    places = unmoved(places) if is_moved else places
    pattern = ndimage.gaussian_filter(np.random.default_rng(person).normal(size=(96, 96, 96)), 1.8)
    tissue = ndimage.map_coordinates(
        pattern / pattern.std(), np.moveaxis(places, -1, 0) / PATTERN_MM + 48, order=1
    )
    values = np.where(np.hypot(places[..., 0] / 100, places[..., 1] / 80) < 1, 100 * np.tanh(tissue), -1000)
    values += np.random.default_rng([person, is_moved]).normal(0, 12, shape)
    return WholeScan(grid, values.astype(np.int16), grid)


def ball(grid, centre_mm, radius_mm):
    """The outline of the part of a ball that the grid holds."""
    middle = np.rint((np.array(centre_mm) - grid.origin_mm) @ grid.indices_per_mm).astype(int)
    reach = np.ceil(radius_mm / np.array(grid.spacing_mm)).astype(int) + 1
    voxels = np.argwhere(np.ones(2 * reach + 1)) - reach + middle
    is_inside = np.linalg.norm(grid.to_world(voxels) - centre_mm, axis=1) <= radius_mm
    return outline_of(voxels[is_inside & ((voxels >= 0) & (voxels < grid.shape)).all(axis=1)], grid)
