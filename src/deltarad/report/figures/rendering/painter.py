"""A matplotlib renderer that paints pixels and a PDF page together, and notes what it painted."""

from math import cos, radians, sin
from typing import Any

import numpy as np
from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase, RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox, Transform

from deltarad.report.figures.rendering.pdf import PdfPage
from deltarad.report.figures.rendering.text import EM, drawn_vertices, shaped_line

POINTS_PER_INCH = 72


class Painter(RendererBase):
    """Paints one figure at its own resolution. Coordinates are pixels from the bottom left.

    Attributes:
        characters: Every character that was painted.
        pdf: The PDF page, if one was asked for.
    """

    def __init__(self, figure: Figure, *, with_pixels: bool, with_pdf: bool) -> None:
        super().__init__()
        self.dpi, (self.width, self.height) = figure.dpi, figure.bbox.size
        self.characters: set[str] = set()
        self.pdf = PdfPage(self.width, self.height, self.dpi) if with_pdf else None
        self._raster: Any = None
        if with_pixels:
            self._raster = RendererAgg(int(self.width), int(self.height), self.dpi)  # type: ignore[no-untyped-call]
        self._outputs: list[Any] = [one for one in (self._raster, self.pdf) if one]
        self._figure, self._corners = figure, [np.empty((0, 2))]

    def paint(self) -> "Painter":
        """Lay the figure out, unless that was done before, and paint it on white."""
        figure = self._figure
        _Canvas(figure, self)
        if layout := figure.get_layout_engine():
            layout.execute(figure)
            figure.set_layout_engine(None)
        if self._raster:
            self.pixels.fill(255)
        # The background is left out, or it would count as painted.
        figure.set_frameon(False)
        figure.draw(self)
        figure.set_frameon(True)
        return self

    @property
    def pixels(self) -> np.ndarray:
        """RGBA, from the top row down."""
        return np.asarray(self._raster.buffer_rgba())

    @property
    def extent(self) -> Bbox:
        """The box round all that was painted, in inches."""
        corners = np.concatenate(self._corners) / self.dpi
        return Bbox(np.array([np.nanmin(corners, axis=0), np.nanmax(corners, axis=0)]))

    def flipy(self) -> bool:
        return False

    def get_canvas_width_height(self) -> tuple[float, float]:
        return self.width, self.height

    def points_to_pixels(self, points: Any) -> Any:
        return points * self.dpi / POINTS_PER_INCH

    def option_image_nocomposite(self) -> bool:
        return True

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        line, scale = shaped_line(s, prop), self.points_to_pixels(prop.get_size_in_points()) / EM
        return line.width * scale, (line.top - line.bottom) * scale, -line.bottom * scale

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        line, scale = shaped_line(s, prop), self.points_to_pixels(prop.get_size_in_points()) / EM
        across, up = scale * cos(radians(angle)), scale * sin(radians(angle))
        placement = Affine2D(np.array([[across, -up, x], [up, across, y], [0, 0, 1]]))
        box = [(along, height) for along in (line.left, line.right) for height in (line.bottom, line.top)]
        self._note(gc, np.array(box), placement)
        self.characters.update(s)
        gc.set_linewidth(0)
        gc.set_snap(False)
        if self._raster:
            self._raster.draw_path(gc, line.outline, placement, gc.get_rgb())
        if self.pdf:
            self.pdf.draw_line(gc, line, placement)

    def draw_path(
        self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: Any = None
    ) -> None:
        self._note(gc, drawn_vertices(path), transform)
        for output in self._outputs:
            output.draw_path(gc, path, transform, rgbFace)

    def draw_markers(
        self,
        gc: GraphicsContextBase,
        marker_path: Path,
        marker_trans: Transform,
        path: Path,
        trans: Transform,
        rgbFace: Any = None,
    ) -> None:
        self._note(gc, path.vertices, trans)
        for output in self._outputs:
            output.draw_markers(gc, marker_path, marker_trans, path, trans, rgbFace)

    def draw_path_collection(self, gc: GraphicsContextBase, *arguments: Any, **options: Any) -> None:
        self._note_clipped(gc)
        for output in self._outputs:
            output.draw_path_collection(gc, *arguments, **options)

    def draw_quad_mesh(self, gc: GraphicsContextBase, *arguments: Any) -> None:
        self._note_clipped(gc)
        for output in self._outputs:
            output.draw_quad_mesh(gc, *arguments)

    def draw_image(self, gc: GraphicsContextBase, x: float, y: float, im: Any, transform: Any = None) -> None:
        self._note_clipped(gc)
        for output in self._outputs:
            output.draw_image(gc, x, y, im)

    def _note(self, gc: GraphicsContextBase, points: Any, transform: Transform) -> None:
        if gc.get_clip_rectangle() is None:
            self._corners.append(transform.transform_affine(points))
        else:
            self._note_clipped(gc)

    def _note_clipped(self, gc: GraphicsContextBase) -> None:
        """Count what is clipped to a plot as filling that plot."""
        if (clip := gc.get_clip_rectangle()) is not None:
            self._corners.append(clip.get_points())


class _Canvas(FigureCanvasBase):
    """Gives the painter to whatever measures the figure."""

    def __init__(self, figure: Figure, painter: Painter) -> None:
        super().__init__(figure)
        self._painter = painter

    def get_renderer(self) -> Painter:
        return self._painter
