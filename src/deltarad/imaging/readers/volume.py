"""What every reader gives."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Bools
from deltarad.errors import InputError
from deltarad.imaging.box import Box
from deltarad.imaging.geometry import Grid, check_grid
from deltarad.imaging.privacy.identifiers import NO_IDENTIFIERS, Identifiers

Slab = NDArray[Any]
_SLAB_VOXELS = 2**18  # small enough to stay in the processor's cache while it is looked at


@dataclass(frozen=True)
class SeriesDetails:
    """From a DICOM header. The first three serve the checks, and are written to no result."""

    uid: str
    """A digest of the series' UID."""
    date: str
    person: str
    """A digest of the patient's id."""
    scanner: str
    kernel: str
    thickness_mm: float | None
    has_contrast: bool
    not_hu: str
    """Why its values are not Hounsfield units, if they are not."""
    has_intercept: bool = False
    """Whether its rescale intercept is negative, as a CT's usually is."""
    header_file: tuple[Path, str] | None = field(default=None, compare=False, repr=False)
    """The file that these were read from, and the entry in it if it is an archive."""
    modality: str = ""
    """The header's code, such as `PT`."""
    is_quantitative: bool = False
    """Whether it is an MRI map in physical units, such as ADC."""
    uptake_minutes: float | None = None
    """Of a PET scan: from the injection to the scan."""


class MaskHints(NamedTuple):
    """What a scan's masks say of it, which can settle how it is read."""

    series: frozenset[str] = frozenset()
    instances: frozenset[str] = frozenset()
    """The UIDs of the slices that they refer to."""
    grids: tuple[Grid, ...] = ()


class ImageChoice(NamedTuple):
    """What decides between the readings of one path. The masks are read only if `hints` is called."""

    modality: str = "ct"
    acquisition: str | None = None
    hints: Callable[[], MaskHints] = MaskHints


def uid_digest(uid: str) -> str:
    """Stands for a UID wherever only equality matters. A missing one stays empty."""
    return uid and sha256(uid.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Volume:
    """A checked grid, and a way to read its voxels once through, as slabs of whole slices.

    `name` is how messages refer to it. `slabs` is told which slices are wanted, and yields at least those,
    in order, each slab with the index of its first. They are contiguous, in native byte order, and scaled.
    """

    name: str
    grid: Grid
    slabs: Callable[[Bools], Iterator[tuple[int, Slab]]]
    details: SeriesDetails | None = None
    identifiers: Identifiers = field(default=NO_IDENTIFIERS, repr=False)
    frame_of_reference: str = ""
    steps: tuple[str, ...] = ()
    """What was done to make it usable, each as a fixed phrase that a report can count."""
    doubts: tuple[str, ...] = ()
    check_box: Callable[[Box], tuple[str, ...]] = lambda _: ()
    """For a lesion's box on the canonical grid: raises if it cannot be measured, and gives further steps."""
    stored_grid: Grid | None = None
    """The sheared grid of the file's own array, if `grid` stands in for it."""
    for_statistics: Callable[[int, Slab], Slab] = lambda _, slab: slab
    """A slab as whole-scan statistics should see it: with real voxels in place of any that fill the grid."""
    partial_slabs: Callable[[Bools, Sequence[Box]], Iterator[tuple[int, Slab]]] | None = None
    """Like `slabs`, but right only within the boxes. A reader has it if that saves much time."""

    def __post_init__(self) -> None:
        check_grid(self.grid, self.name)

    def all_slabs(self) -> Iterator[tuple[int, Slab]]:
        wanted = np.empty(self.grid.shape[0], dtype=np.bool_)
        wanted.fill(True)
        return self.slabs(wanted)


def slab_ranges(shape: tuple[int, ...]) -> Iterator[slice]:
    depth = max(1, _SLAB_VOXELS // math.prod(shape[1:]))
    for start in range(0, shape[0], depth):
        yield slice(start, min(start + depth, shape[0]))


def fits_int16(values: Slab, offset: int = 0) -> bool:
    """Whether the values are integers that int16 can hold once `offset` is added."""
    if values.dtype.kind not in "iu":
        return False
    return int(values.min()) + offset >= -(2**15) and int(values.max()) + offset < 2**15


def rescaled(stored: Slab, slope: float, intercept: float) -> Slab:
    """Apply a file's slope and intercept. The result is int16 where that is exact, and otherwise float32."""
    if (slope, intercept) == (1, 0):
        return np.ascontiguousarray(stored, dtype=stored.dtype.type)
    if slope == 1 and intercept % 1 == 0 and abs(intercept) < 2**15 and fits_int16(stored, int(intercept)):
        return np.add(stored, np.int16(intercept), dtype=np.int16, casting="unsafe")
    with np.errstate(all="ignore"):
        # Double precision, so that a slope such as 0.1 lands on whole HU.
        scaled = (
            stored if slope == 1 and stored.itemsize < 4 else np.multiply(stored, slope, dtype=np.float64)
        )
        exact = np.float32 if scaled is stored and intercept % 1 == 0 else np.float64
        return np.asarray(np.add(scaled, intercept, dtype=exact), dtype=np.float32)


def only_layer(layers: Sequence[Volume]) -> Volume:
    require_one_volume(layers[0].grid.shape, layers[0].name, components=len(layers))
    return layers[0]


def require_one_volume(size: Sequence[int], name: str, *, components: int = 1) -> tuple[int, ...]:
    """The array shape of a file's size, which is x first and may have further axes of length 1."""
    if len(size) < 3:
        raise InputError(f"{name} has only {len(size)} dimensions. Give a 3D volume.")
    count = components * math.prod(size[3:])
    if count != 1:
        raise InputError(
            f"{name} holds {count} volumes, layers or channels, where one is expected. "
            "Save the one that you mean as a 3D file of its own."
        )
    return tuple(size[2::-1])
