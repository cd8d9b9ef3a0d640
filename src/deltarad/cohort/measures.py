"""The columns that our own extraction gives."""

from deltarad.cohort.lesion_table import Measure
from deltarad.features.catalogue import catalogue
from deltarad.settings.extraction import PAPER_EXTRACTION, ExtractionSettings

DIAMETER, VOLUME = "long_axis_mm", "volume_mm3"
MEASUREMENT_LABELS = {
    "voxels": "Voxels",
    VOLUME: "Volume (mm³)",
    "mean_hu": "Mean HU",
    DIAMETER: "Long axis (mm)",
    "short_axis_mm": "Short axis (mm)",
}


def extracted_measures(settings: ExtractionSettings) -> tuple[Measure, ...]:
    """The measurements on the scan's own grid, which no signature draws on, and then the features."""
    measurements = [
        Measure(name, is_size=name != "mean_hu", always_positive=name != "mean_hu", is_candidate=False)
        for name in MEASUREMENT_LABELS
    ]
    features = [
        Measure(feature.name, feature.is_size, feature.always_positive) for feature in catalogue(settings)
    ]
    return (*measurements, *features)


def known_measures(settings: ExtractionSettings) -> dict[str, Measure]:
    """Every column that extraction can give, by name, as `settings` would have it where they apply."""
    presets = (ExtractionSettings(), ExtractionSettings(**PAPER_EXTRACTION), settings)
    return {measure.name: measure for preset in presets for measure in extracted_measures(preset)}
