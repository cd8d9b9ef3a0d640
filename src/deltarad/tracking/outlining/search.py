"""Finding the window that suits a lesion, and the network's opinion of it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.imaging.box import Box, Mask
from deltarad.tracking.outlining.channels import Marks, encode
from deltarad.tracking.outlining.network import predict
from deltarad.tracking.outlining.window import Cube, Window

MAX_LENGTH_MM = 400.0
_CLICK_LENGTHS_MM = (10.0, 25.0, 55.0, 110.0)
_MIRRORS = ((), (0, 1), (0, 2), (1, 2))
_REFITS = 2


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
        return sigmoid(self.logits) * self.covered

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


class Search:
    def __init__(self, values: NDArray[Any], spacing_mm: Floats, marks: Marks) -> None:
        self._values, self._spacing_mm, self._marks = values, spacing_mm, marks

    def opinions(self) -> list[Opinion]:
        """Opinions of the best window, each from a different mirror image of it."""
        marks = self._marks
        lengths = [length] if (length := marks.length_mm or marks.size_hint_mm) else _CLICK_LENGTHS_MM
        firsts = [self._look(self._holding_marks(marks.centre, length))[0] for length in lengths]
        best = max(firsts, key=lambda opinion: opinion.expected_dice)
        for _ in range(_REFITS):
            if marks.length_mm and not best.is_cramped:
                break
            (best,) = self._look(self._fitted(best))
        return [best, *self._look(best.window, _MIRRORS[1:])]

    def _fitted(self, opinion: Opinion) -> Window:
        low, high = opinion.bounds_mm
        length_mm = float((high - low).max())
        if opinion.is_cramped:
            length_mm = max(length_mm, opinion.length_mm)
        return self._holding_marks((low + high) / 2, min(length_mm, MAX_LENGTH_MM))

    def _holding_marks(self, centre: Floats, length_mm: float) -> Window:
        """The window for such a lesion, grown where the line or a click that adds would fall outside it."""
        places = [self._marks.start, self._marks.end, *self._marks.add]
        reach_mm = float(np.abs(np.array(places) - centre).max())
        return Window.around(centre, max(length_mm, 1.3 * reach_mm))

    def _look(self, window: Window, mirrors: tuple[tuple[int, ...], ...] = ((),)) -> list[Opinion]:
        inputs = encode(window.sample(self._values, self._spacing_mm), window, self._marks)
        covered = window.covered(self._values.shape, self._spacing_mm)
        opinions = []
        for axes in mirrors:
            logits, verdicts = predict(np.flip(inputs, axes))
            presence, dice = sigmoid(verdicts[:2]).tolist()
            length_mm = window.side_mm * math.exp(verdicts[2])
            opinions.append(Opinion(window, np.flip(logits, axes), covered, presence, dice, length_mm))
        return opinions
