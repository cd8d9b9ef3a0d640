"""What a learner gives: a linear score."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.modelling.lasso import LassoFit
from deltarad.modelling.ranks import ranked


@dataclass(frozen=True)
class Learnt:
    intercept: float
    coefficients: Floats
    candidates: Ints
    """The columns that may have a coefficient, the most important first."""
    selected: Ints
    lasso: LassoFit | None = None
    knots: Floats | None = None
    """If the coefficients are of the features' ranks."""
    held_out: Floats | None = None
    """Each row's score by the parts of the model that did not see it."""

    def scores(self, features: Floats) -> Floats:
        inputs = features if self.knots is None else ranked(features, self.knots)
        return np.asarray(inputs @ self.coefficients + self.intercept)
