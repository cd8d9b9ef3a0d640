"""From a scan and its masks to each lesion's maps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError, Problems
from deltarad.features.catalogue import catalogue, view_columns
from deltarad.features.lesion import Wanted, clear_padding, measure_lesion
from deltarad.features.maps.blocks import Block, blocks_of
from deltarad.features.maps.choice import Choice
from deltarad.features.maps.texture import level_span
from deltarad.features.maps.windows import Reach, Windows
from deltarad.features.record import LesionRecord, ScanRequest
from deltarad.features.refusals.memory import refusing_out_of_memory
from deltarad.features.region import Intensities, Scale, region_of
from deltarad.features.selection import Lesion, Selection, select_lesions
from deltarad.features.values import read_checked_values
from deltarad.features.views import view_images, view_regions
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.crops import Crop
from deltarad.imaging.geometry import Grid
from deltarad.imaging.outline import Outline
from deltarad.imaging.resampling import Sampled, new_positions, new_shape, new_spacing, resample
from deltarad.imaging.whole_scan import itk_image

if TYPE_CHECKING:
    import SimpleITK

# Each is a few minutes' work, or 2 GB.
MAX_WINDOW_VOXELS, MAX_MATRIX_CELLS, MAX_MAP_VALUES = 2**33, 2**34, 2**28


@dataclass(frozen=True)
class FeatureMap:
    """A value for each voxel of `inside`, which fills `box` of its lesion's grid."""

    box: Box
    inside: Mask
    values: Floats
    reach: Reach


@dataclass(frozen=True)
class LesionMaps:
    """`grid` is the one that the lesion's features are computed on. `crop` is of the scan's own."""

    lesion: Lesion
    grid: Grid
    maps: dict[str, FeatureMap]
    crop: Crop
    record: LesionRecord | None
    """The whole lesion's features and pictures, if they were asked for."""

    def array(self, feature: str) -> Floats:
        """On `grid`, with NaN wherever the feature has no value."""
        found, whole = self.maps[feature], np.full(self.grid.shape, np.nan)
        whole[found.box.slices][found.inside] = found.values
        return whole

    def image(self, feature: str) -> "SimpleITK.Image":
        return itk_image(self.array(feature), self.grid)

    def mask_image(self) -> "SimpleITK.Image":
        """Ones at the voxels that were mapped."""
        mapped = np.zeros(self.grid.shape, dtype=np.uint8)
        for one in self.maps.values():
            mapped[one.box.slices] |= one.inside
        return itk_image(mapped, self.grid)


@refusing_out_of_memory
def map_scan(
    request: ScanRequest, choice: Choice, *, with_records: bool = False
) -> tuple[Selection, list[LesionMaps]]:
    """Read the masks, stream the image once, and map every lesion."""
    settings, views = choice.settings, _wanted_blocks(choice)
    chosen, wanted = select_lesions(request, settings), Wanted(settings, True, with_records, None)
    _check_size([lesion.outline for lesion in chosen.lesions], wanted, choice, views)
    boxes = [wanted.box_to_read(one.outline) for one in chosen.lesions]
    values, _, means = read_checked_values(request, chosen, boxes, settings)
    problems, found = Problems(), []
    for lesion, crop, mean in zip(chosen.lesions, values.crops, means, strict=True):
        with problems.gathering(lesion.subject):
            clear_padding(crop, settings)
            margins = wanted.margins(lesion.outline, perturbed=False)
            sampled = resample(lesion.outline, crop, settings, margins)
            maps = _map_lesion(sampled, choice, views, values.scale)
            own = replace(values, crops=[crop])
            record = measure_lesion(lesion, own, mean, wanted) if with_records else None
            found.append(LesionMaps(lesion, _grid(lesion.outline, choice, margins), maps, crop, record))
    problems.raise_if_any()
    return chosen, found


def _wanted_blocks(choice: Choice) -> list[list[Block]]:
    """The blocks that hold a chosen feature, for each region of each image in the catalogue's order."""
    every, wanted = catalogue(choice.settings), set(choice.features)
    return [
        [
            block
            for block in blocks_of(every[start:stop], choice.settings, choice.radius)
            if not wanted.isdisjoint(block.features)
        ]
        for start, stop in pairwise(view_columns(choice.settings))
    ]


def _check_size(outlines: list[Outline], wanted: Wanted, choice: Choice, views: list[list[Block]]) -> None:
    """Refuse maps that would take too long or too much memory, before any voxel of the scan is read."""
    settings, voxels, places = choice.settings, 0.0, 0
    for outline in outlines:
        scan_mm = outline.grid.rounded_spacing_mm
        box = math.prod(new_shape(outline, settings, wanted.margins(outline, perturbed=False)))
        own = (
            np.count_nonzero(outline.inside) * math.prod(scan_mm) / math.prod(new_spacing(scan_mm, settings))
        )
        voxels, places = voxels + (box if settings.rings_mm else own), places + box
    window = sum(math.prod(2 * side + 1 for side in block.reach) for view in views for block in view)
    if voxels * window > MAX_WINDOW_VOXELS:
        raise InputError(
            f"These maps would read {voxels * window:,.0f} voxels in their windows, over the limit of "
            f"{MAX_WINDOW_VOXELS:,}. Lower the radius, raise spacing_mm, or map fewer families or lesions."
        )
    if places * len(choice.features) > MAX_MAP_VALUES:
        raise InputError(
            f"These maps would hold {places * len(choice.features):,} values, over the limit of "
            f"{MAX_MAP_VALUES:,}. Raise spacing_mm, or map fewer features or lesions."
        )


def _grid(outline: Outline, choice: Choice, margins: tuple[int, ...]) -> Grid:
    """Where the resampled voxels lie in the patient."""
    positions, scan = new_positions(outline, choice.settings, margins), outline.grid
    steps = np.divide(new_spacing(scan.rounded_spacing_mm, choice.settings), scan.rounded_spacing_mm)
    first = np.add(outline.box.start, [axis[0] for axis in positions])
    return Grid(tuple(map(len, positions)), scan.to_world(first), scan.steps_mm * steps[:, None])


def _map_lesion(
    sampled: Sampled, choice: Choice, views: list[list[Block]], scale: Scale
) -> dict[str, FeatureMap]:
    """Map each chosen feature of one sampled lesion. A region that kept no voxel has empty maps."""
    settings, radius = choice.settings, choice.radius
    if not sampled.inside.size:
        raise InputError("lies between the voxels of the new grid, so it has none to map. Lower spacing_mm.")
    nowhere = np.zeros_like(sampled.inside)
    empty = FeatureMap(Box.whole(nowhere.shape), nowhere, np.empty(0), (radius, radius, radius))
    maps = dict.fromkeys((feature.name for feature in choice.features), empty)
    if (lesion := region_of(sampled, sampled.inside, settings)) is None:
        return maps
    regions, blocks = view_regions(sampled, lesion, settings), iter(views)
    for image, where, own_scale in view_images(sampled, regions, settings, scale):
        for region, own in zip(regions, blocks, strict=False):
            if own and region and len(region.kept.runs):
                found = Intensities(region, image, where, own_scale)
                maps.update(one for block in own for one in _measure(found, block, choice))
    return maps


def _measure(found: Intensities, block: Block, choice: Choice) -> Iterator[tuple[str, FeatureMap]]:
    """Yield the name and the map of each chosen feature of one block."""
    if block.counts_pairs and len(found.values) * level_span(found) ** 2 > MAX_MATRIX_CELLS:
        raise InputError(
            f"has {len(found.values):,} voxels and {level_span(found):,} grey levels, which is too many to "
            f"count pairs in every window: voxels times levels squared may be {MAX_MATRIX_CELLS:,}. "
            "Set fewer grey_levels, or raise spacing_mm."
        )
    region, wanted = found.region, {feature.name for feature in choice.features}
    rows = [at for at, feature in enumerate(block.features) if feature.name in wanted]
    values, done = np.empty((len(rows), len(found.values))), 0
    for batch in block.measure(found, Windows(region.kept.inside, block.reach)):
        values[:, done : done + batch.shape[1]] = batch[rows]
        done += batch.shape[1]
    for row, own in zip(rows, values, strict=True):
        yield block.features[row].name, FeatureMap(region.box, region.kept.inside, own, block.reach)
