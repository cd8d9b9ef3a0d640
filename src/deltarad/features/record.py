"""What extraction is asked for, and what it gives back. Everything here can be pickled."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import SimpleITK

Source: TypeAlias = "Path | str | NDArray[Any] | SimpleITK.Image"
"""A file, a SimpleITK image, or an array in z, y, x order."""


@dataclass(frozen=True)
class MaskRequest:
    """One mask. `label` picks one of its labels, and `lesion` renames it."""

    source: Source
    label: str | None = None
    lesion: str | None = None


@dataclass(frozen=True)
class ScanRequest:
    """One image with its masks. `spacing_mm` (x, y, z) is needed when the image is an array."""

    image: Source
    masks: tuple[MaskRequest, ...]
    spacing_mm: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Thumbnail:
    """The axial slice that holds the long axis, anterior at the top and the patient's left on the right."""

    hu: NDArray[np.int16]
    inside: NDArray[np.bool_]
    pixel_mm: tuple[float, float]  # width, height


@dataclass(frozen=True)
class LesionRecord:
    """One lesion: measurements on the scan's own grid, then features in the catalogue's order."""

    name: str
    mask_index: int
    voxels: int
    volume_mm3: float
    mean_hu: float
    long_axis_mm: float
    short_axis_mm: float
    centroid_mm: tuple[float, ...]  # towards the patient's left, back and head, as in DICOM
    features: NDArray[np.float64]
    thumbnail: Thumbnail


@dataclass(frozen=True)
class Acquisition:
    """The scan's grid along the patient's x, y and z, whatever the file's axis order."""

    size: tuple[int, ...]
    spacing_mm: tuple[float, ...]


@dataclass(frozen=True)
class ScanRecord:
    """`mask_labels` has, for each mask of the request, every label that it holds."""

    lesions: tuple[LesionRecord, ...]
    acquisition: Acquisition
    content_hash: str
    mask_labels: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class LesionOutline:
    """`detached` describes a large piece that lies far from the rest, if there is one."""

    name: str
    mask_index: int
    detached: str | None
    long_axis_mm: float
    short_axis_mm: float


@dataclass(frozen=True)
class ScanOutline:
    """What the masks and the image's header tell, before any voxel of the image is read."""

    lesions: tuple[LesionOutline, ...]
    mask_labels: tuple[tuple[str, ...], ...]
