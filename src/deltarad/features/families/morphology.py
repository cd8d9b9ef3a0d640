"""Morphology: the shape of the mask, and where the intensities lie in it."""

import math

import numpy as np

from deltarad.features.families.common import ratio
from deltarad.features.region import Intensities
from deltarad.imaging.solid import Solid
from deltarad.imaging.surface.hull import measure_hull
from deltarad.imaging.surface.mesh import volume_and_area

_LEGENDRE_TERMS = 21
_FLAT = 1e-12  # of the largest variance: less than this is rounding error


def shape_features(solid: Solid, spacing_mm: tuple[float, ...]) -> dict[str, float]:
    """The solid must be cropped to its box."""
    volume, area = volume_and_area(solid, spacing_mm)
    hull = measure_hull(solid, spacing_mm)
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area
    depth, height, width = (
        side * spacing for side, spacing in zip(solid.inside.shape, spacing_mm, strict=True)
    )
    return _principal_axes(solid, spacing_mm, volume, area) | {
        "volume": volume,
        "vol_approx": solid.moments[0] * math.prod(spacing_mm),
        "area_mesh": area,
        "av": area / volume,
        "comp_1": volume / math.sqrt(math.pi * area**3),
        "comp_2": sphericity**3,
        "sph_dispr": 1 / sphericity,
        "sphericity": sphericity,
        "asphericity": 1 / sphericity - 1,
        "diam": hull.diameter_mm,
        "vol_dens_aabb": volume / (depth * height * width),
        "area_dens_aabb": area / (2 * (depth * height + height * width + width * depth)),
        "vol_dens_conv_hull": volume / hull.volume_mm3,
        "area_dens_conv_hull": area / hull.area_mm2,
    }


def weighted_features(found: Intensities, *, volume_mm3: float) -> dict[str, float]:
    """The centre of mass is missing when the intensities sum to 0."""
    region, intensities = found.region, found.scaled(found.values)
    shift = (region.kept.weighted_centre(intensities) - region.shape.moments[1]) * region.spacing_mm
    return {
        "com": math.hypot(*shift.tolist()),
        "integ_int": volume_mm3 * float(intensities.sum()) / len(intensities),
    }


def _principal_axes(
    solid: Solid, spacing_mm: tuple[float, ...], volume: float, area: float
) -> dict[str, float]:
    """A lesion in one plane has a least axis of 0, and so no ellipsoid to compare with."""
    spacing = np.array(spacing_mm)
    variances = np.linalg.eigvalsh(solid.moments[2] * spacing * spacing[:, None]).tolist()
    least, minor, major = (2 * math.sqrt(v) if v > _FLAT * variances[2] else 0.0 for v in variances)
    return {
        "pca_maj_axis": 2 * major,
        "pca_min_axis": 2 * minor,
        "pca_least_axis": 2 * least,
        "pca_elongation": ratio(minor, major),
        "pca_flatness": ratio(least, major),
        "vol_dens_aee": ratio(volume, 4 / 3 * math.pi * major * minor * least),
        "area_dens_aee": area / _ellipsoid_area(major, minor, least) if least else math.nan,
    }


def _ellipsoid_area(a: float, b: float, c: float) -> float:
    """IBSI's Legendre series. It is not quite the true area, but the reference values follow it."""
    alpha_squared, beta_squared = 1 - (b / a) ** 2, 1 - (c / a) ** 2
    middle, product = (alpha_squared + beta_squared) / 2, alpha_squared * beta_squared
    # Bonnet's recursion, with the powers of alpha and beta folded in so that a sphere divides by no 0.
    previous, term, total = 0.0, 1.0, 0.0
    for n in range(_LEGENDRE_TERMS):
        total += term / (1 - 4 * n * n)
        previous, term = term, ((2 * n + 1) * middle * term - n * product * previous) / (n + 1)
    return 4 * math.pi * a * b * total
