"""One look for every figure, at the width, type size and palette that the settings give.

Lengths are in inches, and type in points, as they would be with 8 pt type. Larger type is laid out as a
narrower page would be, and then enlarged.
"""

import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import RLock
from typing import Any

from matplotlib import rcsetup, style
from matplotlib.font_manager import FontProperties

from deltarad.report.figures import palettes
from deltarad.report.figures.palettes import FAINT, INK
from deltarad.report.figures.rendering.text import EM, shaped_line
from deltarad.settings.figures import FigureSettings

__all__ = ["FAINT", "INK"]

MM_PER_INCH, POINTS_PER_INCH = 25.4, 72
BASE_POINTS = 8
# Under this, panels go one above another.
NARROW_IN = 5.5
EVENT_COLOUR, OTHER_COLOUR = palettes.VERMILION, palettes.BLUE
KIND_COLOURS = {
    "combined": palettes.VERMILION,
    "signature": palettes.BLUE,
    "sparse": palettes.SKY,
    "base": INK,
    "clinical": palettes.GREY,
    "size": palettes.GREEN,
    "size-combined": palettes.PINK,
    "first-response": palettes.VIOLET,
    "centre": palettes.ORANGE,
}
SET_TITLES = {"train": "Training set", "test": "Test set", "out_of_fold": "Out of fold"}
# Journals ask for real, editable fonts. The salt keeps an SVG's ids the same from run to run.
# Hinted text would be wider in pixels than it was measured.
FILE_PARAMETERS: dict[Any, Any] = {
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "deltarad",
    "text.hinting": "no_hinting",
}

_POINTS = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlepad": 6,
    "axes.labelpad": 4,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "xtick.major.size": 3.5,
    "ytick.major.size": 3.5,
    "xtick.major.pad": 3.5,
    "ytick.major.pad": 3.5,
    "legend.fontsize": 7,
}
_PARAMETERS: dict[str, Any] = {
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    # A title at a fixed height spares matplotlib measuring every tick label, on each pass.
    "axes.titley": 1.0,
    "xtick.major.width": 0.7,
    "ytick.major.width": 0.7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "text.color": INK,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.6,
    # A dollar sign in a user's label is a dollar sign.
    "text.parse_math": False,
}
_UNBROKEN, _HARD_SPACE = re.compile(r"\bn = \d|% CI\b|\d mm\b| \(%\)"), "\N{NO-BREAK SPACE}"
_DEFAULTS = FigureSettings()
_SETTINGS = ContextVar("figure settings", default=_DEFAULTS)
# matplotlib's style is global.
_DRAWING = RLock()


@contextmanager
def styled(settings: FigureSettings, families: Sequence[str]) -> Iterator[None]:
    """Apply these settings and fonts to the figures that are made in the block."""
    token = _SETTINGS.set(settings)
    own = {name: points(size) for name, size in _POINTS.items()} | {
        "font.family": list(families),
        "figure.dpi": settings.dpi,
        "axes.prop_cycle": rcsetup.cycler(color=list(map(paint, palettes.SAFE_COLOURS))),
    }
    try:
        with (
            _DRAWING,
            style.context(["default", _PARAMETERS, FILE_PARAMETERS, own]),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings(
                "ignore", "Glyph .* missing from font|Matplotlib currently does not support"
            )
            yield
    finally:
        _SETTINGS.reset(token)


@contextmanager
def in_columns(count: int) -> Iterator[None]:
    """Narrow the page to one of `count` columns within the block."""
    settings = _SETTINGS.get()
    token = _SETTINGS.set(settings.model_copy(update={"width_mm": settings.width_mm / count}))
    try:
        yield
    finally:
        _SETTINGS.reset(token)


def enlargement() -> float:
    return _SETTINGS.get().font_size / BASE_POINTS


def points(size: float) -> float:
    return size * enlargement()


def page_width() -> float:
    return _SETTINGS.get().width_mm / MM_PER_INCH / enlargement()


def is_narrow() -> bool:
    return page_width() < NARROW_IN


def is_greyscale() -> bool:
    return _SETTINGS.get().palette == "greyscale"


def paint(colour: str) -> str:
    """Return a default colour in the chosen palette. Use it for every colour but black and white."""
    return palettes.in_palette(colour, _SETTINGS.get())


def text_width(text: str, size: float = BASE_POINTS, *, bold: bool = False) -> float:
    """Return the width in inches of the text's longest line, in the font in use."""
    font = FontProperties(weight="bold" if bold else "normal")
    return max(shaped_line(line, font).width for line in text.split("\n")) * size / EM / POINTS_PER_INCH


def text_height(lines: int, size: float = BASE_POINTS) -> float:
    return 1.25 * lines * size / POINTS_PER_INCH


def line_count(text: str) -> int:
    return text.count("\n") + 1


def wrapped(text: str, width: int, *, lines: int = 2) -> str:
    """Wrap text at `width` characters. If too long it loses its middle, since names differ at their ends."""
    joined = _UNBROKEN.sub(lambda match: match[0].replace(" ", _HARD_SPACE), text)
    has_long_word = any(len(word) > width for word in joined.split(" "))
    parts = [
        one.replace(_HARD_SPACE, " ") for one in textwrap.wrap(joined, width, break_on_hyphens=has_long_word)
    ]
    if len(parts) <= lines:
        return "\n".join(parts)
    rest, half = " ".join(parts[lines - 1 :]), max(width // 2, 1)
    return "\n".join([*parts[: lines - 1], f"{rest[: half - 1]}…{rest[-half:]}"])


def fitted(text: str, room: float, size: float = BASE_POINTS, *, lines: int = 2, bold: bool = False) -> str:
    """Return `text` wrapped to be no wider than `room` inches."""
    whole = text_width(text, size, bold=bold)
    if whole <= room:
        return text
    tries = (wrapped(text, width, lines=lines) for width in range(int(len(text) * room / whole) + 3, 1, -1))
    return next((one for one in tries if text_width(one, size, bold=bold) <= room), "…")
