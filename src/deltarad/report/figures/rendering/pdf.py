"""One page of PDF (ISO 32000-1): paths, images, and text that stays editable."""

from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.backends.backend_pdf import PdfFile
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox, Transform

from deltarad.report.figures.rendering.pdf_file import PdfObjects
from deltarad.report.figures.rendering.text import EM, GLYPH_UNITS, Line, PlacedGlyph

_POINTS_PER_INCH = 72
_CAPS, _JOINS = {"butt": 0, "round": 1, "projecting": 2}, {"miter": 0, "round": 1, "bevel": 2}
_PAINT_OPERATORS = {(True, True): "B", (True, False): "S", (False, True): "f", (False, False): "n"}


class PdfPage(RendererBase):
    """Collects what is drawn, in pixels. The page's size is given only at the end."""

    def __init__(self, width: float, height: float, dpi: float) -> None:
        super().__init__()
        self._dpi = dpi
        # Viewers fail on lines that run very far off the page.
        self._reach = (-width, -height, 2 * width, 2 * height)
        self._content: list[str] = []
        self._clip = ""
        self._opacities: dict[tuple[float, float], str] = {}
        self._characters: dict[str, dict[str, int]] = {}
        """By font file: the code of each character."""
        self._images: list[np.ndarray] = []

    def draw_path(
        self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: Any = None
    ) -> None:
        style, paint = self._style(gc, rgbFace)
        reach = self._reach if rgbFace is None else None
        self._add(gc, f"{style}{_path_operators(path, transform, reach)}{paint}")

    def draw_markers(
        self,
        gc: GraphicsContextBase,
        marker_path: Path,
        marker_trans: Transform,
        path: Path,
        trans: Transform,
        rgbFace: Any = None,
    ) -> None:
        style, paint = self._style(gc, rgbFace)
        marker, (left, bottom, right, top) = _path_operators(marker_path, marker_trans), self._reach
        marks = [
            f"q 1 0 0 1 {x:.3f} {y:.3f} cm {marker}{paint} Q\n"
            for x, y in trans.transform(path.vertices).tolist()
            if left < x < right and bottom < y < top
        ]
        self._add(gc, style + "".join(marks))

    def draw_image(self, gc: GraphicsContextBase, x: float, y: float, im: Any, transform: Any = None) -> None:
        height, width = im.shape[:2]
        self._add(gc, f"{width} 0 0 {height} {x:.3f} {y:.3f} cm /I{len(self._images)} Do")
        self._images.append(im[::-1])

    def draw_line(self, gc: GraphicsContextBase, line: Line, placement: Affine2D) -> None:
        """Draw a line of text. A glyph that stands for no one character is drawn as its outline."""
        matrix = "{:.6f} {:.6f} {:.6f} {:.6f} {:.3f} {:.3f} cm\n".format(*placement.to_values())
        parts = [self._style(gc, gc.get_rgb())[0], matrix]
        for (file, _), group in groupby(line.glyphs, key=lambda placed: (placed[0].font_file, placed[2])):
            run = list(group)
            parts.append(self._text_operators(file, run) if file else _outline_operators(run))
        self._add(gc, "".join(parts))

    def to_bytes(self, extent: Bbox) -> bytes:
        """Return the file, whose page shows `extent`, in inches."""
        (left, bottom), (width, height) = extent.p0 * _POINTS_PER_INCH, extent.size * _POINTS_PER_INCH
        scale, objects = _POINTS_PER_INCH / self._dpi, PdfObjects()
        background = f"q 1 g 0 0 {width:.4f} {height:.4f} re f Q\n"
        to_points = f"{scale:.8f} 0 0 {scale:.8f} {-left:.4f} {-bottom:.4f} cm q\n"
        content = objects.stream("".join([background, to_points, *self._content, "Q"]).encode("ascii"))
        fonts = (f"/F{at} {objects.font(*font)}" for at, font in enumerate(self._characters.items()))
        images = (f"/I{at} {objects.image(image)}" for at, image in enumerate(self._images))
        states = (
            f"/{name} << /CA {one:.4f} /ca {other:.4f} >>" for (one, other), name in self._opacities.items()
        )
        resources = {"Font": fonts, "XObject": images, "ExtGState": states}
        listed = " ".join(f"/{kind} << {' '.join(entries)} >>" for kind, entries in resources.items())
        return objects.document(
            f"/MediaBox [ 0 0 {width:.6f} {height:.6f} ] /Resources << {listed} >> /Contents {content}"
        )

    def _add(self, gc: GraphicsContextBase, operators: str) -> None:
        """Add an object to the page. Successive objects with the same clip share it, as one group."""
        if (clip := _clip_operators(gc)) != self._clip:
            self._clip = clip
            self._content.append(f"Q q {clip}\n")
        self._content.append(f"q {operators} Q\n")

    def _style(self, gc: GraphicsContextBase, face: Any) -> tuple[str, str]:
        """Return the operators that set colours, opacity and the pen; and the one that paints a path."""
        *edge, edge_opacity = gc.get_rgb()
        face_opacity = 0.0 if face is None else gc.get_alpha() if gc.get_forced_alpha() else (*face, 1.0)[3]
        is_stroked, is_filled = bool(gc.get_linewidth() > 0 and edge_opacity), bool(face_opacity)
        style = "{:.4f} {:.4f} {:.4f} rg ".format(*face) if is_filled else ""
        if is_stroked:
            offset, dashes = gc.get_dashes()
            pen = gc.get_linewidth(), gc.get_capstyle(), gc.get_joinstyle(), offset or 0
            lengths = () if dashes is None else tuple(np.ravel(dashes).tolist())
            style += _pen_operators(tuple(edge), *pen, lengths, self._dpi / _POINTS_PER_INCH)
        opacities = (edge_opacity if is_stroked else 1.0, face_opacity or 1.0)
        if opacities != (1, 1):
            style += f"/{self._opacities.setdefault(opacities, f'A{len(self._opacities)}')} gs "
        return style, _PAINT_OPERATORS[is_stroked, is_filled]

    def _text_operators(self, file: str, run: list[PlacedGlyph]) -> str:
        """Show glyphs of one font on one baseline, each where it was shaped."""
        codes = self._characters.setdefault(file, {})
        _, start, rise = run[0]
        shown, pen = [], 0
        for glyph, x, _ in run:
            place = round((x - start) * GLYPH_UNITS / EM)
            if abs(pen - place) > 1:
                shown.append(f">{pen - place}<")
                pen = place
            shown.append(f"{codes.setdefault(glyph.character, len(codes) + 1):04x}")
            pen += glyph.width
        font = list(self._characters).index(file)
        return f"BT /F{font} {EM:g} Tf {start:.2f} {rise:.2f} Td [<{''.join(shown)}>] TJ ET\n"


@lru_cache(256)
def _pen_operators(
    colour: tuple[float, ...],
    width: float,
    cap: str,
    join: str,
    offset: float,
    dashes: tuple[float, ...],
    pixels_per_point: float,
) -> str:
    pattern = " ".join(f"{length * pixels_per_point:.3f}" for length in dashes)
    return (
        "{:.4f} {:.4f} {:.4f} RG ".format(*colour)
        + f"{width * pixels_per_point:.3f} w {_CAPS[cap]} J {_JOINS[join]} j "
        + f"[{pattern}] {offset * pixels_per_point:.3f} d "
    )


def _clip_operators(gc: GraphicsContextBase) -> str:
    box, (path, transform) = gc.get_clip_rectangle(), gc.get_clip_path()
    operators = "" if box is None else "{:.3f} {:.3f} {:.3f} {:.3f} re W n ".format(*box.bounds)
    return operators if path is None else f"{operators}{_path_operators(path, transform)}W n"


def _outline_operators(run: list[PlacedGlyph]) -> str:
    return "".join(
        _path_operators(Path(glyph.vertices, glyph.codes), Affine2D().translate(x, y)) + "f\n"
        for glyph, x, y in run
        if len(glyph.codes)
    )


def _path_operators(path: Any, transform: Any, reach: Any = None) -> str:
    (operators,) = PdfFile.pathOperations(path, transform, reach, bool(reach) and path.should_simplify)  # type: ignore[no-untyped-call]
    return str(operators.pdfRepr().decode("ascii"))
