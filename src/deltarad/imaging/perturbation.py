"""A lesion as another scan, or another reader, might have given it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from deltarad.arrays import Floats
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.crops import Crop, Voxels
from deltarad.imaging.outline import Outline
from deltarad.imaging.resampling import Sampled, new_positions, new_spacing, sample_hu, sample_mask
from deltarad.settings.extraction import ExtractionSettings, Perturbation

_TILE = 16
_DIRECTIONS = [np.divide(step, np.linalg.norm(step)) for step in product((-1, 0, 1), repeat=3) if any(step)]


def perturbed_copies(
    outline: Outline, crop: Crop, settings: ExtractionSettings, margins: Sequence[int], chosen: Perturbation
) -> Iterator[Sampled]:
    """Odd copies grow and even ones shrink. Each also moves the grid, moves the outline, and adds noise."""
    scan_mm = outline.grid.rounded_spacing_mm
    spacing_mm = new_spacing(scan_mm, settings)
    for copy in range(chosen.copies):
        # Seeded by the lesion itself, so that neither the order of rows nor a file's name counts.
        seed = [chosen.seed, copy, outline.solid.moments[0], *outline.box.shape]
        random = np.random.default_rng(seed)
        slides, shifts = random.uniform(-1, 1, (2, 3)) * chosen.shift_mm / scan_mm
        growth_mm = random.uniform(0.5, 1) * (-chosen.shrink_mm if copy % 2 else chosen.grow_mm)
        positions = _moved(new_positions(outline, settings, margins), slides)
        noise = _noise(seed, crop.box, outline.box.start) * np.float32(chosen.noise_hu)
        hu = sample_hu(
            outline, replace(crop, values=crop.values + noise), _moved(positions, shifts), settings
        )
        yield Sampled(hu, _resized(outline, positions, spacing_mm, growth_mm), spacing_mm)


def _moved(positions: Sequence[Floats], steps: Floats) -> list[Floats]:
    return [axis + step for axis, step in zip(positions, steps, strict=True)]


def _noise(seed: Sequence[int], box: Box, origin: tuple[int, ...]) -> Voxels:
    """Drawn in tiles that count from `origin`, so that a voxel's noise is the same in any box."""
    low, high = np.subtract(box.start, origin) // _TILE, -(np.subtract(origin, box.stop) // _TILE)
    noise = np.empty((high - low) * _TILE, dtype=np.float32)
    for tile in np.ndindex(*(high - low)):
        random = np.random.default_rng([*seed, 1, *((low + tile) % 2**32).tolist()])
        where = tuple(slice(at * _TILE, (at + 1) * _TILE) for at in tile)
        noise[where] = random.standard_normal((_TILE,) * 3, dtype=np.float32)
    return noise[box.slices_in(Box(tuple(low * _TILE + origin), tuple(high * _TILE + origin)))]


def _resized(
    outline: Outline, positions: Sequence[Floats], spacing_mm: tuple[float, ...], growth_mm: float
) -> Mask:
    """The resampled mask, in which voxels within `growth_mm` of its surface have changed sides."""
    from scipy.ndimage import distance_transform_edt

    inside = sample_mask(outline, positions)
    if not growth_mm or not inside.size:
        return inside
    grows, reach_mm = growth_mm > 0, abs(growth_mm)
    if not grows:
        depths = distance_transform_edt(np.pad(inside, 1), sampling=spacing_mm)[1:-1, 1:-1, 1:-1]
        reach_mm = min(reach_mm, max(depths.max() - min(spacing_mm) / 2, 0) / 2)
        resized = depths > reach_mm
    elif inside.any() and reach_mm >= min(spacing_mm):
        resized = distance_transform_edt(~inside, sampling=spacing_mm) <= reach_mm
    else:
        resized = inside.copy()
    # Distances between centres miss the surface between them, so it is also felt for around each voxel.
    for direction in _DIRECTIONS:
        around = sample_mask(
            outline, _moved(positions, direction * reach_mm / outline.grid.rounded_spacing_mm)
        )
        resized = resized | around if grows else resized & around
    return np.asarray(resized) if resized.any() else inside
