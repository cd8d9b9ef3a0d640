"""What a learner gives: a linear score."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.modelling.regression.lasso import LassoFit


@dataclass(frozen=True)
class Learnt:
    intercept: float
    coefficients: Floats
    candidates: Ints
    """The columns that may have a coefficient, the most important first."""
    selected: Ints
    """Those that the LASSO kept, or the few that drive a dense score most."""
    lasso: LassoFit | None = None

    @property
    def is_convincing(self) -> bool:
        """Whether the features clearly predict. The LASSO must keep one by the one-standard-error rule."""
        return self.lasso is not None and bool(self.lasso.path[self.lasso.index_of("1se"), 1:].any())

    def scores(self, inputs: Floats) -> Floats:
        # Not a matrix product, whose rounding depends on a row's place and would part tied patients.
        return np.asarray((inputs * self.coefficients).sum(axis=1) + self.intercept)
