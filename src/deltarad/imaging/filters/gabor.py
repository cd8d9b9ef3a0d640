"""The modulus of the Gabor filter's response, in slices."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import fft

from deltarad.arrays import Floats
from deltarad.imaging.filters.convolution import NUMPY_MODES
from deltarad.imaging.filters.separable import pool
from deltarad.settings.filters import GaborFilter

_CUTOFF_SIGMAS = 4


def gabor_reach(chosen: GaborFilter, spacing_mm: float) -> int:
    """The half length of the kernel, in voxels."""
    return math.ceil(_CUTOFF_SIGMAS * chosen.sigma_mm * max(1, 1 / chosen.gamma) / spacing_mm)


def gabor(image: Floats, chosen: GaborFilter, spacing_mm: tuple[float, ...]) -> Floats:
    """The response, pooled over the orientations and averaged over the planes."""

    def in_plane(across: int) -> Floats:
        plane_mm = [spacing for axis, spacing in enumerate(spacing_mm) if axis != across]
        responses = _responses(np.moveaxis(image, across, 0), chosen, plane_mm)
        return np.moveaxis(pool(responses, chosen.pooling), 0, across)

    return pool(map(in_plane, range(3 if chosen.three_planes else 1)), "average")


def _responses(slices: Floats, chosen: GaborFilter, spacing_mm: list[float]) -> Iterator[Floats]:
    down, across = (gabor_reach(chosen, spacing) for spacing in spacing_mm)
    padded = np.pad(slices, [(0, 0), (down, down), (across, across)], NUMPY_MODES[chosen.boundary])
    size = [fft.next_fast_len(side) for side in padded.shape[1:]]
    spectrum = fft.fft2(padded, size)
    y, x = np.arange(-down, down + 1)[:, None] * spacing_mm[0], np.arange(-across, across + 1) * spacing_mm[1]
    for theta in np.radians(chosen.theta_deg + np.arange(0, 180 - 1e-9, chosen.step_deg or 180)):
        along, beside = x * np.cos(theta) + y * np.sin(theta), y * np.cos(theta) - x * np.sin(theta)
        envelope = -(along**2 + (chosen.gamma * beside) ** 2) / (2 * chosen.sigma_mm**2)
        weights = np.exp(envelope + 2j * np.pi * along / chosen.wavelength_mm)
        response = fft.ifft2(spectrum * fft.fft2(weights, size), overwrite_x=True)
        yield np.abs(response[:, 2 * down : padded.shape[1], 2 * across : padded.shape[2]])
