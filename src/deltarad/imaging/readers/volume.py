"""What every reader gives."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid, check_grid

Slab = NDArray[Any]

_SLAB_VOXELS = 2**18  # small enough to stay in the processor's cache while it is looked at


@dataclass(frozen=True)
class Volume:
    """A checked grid, and a way to read its voxels once through, as slabs of whole slices.

    `name` is how messages refer to it. Slabs are contiguous, in native byte order, and already scaled.
    """

    name: str
    grid: Grid
    slabs: Callable[[], Iterator[Slab]]

    def __post_init__(self) -> None:
        check_grid(self.grid, self.name)


def slab_ranges(shape: tuple[int, ...]) -> Iterator[range]:
    depth = max(1, _SLAB_VOXELS // math.prod(shape[1:]))
    for start in range(0, shape[0], depth):
        yield range(start, min(start + depth, shape[0]))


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
