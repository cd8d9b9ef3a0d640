"""The network's input: a window of the scan in three contrasts, with the prompt drawn beside it."""

import math
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats
from deltarad.tracking.outlining.window import CELLS, Cube, Window

CHANNELS = 8
_LUNG, _SOFT_TISSUE, _CONTRAST, _SCALE, _LINE, _BALL, _CLICKS, _NEARBY = range(CHANNELS)
_CLICK_CELLS = 1.5
_LINE_CELLS = 1.0
_BONE_HU = 200


@dataclass(frozen=True, eq=False)
class Marks:
    """A prompt in a window's coordinates. `start` and `end` are the same point unless it is a line."""

    start: Floats
    end: Floats
    add: tuple[Floats, ...] = ()
    remove: tuple[Floats, ...] = ()
    size_hint_mm: float | None = None

    @property
    def centre(self) -> Floats:
        return (self.start + self.end) / 2

    @property
    def kind(self) -> str:
        return "line" if self.length_mm > 0 else "click" if self.size_hint_mm is None else "follow-up"

    @property
    def length_mm(self) -> float:
        return math.dist(self.start, self.end)


def registration_error_mm(size_hint_mm: float) -> float:
    """How far a registered centre typically lies from the lesion's, along each axis."""
    return 1.5 + 0.06 * size_hint_mm


def encode(hu: Cube, window: Window, marks: Marks) -> Cube:
    """The input for one window, with the channels last."""
    channels = np.zeros((CHANNELS, CELLS, CELLS, CELLS), dtype=np.float32)
    click_mm = _CLICK_CELLS * window.cell_mm
    if marks.kind == "line":
        channels[_LINE] = core = _line(window, marks)
        channels[_BALL] = _blob(window, marks.centre, marks.length_mm / 2)
    elif marks.size_hint_mm is None:
        channels[_CLICKS] = core = _blob(window, marks.centre, click_mm)
    else:
        spread_mm = max(click_mm, 2 * registration_error_mm(marks.size_hint_mm))
        channels[_NEARBY] = _blob(window, marks.centre, spread_mm)
        core = _blob(window, marks.centre, click_mm)
    for sign, clicks in ((1, marks.add), (-1, marks.remove)):
        for click in clicks:
            channels[_CLICKS] += sign * _blob(window, click, click_mm)
    channels[_CLICKS].clip(-1, 1, out=channels[_CLICKS])
    channels[[_LINE, _CLICKS]] *= 3  # few cells, which the first layer must not overlook
    # Many lesions differ from their organ by 20 HU or less, which no fixed window shows.
    difference = hu - _lesion_level(hu[core >= core.max() / 2])
    channels[_CONTRAST] = 2 * difference / (np.abs(difference) + 30)
    channels[_LUNG] = (np.minimum(hu, 600) + 300) / 400
    channels[_SOFT_TISSUE] = np.clip((hu - 40) / 130, -1.5, 1.5)
    channels[_SCALE] = math.log(window.side_mm / 60) / 2
    return np.moveaxis(channels, 0, -1)


def _lesion_level(under_prompt: Cube) -> np.float32:
    """The lesion's HU. The line across a lesion that wraps round a bone runs mostly through the bone."""
    soft = under_prompt[under_prompt < _BONE_HU]
    return np.float32(np.median(soft if len(soft) else under_prompt))


def _offsets(window: Window, place: Floats) -> tuple[Cube, Cube, Cube]:
    z, y, x = (window.cell_centres_mm - place[:, None]).astype(np.float32)
    return z[:, None, None], y[:, None], x


def _blob(window: Window, place: Floats, sigma_mm: float) -> Cube:
    z, y, x = (_gaussian((offsets / np.float32(sigma_mm)) ** 2) for offsets in _offsets(window, place))
    return z * y * x


def _line(window: Window, marks: Marks) -> Cube:
    z, y, x = _offsets(window, marks.start)
    a, b, c = ((marks.end - marks.start) / marks.length_mm).tolist()
    along = a * z + b * y + c * x
    nearest = np.clip(along, 0, marks.length_mm)
    squares = z**2 + y**2 + x**2 - nearest * (2 * along - nearest)
    return _gaussian(squares / np.float32(_LINE_CELLS * window.cell_mm) ** 2)


def _gaussian(squares: Cube) -> Cube:
    """Far tails are cut to zero, since arithmetic on subnormal numbers is very slow."""
    return np.asarray(np.exp(-np.minimum(squares, 30) / 2) * (squares < 30))
