"""A sampled lesion's features: of the lesion and its rings, in each image, plain and filtered."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.features.catalogue import view_columns
from deltarad.features.families.local_intensity import peak_margins, sphere_rows
from deltarad.features.region import Intensities, Region, Scale, region_of, ring_masks
from deltarad.features.sets.ibsi import ibsi_features
from deltarad.features.sets.paper import paper_features
from deltarad.imaging.box import Box
from deltarad.imaging.geometry import times
from deltarad.imaging.limits import MAX_PEAK_SUMS, MAX_RESAMPLED_VOXELS
from deltarad.imaging.outline import Outline
from deltarad.imaging.resampling import Sampled, new_shape, new_spacing
from deltarad.settings.extraction import ExtractionSettings, Perturbation
from deltarad.settings.filters import Filter
from deltarad.settings.modality import UNITLESS_IVH_BINS

# Where a response is 0 but for rounding error, that error must not be spread over the grey levels.
_RESPONSE_DECIMALS = 9


@lru_cache(maxsize=256)
def margins_needed(
    settings: ExtractionSettings, spacing_mm: tuple[float, ...], extra_mm: float = 0
) -> tuple[int, ...]:
    """The voxels of the new grid that features draw on, around the lesion's box."""
    filters = np.max(
        [(0, 0, 0), *(_filter_margins(one, settings, spacing_mm) for one in settings.filters)], axis=0
    )
    rings = _ring_margins(settings, spacing_mm, extra_mm)
    return tuple((filters + rings + _peak_margins(settings, spacing_mm)).tolist())


def check_size(outline: Outline, settings: ExtractionSettings, perturbation: Perturbation | None) -> None:
    """Refuse what would exhaust memory or time. A message is the rest of a sentence about the lesion."""
    spacing_mm = new_spacing(outline.grid.rounded_spacing_mm, settings)
    extra_mm = perturbation.reach_mm if perturbation else 0
    margins = margins_needed(settings, spacing_mm, extra_mm)
    if settings.spacing_mm == "native" and not any(margins) and not perturbation:
        return
    if math.prod(shape := new_shape(outline, settings, margins)) > MAX_RESAMPLED_VOXELS:
        narrower = ", or narrow the filters, rings and perturbation" if any(margins) else ""
        raise InputError(
            f"would span {times(shape)} voxels with its margin, over the limit of {MAX_RESAMPLED_VOXELS:,}. "
            f"Check its outline and its scan's spacing, or raise spacing_mm{narrower}."
        )
    regions = _ring_margins(settings, spacing_mm, extra_mm)
    if "local-intensity" in settings.families:
        sums = math.prod(new_shape(outline, settings, regions)) * len(sphere_rows(spacing_mm))
        if sums > MAX_PEAK_SUMS:
            raise InputError(
                f"would need {sums:,} sums for its intensity peaks, over the limit of {MAX_PEAK_SUMS:,}. "
                "Raise spacing_mm, or leave local-intensity out of families."
            )
    for chosen in settings.filters:
        from deltarad.imaging.filters.applying import check_filter_size

        own = [regions, _peak_margins(settings, spacing_mm), _filter_margins(chosen, settings, spacing_mm)]
        check_filter_size(chosen, new_shape(outline, settings, np.sum(own, axis=0).tolist()), spacing_mm)


def compute_features(sampled: Sampled, lesion: Region, settings: ExtractionSettings, scale: Scale) -> Floats:
    """Compute every feature, in the catalogue's order. What has no value is NaN."""
    regions, columns = view_regions(sampled, lesion, settings), view_columns(settings)
    compute = ibsi_features if settings.features == "ibsi" else paper_features
    row, starts = np.empty(columns[-1]), iter(columns)
    row.fill(np.nan)
    for image, where, own_scale in view_images(sampled, regions, settings, scale):
        for region in regions:
            at, with_shape = next(starts), region is lesion and own_scale is scale
            if region is not None and (with_shape or len(region.kept.runs)):
                found = Intensities(region, image, where, own_scale)
                for values in compute(found, settings, with_shape=with_shape):
                    row[at : at + len(values)] = values
                    at += len(values)
    return row


def view_regions(sampled: Sampled, lesion: Region, settings: ExtractionSettings) -> list[Region | None]:
    """The lesion, and then each ring, or None for one that has no voxel."""
    rings = ring_masks(sampled, settings.rings_mm) if settings.rings_mm else []
    return [lesion, *(region_of(sampled, ring, settings) for ring in rings)]


def view_images(
    sampled: Sampled, regions: list[Region | None], settings: ExtractionSettings, scale: Scale
) -> Iterator[tuple[np.ndarray, Box, Scale]]:
    """The plain image and each filter's response, with the box that it fills and its scale."""
    yield sampled.hu, Box.whole(sampled.hu.shape), scale
    boxes = [region.box for region in regions if region and len(region.kept.runs)]
    if not (settings.filters and boxes):
        return
    from deltarad.imaging.filters.applying import apply_filter

    spacing_mm = sampled.spacing_mm
    used = Box.enclosing(boxes).grown(_peak_margins(settings, spacing_mm))
    for chosen in settings.filters:
        where = used.grown(_filter_margins(chosen, settings, spacing_mm)).cut_to(sampled.hu.shape)
        intensities = (sampled.hu[where.slices].astype(np.float64) - scale.centre) / scale.unit
        kept = used.cut_to(sampled.hu.shape)
        response = apply_filter(intensities, chosen, spacing_mm, kept.slices_in(where)).round(
            _RESPONSE_DECIMALS
        )
        yield response, kept, Scale(settings.filtered_levels, UNITLESS_IVH_BINS)


def _filter_margins(chosen: Filter, settings: ExtractionSettings, spacing_mm: tuple[float, ...]) -> list[int]:
    # The filters' libraries are slow to import, and most studies use none.
    from deltarad.imaging.filters.applying import filter_margins

    return filter_margins(chosen, spacing_mm, settings.fourier_margin_mm)


def _ring_margins(settings: ExtractionSettings, spacing_mm: tuple[float, ...], extra_mm: float) -> list[int]:
    reach_mm = max([0, *(outer for _, outer in settings.rings_mm)]) + extra_mm
    # One more, since a resampled mask can end a voxel further out than its box.
    return [math.ceil(reach_mm / spacing) + (reach_mm > 0) for spacing in spacing_mm]


def _peak_margins(settings: ExtractionSettings, spacing_mm: tuple[float, ...]) -> list[int]:
    return peak_margins(spacing_mm) if "local-intensity" in settings.families else [0, 0, 0]
