"""Propose a lesion's outline from a prompt, and say how far to trust it."""

from dataclasses import dataclass

import numpy as np

from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.outlining.calibration import doubt, threshold
from deltarad.tracking.outlining.checking import checked_marks
from deltarad.tracking.outlining.painting import paint
from deltarad.tracking.outlining.prompt import Prompt
from deltarad.tracking.outlining.search import Search

DOUBTFUL = 0.3
"""The doubt from which a proposal is shown as doubtful."""


@dataclass(frozen=True)
class ProposedOutline:
    outline: Outline
    """On the scan's grid. It is one piece without holes, and never empty."""
    doubt: float
    """From 0 to 1: the expected 1 - Dice against a reader's outline."""
    presence: float
    """From 0 to 1: that there is a lesion here at all."""


def propose_outline(scan: WholeScan, prompt: Prompt) -> ProposedOutline:
    """Outline one lesion of a CT scan in HU. Raises `InputError` for a prompt that cannot be followed."""
    marks = checked_marks(prompt, scan.grid)
    found = Search(scan.values, np.array(scan.grid.spacing_mm), marks).consensus()
    outline = paint(found, threshold(found, marks), marks, scan.grid)
    return ProposedOutline(outline, doubt(found), found.presence)
