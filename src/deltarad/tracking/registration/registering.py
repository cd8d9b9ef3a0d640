"""Register a follow-up scan to its baseline, from coarse to fine, and judge whether that worked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from deltarad.arrays import Bools, Floats
from deltarad.errors import InputError
from deltarad.imaging.box import Box
from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.places import lies_in
from deltarad.tracking.registration.copies import (
    Copy,
    Singles,
    find_body,
    grey_copy,
    resample,
    structure,
    within_body,
)
from deltarad.tracking.registration.deformation import Deformation, Nodes
from deltarad.tracking.registration.levels import Fit, Level, correlation, fit_level
from deltarad.tracking.registration.placing import evidence, likely_shifts

_PLACING = Level(spacing_mm=12.0, cell=3, search=3, steps=2, stiffness=0.1)
_ROUGH = Level(spacing_mm=6.0, cell=4, search=2, steps=3, stiffness=0.05)
_FINE = (
    Level(spacing_mm=4.0, cell=3, search=3, steps=3, stiffness=0.05),
    Level(spacing_mm=2.0, cell=4, search=0, steps=6, stiffness=0.03),
)
_PLACINGS_TRIED = 3

_LEAST_SIDE_MM = 40.0
_LEAST_ANATOMY_ML = 400.0
_MOST_SIDE_MM = 2500.0
_LEAST_CORRELATION = 0.55
_LEAST_LOCAL_CORRELATION = 0.45
_NEIGHBOURHOOD_MM = 18.0

_TOO_LITTLE = (
    "The scans show too little anatomy to be registered. Give whole scans, not crops round a lesion."
)
_UNLIKE = (
    "The scans do not show the same anatomy. Check that they are of the same patient and body region, "
    "and of the same kind."
)


@dataclass(frozen=True, eq=False)
class _Found:
    deformation: Deformation
    resemblance: Singles
    """At each node, how well the anatomy round it correlates."""
    grids: tuple[Grid, Grid]


@dataclass(frozen=True, eq=False)
class Registration:
    """Where each place of a baseline scan lies at follow-up. Points are n x 3, in LPS millimetres.

    `failure` is None, or a sentence that says why the scans could not be registered.
    """

    failure: str | None
    _found: _Found | None = None

    def map_points(self, points: ArrayLike) -> Floats:
        """Carry points from baseline to follow-up. Raises `InputError` if the registration failed."""
        return self._deformation().forward(_places(points))[:, ::-1].copy()

    def map_back(self, points: ArrayLike) -> Floats:
        """Carry points from follow-up to baseline. Raises `InputError` if the registration failed."""
        return self._deformation().backward(_places(points))[:, ::-1].copy()

    def is_reliable_at(self, points: ArrayLike) -> Bools:
        """Whether both scans show each baseline point, and the anatomy round it was found again."""
        places = _places(points)
        if self._found is None:
            return np.zeros(len(places), dtype=np.bool_)
        resemblance = self._found.deformation.nodes.interpolate(self._found.resemblance, places)
        baseline, followup = self._found.grids
        is_shown = lies_in(baseline, places[:, ::-1]) & lies_in(followup, self.map_points(points))
        return is_shown & (resemblance >= _LEAST_LOCAL_CORRELATION)

    def _deformation(self) -> Deformation:
        if self._found is None:
            raise InputError(self.failure)
        return self._found.deformation


def _places(points: ArrayLike) -> Floats:
    try:
        array = np.atleast_2d(np.asarray(points, dtype=np.float64))
    except (TypeError, ValueError):
        array = np.full((1, 1), np.nan)
    if array.size and (array.shape[1:] != (3,) or not np.isfinite(array).all()):
        raise InputError("Give points as rows of three finite numbers: x, y and z in LPS millimetres.")
    return array.reshape(-1, 3)[:, ::-1]


def register_scans(baseline: WholeScan, followup: WholeScan) -> Registration:
    """Register to about a voxel."""
    return _register((baseline, followup), _FINE)


def register_roughly(baseline: WholeScan, followup: WholeScan) -> Registration:
    """Stop at 6 mm voxels, which is good to a few millimetres. Coarse copies of the scans will do."""
    return _register((baseline, followup), ())


def _register(scans: tuple[WholeScan, WholeScan], finer: Sequence[Level]) -> Registration:
    sides = np.array([np.multiply(scan.grid.shape, scan.grid.spacing_mm) for scan in scans])
    if sides.min() < _LEAST_SIDE_MM or sides.prod(axis=1).min() < 1000 * _LEAST_ANATOMY_ML:
        return Registration(_TOO_LITTLE)
    if sides.max() > _MOST_SIDE_MM:
        return Registration(f"A scan spans {sides.max():.0f} mm, more than a person. Check its voxel size.")
    slice_mm = max(scan.grid.spacing_mm[0] for scan in scans)
    finest = (_ROUGH, *finer)[-1]
    greys = [grey_copy(scan, finest.spacing_mm, slice_mm) for scan in scans]
    bodies = [find_body(_at(grey, _ROUGH)) for grey in greys]
    if not all(map(_is_enough, bodies)):
        return Registration(_TOO_LITTLE)
    greys = [within_body(grey, body) for grey, body in zip(greys, bodies, strict=True)]

    fit = _fit(greys, _place(greys).deformation, _ROUGH)
    if failure := _judge(fit, bodies[0]):
        return Registration(failure)
    for level in finer:
        fit = _fit(greys, fit.deformation, level)
    width = _NEIGHBOURHOOD_MM / fit.deformation.nodes.spacing_mm
    resemblance = correlation(ndimage.gaussian_filter(fit.products, width, axes=(0, 1, 2)))
    return Registration(None, _Found(fit.deformation, resemblance, (scans[0].grid, scans[1].grid)))


def _at(grey: Copy, level: Level) -> Copy:
    return grey if grey.spacing_mm == level.spacing_mm else resample(grey.values, grey.grid, level.spacing_mm)


def _is_enough(body: Copy) -> bool:
    if body.values.sum() * body.spacing_mm**3 < 1000 * _LEAST_ANATOMY_ML:
        return False
    return min(Box.around(body.values > 0).shape) * body.spacing_mm >= _LEAST_SIDE_MM - body.spacing_mm


def _fit(greys: Sequence[Copy], start: Deformation, level: Level) -> Fit:
    fixed, moving = (structure(_at(grey, level)) for grey in greys)
    return fit_level(fixed, moving, start, level)


def _place(greys: Sequence[Copy]) -> Fit:
    """The best of the likely translations, after each was let to deform."""
    fixed, moving = (structure(_at(grey, _PLACING)) for grey in greys)
    shifts = likely_shifts(fixed, moving, _PLACINGS_TRIED)
    fits = [fit_level(fixed, moving, Deformation.translation(shift), _PLACING) for shift in shifts]
    totals = [fit.products.sum(axis=(0, 1, 2)) for fit in fits]
    return fits[
        int(np.argmax([evidence(float(correlation(total)) ** 2, float(total[1])) for total in totals]))
    ]


def _judge(fit: Fit, body: Copy) -> str | None:
    """By the inside of the body alone, since any two people's skin can be made to fit."""
    nodes = fit.deformation.nodes
    inner = ndimage.minimum_filter(body.values, (1, 5, 5), mode="nearest")
    inside = Nodes(inner.shape, body.origin_mm, body.spacing_mm).interpolate(inner, nodes.places())
    total = (fit.products.reshape(-1, 4) * inside[:, None].astype(np.float32)).sum(axis=0)
    if total[3] * nodes.spacing_mm**3 < 1000 * _LEAST_ANATOMY_ML / 2:
        return _UNLIKE
    return _UNLIKE if correlation(total) < _LEAST_CORRELATION else None
