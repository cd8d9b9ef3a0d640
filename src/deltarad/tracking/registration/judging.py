"""Whether a fit has found the same anatomy in both scans, as a whole and place by place."""

import numpy as np
from scipy import ndimage

from deltarad.arrays import Singles
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.registration.copies import TISSUE_GREY, Copy
from deltarad.tracking.registration.deformation import Nodes
from deltarad.tracking.registration.levels import Fit, correlation

_LEAST_SIDE_MM = 40.0
_MOST_SIDE_MM = 2500.0
_LEAST_ANATOMY_ML = 400.0
_NEIGHBOURHOOD_MM = 15.0
# The median local correlation must pass this, plus what chance adds over a small overlap.
_LEAST_CORRELATION, _CHANCE_IN_ONE_ML = 0.66, 3.5
# Rough copies show fewer vessels, so that two people's lungs are more alike in them.
_LEAST_LUNG_CORRELATION, _LEAST_ROUGH_LUNG_CORRELATION = 0.6, 0.7
_LEAST_LUNG_ML = 200.0
RELIABLE_CORRELATION = 0.5

TOO_LITTLE = "The scans show too little anatomy to be registered. Give whole scans, not crops round a lesion."
UNLIKE = (
    "The scans could not be registered, because they do not show the same anatomy. Check that they are of "
    "the same patient, the same body region and the same modality."
)


def refusal(scan: WholeScan) -> str | None:
    """Why a scan of this size cannot be registered."""
    sides = np.multiply(scan.grid.shape, scan.grid.spacing_mm)
    if sides.max() > _MOST_SIDE_MM or np.median(sides) > _MOST_SIDE_MM / 3:
        return f"A scan spans {sides.max():.0f} mm, which is more than a person. Check its voxel size."
    is_small = (
        min(scan.grid.shape) < 3 or sides.min() < _LEAST_SIDE_MM or sides.prod() < 1000 * _LEAST_ANATOMY_ML
    )
    return TOO_LITTLE if is_small else None


def is_enough(body: Copy) -> bool:
    if body.values.sum() * body.spacing_mm**3 < 1000 * _LEAST_ANATOMY_ML:
        return False
    return min(Box.around(body.values > 0).shape) * body.spacing_mm >= _LEAST_SIDE_MM - body.spacing_mm


def resemblance(fit: Fit) -> Singles:
    """At each node, the correlation of the anatomy round it."""
    width = _NEIGHBOURHOOD_MM / fit.deformation.nodes.spacing_mm
    return correlation(ndimage.gaussian_filter(fit.products, width, axes=(0, 1, 2)))


def is_same_region(fit: Fit, body: Copy) -> bool:
    """By the inside of the body alone, since any two people's skin can be made to fit."""
    median, volume_ml = _median_within(fit, body, body.values > 0)
    return bool(median >= _LEAST_CORRELATION + _CHANCE_IN_ONE_ML / np.sqrt(volume_ml + 1))


def are_same_lungs(fit: Fit, body: Copy, grey: Copy, *, is_rough: bool) -> bool:
    """Two people's chests fit well enough, but the vessels in their lungs do not. For CT alone."""
    median, volume_ml = _median_within(fit, body, (body.values > 0) & (grey.values < 1.5 * TISSUE_GREY))
    least = _LEAST_ROUGH_LUNG_CORRELATION if is_rough else _LEAST_LUNG_CORRELATION
    return volume_ml < _LEAST_LUNG_ML or median >= least


def _median_within(fit: Fit, copy: Copy, region: Mask) -> tuple[float, float]:
    """The median resemblance deep in a region of the baseline, and how many ml of it both scans show."""
    nodes, deep = fit.deformation.nodes, ndimage.minimum_filter(region, (1, 5, 5), mode="nearest")
    shares = Nodes(deep.shape, copy.origin_mm, copy.spacing_mm).interpolate(
        deep.astype(np.float32), nodes.places()
    )
    weights = shares * fit.products[..., 3].ravel() + 1e-12
    median = np.quantile(resemblance(fit).ravel(), 0.5, weights=weights, method="inverted_cdf")
    return float(median), float(weights.sum() * nodes.spacing_mm**3 / 1000)
