"""Which kernel, and which window, fills each stretch of the catalogue's columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from deltarad.arrays import Floats
from deltarad.features.catalogue import Feature
from deltarad.features.maps import intensity
from deltarad.features.maps.texture import MEAN, MERGED, local_neighbours, local_pairs
from deltarad.features.maps.windows import Reach, Windows
from deltarad.features.maps.zones import local_zones
from deltarad.features.matrices.zones import DEPTH, SIZE
from deltarad.features.names import paper as names
from deltarad.features.names.emphasis import FORMULAS
from deltarad.features.names.terms import COOCCURRENCE
from deltarad.features.region import Intensities
from deltarad.features.sets import paper
from deltarad.imaging.solid import DIRECTIONS_2D, DIRECTIONS_3D, Directions
from deltarad.settings.extraction import TEXTURE_FAMILIES, ExtractionSettings

Measure = Callable[[Intensities, Windows], Iterator[Floats]]
"""Gives batches, with a row for each of its block's features and a column for each window."""

_INTENSITY: dict[str, Measure] = {
    "local-intensity": intensity.local_peaks,
    "statistics": intensity.local_statistics,
    "histogram": intensity.local_histogram,
    "intensity-volume": intensity.local_intensity_volume,
}


@dataclass(frozen=True)
class Block:
    """Features that one pass over the windows gives together."""

    features: Sequence[Feature]
    measure: Measure
    reach: Reach

    @property
    def counts_pairs(self) -> bool:
        return self.features[0].family in ("glcm", "haralick", "glrlm", "rlm")


def blocks_of(view: Sequence[Feature], settings: ExtractionSettings, radius: int) -> Iterator[Block]:
    """Split the catalogue's columns for one region in one image into blocks. Shape is in none."""
    measures_of = _paper_measures if settings.features == "paper" else _ibsi_measures
    for family, group in groupby(view, key=lambda feature: feature.family):
        features, measures = list(group), measures_of(family, settings, radius)
        for at, (measure, reach) in enumerate(measures):
            share = len(features) // len(measures)
            yield Block(features[at * share : (at + 1) * share], measure, reach)


def _ibsi_measures(family: str, settings: ExtractionSettings, radius: int) -> list[tuple[Measure, Reach]]:
    if family not in TEXTURE_FAMILIES:
        return [(_INTENSITY[family], (radius, radius, radius))] if family in _INTENSITY else []
    return [
        (
            _texture(family, DIRECTIONS_3D if aggregation == "3D" else DIRECTIONS_2D),
            (0 if aggregation == "2D" else radius, radius, radius),
        )
        for aggregation in settings.aggregations
    ]


def _texture(family: str, directions: Directions) -> Measure:
    if family in ("glcm", "glrlm"):
        return partial(_averaged_and_merged, directions=directions, of_runs=family == "glrlm")
    if family in ("glszm", "gldzm"):
        return partial(local_zones, directions=directions, column=SIZE if family == "glszm" else DEPTH)
    return partial(local_neighbours, directions=directions, of_tones=family == "ngtdm")


def _averaged_and_merged(
    found: Intensities, windows: Windows, directions: Directions, of_runs: bool
) -> Iterator[Floats]:
    for rows in local_pairs(found, windows, directions, of_runs=of_runs):
        kept = rows[..., :-1] if of_runs else rows  # IBSI has the energy for dependence only
        yield np.hstack([kept[:, MEAN], kept[:, MERGED]]).T


def _paper_measures(family: str, _: ExtractionSettings, radius: int) -> list[tuple[Measure, Reach]]:
    if family in ("glcm", "rlm"):
        # Wider within the slice, so that a row of the window holds about as many pairs at every offset.
        return [
            (partial(_by_angle, nth=nth, of_runs=family == "rlm"), (radius, *(radius + offset // 2,) * 2))
            for nth, offset in enumerate(names.OFFSETS)
        ]
    others: dict[str, Measure] = {
        "histogram": intensity.local_paper_histogram,
        "haralick": _haralick,
        "glszm": _paper_zones,
    }
    return [(others[family], (radius, radius, radius))] if family in others else []


def _by_angle(found: Intensities, windows: Windows, nth: int, of_runs: bool) -> Iterator[Floats]:
    angles = len(names.ANGLES)
    columns = (
        paper.columns(FORMULAS, names.RUNS) if of_runs else paper.columns(COOCCURRENCE, names.COOCCURRENCE)
    )
    for rows in local_pairs(found, windows, paper.DIRECTIONS[nth * angles :][:angles], of_runs=of_runs):
        by_angle = rows[:, :angles, columns].transpose(1, 2, 0).reshape(angles, -1)
        yield paper.with_mean_and_spread(by_angle).reshape(-1, len(rows))


def _haralick(found: Intensities, windows: Windows) -> Iterator[Floats]:
    for rows in local_pairs(found, windows, paper.DIRECTIONS[: len(names.ANGLES)], of_runs=False):
        yield rows[:, MERGED, paper.columns(COOCCURRENCE, names.HARALICK)].T


def _paper_zones(found: Intensities, windows: Windows) -> Iterator[Floats]:
    for rows in local_zones(found, windows, DIRECTIONS_3D, SIZE):
        yield rows[paper.columns(FORMULAS, names.ZONES)]
