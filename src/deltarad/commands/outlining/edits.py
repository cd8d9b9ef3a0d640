"""What a reader can do to a patient's outlines. Points are LPS millimetres, and `scan` is a `scan_id`."""

from typing import Annotated, Literal

from pydantic import Field

from deltarad.record import Record

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate, Coordinate]


class Draw(Record):
    """Outline a lesion from a line, or from one click. With no `lesion`, it is a further one."""

    action: Literal["draw"] = "draw"
    scan: str
    lesion: str | None = None
    points_mm: list[Point] = Field(min_length=1, max_length=2)


class Click(Record):
    action: Literal["include", "exclude"]
    scan: str
    lesion: str
    points_mm: tuple[Point]


class Stroke(Record):
    """A brush's path in one slice, across that axis of the canonical grid."""

    action: Literal["paint", "erase"]
    scan: str
    lesion: str | None = None
    points_mm: list[Point] = Field(min_length=1, max_length=10_000)
    axis: Literal[0, 1, 2] = 0
    radius_mm: float = Field(gt=0, le=50)


class Verdict(Record):
    action: Literal["accept", "reject", "vanished", "merged", "not evaluated", "new"]
    visit: str
    lesion: str


class Pair(Record):
    """The outline that `lesion` has at this visit is really that of `other`."""

    action: Literal["pair"] = "pair"
    visit: str
    lesion: str
    other: str


class Describe(Record):
    action: Literal["describe"] = "describe"
    lesion: str
    is_target: bool
    is_node: bool


class Step(Record):
    """`search` looks for the accepted lesions at the visits that lack them."""

    action: Literal["undo", "redo", "search"]


Edit = Annotated[Draw | Click | Stroke | Verdict | Pair | Describe | Step, Field(discriminator="action")]
