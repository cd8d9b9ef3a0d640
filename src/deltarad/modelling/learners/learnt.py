"""What a learner gives: a linear score."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.compiled import kernel
from deltarad.modelling.regression.lasso import LassoFit
from deltarad.modelling.regression.linear_algebra import by_column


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
        sums = np.zeros(len(inputs))
        _add_columns(by_column(inputs), self.coefficients, sums)
        return sums + self.intercept


@kernel
def _add_columns(columns: Floats, coefficients: Floats, sums: Floats) -> None:
    """Not a matrix product, whose rounding depends on a row's place and would part tied patients."""
    for j in range(len(columns)):
        for i in range(len(sums)):
            sums[i] += columns[j, i] * coefficients[j]
