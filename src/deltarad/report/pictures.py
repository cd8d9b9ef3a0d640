"""A lesion's thumbnails, ready for a page: one window and one scale for both visits."""

import io
from base64 import b64encode
from dataclasses import dataclass
from typing import Any

import numpy as np
from contourpy import FillType, LineType, SerialContourGenerator, ZInterp
from PIL import Image

from deltarad.arrays import Bools, Floats
from deltarad.features.record import LesionRecord, Thumbnail
from deltarad.settings.modality import CT, PET, Modality

PLANES = ("Axial", "Coronal", "Sagittal")
_LUNG_HU, _LUNG_SHARE = -500, 0.2
_TRACING: dict[str, Any] = {
    "corner_mask": True,
    "line_type": LineType.Separate,
    "fill_type": FillType.OuterOffset,
    "quad_as_tri": False,
    "z_interp": ZInterp.Linear,
}


@dataclass(frozen=True)
class Picture:
    """A JPEG thumbnail as a data URL, with the lesion's outline as an SVG path in mm from its top left."""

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
    """Return a lesion's thumbnails at each visit. A visit without the lesion has none."""
    shown = [visit.thumbnails[:planes] if visit else () for visit in visits]
    kind = next(filter(None, visits)).kind
    name, window = _window(kind, [views[0] for views in shown if views])
    # PET is read as dark on white.
    greys = (255, 0) if kind is PET else (0, 255)
    pictures = [[_picture(view, window, greys) for view in views] for views in shown]
    side_mm = max(max(one.width_mm, one.height_mm) for views in pictures for one in views)
    return LesionPictures(pictures, side_mm, name)


def locator_picture(record: LesionRecord) -> Picture | None:
    """Return the picture of where in the body the lesion lies, if its scan shows that."""
    greys = (255, 0) if record.kind is PET else (0, 255)
    return _picture(record.locator, (0, 255), greys) if record.locator else None


def intensity_text(record: LesionRecord) -> str:
    """Return a lesion's SUVs or its mean intensity, for under its pictures."""
    kind = record.kind
    if record.uptake:
        values = {
            "SUVmax": record.uptake.suv_max,
            "SUVpeak": record.uptake.suv_peak,
            "SUVmean": record.mean_hu,
        }
        return " · ".join(f"{name}\N{NO-BREAK SPACE}{value:.1f}" for name, value in values.items())
    text = f"{round(record.mean_hu)} {kind.unit}" if kind is CT else f"mean intensity {record.mean_hu:.4g}"
    return text.replace("-", "−")


def _window(kind: Modality, axial: list[Thumbnail]) -> tuple[str, tuple[float, float]]:
    if kind is CT:
        name = "lung" if (axial[0].hu < _LUNG_HU).mean() > _LUNG_SHARE else "soft-tissue"
    elif kind.windows:
        # By the lesion alone, so that a bladder beside it does not pale it.
        hottest = max(view.hu.max(where=view.inside, initial=0) for view in axial)
        name = next((name for name, (_, top) in kind.windows.items() if hottest <= top), [*kind.windows][-1])
    else:
        low, high = np.percentile(np.concatenate([view.hu.ravel() for view in axial]), (0.5, 99.5))
        return "fitted", (low, high)
    return name, kind.windows[name]


def _picture(view: Thumbnail, window: tuple[float, float], greys: tuple[int, int]) -> Picture:
    file = io.BytesIO()
    Image.fromarray(np.interp(view.hu, window, greys).astype(np.uint8)).save(file, "JPEG", quality=85)
    width_mm, height_mm = np.multiply(view.hu.shape[::-1], view.pixel_mm).round(1).tolist()
    path = "".join(_path(ring, view.pixel_mm) for ring in _rings(view.inside))
    return Picture(f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}", width_mm, height_mm, path)


def _rings(inside: Bools) -> Any:
    """Return the closed lines round a mask, in pixels from its top left corner."""
    rows, columns = (np.flatnonzero(inside.any(axis=axis)).tolist() for axis in (1, 0))
    if not rows:
        return []
    # Only the mask's own box is traced, with a margin of one pixel.
    box = inside[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    padded, x, y = np.zeros((3, box.shape[0] + 2, box.shape[1] + 2))
    padded[1:-1, 1:-1] = box
    x[:], y.T[:] = (np.arange(own[0] - 0.5, own[-1] + 2) for own in (columns, rows))
    # `contour_generator` checks its input for several times as long as tracing a thumbnail takes.
    return SerialContourGenerator(x, y, padded, None, **_TRACING).lines(0.5)  # type: ignore[arg-type]


def _path(ring: Floats, pixel_mm: tuple[float, float]) -> str:
    """Return an SVG path through a ring's corners, which are a third of its points."""
    steps = np.sign(ring[1:] - ring[:-1]) @ (1, 3)  # a number for each direction
    corners = ring[:-1][steps != np.concatenate([steps[-1:], steps[:-1]])] * pixel_mm
    return "M" + " ".join(["%g"] * corners.size) % tuple(corners.round(1).ravel().tolist()) + "Z"
