"""ComBat (Johnson et al. 2007), as in R's sva: each centre's mean and spread, shrunk over the features.

It is never shown the outcome. A centre with too few patients, or one that it has not seen, is left as it is.
"""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from deltarad.arrays import Bools, Column, Floats
from deltarad.cohort.table import level_key
from deltarad.modelling.mrmr import LEAST_RELATIVE_SPREAD

_SETTLED, _MOST_STEPS = 1e-4, 1000
# The priors are estimated across features, which takes a few.
_LEAST_FEATURES = 3


class ComBat(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """After fitting, `lines_` has each centre's intercepts and slopes: what becomes of its values."""

    def __init__(
        self, *, least_patients: int = 2, reference: str | None = None, mean_only: bool = False
    ) -> None:
        self.least_patients = least_patients
        self.reference = reference
        self.mean_only = mean_only

    def fit(self, values: Floats, centres: Column, *, adjusted: Bools | None = None) -> Self:
        names, counts = np.unique(centres[centres != ""], return_counts=True)
        groups = {str(name): values[centres == name] for name in names[counts >= self.least_patients]}
        self.lines_: dict[str, Floats] = {}
        if len(groups) < 2:
            return self
        means = np.array([group.mean(axis=0) for group in groups.values()])
        variances = np.array([group.var(axis=0) for group in groups.values()])
        # As in sva, a feature that is constant in some centre is left alone.
        used = (variances > (LEAST_RELATIVE_SPREAD * means) ** 2).all(axis=0)
        used &= True if adjusted is None else adjusted
        sizes = np.array([len(group) for group in groups.values()])
        is_reference = np.array([level_key(name) == level_key(self.reference or "") for name in groups])
        weights = sizes * is_reference if is_reference.any() else sizes
        middle, spread = (np.average(of[:, used], axis=0, weights=weights) for of in (means, variances))
        for name, size, mean, variance, stays in zip(
            groups, sizes, means, variances, is_reference, strict=True
        ):
            line = self.lines_[name] = np.array([np.zeros(len(used)), np.ones(len(used))])
            if not stays:
                shift, scale = self._shrunk(
                    (mean[used] - middle) / np.sqrt(spread), variance[used] / spread, size
                )
                line[1, used] = 1 / np.sqrt(scale)
                line[0, used] = middle - (middle + shift * np.sqrt(spread)) * line[1, used]
        return self

    def transform(self, values: Floats, centres: Column, *, measured: Floats | None = None) -> Floats:
        return harmonised(values, centres, self.lines_, values if measured is None else measured)

    def _shrunk(self, mean: Floats, variance: Floats, size: int) -> tuple[Floats, Floats]:
        """A centre's posterior shift and scale, from its standardised values' mean and variance."""
        scale = np.ones(len(mean)) if self.mean_only else variance * size / (size - 1)
        if len(mean) < _LEAST_FEATURES or not (self.mean_only or scale.var() > 0):
            return mean, scale
        prior_mean, prior_variance = mean.mean(), mean.var(ddof=1)
        if self.mean_only:
            return (prior_variance * mean + prior_mean) / (prior_variance + 1), scale
        shape = 2 + scale.mean() ** 2 / scale.var(ddof=1)
        rate, shift = scale.mean() * (shape - 1), mean
        for _ in range(_MOST_STEPS):
            new_shift = (prior_variance * size * mean + scale * prior_mean) / (prior_variance * size + scale)
            new_scale = (size * (variance + (mean - new_shift) ** 2) / 2 + rate) / (size / 2 + shape - 1)
            with np.errstate(divide="ignore", invalid="ignore"):
                change = np.nanmax([np.abs(new_shift - shift) / shift, np.abs(new_scale - scale) / scale])
            shift, scale = new_shift, new_scale
            if change <= _SETTLED:
                break
        return shift, scale


def harmonised(values: Floats, centres: Column, lines: dict[str, Floats], measured: Floats) -> Floats:
    """No scanner gave a value that stands in for one that `measured` lacks, so those stay as they are."""
    result, by_key = values.copy(), {level_key(name): line for name, line in lines.items()}
    for centre in set(centres.tolist()):
        if (line := by_key.get(level_key(centre))) is not None:
            result[centres == centre] = line[0] + line[1] * values[centres == centre]
    return np.where(np.isfinite(measured), result, values)
