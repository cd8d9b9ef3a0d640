"""The `[extraction]` table: how an image and a mask become features."""

import re
from typing import Any, Literal, Self

from pydantic import ValidationInfo, ValidatorFunctionWrapHandler, field_validator, model_validator

from deltarad.settings.section import Section

MAX_GREY_LEVELS = 2048

_WIDTH = re.compile(r"(\d+(?:\.\d+)?) ?HU", re.IGNORECASE)
_EXPECTED = {
    "spacing_mm": 'a number from 0.1 to 20, or "native"',
    "range_hu": 'a lower and a higher value such as [-1000, 400], or "all"',
    "outlier_sd": 'a number above 0, or "keep"',
    "grey_levels": f'a count from 2 to {MAX_GREY_LEVELS}, or a width such as "25 HU"',
    "ivh_levels": f'a count from 2 to {MAX_GREY_LEVELS}, a width such as "2.5 HU", or "auto"',
}


class ExtractionSettings(Section):
    """Each choice is one key, so that any one can be overridden under either preset."""

    features: Literal["ibsi", "paper"] = "ibsi"
    spacing_mm: float | Literal["native"] = 1.5
    grid: Literal["lesion", "image"] = "lesion"
    interpolation: Literal["linear", "cubic"] = "linear"
    # Rounding comes before the z-score, so a z-score is never rounded.
    round_hu: bool = True
    lowest_hu: float = -1024.0
    range_hu: tuple[float, float] | Literal["all"] = "all"
    outlier_sd: float | Literal["keep"] = "keep"
    intensities: Literal["hu", "z-score"] = "hu"
    grey_levels: int | str = "25 HU"
    ivh_levels: int | str = "auto"
    moran_geary: bool = True
    check_hu: bool = True

    @property
    def first_bin_hu(self) -> float:
        """Where bins of a fixed width start."""
        return self.lowest_hu if self.range_hu == "all" else self.range_hu[0]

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

    @model_validator(mode="after")
    def _refuse_widths_for_z_scores(self) -> Self:
        for key, levels in (("grey_levels", self.grey_levels), ("ivh_levels", self.ivh_levels)):
            if self.intensities == "z-score" and isinstance(levels, str) and levels != "auto":
                raise ValueError(
                    f'{key} = "{levels}" is a width in HU, but z-scores span only a few units and would '
                    f'fall in one grey level: give a count, such as {key} = 256, or set intensities = "hu"'
                )
        return self


def width_hu(levels: str) -> float:
    """The number in a bin width such as "25 HU"."""
    match = _WIDTH.fullmatch(levels)
    if match is None:
        raise ValueError(f"not a width in HU: {levels!r}")
    return float(match[1])


def _is_allowed(key: str, value: Any) -> bool:
    if key in ("grey_levels", "ivh_levels"):
        if isinstance(value, int):
            return 2 <= value <= MAX_GREY_LEVELS
        return (key, value) == ("ivh_levels", "auto") or width_hu(value) > 0
    if isinstance(value, str):
        return True
    if key == "range_hu":
        return bool(value[0] < value[1])
    return bool(0.1 <= value <= 20 if key == "spacing_mm" else value > 0)


PAPER_EXTRACTION: dict[str, Any] = {"features": "paper", "intensities": "z-score", "grey_levels": 256}
