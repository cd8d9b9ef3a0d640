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
from deltarad.features.matrices.pairs import count_pairs_and_runs
from deltarad.features.matrices.zones import DEPTH, SIZE, find_zones, tally
from deltarad.features.region import Intensities
from deltarad.imaging.solid import DIRECTIONS_2D, DIRECTIONS_3D, Directions, Solid

_WITHOUT_ENERGY = np.s_[:, :-1]  # which IBSI has for dependence only


@dataclass
class _Matrices:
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
                column = SIZE if family == "glszm" else DEPTH
                return emphasis(*tally(self.counts["zones"], column, self.top), voxels=self.voxels)[
                    _WITHOUT_ENERGY
                ]
            case "ngtdm":
                return tone_difference(self.counts["tones"])
        return emphasis(self.counts["dependence"], voxels=self.voxels)


def texture_features(
    found: Intensities, families: Collection[str], aggregations: Collection[str]
) -> Iterator[Floats]:
    """Family by family, and within each by aggregation, as the catalogue has them."""
    region, top = found.region, len(found.level_counts) - 1
    whole = Field.of(region.kept, found.levels, top)
    rows: dict[str, list[dict[str, Floats]]] = {}
    if "2D" in aggregations or "2.5D" in aggregations:
        merged, rows["2D"] = _Matrices(0, top), []
        for one in _slices(whole, region.shape, families):
            merged.add(one)
            if "2D" in aggregations:
                rows["2D"].append({family: one.features(family) for family in families})
        rows["2.5D"] = [{family: merged.features(family) for family in families}]
    if "3D" in aggregations:
        volume = _count(whole, DIRECTIONS_3D, region.depths, families)
        rows["3D"] = [{family: volume.features(family) for family in families}]
    for family in families:
        for aggregation in aggregations:
            parts = [part[family] for part in rows[aggregation]]
            if len(parts[0]) > 1:
                yield _mean([part[:-1] for part in parts])
            yield _mean([part[-1:] for part in parts])


def _mean(parts: list[Floats]) -> Floats:
    rows = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return rows[0] if len(rows) == 1 else mean_of_defined(rows)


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
    found = _Matrices(len(grey.solid.voxels), grey.top)
    if "glcm" in families or "glrlm" in families:
        found.counts["pairs"], found.counts["runs"] = count_pairs_and_runs(
            grey, directions, merged=len(directions)
        )
    if set(families) - {"glcm", "glrlm"}:
        around = compare_neighbours(grey, directions)
        found.counts["tones"], found.counts["dependence"] = around.tones, around.dependence
        if "glszm" in families or "gldzm" in families:
            found.counts["zones"] = find_zones(grey, directions, around.equal, depths)
    return found
