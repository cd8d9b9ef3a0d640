"""Features in their principal components, where a ridge regression at any penalty costs almost nothing."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats
from deltarad.modelling.learners.linearisation import Linearised

# A component with less than this share of the first one's variance is rounding error.
LEAST_VARIANCE_SHARE = 1e-9
_EXPLAINED_SHARES = np.array([0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
# A component's prior variance is its own variance to one of these powers. Plain ridge regression has 1.
_POWERS = np.array([0.5, 1, 1.5, 2])


@dataclass(frozen=True)
class Spectrum:
    """The residuals are scaled to a variance of 1."""

    features: Floats
    """Component x feature."""
    residuals: Floats
    variances: Floats
    """Each component's sum of squares."""
    outside: float
    """The residuals' sum of squares in the directions that no feature has."""
    degrees: int

    @classmethod
    def of(cls, problem: Linearised) -> "Spectrum":
        features, degrees = problem.features, problem.degrees
        residuals = problem.residuals * np.sqrt(degrees) / np.linalg.norm(problem.residuals)
        is_wide = features.shape[1] > len(features)
        variances, vectors = np.linalg.eigh(features @ features.T if is_wide else features.T @ features)
        kept = variances > LEAST_VARIANCE_SHARE * variances[-1]
        variances, vectors = variances[kept], vectors[:, kept]
        if is_wide:
            rotated, along = vectors.T @ features, residuals @ vectors
        else:
            lengths = np.sqrt(variances)
            rotated, along = (vectors * lengths).T, residuals @ features @ vectors / lengths
        return cls(rotated, along, variances, max(degrees - along @ along, 0.0), degrees)

    def prior(self, explained: Floats, power: float = 1) -> Floats:
        """Each component's signal-to-noise ratio, in a row for each share of the variance explained."""
        shape = self.variances**power
        return np.outer(explained / (1 - explained), shape * self.degrees / shape.sum())

    def coefficients(self, fitted: Floats) -> Floats:
        """The least coefficients that give these values along the components."""
        return np.asarray(fitted / self.variances @ self.features)


def softmax(logarithms: Floats) -> Floats:
    """Weights that add up to 1. SciPy's takes several times as long to check its argument."""
    weights = np.exp(logarithms - logarithms.max())
    return np.asarray(weights / weights.sum())


def averaged_ridge(spectrum: Spectrum) -> Floats:
    """The coefficients of generalised ridge regressions, averaged by their marginal likelihoods."""
    ratios = np.vstack([spectrum.prior(_EXPLAINED_SHARES, power) for power in _POWERS])
    left = 1 / (1 + ratios)
    squares = left @ spectrum.residuals**2 + spectrum.outside
    weights = softmax((np.log(left).sum(axis=1) - spectrum.degrees * np.log(squares)) / 2)
    return spectrum.coefficients(weights @ (1 - left) * spectrum.residuals)
