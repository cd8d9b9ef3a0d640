"""The columns that our own extraction gives."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import Measure
from deltarad.features.catalogue import catalogue, find_feature
from deltarad.features.record import LesionRecord
from deltarad.settings.extraction import ExtractionSettings
from deltarad.settings.modality import MODALITIES

DIAMETER, SHORT_AXIS, VOLUME = "long_axis_mm", "short_axis_mm", "volume_mm3"


@dataclass(frozen=True)
class Measurement:
    """A column that is measured on the scan's own grid."""

    name: str
    label: str
    is_size: bool
    of: Callable[[LesionRecord], float]


_OF_PET = (
    Measurement("suv_max", "SUVmax", False, attrgetter("uptake.suv_max")),
    Measurement("suv_peak", "SUVpeak", False, attrgetter("uptake.suv_peak")),
    Measurement("metabolic_volume_ml", "Metabolic volume (ml)", True, lambda one: one.volume_mm3 / 1000),
    Measurement(
        "total_lesion_glycolysis",
        "Total lesion glycolysis (SUV·ml)",
        True,
        lambda one: one.mean_hu * one.volume_mm3 / 1000,
    ),
)


@cache
def measurements(modality: str) -> tuple[Measurement, ...]:
    """In column order."""
    kind = MODALITIES[modality]
    return (
        Measurement("voxels", "Voxels", True, attrgetter("voxels")),
        Measurement(VOLUME, "Volume (mm³)", True, attrgetter(VOLUME)),
        Measurement(kind.mean_column, kind.mean_label, False, attrgetter("mean_hu")),
        Measurement(DIAMETER, "Long axis (mm)", True, attrgetter(DIAMETER)),
        Measurement(SHORT_AXIS, "Short axis (mm)", True, attrgetter(SHORT_AXIS)),
        *(_OF_PET if modality == "pet" else ()),
    )


MEASUREMENT_LABELS = {one.name: one.label for one in measurements("ct")}


def extracted_modality(columns: Iterable[str]) -> str | None:
    """The modality whose measurements are all among a table's columns, which shows that we wrote it."""
    names = set(columns)
    return next((name for name in MODALITIES if all(one.name in names for one in measurements(name))), None)


def _measured(modality: str) -> list[Measure]:
    return [
        Measure(one.name, is_size=one.is_size, always_positive=one.is_size, is_candidate=False)
        for one in measurements(modality)
    ]


def extracted_measures(settings: ExtractionSettings) -> tuple[Measure, ...]:
    """The measurements on the scan's own grid, which no signature draws on, and then the features."""
    features = [
        Measure(feature.name, feature.is_size, feature.always_positive) for feature in catalogue(settings)
    ]
    return (*_measured(settings.modality), *features)


def known_measures(names: Iterable[str], settings: ExtractionSettings) -> dict[str, Measure]:
    """Those of these columns that extraction can give, as `settings` would have them where they apply."""
    found = {
        one.name: Measure(one.name, one.is_size, one.always_positive)
        for one in map(find_feature, names)
        if one
    }
    found |= {measure.name: measure for modality in MODALITIES for measure in _measured(modality)}
    return found | {measure.name: measure for measure in extracted_measures(settings)}


def record_values(lesions: Sequence[LesionRecord | None], settings: ExtractionSettings) -> Floats:
    """A row for each: the measurements, then the features."""
    measured = measurements(settings.modality)
    values = np.empty((len(lesions), len(measured) + len(catalogue(settings))))
    for row, lesion in enumerate(lesions):
        if lesion is None:
            values[row] = np.nan
        else:
            values[row, : len(measured)] = [one.of(lesion) for one in measured]
            values[row, len(measured) :] = lesion.features
    return values
