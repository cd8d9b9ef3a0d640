"""The columns that extraction gives, with their labels, units and kind of change."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate

from deltarad.features.names.feature import Feature
from deltarad.features.names.ibsi import ibsi_columns
from deltarad.features.names.paper import paper_columns
from deltarad.settings.extraction import PAPER_EXTRACTION, ExtractionSettings, Ring, view_prefix
from deltarad.settings.filters import Filter

__all__ = ["Feature", "catalogue", "find_feature", "narrowed", "view_columns"]
_SHAPE_FAMILIES = ("morphology", "shape")


@cache
def catalogue(settings: ExtractionSettings) -> tuple[Feature, ...]:
    """Every feature under these settings, in column order."""
    return tuple(feature for _, _, features in _views(settings) for feature in features)


@cache
def view_columns(settings: ExtractionSettings) -> tuple[int, ...]:
    """Where each region of each image begins: image by image, and the lesion before its rings."""
    return tuple(accumulate((len(features) for _, _, features in _views(settings)), initial=0))


def find_feature(name: str) -> Feature | None:
    """The feature that a column of this name holds, whichever settings gave it."""
    parts, every = name.split("_"), _every_feature()
    for cut in range(len(parts)):
        if feature := every.get("_".join(parts[cut:])):
            is_further = cut > 0 and feature.family not in _SHAPE_FAMILIES
            return replace(feature, name=name, is_size=False) if is_further else None if cut else feature
    return None


@cache
def _every_feature() -> dict[str, Feature]:
    presets = [{"families": ["all"], "aggregations": ["all"]}, PAPER_EXTRACTION]
    return {
        one.name: one for preset in presets for one in catalogue(ExtractionSettings.model_validate(preset))
    }


def narrowed(settings: ExtractionSettings, names: Collection[str]) -> ExtractionSettings:
    """Settings that give these features the same values, and as few others as can be."""
    used = [
        (chosen, ring, one.family)
        for chosen, ring, features in _views(settings)
        for one in features
        if one.name in names
    ]
    moran_geary = not {"morph_moran_i", "morph_geary_c"}.isdisjoint(names)
    # The spline's last digits depend on its margin, which filters and rings set.
    changes = {} if settings.interpolation == "cubic" else _only_used(settings, used)
    return settings.model_copy(update=changes | {"moran_geary": moran_geary})


def _only_used(
    settings: ExtractionSettings, used: list[tuple[Filter | None, Ring | None, str]]
) -> dict[str, object]:
    """The filters, rings and families that features of these filters, rings and families depend on."""
    filters, rings, families = ([row[column] for row in used] for column in range(3))
    kept_filters = tuple(one for one in settings.filters if one in filters)
    if kept_filters:
        # Rings and peaks set the box that a filter is given, on which a Fourier filter's response depends.
        rings, families = [*settings.rings_mm], [*families, "local-intensity"]
    return {
        "filters": kept_filters,
        "rings_mm": tuple(one for one in settings.rings_mm if one in rings),
        "families": tuple(one for one in settings.families if one in families),
    }


@cache
def _views(settings: ExtractionSettings) -> list[tuple[Filter | None, Ring | None, list[Feature]]]:
    """The features of each region of each image, with its filter and its ring."""
    views = []
    for chosen in (None, *settings.filters):
        unit = "" if chosen else "SD" if settings.intensities == "z-score" else settings.kind.unit
        columns = list(paper_columns(unit) if settings.features == "paper" else ibsi_columns(settings, unit))
        for ring in (None, *settings.rings_mm):
            views.append((chosen, ring, list(_further(columns, chosen, ring)) if chosen or ring else columns))
    return views


def _further(columns: list[Feature], chosen: Filter | None, ring: Ring | None) -> Iterator[Feature]:
    """Rename the columns for a filter or a ring. Shape is the lesion's own, and is not repeated."""
    prefix = view_prefix(chosen, ring)
    words = [*([f"ring {ring[0]:g} to {ring[1]:g} mm"] if ring else []), *([chosen.title] if chosen else [])]
    for feature in columns:
        if feature.family not in _SHAPE_FAMILIES:
            yield replace(
                feature,
                name=f"{prefix}_{feature.name}",
                label=", ".join([feature.label, *words]),
                unit="" if chosen and feature.unit == "²" else feature.unit,
                is_size=False,
            )
