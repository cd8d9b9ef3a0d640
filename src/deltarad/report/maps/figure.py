"""A lesion's maps over its scan: a row for each visit, and one colour scale for each feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from deltarad.arrays import Floats
from deltarad.report.figures.palettes import ORANGE
from deltarad.report.figures.style import (
    BASE_POINTS,
    MM_PER_INCH,
    enlargement,
    fitted,
    is_greyscale,
    page_width,
    paint,
    points,
)
from deltarad.settings.figures import FigureSettings

_LEAST_PANEL_IN, _MOST_FEATURES, _BAR_MM = 1.5, 3, 10


@dataclass(frozen=True)
class Plane:
    """An axial picture, from front to back. `extent` is `imshow`'s, in mm from the lesion's middle."""

    values: Floats
    extent: tuple[float, float, float, float]


@dataclass(frozen=True)
class Section:
    """One visit's axial slice, with a map and a caption for each feature."""

    scan: Plane
    inside: Plane
    maps: Sequence[Plane]
    captions: Sequence[str]


@dataclass(frozen=True)
class ColourScale:
    title: str
    unit: str
    limits: tuple[float, float] | None
    """None if the feature has no value anywhere."""


def features_a_figure(settings: FigureSettings) -> int:
    """Return how many features' maps fit beside the scan."""
    width_in = settings.width_mm / MM_PER_INCH * BASE_POINTS / settings.font_size
    return min(max(int(width_in / _LEAST_PANEL_IN) - 1, 1), _MOST_FEATURES)


def _colours() -> str:
    return "gray" if is_greyscale() else "viridis"


def draw_maps(
    visits: Sequence[tuple[str, Section | None]],
    scales: Sequence[ColourScale],
    window: tuple[float, float] | None,
    greys: str,
    *,
    most: int,
) -> Figure:
    """Draw a row for each visit: the scan with its outline, then each feature's map.

    The page has room for `most` features. Without a `window`, each scan is shown over its own range.
    """
    columns, side_in = len(scales) + 1, page_width() / (most + 1)
    size_in = side_in * columns, (side_in + 0.08) * len(visits) + 0.85
    figure = Figure(figsize=(size_in[0] * enlargement(), size_in[1] * enlargement()), layout="constrained")
    grid = figure.subplots(len(visits), columns, squeeze=False)
    half_mm = max(max(map(abs, section.scan.extent)) for _, section in visits if section)
    norms = [Normalize(*(scale.limits or (0, 1))) for scale in scales]
    for row, (title, section) in zip(grid, visits, strict=True):
        for axes in row:
            axes.set(xlim=(-half_mm, half_mm), ylim=(half_mm, -half_mm), aspect=1, xticks=[], yticks=[])
            axes.spines[:].set_visible(False)
        row[0].set_ylabel(title, weight="bold")
        if section is None:
            row[0].text(0, 0, "No outline at this visit", ha="center", va="center")
        else:
            _draw_visit(row, section, norms, Normalize(*window) if window else None, greys)
            _mark_sides(row[0], half_mm)
    grid[0, 0].set_title("Scan and outline")
    for column, scale, norm in zip(grid.T[1:], scales, norms, strict=True):
        column[0].set_title(fitted(scale.title, side_in - 0.2, 8.5, lines=3))
        if scale.limits is None:
            continue
        bar = figure.colorbar(
            ScalarMappable(norm, _colours()),
            cax=column[-1].inset_axes((0.04, -0.22, 0.92, 0.06)),
            orientation="horizontal",
            extend="both",
            ticks=MaxNLocator(3),
        )
        bar.set_label(scale.unit, labelpad=1)
        if bar.solids:
            bar.solids.set_edgecolor("face")  # or a PDF viewer shows seams between the colours
    return figure


def _draw_visit(
    row: Sequence[Axes], section: Section, norms: Sequence[Normalize], window: Normalize | None, greys: str
) -> None:
    scan = section.scan
    for axes in row:
        axes.set_facecolor("white" if greys.endswith("_r") else "black")
        axes.imshow(scan.values, greys, window, extent=scan.extent, interpolation="bilinear")
    row[0].contour(
        section.inside.values,
        [0.5],
        colors=paint(ORANGE),
        linewidths=0.7,
        extent=section.inside.extent,
        origin="upper",
    )
    for axes, plane, norm, caption in zip(row[1:], section.maps, norms, section.captions, strict=True):
        axes.imshow(
            np.ma.masked_invalid(plane.values), _colours(), norm, extent=plane.extent, interpolation="nearest"
        )
        axes.set_xlabel(caption, size=points(7), labelpad=2)


def _mark_sides(axes: Axes, half_mm: float) -> None:
    edge, rim = 0.92 * half_mm, [withStroke(linewidth=1.5, foreground="black")]
    axes.plot(
        [-edge, _BAR_MM - edge],
        [edge, edge],
        color="white",
        path_effects=[withStroke(linewidth=2.4, foreground="black")],
    )
    for x, y, text, across, up in (
        (-edge, 0.96 * edge, f"{_BAR_MM} mm", "left", "bottom"),
        (-edge, 0, "R", "left", "center"),
        (0, -edge, "A", "center", "top"),
    ):
        axes.text(x, y, text, ha=across, va=up, size=points(6.5), color="white", path_effects=rim)
