"""The `[extraction]` table: how an image and a mask become features."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from itertools import product
from typing import Any, Literal, Self, get_args

from pydantic import Field, ValidationInfo, ValidatorFunctionWrapHandler, field_validator, model_validator

from deltarad.settings.filters import Filter, one_by_one
from deltarad.settings.modality import MODALITIES, UNITLESS_IVH_BINS, Modality, ModalityName, defaults_for
from deltarad.settings.section import Section

MAX_GREY_LEVELS = 2048
MAX_VIEWS = 500
IMPOSSIBLE_HU = 1e9
Family = Literal[
    "morphology", "local-intensity", "statistics", "histogram", "intensity-volume",
    "glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm",
]  # fmt: skip
Aggregation = Literal["2D", "2.5D", "3D"]
Ring = tuple[float, float]
FAMILIES: tuple[Family, ...] = get_args(Family)
TEXTURE_FAMILIES = FAMILIES[FAMILIES.index("glcm") :]

_WIDTH = re.compile(rf"(\d+(?:\.\d+)?) ?({'|'.join(one.unit for one in MODALITIES.values())})", re.IGNORECASE)
_EXPECTED = {
    "spacing_mm": 'a number from 0.1 to 20, a list of them for x, y and z or for x and y, or "native"',
    "rings_mm": "a list of distances from the lesion such as [[0, 3], [3, 6]], from -20 to 50",
    "fourier_margin_mm": 'a number from 0 to 200, or "whole image"',
    "lowest_hu": 'a value such as -1024, from -1e9 to 1e9, or "none"',
    "range_hu": 'a lower and a higher value such as [-1000, 400], from -1e9 to 1e9, or "all"',
    "outlier_sd": 'a number above 0, or "keep"',
    "grey_levels": f'a count from 2 to {MAX_GREY_LEVELS}, or a width such as "25 HU" or "0.25 SUV"',
    "ivh_levels": f'a count from 2 to {MAX_GREY_LEVELS}, a width such as "2.5 HU" or "0.1 SUV", or "auto"',
}


class ExtractionSettings(Section):
    """The settings of feature extraction. Any one key can be overridden under either preset.

    The defaults here are CT's. Keys that end in `_hu` count in the modality's own unit.
    """

    modality: ModalityName = "ct"
    features: Literal["ibsi", "paper"] = "ibsi"
    spacing_mm: float | tuple[float, ...] | Literal["native"] = 1.5
    grid: Literal["lesion", "image"] = "lesion"
    interpolation: Literal["nearest", "linear", "cubic"] = "linear"
    # Rounding comes before the z-score, so a z-score is never rounded.
    round_hu: bool = True
    lowest_hu: float | Literal["none"] = -1024.0
    range_hu: tuple[float, float] | Literal["all"] = "all"
    outlier_sd: float | Literal["keep"] = "keep"
    intensities: Literal["hu", "native", "z-score", "auto"] = "hu"
    bias_correction: Literal["none", "n4"] = "none"
    grey_levels: int | str = "25 HU"
    ivh_levels: int | str = "auto"
    moran_geary: bool = True
    check_hu: bool = True
    families: tuple[Family, ...] = tuple(family for family in FAMILIES if family != "local-intensity")
    aggregations: tuple[Aggregation, ...] = Field(default=("3D",), min_length=1)
    filters: tuple[Filter, ...] = ()
    filtered_levels: int = Field(default=32, ge=2, le=MAX_GREY_LEVELS)
    fourier_margin_mm: float | Literal["whole image"] = 30.0
    rings_mm: tuple[Ring, ...] = ()

    @property
    def kind(self) -> Modality:
        return MODALITIES[self.modality]

    @property
    def keeps_values(self) -> bool:
        """Whether no scan is z-scored. Under `auto`, an MRI is unless it is a parametric map."""
        return self.intensities != "z-score" and (self.intensities, self.modality) != ("auto", "mr")

    @property
    def floor(self) -> float:
        return -math.inf if self.lowest_hu == "none" else self.lowest_hu

    @property
    def first_bin_hu(self) -> float:
        """Where bins of a fixed width start."""
        if self.range_hu != "all":
            return self.range_hu[0]
        return 0.0 if self.lowest_hu == "none" else self.lowest_hu

    @property
    def ivh_bins(self) -> int | str:
        """The intensity-volume histogram's bins: a count, a width, or `auto` for whole HU."""
        if self.ivh_levels != "auto":
            return self.ivh_levels
        return self.kind.ivh_levels if self.keeps_values else UNITLESS_IVH_BINS

    @model_validator(mode="before")
    @classmethod
    def _with_the_modalitys_defaults(cls, given: Any) -> Any:
        defaults = defaults_for(given).get("extraction")
        return {**defaults, **given} if defaults else given

    @field_validator(*_EXPECTED, mode="wrap")
    @classmethod
    def _one_message_a_key(cls, given: Any, parse: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        key = str(info.field_name)
        try:
            value = parse(given)
            if not isinstance(given, bool) and _is_allowed(key, value):
                return value
        except ValueError:
            pass
        raise ValueError(f"expected {_EXPECTED[key]}, not {given!r}")

    @field_validator("families", "aggregations", mode="before")
    @classmethod
    def _in_the_catalogues_order(cls, given: Any, info: ValidationInfo) -> Any:
        known = FAMILIES if info.field_name == "families" else get_args(Aggregation)
        if not isinstance(given, list | tuple):
            return given
        typed = {str(name).strip().lower(): name for name in given}
        chosen = [name for name in known if typed.pop(name.lower(), None) or "all" in typed]
        return [*chosen, *(name for key, name in typed.items() if key != "all")]

    @field_validator("filters", mode="before")
    @classmethod
    def _each_filter(cls, given: Any) -> Any:
        tables = [given] if isinstance(given, Mapping) else given
        return (
            [one for table in tables for one in one_by_one(table)]
            if isinstance(tables, list | tuple)
            else given
        )

    @model_validator(mode="after")
    def _have_distinct_columns(self) -> Self:
        if (len(self.filters) + 1) * (len(self.rings_mm) + 1) > MAX_VIEWS:
            raise ValueError(f"filters and rings make over {MAX_VIEWS} sets of features: use fewer")
        views = product((None, *self.filters), (None, *self.rings_mm))
        name, count = Counter(view_prefix(*view).casefold() for view in views).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{name} is there twice: remove one, or give each filter its own name")
        return self

    @model_validator(mode="after")
    def _have_widths_that_suit_the_values(self) -> Self:
        for key, levels in (("grey_levels", self.grey_levels), ("ivh_levels", self.ivh_levels)):
            if isinstance(levels, int) or levels == "auto":
                continue
            if not levels.casefold().endswith(self.kind.unit.casefold()):
                raise ValueError(
                    f'{key} = "{levels}" is not in {self.kind.unit}, as {self.kind.setting} needs: '
                    f"correct the modality, or remove {key} to take its default"
                )
            if not self.keeps_values:
                raise ValueError(
                    f'{key} = "{levels}" is a width, but z-scores span only a few units and would fall in '
                    f"one grey level: give a count, such as {key} = 256, or, for calibrated values, set "
                    'intensities = "native"'
                )
        return self

    @model_validator(mode="after")
    def _correct_only_mri(self) -> Self:
        if self.bias_correction != "none" and self.modality != "mr":
            raise ValueError(
                f'bias_correction = "{self.bias_correction}" is for MRI, and would alter the '
                f"{self.kind.unit} of {self.kind.title}: remove it"
            )
        return self


def view_prefix(chosen: Filter | None, ring: Ring | None) -> str:
    """The prefix of the names of the features of this ring in this filtered image."""
    names = [ring and f"ring{ring[0]:g}to{ring[1]:g}mm", chosen and chosen.title]
    return "_".join(name for name in names if isinstance(name, str))


@cache
def width_hu(levels: str) -> float:
    """The number in a bin width such as "25 HU" or "0.25 SUV"."""
    match = _WIDTH.fullmatch(levels)
    if match is None:
        raise ValueError(f"not a width: {levels!r}")
    return float(match[1])


def _is_allowed(key: str, value: Any) -> bool:
    """Whether a value of the right type lies in the range that `_EXPECTED` states for its key."""
    if key in ("grey_levels", "ivh_levels"):
        if isinstance(value, int):
            return 2 <= value <= MAX_GREY_LEVELS
        return (key, value) == ("ivh_levels", "auto") or width_hu(value) >= 1 / IMPOSSIBLE_HU
    return isinstance(value, str) or _IS_IN_RANGE[key](value)


def _is_spacing(value: float | tuple[float, ...]) -> bool:
    sides = value if isinstance(value, tuple) else (value,) * 3
    return len(sides) in (2, 3) and all(0.1 <= side <= 20 for side in sides)


_IS_IN_RANGE: dict[str, Callable[[Any], bool]] = {
    "spacing_mm": _is_spacing,
    "rings_mm": lambda rings: all(-20 <= inner < outer <= 50 for inner, outer in rings),
    "fourier_margin_mm": lambda margin: 0 <= margin <= 200,
    "lowest_hu": lambda lowest: abs(lowest) <= IMPOSSIBLE_HU,
    "range_hu": lambda ends: -IMPOSSIBLE_HU <= ends[0] < ends[1] <= IMPOSSIBLE_HU,
    "outlier_sd": lambda count: count > 0,
}


class PerturbationSettings(Section):
    """The `[perturbation]` table: altered copies of each lesion, to judge its features by."""

    copies: int = Field(default=0, ge=0, le=50)
    shift_mm: float = Field(default=0.5, ge=0, le=5)
    noise_hu: float = Field(default=10, ge=0, le=200)
    grow_mm: float = Field(default=1, ge=0, le=10)
    shrink_mm: float = Field(default=1, ge=0, le=10)


class Perturbation(PerturbationSettings):
    seed: int

    @property
    def reach_mm(self) -> float:
        """How far beyond the lesion's box a copy may look."""
        return self.grow_mm + 2 * self.shift_mm


PAPER_EXTRACTION: dict[str, Any] = {"features": "paper", "intensities": "z-score", "grey_levels": 256}
