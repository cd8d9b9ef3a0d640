"""What a person, or a registration, says about where a lesion is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deltarad.arrays import Point


@dataclass(frozen=True)
class Prompt:
    """Either a `line` or a `point`. Points are LPS millimetres."""

    line: tuple[Point, Point] | None = None
    """A RECIST line: the lesion's long axis in any plane."""
    point: Point | None = None
    """One click in the lesion."""
    add: tuple[Point, ...] = ()
    """Clicks that end up inside the outline."""
    remove: tuple[Point, ...] = ()
    """Clicks that end up outside the outline."""
    size_hint_mm: float | None = None
    """The long axis at an earlier visit. `point` is then a registered centre, which may be a few mm off,
    and the lesion may be 0.3 to 2 times that size, or gone."""
