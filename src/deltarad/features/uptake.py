"""PET's measurements of a lesion, on the scan's own grid."""

import math
from functools import lru_cache

import numpy as np

from deltarad.arrays import Floats
from deltarad.features.families.local_intensity import PEAK_RADIUS_MM
from deltarad.features.record import Uptake
from deltarad.imaging.crops import Crop
from deltarad.imaging.outline import Outline

_SAMPLE_MM = 0.15


def sphere_margins(spacing_mm: tuple[float, ...]) -> list[int]:
    """The voxels beyond its middle one that the sphere of 1 cm³ reaches into."""
    return [math.ceil(PEAK_RADIUS_MM / spacing - 0.5) for spacing in spacing_mm]


def measure_uptake(outline: Outline, crop: Crop) -> Uptake:
    """Measure SUVmax and SUVpeak. The peak's sphere is centred in the lesion, and may reach out of it."""
    from scipy.signal import fftconvolve

    spacing_mm = outline.grid.rounded_spacing_mm
    box = outline.box.grown(sphere_margins(spacing_mm)).cut_to(outline.grid.shape)
    suv, within = crop.within(box).astype(np.float64), outline.box.slices_in(box)
    known = np.isfinite(suv)
    total, weight = (
        fftconvolve(one, _sphere(spacing_mm), mode="same")[within][outline.inside]
        for one in (np.where(known, suv, 0), known.astype(np.float64))
    )
    return Uptake(float(suv[within][outline.inside].max()), round(float((total / weight).max()), 9))


@lru_cache(maxsize=16)
def _sphere(spacing_mm: tuple[float, ...]) -> Floats:
    """Each voxel's share in the sphere. Whole voxels of PET's size would miss its volume by up to a third."""
    squares = []
    for margin, spacing in zip(sphere_margins(spacing_mm), spacing_mm, strict=True):
        count = math.ceil(spacing / _SAMPLE_MM)
        offsets = np.arange(-margin, margin + 1)[:, None] + (np.arange(count) + 0.5) / count - 0.5
        squares.append((offsets * spacing) ** 2)
    z, y, x = squares
    in_plane = np.add.outer(y, x)
    return np.array(
        [np.mean([(in_plane + one <= PEAK_RADIUS_MM**2).mean(axis=(1, 3)) for one in row], 0) for row in z]
    )
