"""A lesion's thumbnails, ready for a page: one window and one scale for both visits."""

import io
from base64 import b64encode
from dataclasses import dataclass

import numpy as np
from contourpy import LineType, contour_generator
from PIL import Image

from deltarad.features.record import LesionRecord, Thumbnail

PLANES = ("Axial", "Coronal", "Sagittal")
LUNG_WINDOW_HU, SOFT_TISSUE_WINDOW_HU = (-1100, 300), (-160, 240)
_LUNG_HU, _LUNG_SHARE = -500, 0.2


@dataclass(frozen=True)
class Picture:
    """`outline` is an SVG path, in mm from the picture's top left."""

    source: str
    width_mm: float
    height_mm: float
    outline: str


@dataclass(frozen=True)
class LesionPictures:
    visits: list[list[Picture]]
    side_mm: float
    window: str


def lesion_pictures(*visits: LesionRecord | None, planes: int = len(PLANES)) -> LesionPictures:
    """A visit without the lesion has no pictures."""
    shown = [visit.thumbnails[:planes] if visit else () for visit in visits]
    first = next(filter(None, shown))[0]
    in_lung = (first.hu < _LUNG_HU).mean() > _LUNG_SHARE
    window = LUNG_WINDOW_HU if in_lung else SOFT_TISSUE_WINDOW_HU
    pictures = [[_picture(view, window) for view in views] for views in shown]
    side_mm = max(max(one.width_mm, one.height_mm) for views in pictures for one in views)
    return LesionPictures(pictures, side_mm, "lung" if in_lung else "soft-tissue")


def _picture(view: Thumbnail, window_hu: tuple[int, int]) -> Picture:
    file = io.BytesIO()
    Image.fromarray(np.interp(view.hu, window_hu, (0, 255)).astype(np.uint8)).save(file, "JPEG", quality=85)
    rings = contour_generator(z=np.pad(view.inside, 1).astype(float), line_type=LineType.Separate).lines(0.5)
    width_mm, height_mm = np.multiply(view.hu.shape[::-1], view.pixel_mm).round(1).tolist()
    path = "".join(_path((np.asarray(ring) - 0.5) * view.pixel_mm) for ring in rings)
    return Picture(f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}", width_mm, height_mm, path)


def _path(ring: np.ndarray) -> str:
    """Only the corners, which are a third of the points."""
    steps = np.sign(np.diff(ring, axis=0).round(6))
    corners = ring[:-1][(steps != np.roll(steps, 1, axis=0)).any(axis=1)]
    return "M" + " ".join(f"{value:g}" for value in corners.round(1).ravel().tolist()) + "Z"
