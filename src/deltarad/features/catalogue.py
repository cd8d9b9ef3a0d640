"""The columns that extraction gives, with their labels, units and kind of change."""

from functools import cache

from deltarad.features.names.feature import Feature
from deltarad.features.names.ibsi import ibsi_columns
from deltarad.features.names.paper import paper_columns
from deltarad.settings.extraction import ExtractionSettings

__all__ = ["Feature", "catalogue"]


@cache
def catalogue(settings: ExtractionSettings) -> tuple[Feature, ...]:
    """Every feature under these settings, in column order."""
    intensity_unit = "HU" if settings.intensities == "hu" else "SD"
    if settings.features == "paper":
        return tuple(paper_columns(intensity_unit))
    return tuple(ibsi_columns(settings, intensity_unit))
