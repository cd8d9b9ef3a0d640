"""A synthetic chest CT with enough anatomy to be registered, and round lesions in its lungs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter

from deltarad.arrays import Singles
from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import itk_image

Place = tuple[float, float, float]
"""x, y and z in mm from the middle of the chest."""

AIR_HU, LUNG_HU, FAT_HU, MUSCLE_HU, BLOOD_HU, BONE_HU, LESION_HU = -1000, -830, -100, 45, 150, 550, 35
_SIZE_MM = np.array([180, 230, 320])
_VESSELS = 130


@dataclass(frozen=True)
class Ball:
    centre_mm: Place
    diameter_mm: float


@dataclass(frozen=True)
class Session:
    """How a patient lay, and was scanned, at one visit."""

    table_mm: Place = (0, 0, 0)
    breath: float = 1.0
    """How much longer the chest is than at baseline."""
    spacing_mm: tuple[float, float, float] = (2.5, 1.5, 1.5)

    def where(self, place: Place) -> Place:
        """Return a place in the chest in this scan's coordinates."""
        x, y, z = np.add(np.multiply(place, (1, 1, self.breath)), self.table_mm).tolist()
        return x, y, z


def scan_chest(
    seed: int, session: Session, lesions: Mapping[int, Ball]
) -> tuple[SimpleITK.Image, SimpleITK.Image]:
    """Return the CT of the patient that `seed` stands for, and the mask of the lesions by their labels."""
    spacing = np.array(session.spacing_mm)
    shape = tuple((_SIZE_MM // spacing).astype(int).tolist())
    axes = [
        ((np.arange(side) - side / 2) * step).astype(np.float32)
        for side, step in zip(shape, spacing, strict=True)
    ]
    z, y, x = np.ix_(axes[0] / np.float32(session.breath), *axes[1:])
    hu, labels = _anatomy(x, y, z, np.random.default_rng(seed)), np.zeros(shape, dtype=np.uint8)
    for label, ball in lesions.items():
        inside = _in_ellipsoid((x, y, z), ball.centre_mm, np.multiply(ball.diameter_mm / 2, (1, 0.85, 0.9)))
        hu[inside], labels[inside] = LESION_HU, label
    noise = np.random.default_rng([seed, *(round(abs(mm)) for mm in session.table_mm)])
    hu = gaussian_filter(hu, 0.8 / spacing) + 10 * noise.standard_normal(shape, dtype=np.float32)
    corner = np.array([axis[0] for axis in axes[::-1]], dtype=np.float64)
    grid = Grid(shape, corner + session.table_mm, np.diag(spacing)[:, ::-1])
    return itk_image(hu.round().astype(np.int16), grid), itk_image(labels, grid)


def _anatomy(x: Singles, y: Singles, z: Singles, random: np.random.Generator) -> Singles:
    build, xyz = random.uniform(0.94, 1.04), (x, y, z)
    trunk = np.hypot(x / (145 * build), y / (100 * build)) + z**2 / np.float32(2e5)
    hu = np.select([trunk < 0.9, trunk < 1], [np.float32(MUSCLE_HU), np.float32(FAT_HU)], np.float32(AIR_HU))
    hu[(abs(trunk - 0.84) < 0.03) & (np.cos((z + 0.35 * y) / 4 + random.uniform(0, 6)) > 0.4)] = BONE_HU
    lungs = _in_ellipsoid((abs(x), y, z), (62, 0, -25), (54, 72, 110)) & (trunk < 0.8)
    lungs &= ~_in_ellipsoid((abs(x), y, z), (55, -5, -125), (75, 90, 65))
    hu[lungs] = LUNG_HU
    _add_vessels(hu, lungs, xyz, random)
    hu[_in_ellipsoid(xyz, (12, -28, -30), (42, 36, 42)) | _in_ellipsoid(xyz, (14, 32, 0), (12, 12, 400))] = (
        BLOOD_HU
    )
    hu[_in_ellipsoid(xyz, (0, 0, 70), (8, 8, 55))] = AIR_HU
    hu[_in_ellipsoid(xyz, (0, 64, 0), (18, 16, 900)) & (np.cos(z / 4) > -0.7)] = BONE_HU
    return hu


def _add_vessels(
    hu: Singles, lungs: NDArray[np.bool_], xyz: tuple[Singles, ...], random: np.random.Generator
) -> None:
    """Add short streaks to the lungs, working each one out only in its own box."""
    for _ in range(_VESSELS):
        centre = random.uniform((-110, -65, -70), (110, 65, 75))
        radii = random.permutation([2.2, 2.2, random.uniform(6, 16)])
        near = [np.flatnonzero(abs(axis - at) <= r) for axis, at, r in zip(xyz, centre, radii, strict=True)]
        box = np.ix_(*near[::-1])
        own = [axis.take(kept, 2 - at) for at, (axis, kept) in enumerate(zip(xyz, near, strict=True))]
        hu[box] = np.where(_in_ellipsoid(own, centre, radii) & lungs[box], -100, hu[box])


def _in_ellipsoid(xyz: Sequence[Singles], centre: ArrayLike, radii: ArrayLike) -> NDArray[np.bool_]:
    middle, reach = np.asarray(centre, dtype=np.float32), np.asarray(radii, dtype=np.float32)
    return np.asarray(sum(((xyz[at] - middle[at]) / reach[at]) ** 2 for at in range(3)) < 1)
