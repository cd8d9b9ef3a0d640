"""Where to cut the network's probabilities, and how far to trust the result.

benchmarks/outlining/calibrate.py fits these numbers. Run it again after any change to the weights or the
search.
"""

import numpy as np

from deltarad.arrays import Floats
from deltarad.tracking.outlining.channels import Marks
from deltarad.tracking.outlining.search import Consensus, sigmoid

# Shares of the expected Dice, for a small lesion and a large one, so that the volumes of both are unbiased.
THRESHOLDS = {"line": (0.572, 0.588), "click": (0.53, 0.462), "follow-up": (0.553, 0.467)}
DICE_COEFFICIENTS = (0.872, -0.297, 1.443, -0.038, 0.023)

_SMALL_AND_LARGE_SIDE_MM = (18.0, 32.0)
_PULL_OF_LINE_ENDS = 0.35
_LEAST_EXPECTED_DICE = 0.4


def threshold(found: Consensus, marks: Marks, thresholds: tuple[float, ...] | None = None) -> float:
    """The probability from which a voxel is in the lesion.

    The cut that gives the best Dice is about half of that Dice, so an unsure outline is cut lower.
    """
    largeness = float(np.interp(found.window.side_mm, _SMALL_AND_LARGE_SIDE_MM, (0, 1)))
    level = float(np.interp(largeness, (0, 1), thresholds or THRESHOLDS[marks.kind]))
    level *= max(1 - doubt(found), _LEAST_EXPECTED_DICE)
    if marks.kind == "line":
        # Its ends show how generously this reader draws, except where half a voxel would sway them.
        ends = [
            found.window.interpolate(found.probabilities, list(end[:, None]))
            for end in (marks.start, marks.end)
        ]
        level += largeness * _PULL_OF_LINE_ENDS * (float(np.mean(ends)) - 0.4)
    # Where the network sees nothing for sure, its best guess is still shown.
    return min(level, 0.7 * float(found.probabilities.max()))


def signs_of_quality(found: Consensus) -> Floats:
    """A constant, and the logits of the network's own expected Dice, of how sharp the outline is, of how
    well the views agree, and of presence."""
    mean = found.probabilities
    squares = float((mean**2).sum())
    sharpness = squares / (float(mean.sum()) + 1e-9)
    agreement = squares / (float(np.square(found.views).sum()) / len(found.views) + 1e-9)
    shares = np.clip([found.expected_dice, sharpness, agreement, found.presence], 0.002, 0.998)
    return np.array([1, *np.log(shares / (1 - shares))])


def doubt(found: Consensus) -> float:
    """The expected 1 - Dice. If there is no lesion, the Dice is 0."""
    return 1 - found.presence * float(sigmoid(signs_of_quality(found) @ DICE_COEFFICIENTS))
