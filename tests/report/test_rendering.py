"""Our pixels, PDF pages and PNG files, against matplotlib's own and as poppler and Pillow read them."""

import shutil
import subprocess
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import rc_context
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox
from PIL import Image
from scipy.ndimage import uniform_filter

from deltarad.report.figures.layout import blank
from deltarad.report.figures.rendering.painter import Painter
from deltarad.report.figures.rendering.png import png_bytes
from deltarad.report.figures.style import FILE_PARAMETERS, styled, text_width
from deltarad.settings.figures import FigureSettings

DPI, FONTS = 200, ["DejaVu Sans"]
SENTENCE = "First profile: Größe ≥ 10 mm, Ж"
needs_poppler = pytest.mark.skipif(not shutil.which("pdftoppm"), reason="poppler is not installed")


def every_kind_of_mark():
    figure = blank(3)
    axes = figure.add_axes((0.12, 0.2, 0.8, 0.65), xlim=(0, 1), ylim=(0, 1), xlabel=SENTENCE, ylabel="AVATAR")
    axes.set_title("Two lines\nin bold", weight="bold")
    axes.plot([0, 0.2, np.nan, 0.3, 0.4], [0.9, 0.6, 0, 0.9, -1e4], lw=3, ls=(1, (4, 2)), label="Dashed")
    axes.plot([0.1, 0.2, np.nan, 5], [0.1, 0.3, 0.2, 0.5], "D", ms=9, mfc="white", mew=2)
    axes.scatter([0.45, 0.46], [0.8, 0.8], s=500, color="red", alpha=0.4, linewidths=0)
    boxes = [[(x, 0), (x, 0.2), (x + 0.05, 0.2), (x + 0.05, 0)] for x in (0.4, 0.5)]
    axes.add_collection(PolyCollection(boxes, facecolors=["green", (0, 0, 1, 0.3)], edgecolors="black"))
    values = np.ma.masked_equal([[0, 1], [2, 3]], 1)
    picture = axes.imshow(values, extent=(0.6, 0.8, 0.1, 0.5), aspect="auto", interpolation="nearest")
    picture.set_clip_path(Circle((0.7, 0.3), 0.12, transform=axes.transData))
    axes.annotate("", (0.55, 0.6), (0.4, 0.4), arrowprops={"arrowstyle": "-|>"})
    axes.text(0.85, 0.1, "R", size=20, color="white", path_effects=[withStroke(linewidth=3, foreground="k")])
    axes.text(0.55, 0.7, "مرحبا بكم", size=14, rotation=20)
    axes.legend(loc="upper right")
    return figure


@pytest.fixture(scope="module")
def painted():
    with styled(FigureSettings(dpi=DPI), FONTS):
        return Painter(every_kind_of_mark(), with_pixels=True, with_pdf=True).paint()


def saved_by_matplotlib(kind):
    with styled(FigureSettings(dpi=DPI), FONTS):
        every_kind_of_mark().savefig(file := BytesIO(), format=kind)
    return file.getvalue()


def poppler(*command, pdf):
    done = subprocess.run(command, input=pdf, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


def worst_difference(one, other):
    """In grey levels, over 5 by 5 pixels, so that an edge may move by a fraction of a pixel."""
    first, second = (np.asarray(picture.convert("RGB"), dtype=float) for picture in (one, other))
    return np.abs(uniform_filter(first - second, (5, 5, 1))).max()


def test_the_pixels_are_those_that_matplotlib_saves(painted):
    ours, theirs = Image.fromarray(painted.pixels), Image.open(BytesIO(saved_by_matplotlib("png")))
    assert worst_difference(ours, theirs) < 15
    assert worst_difference(ours, theirs.rotate(0, translate=(2, 0), fillcolor="white")) > 80


@needs_poppler
def test_the_pdf_looks_like_matplotlibs_and_its_text_can_be_read(painted):
    ours = painted.pdf.to_bytes(Bbox.from_bounds(0, 0, painted.width / DPI, painted.height / DPI))
    pictures = [
        Image.open(BytesIO(poppler("pdftoppm", "-r", str(2 * DPI), "-", pdf=pdf))).reduce(2)
        for pdf in (ours, saved_by_matplotlib("pdf"))
    ]
    assert worst_difference(*pictures) < 60
    assert SENTENCE in poppler("pdftotext", "-", "-", pdf=ours).decode()


def test_the_extent_holds_all_the_ink_and_little_else(painted):
    rows, columns = np.nonzero((painted.pixels[::-1, :, :3] < 255).any(axis=2))
    ink = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert painted.extent.extents * DPI == pytest.approx(ink, abs=2)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.text("AVTfil0.9(é−%", min_size=1, max_size=8), min_size=1, max_size=4).map(" ".join))
def test_text_is_as_wide_as_matplotlib_measures_it(text):
    with rc_context(FILE_PARAMETERS | {"font.family": FONTS}):
        pixels = RendererAgg(1, 1, 1000).get_text_width_height_descent(text, FontProperties(size=8), False)[0]
        assert text_width(text) == pytest.approx(pixels / 1000, abs=0.003)


@pytest.mark.parametrize("shape", [(7, 5), (70, 7, 3)])
def test_a_png_file_holds_every_pixel_and_its_resolution(shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    content = png_bytes(Image.fromarray(pixels), 300)
    Image.open(BytesIO(content)).verify()
    picture = Image.open(BytesIO(content))
    assert np.array_equal(picture, pixels) and picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)
