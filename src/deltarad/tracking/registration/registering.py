"""Register a follow-up scan to its baseline, from coarse to fine, and judge whether that worked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from deltarad.arrays import Bools, Floats, Singles
from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.places import lies_in
from deltarad.tracking.registration import judging
from deltarad.tracking.registration.copies import (
    Copy,
    find_body,
    grey_copy,
    is_ct,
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
# Scans larger than a chest are taken in larger voxels, so that the time stays about the same.
_PLAIN_LITRES, _MOST_COARSENING = 40.0, 1.5


@dataclass(frozen=True, eq=False)
class _Found:
    deformation: Deformation
    judged: Nodes
    resemblance: Singles
    """At each of the `judged` nodes, how well the anatomy round it correlates."""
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
        resemblance = self._found.judged.interpolate(self._found.resemblance, places)
        baseline, followup = self._found.grids
        is_shown = lies_in(baseline, places[:, ::-1]) & lies_in(followup, self.map_points(points))
        return is_shown & (resemblance >= judging.RELIABLE_CORRELATION)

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
    """Stop at voxels of 6 to 9 mm, which is good to a few millimetres. Coarse copies of the scans will do."""
    return _register((baseline, followup), ())


def _register(scans: tuple[WholeScan, WholeScan], finer: Sequence[Level]) -> Registration:
    if failure := judging.refusal(scans[0]) or judging.refusal(scans[1]):
        return Registration(failure)
    placing, rough, *finer = _scaled((_PLACING, _ROUGH, *finer), scans)
    slice_mm, finest = max(scan.grid.spacing_mm[0] for scan in scans), (rough, *finer)[-1]
    greys = [grey_copy(scan, finest.spacing_mm, slice_mm) for scan in scans]
    coarse = [_at(grey, rough) for grey in greys]
    bodies = [find_body(grey) for grey in coarse]
    if not all(map(judging.is_enough, bodies)):
        return Registration(judging.TOO_LITTLE)
    trimmed = list(map(within_body, coarse, bodies))
    fits = [_fit(trimmed, _place(trimmed, placing).deformation, rough)]
    if not judging.is_same_region(fits[0], bodies[0]):
        return Registration(judging.UNLIKE)

    for level in finer:
        trimmed = [within_body(_at(grey, level), body) for grey, body in zip(greys, bodies, strict=True)]
        fits.append(_fit(trimmed, fits[-1].deformation, level))
    # In the finest copies, a plain organ such as the liver shows little but noise.
    judged = fits[:2][-1]
    if is_ct(scans[0]) and not judging.are_same_lungs(judged, bodies[0], coarse[0], is_rough=not finer):
        return Registration(judging.UNLIKE)
    grids = scans[0].grid, scans[1].grid
    return Registration(
        None, _Found(fits[-1].deformation, judged.deformation.nodes, judging.resemblance(judged), grids)
    )


def _scaled(levels: Sequence[Level], scans: Sequence[WholeScan]) -> list[Level]:
    litres = np.mean([np.prod(np.multiply(scan.grid.shape, scan.grid.spacing_mm)) for scan in scans]) / 1e6
    factor = round(6 * float(np.clip(np.cbrt(litres / _PLAIN_LITRES), 1, _MOST_COARSENING))) / 6
    return [replace(level, spacing_mm=factor * level.spacing_mm) for level in levels]


def _at(grey: Copy, level: Level) -> Copy:
    return grey if grey.spacing_mm == level.spacing_mm else resample(grey.values, grey.grid, level.spacing_mm)


def _fit(greys: Sequence[Copy], start: Deformation, level: Level) -> Fit:
    fixed, moving = (structure(_at(grey, level)) for grey in greys)
    return fit_level(fixed, moving, start, level)


def _place(greys: Sequence[Copy], level: Level) -> Fit:
    """The best of the likely translations, after each was let to deform."""
    fixed, moving = (structure(_at(grey, level)) for grey in greys)
    shifts = likely_shifts(fixed, moving)
    fits = [fit_level(fixed, moving, Deformation.translation(shift), level) for shift in shifts]
    totals = [fit.products.sum(axis=(0, 1, 2)) for fit in fits]
    return fits[
        int(np.argmax([evidence(float(correlation(total)) ** 2, float(total[1])) for total in totals]))
    ]
