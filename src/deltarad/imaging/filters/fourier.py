"""Simoncelli's wavelet and the Riesz transform. Both take the array to be periodic, as IBSI's maps do."""

import math
from itertools import product

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter

from deltarad.arrays import Floats
from deltarad.settings.filters import LogFilter, SimoncelliFilter

_IBSI_SIDE = 64


def simoncelli(image: Floats, chosen: SimoncelliFilter) -> Floats:
    axes = range(chosen.in_slice, 3)
    frequencies = np.ix_(*(_frequencies(image.shape[axis]) for axis in axes))
    radius = np.sqrt(sum(axis**2 for axis in frequencies)) * 2 ** (chosen.level - 1)
    band = np.cos(np.pi / 2 * np.log2(2 * np.clip(radius, 0.25, 1))) * ((radius >= 0.25) & (radius <= 1))
    return np.asarray(fft.ifftn(fft.fftn(image, axes=axes) * band, axes=axes, overwrite_x=True).real)


def _frequencies(side: int) -> Floats:
    """In units of pi. IBSI's maps need them to run from -1 to 1 inclusive, which distorts a short axis."""
    if side < _IBSI_SIDE:
        return np.asarray(2 * fft.fftfreq(side))
    frequencies = fft.ifftshift(np.linspace(-1, 1, side))
    frequencies[0] = 0  # an even count has no 0 of its own, and would let the mean through
    return np.asarray(frequencies)


def riesz(image: Floats, chosen: LogFilter | SimoncelliFilter, spacing_mm: tuple[float, ...]) -> Floats:
    axes = range(chosen.in_slice, 3)
    spectrum = fft.fftn(image, axes=axes)
    frequencies = np.ix_(*(fft.fftfreq(image.shape[axis], spacing_mm[axis]) for axis in axes))
    radius = np.sqrt(sum(axis**2 for axis in frequencies))
    radius[(0,) * len(axes)] = np.inf

    def component(order: tuple[int, ...]) -> Floats:
        powers = math.prod((axis / radius) ** power for axis, power in zip(frequencies, order, strict=True))
        response = (-1j) ** sum(order) * math.sqrt(_arrangements(order)) * powers
        return np.asarray(fft.ifftn(spectrum * response, axes=axes, overwrite_x=True).real)

    wanted = chosen.riesz[::-1][chosen.in_slice :]
    if not chosen.rotation_invariant:
        return component(wanted)
    # Steered at each voxel to the direction in which the image varies most.
    gradient = np.stack([component(tuple(unit)) for unit in np.eye(len(axes), dtype=int)], axis=-1)
    sigmas = [chosen.tensor_sigma_mm / spacing_mm[axis] for axis in axes]
    tensor = gaussian_filter(gradient[..., None] * gradient[..., None, :], sigmas, mode="wrap", axes=axes)
    direction, total = np.linalg.eigh(tensor)[1][..., -1], sum(wanted)
    orders = [order for order in product(range(total + 1), repeat=len(axes)) if sum(order) == total]
    steered = sum(
        math.sqrt(_arrangements(order)) * (direction**order).prod(axis=-1) * component(order)
        for order in orders
    )
    # A direction and its opposite are one, so an odd order has no sign.
    return np.asarray(np.abs(steered) if total % 2 else steered)


def _arrangements(order: tuple[int, ...]) -> int:
    return math.factorial(sum(order)) // math.prod(map(math.factorial, order))
