"""A logistic or Cox model, made linear round the fit of what is already known.

What the known terms explain is taken out of the outcome and of every feature, so that what is left of one can
be regressed on what is left of the other by least squares. It is the first step of Fisher scoring.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from deltarad.arrays import Bools, Floats
from deltarad.cohort.outcome import Survival, Target
from deltarad.modelling.regression.cox import cumulative_hazard
from deltarad.modelling.regression.linear_algebra import by_column, independent_columns
from deltarad.modelling.regression.logistic import weakly_penalised

# Of the mean weight. Without it, one patient whom the known terms get badly wrong would outweigh all the
# rest.
SHARED_WEIGHT = 0.25


@dataclass(frozen=True)
class Linearised:
    """`features` and `residuals` are multiplied by the roots of the weights."""

    features: Floats
    residuals: Floats
    weights: Floats
    basis: Floats
    """Orthonormal columns that span the known terms."""
    used: Bools
    """The known columns that do not repeat earlier ones."""
    triangle: Floats
    """Those columns in terms of `basis`."""
    along: Floats
    """Feature x basis column: the part that was taken out."""

    @cached_property
    def lengths(self) -> Floats:
        """The norm of each feature."""
        return np.asarray(np.sqrt(np.einsum("ij,ij->j", self.features, self.features)))

    def explained(self, coefficients: Floats) -> Floats:
        """Each known column's coefficient in the part that they explain of this sum of the features."""
        found = np.zeros(len(self.used))
        found[self.used] = np.linalg.solve(self.triangle, coefficients @ self.along)
        return found

    @property
    def degrees(self) -> int:
        return max(len(self.residuals) - self.basis.shape[1], 1)

    def unexplained(self, scores: Floats) -> Floats:
        """What is left of any score, on the scale of `features`."""
        weighted = scores * np.sqrt(self.weights)
        return np.asarray(weighted - self.basis @ (self.basis.T @ weighted))


def linearise(features: Floats, target: Target, known: Floats, *, fitted: int | None = None) -> Linearised:
    """Fit the design matrix `known`, whose first column is the intercept's, and take it out of the rest.

    With `fitted`, only that many of its columns enter the fit, and the rest are taken out by least squares. A
    logistic fit of many columns to few patients would separate them, and leave no residuals.
    """
    used = independent_columns(known)
    design, first = known[:, used], known[:, :fitted][:, used[:fitted]]
    residuals, weights = residuals_and_weights(first @ weakly_penalised(first, target).coefficients, target)
    roots = np.sqrt(weights)
    basis, triangle = np.linalg.qr(design * roots[:, None])
    columns, residuals = by_column(features) * roots, residuals / roots
    along = columns @ basis
    columns -= along @ basis.T
    residuals -= basis @ (basis.T @ residuals)
    return Linearised(columns.T, residuals, weights, basis, used, triangle, along)


def residuals_and_weights(scores: Floats, target: Target) -> tuple[Floats, Floats]:
    """The response or martingale residuals at these scores, and the patients' working weights."""
    if isinstance(target, Survival):
        scores = scores - scores.max()
        expected = np.exp(scores) * cumulative_hazard(scores, target, target.time)
        # A patient's own expected count depends on their time, which is the outcome, so all get the mean.
        return target.happened - expected, np.full(len(target), max(expected.mean(), 1e-12))
    probability = expit(scores)
    variance = np.maximum(probability * (1 - probability), 1e-12)
    return target - probability, (1 - SHARED_WEIGHT) * variance + SHARED_WEIGHT * variance.mean()
