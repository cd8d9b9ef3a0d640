"""A sum of single effects (Wang et al. 2020), fitted by coordinate ascent on the variational bound.

Each effect in turn is fitted to what the others leave. The fits for all backgrounds run side by side, so that
they share each pass over the candidates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import summing_kernel
from deltarad.modelling.learners.spectrum import Spectrum
from deltarad.modelling.regression.linear_algebra import (
    ROW_GROUP,
    add_rows,
    aligned_zeros,
    exp_of_minus,
    multiply,
)

SWEEPS = 3
# Candidates are padded to a multiple of this, so that their loops run in whole vectors.
_VECTOR = 16


@dataclass(frozen=True)
class Effects:
    """Every array has a row or an entry for each background."""

    coefficients: Floats
    residuals: Floats
    noise: Floats
    spread: Floats
    """The posterior variance of the strong effects' fit, summed over patients."""
    evidence: Floats
    """The lower bound on the log marginal likelihood, against no effect at all."""


def fit_effects(
    spectrum: Spectrum,
    grouped: Floats,
    left: Floats,
    *,
    log_prior: Floats,
    presences: Sequence[float],
    prior_variance: float,
) -> Effects:
    """Fit one effect for each of `presences`, the prior probability that it is there.

    The candidates are the spectrum's features and then `grouped`, with a `log_prior` for each. `left` is
    background x component, and whitens the residuals against that background.
    """
    (components, features), count = spectrum.features.shape, len(log_prior)
    candidates = aligned_zeros(components + -components % ROW_GROUP, count + -count % _VECTOR)
    candidates[:components, :features], candidates[:components, features:count] = spectrum.features, grouped
    whitening, residuals = np.zeros((2, len(left), len(candidates)))
    whitening[:, :components], residuals[:, :components] = left, spectrum.residuals
    squares = whitening @ (candidates * candidates)
    variances = 1 / (squares + 1 / prior_variance)
    log_odds = np.log(variances / prior_variance) / 2
    log_odds[:, :count] += log_prior
    log_odds[:, count:] = -np.inf

    coefficients = aligned_zeros(len(presences), *squares.shape)
    fits = np.zeros((len(presences), *residuals.shape))
    divergences, spreads = np.zeros((2, len(presences), len(left)))
    noise = np.empty(len(left))
    for _ in range(SWEEPS):
        for effect, presence in enumerate(presences):
            _update_noise(whitening, residuals, spreads, spectrum.outside, spectrum.degrees, noise)
            residuals += fits[effect]
            _correlate(candidates, whitening * residuals, coefficients[effect])
            _weigh(
                coefficients[effect],
                squares,
                variances,
                log_odds,
                noise,
                presence,
                spreads[effect],
                divergences[effect],
            )
            _subtract_fit(
                candidates, coefficients[effect], whitening, fits[effect], residuals, spreads[effect]
            )
    _update_noise(whitening, residuals, spreads, spectrum.outside, spectrum.degrees, noise)
    evidence = (np.log(left).sum(axis=1) - spectrum.degrees * np.log(noise)) / 2 - divergences.sum(axis=0)
    return Effects(
        coefficients.sum(axis=0)[:, :count], residuals[:, :components], noise, spreads.sum(axis=0), evidence
    )


@summing_kernel
def _update_noise(
    whitening: Floats, residuals: Floats, spreads: Floats, outside: float, degrees: int, noise: Floats
) -> None:
    for row in range(len(noise)):
        total = outside
        for effect in range(len(spreads)):
            total += spreads[effect, row]
        for i in range(residuals.shape[1]):
            total += whitening[row, i] * residuals[row, i] * residuals[row, i]
        noise[row] = max(total, 1.0) / degrees


@summing_kernel
def _correlate(candidates: Floats, whitened: Floats, products: Floats) -> None:
    """`products` becomes `whitened @ candidates`."""
    products.fill(0.0)
    for start in range(0, len(candidates), ROW_GROUP):
        for row in range(len(products)):
            add_rows(candidates, whitened[row], products[row], start, start + ROW_GROUP)


@summing_kernel
def _weigh(
    products: Floats,
    squares: Floats,
    variances: Floats,
    prior_log_odds: Floats,
    noise: Floats,
    presence: float,
    second_moments: Floats,
    divergences: Floats,
) -> None:
    """Turn `products` into the effect's posterior mean coefficients, and fill the last two arrays."""
    count = products.shape[1]
    odds = np.empty(count)
    for row in range(len(products)):
        scale, peak = 1 / (2 * noise[row]), 0.0
        for j in range(count):
            odds[j] = prior_log_odds[row, j] + products[row, j] * products[row, j] * variances[row, j] * scale
        for j in range(count):
            if odds[j] > peak:
                peak = odds[j]
        total = 0.0
        for j in range(count):
            odds[j] = exp_of_minus(peak - odds[j])
            total += odds[j]
        total = presence * total + (1 - presence) * math.exp(-peak)
        share, own_noise, moment, gain = presence / total, noise[row], 0.0, 0.0
        for j in range(count):
            inclusion, mean = odds[j] * share, products[row, j] * variances[row, j]
            moment += inclusion * (mean * mean + own_noise * variances[row, j]) * squares[row, j]
            gain += inclusion * mean * products[row, j]
            products[row, j] = inclusion * mean
        second_moments[row] = moment
        divergences[row] = (gain - moment / 2) / own_noise - math.log(total) - peak


@summing_kernel
def _subtract_fit(
    candidates: Floats,
    coefficients: Floats,
    whitening: Floats,
    fits: Floats,
    residuals: Floats,
    spreads: Floats,
) -> None:
    """Fill `fits`, and take them out of `residuals`. `spreads` turns from second moments to variances."""
    for start in range(0, len(candidates), ROW_GROUP):
        for row in range(len(fits)):
            multiply(candidates, coefficients[row], fits[row], start, start + ROW_GROUP)
    for row in range(len(fits)):
        for i in range(fits.shape[1]):
            residuals[row, i] -= fits[row, i]
            spreads[row] -= whitening[row, i] * fits[row, i] * fits[row, i]
