"""A lesion as another scan, or another reader, might have given it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from deltarad.imaging.crops import Crop
from deltarad.imaging.interpolation import interpolate
from deltarad.imaging.outline import Outline
from deltarad.imaging.resampling import Sampled, new_positions, new_spacing, sample_hu
from deltarad.settings.extraction import ExtractionSettings, Perturbation


def perturbed_copies(
    outline: Outline, crop: Crop, settings: ExtractionSettings, margins: Sequence[int], chosen: Perturbation
) -> Iterator[Sampled]:
    """Odd copies grow and even ones shrink. Each also moves the grid, moves the outline, and adds noise."""
    from scipy.ndimage import distance_transform_edt

    scan_mm = np.array(outline.grid.rounded_spacing_mm)
    spacing_mm = new_spacing(outline.grid.rounded_spacing_mm, settings)
    border = [math.ceil(chosen.grow_mm / step) + 2 for step in scan_mm]
    inside = np.pad(outline.inside, [(width, width) for width in border])
    # From the surface, which lies half a pixel from the outermost centres.
    outside_mm = np.where(
        inside,
        scan_mm.min() / 2 - distance_transform_edt(inside, sampling=scan_mm),
        distance_transform_edt(~inside, sampling=scan_mm) - scan_mm.min() / 2,
    )
    for copy in range(chosen.copies):
        # Seeded by the lesion itself, so that neither the order of rows nor a file's name counts.
        random = np.random.default_rng([chosen.seed, copy, outline.solid.moments[0], *outline.box.shape])
        slides, shifts = random.uniform(-1, 1, (2, 3)) * chosen.shift_mm / scan_mm
        growth_mm = random.uniform(0.5, 1) * (-chosen.shrink_mm if copy % 2 else chosen.grow_mm)
        positions = [
            axis + slide
            for axis, slide in zip(new_positions(outline, settings, margins), slides, strict=True)
        ]
        distances = interpolate(outside_mm, positions, "linear", first=border, repeat_edge=True)
        moved = [axis + shift for axis, shift in zip(positions, shifts, strict=True)]
        noise = random.standard_normal(crop.values.shape, dtype=np.float32) * np.float32(chosen.noise_hu)
        hu = sample_hu(outline, replace(crop, values=crop.values + noise), moved, settings)
        # A small lesion shrinks to its core at most.
        yield Sampled(hu, distances <= max(growth_mm, distances.min(initial=0) / 2), spacing_mm)
