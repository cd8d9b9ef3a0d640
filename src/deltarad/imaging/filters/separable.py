"""Filters that work along one axis at a time: the mean, the Laplacian of Gaussian, Laws' and wavelets."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations, product

import numpy as np

from deltarad.arrays import Floats
from deltarad.imaging.filters.convolution import convolve
from deltarad.settings.filters import Boundary, LawsFilter, LogFilter, MeanFilter, Pooling, WaveletFilter

_LAWS = {
    "L3": (1, 2, 1),
    "E3": (-1, 0, 1),
    "S3": (-1, 2, -1),
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}
_LEAST_SIGMA = 0.2  # in voxels: the kernel is already (1, -2, 1), and a narrower one would underflow
# For each of the last axes, the kernels that it is convolved with in turn.
Chains = Sequence[Sequence[Floats]]
Part = tuple[slice, ...]
"""The part of a response that is wanted, along each of the three axes."""
WHOLE: Part = (slice(None),) * 3


def mean(image: Floats, chosen: MeanFilter) -> Floats:
    """The mean of the cube, or of the square in the slice, round each voxel."""
    return _box_mean(image, chosen.side_voxels, 2 if chosen.in_slice else 3, chosen.boundary)


def laplacian_of_gaussian(
    image: Floats, chosen: LogFilter, spacing_mm: tuple[float, ...], keep: Part
) -> Floats:
    """The response per square voxel, as IBSI has it; where voxels are not cubes, per square pixel."""
    gaussians, curvatures = [], []
    for spacing in spacing_mm[chosen.in_slice :]:
        gaussian, curvature = _log_kernels(chosen.sigma_mm / spacing, log_reach(chosen, spacing))
        gaussians.append(gaussian)
        curvatures.append(curvature * (spacing_mm[2] / spacing) ** 2)

    def along(axis: int, values: Floats, kernels: list[Floats]) -> Floats:
        return convolve(values, kernels[axis], axis, chosen.boundary, keep[axis])

    smooth, total = image[keep[: chosen.in_slice]], None
    for axis in range(-len(gaussians), 0):
        curved = along(axis, smooth, curvatures)
        total = curved if total is None else curved + along(axis, total, gaussians)
        smooth = along(axis, smooth, gaussians) if axis < -1 else smooth
    return np.asarray(total)


def log_reach(chosen: LogFilter, spacing_mm: float) -> int:
    """The half length of the Laplacian of Gaussian's kernel, in voxels."""
    return max(math.floor(chosen.cutoff_sigmas * chosen.sigma_mm / spacing_mm + 0.5), 1)


def _log_kernels(sigma: float, reach: int) -> tuple[Floats, Floats]:
    """A Gaussian that sums to 1 and its second derivative, which sums to 0, however coarsely sampled."""
    squares = np.arange(-reach, reach + 1) ** 2
    gaussian = np.exp(-squares / (2 * max(sigma, _LEAST_SIGMA) ** 2))
    gaussian /= gaussian.sum()
    curvature = gaussian * (squares - gaussian @ squares)
    # Under a voxel the samples miss the Gaussian's flanks, so the scale is the one that gives 2 for x².
    return gaussian, curvature / (sigma**4 if sigma >= 1 else curvature @ squares / 2)


def laws(image: Floats, chosen: LawsFilter) -> Floats:
    """The response to Laws' kernels, or its texture energy: the local mean of its magnitude."""
    names = [chosen.kernels[at : at + 2] for at in range(0, len(chosen.kernels), 2)]
    chains = [[np.divide(_LAWS[name], math.hypot(*_LAWS[name]))] for name in reversed(names)]
    response = _pooled(
        image, chains, chosen.boundary, chosen.pooling if chosen.rotation_invariant else None, WHOLE
    )
    if chosen.energy_voxels is None:
        return response
    return _box_mean(np.abs(response), 2 * chosen.energy_voxels + 1, len(names), chosen.boundary)


def wavelet(image: Floats, chosen: WaveletFilter, keep: Part) -> Floats:
    """One band of an undecimated wavelet transform."""
    pooling = chosen.pooling if chosen.rotation_invariant else None
    return _pooled(image, wavelet_chains(chosen), chosen.boundary, pooling, keep)


@cache
def wavelet_chains(chosen: WaveletFilter) -> Chains:
    """The kernels of an undecimated wavelet, which each level spreads out twice as far as the one before."""
    import pywt

    bank = dict(zip("LH", pywt.Wavelet(chosen.wavelet).filter_bank, strict=False))

    def spread(letter: str, level: int) -> Floats:
        weights = np.zeros(len(bank[letter]) * 2**level + 1)
        weights[: -1 : 2**level] = bank[letter]
        return weights

    last = chosen.level - 1
    return [
        [*(spread("L", level) for level in range(last)), spread(letter, last)]
        for letter in reversed(chosen.band)
    ]


def pool(responses: Iterator[Floats], pooling: Pooling) -> Floats:
    """The maximum or the average of several responses, voxel by voxel."""
    total, count = next(responses).copy(), 1
    for response in responses:
        (np.maximum if pooling == "max" else np.add)(total, response, out=total)
        count += 1
    return total if pooling == "max" else total / count


def _box_mean(image: Floats, side: int, axes: int, boundary: Boundary) -> Floats:
    # A running sum would be quicker, but its rounding would depend on where the array begins.
    return np.asarray(_convolve(image, [[np.ones(side)]] * axes, boundary, WHOLE) / side**axes)


def _convolve(image: Floats, chains: Chains, boundary: Boundary, keep: Part) -> Floats:
    values = image[keep[: 3 - len(chains)]]
    for axis, (*earlier, last) in enumerate(chains, -len(chains)):
        for weights in earlier:
            values = convolve(values, weights, axis, boundary)
        values = convolve(values, last, axis, boundary, keep[axis])
    return values


def _pooled(image: Floats, chains: Chains, boundary: Boundary, pooling: Pooling | None, keep: Part) -> Floats:
    """Convolve, and with `pooling` pool over the distinct right-angle rotations: 24, or 4 in the slice."""
    if pooling is None:
        return _convolve(image, chains, boundary, keep)
    distinct = {
        b"|".join((weights + 0.0).tobytes() for chain in turned for weights in chain): turned
        for turned in _rotations(chains)
    }
    return pool((_convolve(image, turned, boundary, keep) for turned in distinct.values()), pooling)


def _rotations(chains: Chains) -> Iterator[Chains]:
    for order in permutations(range(len(chains))):
        for signs in product((1, -1), repeat=len(chains)):
            if np.linalg.det(np.eye(len(chains))[list(order)] * signs) > 0:
                yield [
                    [weights[::sign] for weights in chains[axis]]
                    for axis, sign in zip(order, signs, strict=True)
                ]
