"""IBSI's six texture families, in 3D, slice by slice (2D) and with the slices' matrices merged (2.5D)."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.features.families.common import mean_of_defined
from deltarad.features.families.cooccurrence import cooccurrence
from deltarad.features.families.emphasis import emphasis
from deltarad.features.families.tone_difference import tone_difference
from deltarad.features.matrices.grey import Field
from deltarad.features.matrices.neighbours import compare_neighbours
from deltarad.features.matrices.pairs import cooccurrence_matrices
from deltarad.features.matrices.runs import run_length_matrices
from deltarad.features.matrices.zones import DEPTH, SIZE, find_zones, zone_matrix
from deltarad.features.region import Intensities
from deltarad.imaging.solid import DIRECTIONS_2D, DIRECTIONS_3D, Directions, Solid

_WITHOUT_ENERGY = np.s_[:, :-1]  # which IBSI has for dependence only


@dataclass
class _Matrices:
    """The counts of a region, a slice or merged slices. `top` is the highest grey level."""

    voxels: int
    top: int
    counts: dict[str, np.ndarray] = field(default_factory=dict)

    def add(self, other: "_Matrices") -> None:
        self.voxels += other.voxels
        for name, counts in other.counts.items():
            own = self.counts.get(name)
            self.counts[name] = (
                counts if own is None else np.vstack([own, counts]) if name == "zones" else own + counts
            )

    def features(self, family: str) -> Floats:
        """A row for each matrix. With directions, the last is of their merged matrix."""
        match family:
            case "glcm":
                return cooccurrence(self.counts["pairs"])
            case "glrlm":
                return emphasis(self.counts["runs"])[_WITHOUT_ENERGY]
            case "glszm" | "gldzm":
                matrix = zone_matrix(self.counts["zones"], SIZE if family == "glszm" else DEPTH, self.top)
                return emphasis(*matrix, voxels=self.voxels)[_WITHOUT_ENERGY]
            case "ngtdm":
                return tone_difference(self.counts["tones"], self.counts["dependence"])
        return emphasis(self.counts["dependence"], voxels=self.voxels)


def texture_features(
    found: Intensities, families: Collection[str], aggregations: Collection[str]
) -> Iterator[Floats]:
    """Yield the features family by family, and within each by aggregation, as the catalogue has them."""
    region = found.region
    whole = Field.of(region.kept, found.levels, len(found.level_counts) - 1)
    rows = {}
    if "2D" in aggregations or "2.5D" in aggregations:
        rows = _by_slice(whole, region.shape, families, each_slice="2D" in aggregations)
    if "3D" in aggregations:
        volume = _count(whole, DIRECTIONS_3D, region.depths, families)
        rows["3D"] = {family: [volume.features(family)] for family in families}
    for family in families:
        for aggregation in aggregations:
            yield from _averaged_and_merged(rows[aggregation][family])


def _averaged_and_merged(parts: list[Floats]) -> list[Floats]:
    """Average over `parts` the features of each direction, if there are any, and of the merged matrix."""
    if len(parts) == 1:
        (rows,) = parts
        return [mean_of_defined(rows[:-1]), rows[-1]] if len(rows) > 1 else [rows[0]]
    stacked = np.array(parts)
    groups = (stacked[:, :-1].reshape(-1, stacked.shape[2]), stacked[:, -1])
    return [mean_of_defined(rows) for rows in groups if len(rows)]


def _by_slice(
    whole: Field, shape: Solid, families: Collection[str], *, each_slice: bool
) -> dict[str, dict[str, list[Floats]]]:
    """By family, the features of each slice (2D), if asked for, and of the merged slices (2.5D)."""
    merged, slices = _Matrices(0, whole.top), {family: list[Floats]() for family in families}
    for one in _slices(whole, shape, families):
        merged.add(one)
        if each_slice:
            for family in families:
                slices[family].append(one.features(family))
    return {"2D": slices, "2.5D": {family: [merged.features(family)] for family in families}}


def _slices(whole: Field, shape: Solid, families: Collection[str]) -> Iterator[_Matrices]:
    levels = whole.levels.reshape(shape.padded.shape)
    depths = shape.depths(in_slice=True).reshape(levels.shape)
    for index in np.flatnonzero(whole.solid.inside.any(axis=(1, 2))):
        # Steps within the slice never meet those either side of it, which stand in for its border.
        own = Field(
            Solid(whole.solid.inside[index : index + 1]), levels[index : index + 3].reshape(-1), whole.top
        )
        yield _count(own, DIRECTIONS_2D, depths[index : index + 3].reshape(-1), families)


def _count(
    grey: Field, directions: Directions, depths: NDArray[np.int16], families: Collection[str]
) -> _Matrices:
    """Build the matrices that `families` need."""
    around = compare_neighbours(grey, directions)
    counts: dict[str, np.ndarray] = {"tones": around.tones, "dependence": around.dependence}
    if "glcm" in families or "glrlm" in families:
        counts["pairs"] = pairs = cooccurrence_matrices(grey, directions, merged=len(directions))
        if "glrlm" in families:
            counts["runs"] = run_length_matrices(
                grey, directions, pairs, around.between, merged=len(directions)
            )
    if "glszm" in families or "gldzm" in families:
        counts["zones"] = find_zones(grey, directions, around.equal, depths)
    return _Matrices(len(around.equal), grey.top, counts)
