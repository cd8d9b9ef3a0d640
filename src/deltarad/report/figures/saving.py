"""A figure as files, or as a matplotlib figure for a notebook."""

import atexit
import shutil
from collections.abc import Callable, Sequence
from functools import cache
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image

from deltarad.report.figures.fonts import fallback_families, installed_families, missing_characters
from deltarad.report.figures.rendering.painter import Painter
from deltarad.report.figures.rendering.png import png_bytes
from deltarad.report.figures.style import styled
from deltarad.settings.figures import FigureSettings

MARGIN_IN = 0.04
# A page's pictures are no finer than this, or the page would be too large to send.
MOST_PAGE_DPI = 300
_DEFAULTS = FigureSettings()


def page_picture(stem: Path, scratch: Path, settings: FigureSettings) -> Path:
    """Return where `save_figure` leaves the PNG for the report's page."""
    is_saved = "png" in settings.formats and settings.dpi == MOST_PAGE_DPI
    return Path(f"{stem if is_saved else scratch / stem.name}.png")


def save_figure(
    draw: Callable[[], Figure], stem: Path, scratch: Path, settings: FigureSettings = _DEFAULTS
) -> frozenset[str]:
    """Write `stem` in each format, and return the characters in it that no installed font has."""
    families, formats = installed_families(settings.font), settings.formats
    has_raster = "png" in formats or "tiff" in formats
    # With no raster file, the pixels are only for the page.
    dpi = settings.dpi if has_raster else MOST_PAGE_DPI
    with styled(settings.model_copy(update={"dpi": dpi}), families):
        figure, painter, missing = _paint(
            draw, families, scratch, with_pixels=True, with_pdf="pdf" in formats
        )
        extent = _file_extent(figure, painter)
        picture = _picture(figure, painter, extent, settings)
        if "png" in formats:
            Path(f"{stem}.png").write_bytes(png_bytes(picture, dpi))
        if "tiff" in formats:
            opaque = picture if picture.mode == "L" else picture.convert("RGB")
            opaque.save(f"{stem}.tiff", dpi=(dpi, dpi), compression="tiff_lzw")
        if painter.pdf:
            Path(f"{stem}.pdf").write_bytes(painter.pdf.to_bytes(extent))
        if "svg" in formats:
            Path(f"{stem}.svg").write_text(_svg(figure, extent, settings), encoding="utf-8")
        if (for_page := page_picture(stem, scratch, settings)) != Path(f"{stem}.png"):
            if dpi != MOST_PAGE_DPI:
                figure.set_dpi(MOST_PAGE_DPI)
                painter = Painter(figure, with_pixels=True, with_pdf=False).paint()
                picture = _picture(figure, painter, extent, settings)
            for_page.write_bytes(png_bytes(picture, MOST_PAGE_DPI))
    return missing


def drawn_figure(draw: Callable[[], Figure], settings: FigureSettings) -> Figure:
    """Return the figure laid out as in the files, for the caller to change and save."""
    families = installed_families(settings.font)
    with styled(settings, families):
        figure = _paint(draw, families, _lasting_scratch(), with_pixels=False, with_pdf=False)[0]
    FigureCanvasAgg(figure)
    return figure


@cache
def _lasting_scratch() -> Path:
    """Return a folder for fonts that lasts until exit, since a figure reads them whenever it is shown."""
    folder = mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _paint(
    draw: Callable[[], Figure], families: Sequence[str], scratch: Path, **outputs: bool
) -> tuple[Figure, Painter, frozenset[str]]:
    """Draw and paint a figure, with further fonts if it needs them. Also return the characters none has."""
    figure = draw()
    painter = Painter(figure, **outputs).paint()
    missing = missing_characters("".join(painter.characters), families)
    if missing and (fallbacks := fallback_families(missing, scratch)):
        rcParams["font.family"] = [*families, *fallbacks]
        figure = draw()
        painter = Painter(figure, **outputs).paint()
        missing = missing_characters("".join(missing), fallbacks)
    return figure, painter, missing


def _file_extent(figure: Figure, painter: Painter) -> Bbox:
    """Return what the files show, in inches: the page's width, and the height of what is drawn.

    A label that passes the page's edge widens them, and is not cut off.
    """
    width, height = figure.get_size_inches()
    # Rounded, since the edge of a diagram's sheet comes out a hair beyond the page's.
    left, bottom, right, top = np.subtract(painter.extent.extents, (0, 0, width, height)).round(3)
    below, above = (
        max(spare - MARGIN_IN, 0) if spare >= 0 else spare - MARGIN_IN for spare in (bottom, -top)
    )
    return Bbox.from_extents(min(left, 0), below, width + max(right, 0), height - above)


def _picture(figure: Figure, painter: Painter, extent: Bbox, settings: FigureSettings) -> Image.Image:
    """Return the pixels within `extent`, without transparency, which journals refuse."""
    (width, height), dpi, pixels = figure.get_size_inches(), figure.dpi, painter.pixels
    if extent.x0 < 0 or extent.y0 < 0 or extent.x1 > width or extent.y1 > height:
        file = BytesIO()
        figure.savefig(file, format="tiff", dpi=dpi, bbox_inches=extent)
        picture = Image.open(file).convert("RGB")
    else:
        rows = pixels[max(len(pixels) - round(extent.y1 * dpi), 0) : len(pixels) - round(extent.y0 * dpi)]
        picture = Image.frombuffer("RGBX", rows.shape[1::-1], rows, "raw", "RGBX", 0, 1)
    return picture.convert("L") if settings.palette == "greyscale" else picture


def _svg(figure: Figure, extent: Bbox, settings: FigureSettings) -> str:
    """Return the SVG, whose text names installed fonts and not our temporary copies of them."""
    file = StringIO()
    figure.savefig(file, format="svg", bbox_inches=extent, metadata={"Date": None})
    text = file.getvalue()
    for copy in set(rcParams["font.family"]) - set(installed_families(settings.font)):
        text = text.replace(f"'{copy}', ", "").replace(f", '{copy}'", "")
    return text
