"""Morphology: the shape of the mask, and where the intensities lie in it."""

import math
import operator

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel, summing_kernel
from deltarad.features.families.common import ratio
from deltarad.features.region import Intensities
from deltarad.imaging.solid import Indices, Solid, locate
from deltarad.imaging.surface.hull import measure_hull
from deltarad.imaging.surface.mesh import volume_and_area

_LEGENDRE_TERMS = 21
_JACOBI_ROTATIONS = 24  # eight sweeps, of which five reach full precision
_FLAT = 1e-12  # of the largest variance: less than this is rounding error


def shape_features(solid: Solid, spacing_mm: tuple[float, ...]) -> dict[str, float]:
    """IBSI's features of the mask alone, by name. The solid must be cropped to its box."""
    volume, area = volume_and_area(solid, spacing_mm)
    hull = measure_hull(solid, spacing_mm)
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area
    depth, height, width = map(operator.mul, solid.inside.shape, spacing_mm)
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
    """The centre of mass shift, missing when the intensities sum to 0, and the integrated intensity."""
    region, kept = found.region, found.region.kept
    _, rows, columns = kept.padded.shape
    total, *moments = _weigh(kept.runs, rows, columns, found.scaled(found.values))
    axes = zip(moments, region.shape.moments[1].tolist(), region.spacing_mm, strict=True)
    shift = [(ratio(moment, total) - kept.border - centre) * spacing for moment, centre, spacing in axes]
    return {"com": math.hypot(*shift), "integ_int": volume_mm3 * total / len(found.values)}


@summing_kernel
def _weigh(runs: Indices, rows: int, columns: int, weights: Floats) -> tuple[float, float, float, float]:
    """The sum of the voxels' weights, and their first moments along z, y and x."""
    total = along_z = along_y = along_x = 0.0
    first = np.uint64(0)
    for run in range(len(runs)):
        (z, y, x), length = locate(runs[run, 0], rows, columns), np.uint64(runs[run, 1] - runs[run, 0])
        weight = moment = 0.0
        for offset in range(length):
            weight += weights[first + offset]
            moment += weights[first + offset] * np.int32(offset)
        first, total = first + length, total + weight
        along_z, along_y, along_x = along_z + weight * z, along_y + weight * y, along_x + weight * x + moment
    return total, along_z, along_y, along_x


def _principal_axes(
    solid: Solid, spacing_mm: tuple[float, ...], volume: float, area: float
) -> dict[str, float]:
    """The features of the principal axes. A lesion in one plane has a least axis of 0, and no ellipsoid."""
    variances = sorted(_principal_variances(solid.moments[2], tuple(map(float, spacing_mm))))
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


@kernel
def _principal_variances(covariance: Floats, spacing_mm: tuple[float, ...]) -> tuple[float, float, float]:
    """The eigenvalues in mm², by Jacobi's rotations. NumPy takes longer to start than these take in all."""
    z, y, x = spacing_mm
    a, b, c = covariance[0, 0] * z * z, covariance[1, 1] * y * y, covariance[2, 2] * x * x
    ab, bc, ca = covariance[0, 1] * z * y, covariance[1, 2] * y * x, covariance[2, 0] * x * z
    for _ in range(_JACOBI_ROTATIONS):
        if ab:
            half = (b - a) / 2
            tangent = ab / (half + math.copysign(math.hypot(half, ab), half))
            cosine = 1 / math.sqrt(1 + tangent * tangent)
            a, b, ab = a - tangent * ab, b + tangent * ab, 0.0
            bc, ca = cosine * (bc + tangent * ca), cosine * (ca - tangent * bc)
        a, b, c, ab, bc, ca = b, c, a, bc, ca, ab
    return a, b, c


@kernel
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
