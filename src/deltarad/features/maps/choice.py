"""From the names that a user types to the features to map, and the settings that give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import translate
from numbers import Integral

from deltarad.errors import InputError, Problems, TooLarge, suggestion
from deltarad.features.catalogue import Feature, catalogue, find_feature, narrowed
from deltarad.settings.extraction import FAMILIES, ExtractionSettings

DEFAULT_RADIUS, MAX_RADIUS, MAX_FEATURES = 2, 10, 500
_WHOLE_LESION = ("morphology", "shape")


@dataclass(frozen=True)
class Choice:
    """`settings` give the features the values that the user's do, and little else."""

    features: tuple[Feature, ...]
    settings: ExtractionSettings
    radius: int


def is_local(feature: Feature) -> bool:
    """Whether a feature can be mapped. Shape and size cannot, as they would only describe the window."""
    return feature.family not in _WHOLE_LESION and not feature.is_size and not _counts_voxels(feature)


def _counts_voxels(feature: Feature) -> bool:
    return feature.name.endswith(("VolumeCount", "FrequencySize"))


def choose_features(typed: Sequence[str] | str, settings: ExtractionSettings, radius: int) -> Choice:
    """Find the features to map. Each of `typed` is a feature's name, a family, or a pattern."""
    if isinstance(radius, bool) or not isinstance(radius, Integral) or not 1 <= radius <= MAX_RADIUS:
        raise InputError(f"The radius is a whole number of voxels from 1 to {MAX_RADIUS}, not {radius!r}.")
    names = [str(name).strip() for name in ([typed] if isinstance(typed, str) else typed)]
    if not names:
        raise InputError("Name a feature to map, such as stat_mean or cm_contrast_3D_avg.")
    settings, problems, found = _widened(settings, names), Problems(), dict[str, Feature]()
    for name in names:
        with problems.gathering():
            found |= {feature.name: feature for feature in _meant_by(name, settings)}
    problems.raise_if_any()
    if len(found) > MAX_FEATURES:
        raise TooLarge(f"That is {len(found):,} features, over the limit of {MAX_FEATURES} maps. Name fewer.")
    return Choice(tuple(found.values()), narrowed(settings, found), int(radius))


def _widened(settings: ExtractionSettings, names: Sequence[str]) -> ExtractionSettings:
    """Add to the settings any family or aggregation that they leave out and a name asks for."""
    named = [feature for name in names if (feature := find_feature(name))]
    families = {*settings.families, *names, *(feature.family for feature in named)}
    aggregations = {
        *settings.aggregations,
        *(one for one in ("2D", "2.5D", "3D") for name in names if f"_{one.replace('.', '_')}" in name),
    }
    return settings.model_copy(
        update={
            "families": tuple(family for family in FAMILIES if family in families),
            "aggregations": tuple(one for one in ("2D", "2.5D", "3D") if one in aggregations),
        }
    )


def _meant_by(name: str, settings: ExtractionSettings) -> list[Feature]:
    """The features that one typed name stands for, or a refusal that says why there is none to map."""
    every, pattern = catalogue(settings), re.compile(translate(name))
    meant = [one for one in every if name in (one.name, one.family) or pattern.match(one.name)]
    if local := list(filter(is_local, meant)):
        return local
    known = find_feature(name)
    if meant or (known and not is_local(known)):
        raise InputError(
            f"{name} is of a lesion's shape or size as a whole, so it has no value at a voxel. "
            "Map an intensity or texture feature."
        )
    if known:
        raise InputError(
            f"{name} is not among the features of these settings. Give the settings that have its filter or "
            "ring, or the preset that it belongs to."
        )
    nearest = suggestion(name, (one.name for one in every if is_local(one)))
    raise InputError(
        f"No intensity or texture feature is called '{name}'.{nearest} The manual lists them all."
    )
