"""How figures are drawn and saved: the `[figures]` table."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from deltarad.errors import suggestion
from deltarad.settings.section import Section

Format = Literal["png", "pdf", "svg", "tiff"]
PaletteName = Literal["colour-blind", "greyscale"]
HexColour = Annotated[str, Field(pattern="^#[0-9a-f]{6}$")]
# With less room for each point of type, the labels of three panels or of a nomogram do not fit.
LEAST_MM_PER_POINT = 10
MOST_COLOURS = 7
_SPELLINGS = {
    "tif": "tiff",
    "color-blind": "colour-blind",
    "colorblind": "colour-blind",
    "colourblind": "colour-blind",
    "grayscale": "greyscale",
    "gray": "greyscale",
    "grey": "greyscale",
}


def _as_meant(typed: object) -> str:
    word = str(typed).strip().lower()
    return _SPELLINGS.get(word.removeprefix("."), word.removeprefix("."))


def _hex_colour(typed: object) -> str:
    from PIL import ImageColor

    try:
        red, green, blue, *_ = ImageColor.getrgb(str(typed).strip())
    except ValueError:
        raise ValueError(f'\'{typed}\' is no colour. Write one as "#0072B2", or as "navy"') from None
    return f"#{red:02x}{green:02x}{blue:02x}"


class FigureSettings(Section):
    width_mm: float = Field(default=178, ge=70, le=300)
    font: str | None = Field(default=None, min_length=1)
    """None for Arial, or the nearest that is installed."""
    font_size: float = Field(default=8, ge=5, le=14)
    palette: PaletteName | tuple[HexColour, ...] = "colour-blind"
    dpi: int = Field(default=300, ge=72, le=1200)
    formats: tuple[Format, ...] = Field(default=("png", "pdf"), min_length=1)

    @field_validator("formats", mode="before")
    @classmethod
    def _are_known(cls, typed: Any) -> tuple[str, ...]:
        formats = tuple(dict.fromkeys(map(_as_meant, typed if isinstance(typed, list | tuple) else [typed])))
        if unknown := [one for one in formats if one not in get_args(Format)]:
            raise ValueError(f"'{unknown[0]}' is none of {', '.join(get_args(Format))}")
        return formats

    @field_validator("palette", mode="before")
    @classmethod
    def _is_a_name_or_colours(cls, typed: Any) -> str | tuple[str, ...]:
        if isinstance(typed, list | tuple):
            colours = tuple(map(_hex_colour, typed))
            if not 1 <= len(colours) <= MOST_COLOURS or len(set(colours)) < len(colours):
                raise ValueError(f"give from 1 to {MOST_COLOURS} colours, no two the same")
            return colours
        if (name := _as_meant(typed)) not in (names := get_args(PaletteName)):
            raise ValueError(
                f'no such palette.{suggestion(name, names)} Choose "colour-blind", "greyscale", or a list '
                'of colours such as ["#B2182B", "navy"]'
            )
        return name

    @model_validator(mode="after")
    def _has_room_for_its_type(self) -> Self:
        if self.width_mm < LEAST_MM_PER_POINT * self.font_size:
            raise ValueError(
                f"labels of {self.font_size:g} points do not fit in {self.width_mm:g} mm. Set font_size to "
                f"{self.width_mm / LEAST_MM_PER_POINT:g} or less, or width_mm to "
                f"{LEAST_MM_PER_POINT * self.font_size:g} or more"
            )
        return self
