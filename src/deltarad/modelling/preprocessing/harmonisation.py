"""ComBat (Johnson et al. 2007), as in R's sva: each centre's mean and spread, shrunk over the features.

Centres are compared among patients who are alike in the covariates, so that a centre's sicker patients are
not taken for its scanner. What is learnt is one line for each centre and feature, which needs no covariate to
be applied. A centre with too few patients, or one that it has not seen, is left as it is.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc

from deltarad.arrays import Bools, Column, Floats, Ints
from deltarad.compiled import kernel
from deltarad.modelling.learners.mrmr import LEAST_RELATIVE_SPREAD
from deltarad.modelling.preprocessing.ranks import learn_knots, ranked
from deltarad.modelling.regression.linear_algebra import by_column, independent_columns
from deltarad.tables.table import level_key

_SETTLED, _MOST_STEPS = 1e-4, 1000
# The priors are estimated across features, which takes a few.
_LEAST_FEATURES = 3


class ComBat:
    """After fitting, `lines` has each centre's intercepts and slopes: what becomes of its values.

    It has none if the test of a difference between the centres has a P above `significance`.
    """

    def __init__(
        self,
        *,
        least_patients: int = 2,
        reference: str | None = None,
        mean_only: bool = False,
        significance: float = 1,
    ) -> None:
        self.least_patients = least_patients
        self.reference = reference
        self.mean_only = mean_only
        self.significance = significance
        self.lines: dict[str, Floats] = {}

    def fit(
        self,
        values: Floats,
        centres: Column,
        *,
        covariates: Floats | None = None,
        adjusted: Bools | None = None,
    ) -> Self:
        """Learn the lines. Only the columns that `adjusted` marks may be changed."""
        names, counts = np.unique(centres[centres != ""], return_counts=True)
        names, sizes = names[counts >= self.least_patients], counts[counts >= self.least_patients]
        if len(names) < 2:
            return self
        members = (centres[:, None] == names).astype(np.float64)
        columns, known = by_column(values), np.empty((len(values), 0)) if covariates is None else covariates
        if not (rows := members.any(axis=1)).all():
            columns, members, known = columns.compress(rows, axis=1), members[rows], known[rows]
        known = known[:, independent_columns(np.hstack([members, known]))[len(names) :]]
        moments = _Moments.of(columns, members, known)
        used = moments.varies if adjusted is None else moments.varies & adjusted
        if used.any() and _centres_differ(columns[used].T, members, known, self.significance):
            is_reference = np.array([level_key(name) == level_key(self.reference or "") for name in names])
            lines = self._lines(moments, used, sizes, is_reference)
            self.lines = dict(zip(names.tolist(), lines, strict=True))
        return self

    def transform(self, values: Floats, centres: Column, *, measured: Floats | None = None) -> Floats:
        return harmonised(values, centres, self.lines, values if measured is None else measured)

    def _lines(self, moments: "_Moments", used: Bools, sizes: Ints, is_reference: Bools) -> Floats:
        """Centre x (intercept, slope) x feature."""
        means, variances = moments.means[:, used], moments.variances[:, used]
        weights = sizes * is_reference if is_reference.any() else sizes
        middle, variance = weights @ means / weights.sum(), weights @ variances / weights.sum()
        spread, lines = np.sqrt(variance), np.zeros((len(sizes), 2, len(used)))
        lines[:, 1] = 1
        for at in np.flatnonzero(~is_reference):
            shift, scale = self._shrunk(
                (means[at] - middle) / spread, variances[at] / variance, int(sizes[at])
            )
            expected, slope = middle + moments.case_mix[at][used], 1 / np.sqrt(scale)
            lines[at, 0][used], lines[at, 1][used] = expected - (expected + shift * spread) * slope, slope
        return lines

    def _shrunk(self, mean: Floats, variance: Floats, size: int) -> tuple[Floats, Floats]:
        """A centre's posterior shift and scale, from its standardised values' mean and variance."""
        scale = np.ones(len(mean)) if self.mean_only else variance * size / (size - 1)
        if len(mean) < _LEAST_FEATURES:
            return mean, scale
        if self.mean_only:
            prior_mean, prior_variance = _mean_and_variance(mean)
            return (prior_variance * mean + prior_mean) / (prior_variance + 1), scale
        shift = mean.copy()
        if scale.min() < scale.max():
            _iterate_posterior(mean, variance, size, shift, scale)
        return shift, scale


@dataclass(frozen=True)
class _Moments:
    """Centre x feature, from a regression of each feature on the centre and the covariates."""

    means: Floats
    variances: Floats
    case_mix: Floats
    """What the covariates add to the centre's mean."""
    varies: Bools
    """By feature. As in sva, one that is constant in some centre is left alone."""

    @classmethod
    def of(cls, columns: Floats, members: Floats, covariates: Floats) -> "_Moments":
        averaging = members / members.sum(axis=0)
        levels, typical = columns @ averaging, averaging.T @ covariates
        within, known = columns - levels @ members.T, covariates - members @ typical
        slopes = within @ np.linalg.solve(known.T @ known, known.T).T
        residuals, case_mix = within - slopes @ known.T, slopes @ typical.T
        variances = np.square(residuals, out=residuals) @ averaging
        least = np.minimum(variances, np.square(within, out=within) @ averaging)
        varies = (least > (LEAST_RELATIVE_SPREAD * levels) ** 2).all(axis=1)
        return cls((levels - case_mix).T, variances.T, case_mix.T, varies)


@kernel
def _mean_and_variance(values: Floats) -> tuple[float, float]:
    total = squares = 0.0
    for value in values:
        total += value
    mean = total / len(values)
    for value in values:
        squares += (value - mean) * (value - mean)
    return mean, squares / (len(values) - 1)


@kernel
def _iterate_posterior(mean: Floats, variance: Floats, size: int, shift: Floats, scale: Floats) -> None:
    """Update `shift` and `scale` in turn under priors that are estimated from them, and stop as sva does."""
    prior_mean, prior_variance = _mean_and_variance(shift)
    mean_scale, scale_variance = _mean_and_variance(scale)
    shape = 2 + mean_scale * mean_scale / scale_variance
    rate, weight = mean_scale * (shape - 1), prior_variance * size
    for _ in range(_MOST_STEPS):
        has_moved = False
        for j in range(len(mean)):
            new_shift = (weight * mean[j] + scale[j] * prior_mean) / (weight + scale[j])
            gap = mean[j] - new_shift
            new_scale = (size * (variance[j] + gap * gap) / 2 + rate) / (size / 2 + shape - 1)
            has_moved |= abs(new_shift - shift[j]) / shift[j] > _SETTLED
            has_moved |= abs(new_scale - scale[j]) / scale[j] > _SETTLED
            shift[j], scale[j] = new_shift, new_scale
        if not has_moved:
            break


def _centres_differ(values: Floats, members: Floats, covariates: Floats, significance: float) -> bool:
    """Whether features differ in level or in spread between centres, given the covariates.

    Each of the two tests has half of `significance`.
    """
    if significance >= 1:
        return True
    basis = np.linalg.qr(np.column_stack([np.ones(len(values)), covariates, members[:, 1:]]))[0]
    known, between = basis[:, : -members.shape[1] + 1], basis[:, -members.shape[1] + 1 :]

    def residuals(columns: Floats) -> Floats:
        return np.asarray(columns - columns @ known @ known.T)

    # Skewed values would seem to differ in spread wherever their means differ by chance.
    left, degrees = residuals(ranked(values, learn_knots(values)).T), len(values) - known.shape[1]
    return (
        2 * _centre_effect_p(left, between, degrees) <= significance
        or 2 * _centre_effect_p(residuals(np.abs(left)), between, degrees) <= significance
    )


def _centre_effect_p(residuals: Floats, between: Floats, degrees: int) -> float:
    """Test the sum of the features' squared centre effects, allowing for the features' correlation.

    `residuals` is feature x patient, and `between` has the orthonormal contrasts between centres.
    """
    left = residuals / np.maximum(np.sqrt(np.einsum("ij,ij->i", residuals, residuals)), 1e-300)[:, None]
    gram = (left.T @ left if len(left) > left.shape[1] else left @ left.T).ravel()
    total, count = len(left), between.shape[1]
    # The mean and variance of the sum, were the centres any directions among the residuals.
    variance = 2 * count * (degrees - count) * (gram @ gram - total**2 / degrees)
    variance /= degrees * (degrees - 1) * (degrees + 2)
    if variance <= 0:
        return 1.0
    mean, found = count * total / degrees, ((left @ between) ** 2).sum()
    return float(chdtrc(2 * mean**2 / variance, 2 * mean * found / variance))


def harmonised(values: Floats, centres: Column, lines: dict[str, Floats], measured: Floats) -> Floats:
    """Apply each patient's centre's lines. A value that `measured` lacks was imputed, and stays as it is."""
    numbers = {level_key(name): number for number, name in enumerate(lines)}
    own = np.array([numbers.get(level_key(centre), -1) for centre in centres.tolist()], dtype=np.intp)
    stacked = np.array(list(lines.values()), dtype=np.float64).reshape(len(lines), 2, values.shape[1])
    columns = np.array(values.T, dtype=np.float64, order="C")
    _apply_lines(columns, by_column(measured), own, stacked)
    return columns.T


@kernel
def _apply_lines(columns: Floats, measured: Floats, centres: Ints, lines: Floats) -> None:
    for j in range(len(columns)):
        for i in range(len(centres)):
            if centres[i] >= 0 and math.isfinite(measured[j, i]):
                columns[j, i] = lines[centres[i], 0, j] + lines[centres[i], 1, j] * columns[j, i]
