"""A figure as files, or as a matplotlib figure for a notebook."""

import atexit
import shutil
from collections.abc import Callable, Sequence
from functools import cache, partial
from hashlib import sha256
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import matplotlib
import numpy as np
from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from pydantic_core import to_json

from deltarad.execution.code_version import code_version
from deltarad.report.figures.fonts import (
    fallback_families,
    font_families,
    installed_families,
    missing_characters,
)
from deltarad.report.figures.style import styled
from deltarad.settings.figures import FigureSettings

MARGIN_IN = 0.04
# A page's pictures are no finer than this, or the page would be too large to send.
MOST_PAGE_DPI = 300
_STAMP = "deltarad figure"
_DEFAULTS = FigureSettings()


def page_picture(stem: Path, scratch: Path, settings: FigureSettings) -> Path:
    """Where `save_figure` leaves the PNG for the report's page."""
    is_saved = "png" in settings.formats and settings.dpi == MOST_PAGE_DPI
    return Path(f"{stem if is_saved else scratch / stem.name}.png")


def is_drawn_in(picture: Path, draw: Callable[[], Figure], settings: FigureSettings) -> bool:
    """Whether a PNG of ours is what this figure would be now."""
    with Image.open(picture) as saved:
        return saved.info.get(_STAMP) == _fingerprint(draw, settings)


def _fingerprint(draw: Callable[[], Figure], settings: FigureSettings) -> str:
    """Of all that a figure depends on: the code, the fonts, the settings, and its numbers and words."""
    call = partial(draw)  # which flattens one that is a partial already
    parts = [code_version(), matplotlib.__version__, installed_families(settings.font), settings]
    parts += [call.func.__module__, call.func.__qualname__]
    return sha256(
        to_json([parts, call.args, call.keywords], fallback=lambda array: array.tolist())
    ).hexdigest()


def save_figure(
    draw: Callable[[], Figure], stem: Path, scratch: Path, settings: FigureSettings = _DEFAULTS
) -> frozenset[str]:
    """Write `stem` in each format, and return the characters in it that no installed font has."""
    families = font_families(scratch, settings.font)
    with styled(settings, families):
        figure, extent, missing = _with_every_character(draw, families, scratch)
        if rasters := {"png", "tiff"}.intersection(settings.formats):
            picture, resolution = _picture(figure, extent, settings.dpi), (settings.dpi, settings.dpi)
            picture = picture.convert("L") if settings.palette == "greyscale" else picture
            if "png" in rasters:
                stamp = PngInfo()
                # One that lacks a character is drawn again, since a font may have been installed for it.
                stamp.add_text(_STAMP, "" if missing else _fingerprint(draw, settings))
                # The usual level takes twice as long, for files a fifth smaller.
                picture.save(f"{stem}.png", dpi=resolution, compress_level=2, pnginfo=stamp)
            if "tiff" in rasters:
                picture.save(f"{stem}.tiff", dpi=resolution, compression="tiff_lzw")
        if (for_page := page_picture(stem, scratch, settings)) != Path(f"{stem}.png"):
            _picture(figure, extent, MOST_PAGE_DPI).save(for_page, compress_level=2)
        if "pdf" in settings.formats:
            figure.savefig(f"{stem}.pdf", bbox_inches=extent, metadata={"CreationDate": None})
        if "svg" in settings.formats:
            Path(f"{stem}.svg").write_text(_svg(figure, extent, settings), encoding="utf-8")
    return missing


def drawn_figure(draw: Callable[[], Figure], settings: FigureSettings) -> Figure:
    """Laid out as in the files, for the caller to change and save."""
    families = installed_families(settings.font)
    with styled(settings, families):
        return _with_every_character(draw, families, _lasting_scratch())[0]


@cache
def _lasting_scratch() -> Path:
    """A figure reads its fonts each time that it is shown."""
    folder = mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _with_every_character(
    draw: Callable[[], Figure], families: Sequence[str], scratch: Path
) -> tuple[Figure, Bbox, frozenset[str]]:
    figure, extent = _laid_out(draw)
    # Tick labels have their text only once the figure is laid out.
    text = "".join(label.get_text() for label in figure.findobj(Text) if label.get_visible())
    missing = missing_characters(text, families)
    if missing and (fallbacks := fallback_families(missing, scratch)):
        rcParams["font.family"] = [*families, *fallbacks]
        figure, extent = _laid_out(draw)
        missing = missing_characters("".join(missing), fallbacks)
    return figure, extent, missing


def _laid_out(draw: Callable[[], Figure]) -> tuple[Figure, Bbox]:
    """Lay a figure out once for all its files. They have the page's width, and the height of what is drawn.

    A label that passed the page's edge would widen them, and not be cut off.
    """
    figure = draw()
    FigureCanvasAgg(figure)  # whose one renderer remembers each text's size
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        figure.set_layout_engine(None)
    width, height = figure.get_size_inches()
    # Rounded, since the edge of a diagram's sheet comes out a hair beyond the page's.
    left, bottom, right, top = np.subtract(figure.get_tightbbox().extents, (0, 0, width, height)).round(3)
    below, above = (
        max(spare - MARGIN_IN, 0) if spare >= 0 else spare - MARGIN_IN for spare in (bottom, -top)
    )
    return figure, Bbox.from_extents(min(left, 0), below, width + max(right, 0), height - above)


def _picture(figure: Figure, extent: Bbox, dpi: int) -> Image.Image:
    """Without transparency, which journals refuse."""
    width, height = figure.get_size_inches()
    if extent.x0 < 0 or extent.y0 < 0 or extent.x1 > width or extent.y1 > height:
        file = BytesIO()
        figure.savefig(file, format="tiff", dpi=dpi, bbox_inches=extent)
        return Image.open(file).convert("RGB")
    # Cropping the pixels, and not the figure, keeps the layout's renderer.
    figure.set_dpi(dpi)
    canvas: Any = figure.canvas  # Agg's, whose methods have no annotations
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    rows = slice(max(len(pixels) - round(extent.y1 * dpi), 0), len(pixels) - round(extent.y0 * dpi))
    return Image.fromarray(pixels[rows]).convert("RGB")


def _svg(figure: Figure, extent: Bbox, settings: FigureSettings) -> str:
    """Its text names installed fonts, and not our passing copies of them."""
    file = StringIO()
    figure.savefig(file, format="svg", bbox_inches=extent, metadata={"Date": None})
    text = file.getvalue()
    for copy in set(rcParams["font.family"]) - set(installed_families(settings.font)):
        text = text.replace(f"'{copy}', ", "").replace(f", '{copy}'", "")
    return text
