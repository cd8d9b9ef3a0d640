"""Finding the window that suits a lesion, and the network's opinion of it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.imaging.box import Box, Mask
from deltarad.tracking.outlining.channels import Marks, encode
from deltarad.tracking.outlining.network import predict
from deltarad.tracking.outlining.window import Cube, Window

MAX_LENGTH_MM = 400.0
_CLICK_LENGTHS_MM = (10.0, 24.0, 58.0, 140.0)
# Each is a scale, and the axes that are mirrored.
_VIEWS = ((1.0, ()), (0.93, (0, 1)), (1.07, (0, 2)), (1.0, (1, 2)))
_MAX_REFITS = 3
# An unsure outline falls short of its lesion, so tightly fitted windows would shrink step by step.
_LOOSENESS = 1.1


@dataclass(frozen=True, eq=False)
class Opinion:
    """What the network makes of one window."""

    window: Window
    logits: Cube
    covered: Mask
    presence: float
    expected_dice: float
    length_mm: float

    @cached_property
    def probabilities(self) -> Cube:
        return np.asarray(sigmoid(self.logits) * self.covered)

    @cached_property
    def bounds_mm(self) -> Floats:
        """The lowest and highest corner of the lesion's cells, or of the likeliest cells if it has none."""
        box = Box.around(self.probabilities >= min(0.5, 0.7 * self.probabilities.max()))
        corners = np.array([box.start, box.stop]) - 0.5
        return np.asarray(self.window.cell_centres_mm[:, 0] + corners * self.window.cell_mm)

    @property
    def is_cramped(self) -> bool:
        return bool(np.abs(self.bounds_mm - self.window.centre_mm).max() > 0.42 * self.window.side_mm)


def sigmoid(logits: Any) -> Any:
    return (1 + np.tanh(logits / 2)) / 2


@dataclass(frozen=True, eq=False)
class Consensus:
    """Several opinions of one lesion, joined in one window."""

    window: Window
    views: list[Cube]
    """Each opinion's probabilities."""
    expected_dice: float
    presence: float

    @cached_property
    def probabilities(self) -> Cube:
        return np.asarray(np.mean(self.views, axis=0))


class Search:
    def __init__(self, values: NDArray[Any], spacing_mm: Floats, marks: Marks) -> None:
        self._values, self._spacing_mm, self._marks = values, spacing_mm, marks

    def consensus(self) -> Consensus:
        """Settle on a window, and look at it in several mirrors and at slightly different scales."""
        first, marks = self._first(), self._marks
        if marks.kind == "line" and not first.is_cramped:
            window, opinions = first.window, [first]
        else:
            settled = self._settled(first)
            window, opinions = self._fitted(settled), []
        if marks.kind == "follow-up":
            # The earlier size has found the lesion. Kept, it would pull the outline towards no change.
            low, high = settled.bounds_mm
            centre, length_mm = (low + high) / 2, float((high - low)[1:].max())
            marks = replace(marks, start=centre, end=centre, size_hint_mm=length_mm)
        for scale, mirror in _VIEWS[len(opinions) :]:
            opinions.append(self._look(Window(window.centre_mm, window.side_mm * scale), marks, mirror))
        places = list(window.cell_centres_mm)
        # A fitted window may have strayed to a vessel, so the first look has an equal say on presence.
        presence = math.sqrt(first.presence * fmean(opinion.presence for opinion in opinions))
        return Consensus(
            window,
            [opinion.window.interpolate(opinion.probabilities, places) for opinion in opinions],
            fmean(opinion.expected_dice for opinion in opinions),
            presence,
        )

    def _first(self) -> Opinion:
        """A click says nothing of size, so it is tried at every scale."""
        marks = self._marks
        lengths = [length] if (length := marks.length_mm or marks.size_hint_mm) else _CLICK_LENGTHS_MM
        opinions = [self._look(self._holding_marks(marks.centre, length), marks) for length in lengths]
        return max(opinions, key=lambda opinion: opinion.expected_dice * opinion.presence)

    def _settled(self, opinion: Opinion) -> Opinion:
        """Fit the window to the lesion, until the lesion has room in it."""
        for _ in range(_MAX_REFITS):
            if not (opinion := self._look(self._fitted(opinion), self._marks)).is_cramped:
                break
        return opinion

    def _fitted(self, opinion: Opinion) -> Window:
        low, high = opinion.bounds_mm
        length_mm = float((high - low).max())
        if opinion.is_cramped:
            length_mm = max(length_mm, opinion.length_mm)
        return self._holding_marks((low + high) / 2, min(_LOOSENESS * length_mm, MAX_LENGTH_MM))

    def _holding_marks(self, centre: Floats, length_mm: float) -> Window:
        """The window for such a lesion, grown where the line or a click that adds would fall outside it."""
        places = [self._marks.start, self._marks.end, *self._marks.add]
        reach_mm = float(np.abs(np.array(places) - centre).max())
        return Window.around(centre, max(length_mm, 1.3 * reach_mm))

    def _look(self, window: Window, marks: Marks, mirror: tuple[int, ...] = ()) -> Opinion:
        inputs = encode(window.sample(self._values, self._spacing_mm), window, marks)
        logits, verdicts = predict(np.flip(inputs, mirror))
        covered = window.covered(self._values.shape, self._spacing_mm)
        presence, expected_dice = sigmoid(verdicts[:2]).tolist()
        length_mm = window.side_mm * math.exp(verdicts[2])
        return Opinion(window, np.flip(logits, mirror), covered, presence, expected_dice, length_mm)
