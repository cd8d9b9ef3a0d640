"""What extraction is asked for, and what it gives back. Everything here can be pickled."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from deltarad.imaging.coarse_copy import CoarseCopy
from deltarad.imaging.readers.volume import SeriesDetails
from deltarad.imaging.value_summary import End, ValueSummary  # noqa: F401 (the cache loads only these types)
from deltarad.settings.modality import MODALITIES, Modality

if TYPE_CHECKING:
    import SimpleITK

Source: TypeAlias = "Path | str | NDArray[Any] | SimpleITK.Image"
"""A file, a SimpleITK image, or an array in z, y, x order."""


@dataclass(frozen=True)
class MaskRequest:
    """One mask. `label` picks from it by name, number or pattern, and `lesion` renames it."""

    source: Source
    label: str | None = None
    lesion: str | None = None


@dataclass(frozen=True)
class ScanRequest:
    """One image with its masks. `spacing_mm` (x, y, z) is needed when the image is an array."""

    image: Source
    masks: tuple[MaskRequest, ...]
    spacing_mm: tuple[float, ...] | None = None
    acquisition: str | None = None
    """Which to take, of several in one DICOM series."""
    spots: tuple["Spot", ...] = ()


@dataclass(frozen=True)
class Spot:
    """A place to picture that has no outline, as where a lesion has vanished."""

    centre_mm: tuple[float, ...]
    diameter_mm: float


@dataclass(frozen=True)
class Thumbnail:
    """One plane through a lesion, as a radiologist would hang it."""

    hu: NDArray[Any]
    """On the scale of `LesionRecord.mean_hu`."""
    inside: NDArray[np.bool_]
    pixel_mm: tuple[float, float]  # width, height


@dataclass(frozen=True)
class Uptake:
    suv_max: float
    suv_peak: float
    """The highest mean in a sphere of 1 cm³."""


@dataclass(frozen=True)
class LesionRecord:
    """One lesion: measurements on the scan's own grid, then features in the catalogue's order."""

    name: str
    mask_index: int
    voxels: int
    volume_mm3: float
    mean_hu: float
    """In the modality's unit: HU or SUV as stored, and for MRI on the scale of its features."""
    long_axis_mm: float
    short_axis_mm: float
    centroid_mm: tuple[float, ...]  # towards the patient's left, back and head, as in DICOM
    features: NDArray[np.float64]
    perturbed: tuple[NDArray[np.float64], ...]
    """The features of each perturbed copy."""
    fragments: int
    touches_edge: bool
    thumbnails: tuple[Thumbnail, ...]
    """Axial, coronal and sagittal, if pictures were asked for."""
    steps: tuple[str, ...] = ()
    """What was done to the scan or the mask to make them usable."""
    doubts: tuple[str, ...] = ()
    modality: str = "ct"
    uptake: Uptake | None = None
    """Only of PET."""
    locator: Thumbnail | None = None
    """The whole coronal plane, with the lesion's extent, if it is more than a crop."""

    @property
    def kind(self) -> Modality:
        return MODALITIES[self.modality]


@dataclass(frozen=True)
class Acquisition:
    """The scan's grid along the patient's x, y and z, whatever the file's axis order."""

    size: tuple[int, ...]
    spacing_mm: tuple[float, ...]
    series: SeriesDetails | None
    is_at_origin: bool = False
    """Whether its first voxel is at 0, 0, 0, as in a file that was saved without a position."""

    def is_other_than(self, drawn_on: tuple[str, ...]) -> bool:
        return bool(self.series and drawn_on and self.series.uid not in drawn_on)


@dataclass(frozen=True)
class ScanRecord:
    """`mask_labels` has, for each mask of the request, every label that it holds."""

    lesions: tuple[LesionRecord, ...]
    acquisition: Acquisition
    fingerprint: str
    mask_labels: tuple[tuple[str, ...], ...]
    drawn_on: tuple[tuple[str, ...], ...]
    values: ValueSummary
    coarse_copy: CoarseCopy | None = None
    """Kept along with pictures, unless the scan is only a crop."""
    spots: tuple[tuple[Thumbnail, ...], ...] = ()
    """Three planes through each of the request's spots, or none for one outside the scan."""


@dataclass(frozen=True)
class Places:
    """Where a baseline's lesions should lie at follow-up. Empty if the scans could not be registered."""

    centres_mm: tuple[tuple[float, ...], ...] = ()
    is_reliable: tuple[bool, ...] = ()
    is_shown: tuple[bool, ...] = ()
    """Whether the follow-up scan reaches so far."""
    is_unlike: bool = False
    """Whether both scans show a body, and not the same one."""


@dataclass(frozen=True)
class LesionOutline:
    """`detached` describes a large piece that lies far from the rest, if there is one."""

    name: str
    mask_index: int
    detached: str | None
    long_axis_mm: float
    short_axis_mm: float
    centroid_mm: tuple[float, ...]
    repeats: int | None
    """The position of an earlier lesion that covers mostly the same voxels."""


@dataclass(frozen=True)
class ScanOutline:
    """What the masks and the image's header tell, before any voxel of the image is read."""

    lesions: tuple[LesionOutline, ...]
    mask_labels: tuple[tuple[str, ...], ...]
    acquisition: Acquisition
    drawn_on: tuple[tuple[str, ...], ...]
    """For each mask, the series that it refers to, as digests like `SeriesDetails.uid`."""
    strays: tuple[tuple[str, ...], ...]
    """For each mask that is taken whole, the segments that are probably no lesions."""
