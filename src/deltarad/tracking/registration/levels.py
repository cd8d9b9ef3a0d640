"""Registration at one resolution: block matching for large moves, then Gauss-Newton steps for small."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from deltarad.arrays import Ints, Singles
from deltarad.tracking.registration import kernels
from deltarad.tracking.registration.copies import Copy
from deltarad.tracking.registration.deformation import Deformation, Nodes

_COUPLINGS = (0.0, 0.001, 0.003, 0.01, 0.03)
_SWEEPS = 12
# The membrane resists what is left of the field without its smooth trend, so that a deep breath costs little.
_FREE_TREND, _TREND_PASSES = 0.9, 4
_LEAST_SIGNAL = 0.3
_LEAST_SHOWN = 0.5
_GRADIENTS, _PRODUCTS = slice(0, 6), slice(9, 13)


@dataclass(frozen=True)
class Level:
    spacing_mm: float
    cell: int
    """Voxels between nodes."""
    search: int
    """How many voxels each way blocks are moved."""
    steps: int
    stiffness: float


@dataclass(frozen=True, eq=False)
class Fit:
    deformation: Deformation
    products: Singles
    """The cells' means of baseline x follow-up, baseline², follow-up², and the share that both scans show."""


def correlation(products: Singles) -> Singles:
    return np.asarray(products[..., 0] / np.sqrt(products[..., 1] * products[..., 2] + 1e-6))


def fit_level(fixed: Copy, moving: Copy, start: Deformation, level: Level) -> Fit:
    """Improve on `start`, given the structure of both scans at the level's spacing."""
    deformation = start.on(Nodes.over(fixed, level.cell))
    if level.search:
        deformation = _match_blocks(fixed, moving, deformation, level)
    for _ in range(level.steps):
        deformation = _step(_moments(fixed, moving, deformation, level), deformation, level)
    return Fit(deformation, _moments(fixed, moving, deformation, level)[..., _PRODUCTS].copy())


def _warped(fixed: Copy, moving: Copy, deformation: Deformation, level: Level) -> Singles:
    targets = ((deformation.at_nodes() - moving.origin_mm) / moving.spacing_mm).astype(np.float32, order="C")
    warped = np.empty(fixed.values.shape, np.float32)
    kernels.warp(moving.values, targets.reshape(deformation.field_mm.shape), level.cell, warped)
    return warped


def _match_blocks(fixed: Copy, moving: Copy, deformation: Deformation, level: Level) -> Deformation:
    """Each node takes its best shift, and is coupled ever more tightly to its neighbours' choice."""
    nodes, reach = deformation.nodes, range(-level.search, level.search + 1)
    shifts = np.array([one for one in product(reach, repeat=3) if np.dot(one, one) <= level.search**2 + 2])
    scores = _block_scores(fixed.values, _warped(fixed, moving, deformation, level), shifts, nodes, level)
    weights = np.maximum(scores.max(axis=-1, keepdims=True), 0) ** 2
    total = _smoothed(_smoothed(weights)) + np.float32(1e-4)
    moves, chosen = np.zeros_like(deformation.field_mm), np.empty_like(deformation.field_mm)
    for coupling in _COUPLINGS:
        kernels.choose_shifts(
            scores.reshape(-1, len(shifts)),
            shifts.astype(np.float32),
            moves.reshape(-1, 3),
            coupling,
            chosen.reshape(-1, 3),
        )
        moves = _smoothed(_smoothed(chosen * weights)) / total
    targets = deformation.forward(nodes.places() + moves.reshape(-1, 3) * level.spacing_mm)
    return deformation.through(targets, weights)


def _block_scores(fixed: Singles, warped: Singles, shifts: Ints, nodes: Nodes, level: Level) -> Singles:
    """Nodes x shifts: about the correlation of the block round each node.

    It is scaled up for what a shift moves out of the scan, or the ends of the scans would attract each other.
    """
    is_shown = ~np.isnan(warped)
    fixed = np.where(is_shown & ~np.isnan(fixed), fixed, np.float32(0))

    def sums(one: Singles, other: Singles) -> Singles:
        found = np.empty((*nodes.shape, len(shifts)), np.float32)
        kernels.correlate(one, np.pad(other, level.search), shifts + level.search, level.cell, found)
        return _smoothed(found)

    scores = sums(fixed, np.where(is_shown, warped, np.float32(0)))
    energies = sums(fixed * fixed, is_shown.astype(np.float32))
    whole = energies.max(axis=-1, keepdims=True)
    scores /= np.maximum(energies, _LEAST_SHOWN * whole + np.float32(1e-6))
    scores *= whole / level.cell**3
    return scores


def _smoothed(values: Singles) -> Singles:
    """A binomial filter over the three axes of nodes."""
    for axis in range(3):
        rows = values.swapaxes(0, axis)
        pairs = rows[1:] + rows[:-1]
        values = np.empty_like(values)
        smooth = values.swapaxes(0, axis)
        np.add(pairs[1:], pairs[:-1], out=smooth[1:-1])
        smooth[0], smooth[-1] = 2 * rows[0] + pairs[0], 2 * rows[-1] + pairs[-1]
    values /= 64
    return values


def _moments(fixed: Copy, moving: Copy, deformation: Deformation, level: Level) -> Singles:
    moments = np.empty((*deformation.nodes.shape, 13), np.float32)
    kernels.sum_moments(fixed.values, _warped(fixed, moving, deformation, level), level.cell, moments)
    moments /= level.cell**3
    return moments


def _step(moments: Singles, deformation: Deformation, level: Level) -> Deformation:
    """Cells that do not resemble each other, as in a changed lesion or the bowel, follow their neighbours."""
    trust = np.clip(correlation(_smoothed(moments[..., _PRODUCTS])), 0, 1)
    moments *= trust[..., None]
    # The part of the gradient that is noise does not hold a step back.
    moments[..., _GRADIENTS] *= np.maximum(trust[..., None], _LEAST_SIGNAL)
    trend = deformation.field_mm * np.float32(_FREE_TREND)
    for _ in range(_TREND_PASSES):
        trend = _smoothed(trend)
    start = np.asarray((deformation.field_mm - trend) / np.float32(level.spacing_mm), dtype=np.float32)
    field = start.copy()
    kernels.relax(moments, start, level.stiffness, _SWEEPS, field)
    return replace(deformation, field_mm=field * np.float32(level.spacing_mm) + trend)
