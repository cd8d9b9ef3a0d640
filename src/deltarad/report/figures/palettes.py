"""The figures' colours. Code names those of the colour-blind-safe default, and a palette replaces them."""

from matplotlib.colors import to_hex, to_rgb

from deltarad.settings.figures import FigureSettings

INK, FAINT, GREY = "#1a1a1a", "#b5b5b5", "#6e6e6e"
# All but the last are Okabe and Ito's. A user's own colours replace them in this order.
SAFE_COLOURS = VERMILION, BLUE, GREEN, PINK, SKY, ORANGE, VIOLET = (
    "#d55e00",
    "#0072b2",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#e69f00",
    "#7b4fa3",
)
# By brightness alone, the first two would be much the same grey.
_GREYS = {
    VERMILION: "#000000",
    BLUE: "#808080",
    GREEN: "#4d4d4d",
    PINK: "#666666",
    SKY: "#999999",
    ORANGE: "#8c8c8c",
    VIOLET: "#333333",
    GREY: "#b0b0b0",
}
_LUMA = (0.299, 0.587, 0.114)


def in_palette(colour: str, settings: FigureSettings) -> str:
    """Return the colour that replaces one of the defaults in the chosen palette."""
    colour, palette = to_hex(colour), settings.palette
    if palette == "greyscale":
        luma = sum(weight * part for weight, part in zip(_LUMA, to_rgb(colour), strict=True))
        return _GREYS.get(colour) or to_hex((min(luma, 1),) * 3)
    if isinstance(palette, str) or colour not in SAFE_COLOURS:
        return colour
    # A default that the user gave to another part changes places with one that they replaced.
    spare = (one for one in SAFE_COLOURS[: len(palette)] if one not in palette)
    rest = [next(spare) if one in palette else one for one in SAFE_COLOURS[len(palette) :]]
    return [*palette, *rest][SAFE_COLOURS.index(colour)]
