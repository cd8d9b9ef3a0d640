"""A Bayesian regression with a few strong effects on a background of many weak ones.

The strong effects are a sum of single effects (Wang et al. 2020), each of one feature or of the mean of a
group of correlated features. The background is a ridge regression. Both may be absent, and the fits with each
strength of background are averaged by their evidence.
"""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats
from deltarad.modelling.learners.single_effects import Effects, fit_effects
from deltarad.modelling.learners.spectrum import Spectrum, softmax

# The share of the variance that the background explains, and the prior probability of each share.
BACKGROUNDS = np.array([0, 0.03, 0.1, 0.25, 0.45, 0.7])
BACKGROUND_PRIOR = np.array([12, 0.5, 1, 1, 1, 1]) / 16.5
# Doubting a background helps a score. An interval must allow for all that the data leave open, so there each
# share counts by the range that it stands for.
INTERVAL_PRIOR = np.gradient(BACKGROUNDS)
# The prior probability that each strong effect is there, and its variance as a share of the noise's.
EFFECT_PRIOR = (0.98, 0.1, 0.1, 0.1)
EFFECT_VARIANCE = 0.12
# Groups are formed round the features that follow the outcome best; the rest would never be chosen.
GROUPS = 64
GROUP_PRIOR = 0.9
# Linear discriminant analysis divides a least-squares effect by the noise that it leaves, to get log odds.
# For ranks that overshoots, and this power of the noise gives calibrated scores in simulations.
NOISE_POWER = 0.7


@dataclass(frozen=True)
class Posterior:
    """In log odds or log hazards, for residuals of the spectrum's variance."""

    coefficients: Floats
    variance: float
    """Of the true score about the fitted one, for a new patient."""
    log_bayes_factor: float
    """For any effect against none."""


def posterior(spectrum: Spectrum) -> Posterior:
    """Fit the strong effects on each background, and average the fits by their evidence."""
    groups, grouped, log_prior = _groups(spectrum)
    # Every array below has a row for each background. `left` whitens the residuals against it.
    left = 1 / (1 + spectrum.prior(BACKGROUNDS))
    variance = EFFECT_VARIANCE * spectrum.degrees * len(groups) / spectrum.variances.sum()
    effects = fit_effects(
        spectrum, grouped, left, log_prior=log_prior, presences=EFFECT_PRIOR, prior_variance=variance
    )
    weights = softmax(effects.evidence + np.log(BACKGROUND_PRIOR))
    stretch = effects.noise[:, None] ** -NOISE_POWER
    strong, count = weights @ (stretch * effects.coefficients), len(groups)
    background = stretch * (1 - left) * effects.residuals
    fitted = stretch * (spectrum.residuals - left * effects.residuals)
    return Posterior(
        strong[:count] + groups @ strong[count:] + spectrum.coefficients(weights @ background),
        _variance(spectrum, effects, left, ((fitted - weights @ fitted) ** 2).sum(axis=1)),
        float(np.logaddexp.reduce(effects.evidence + np.log(BACKGROUND_PRIOR))),
    )


def _groups(spectrum: Spectrum) -> tuple[Floats, Floats, Floats]:
    """Feature x group weights, component x group values, and the log prior of each feature and group.

    A feature's weight is its cubed correlation with the group's leader.
    """
    features = spectrum.features
    lengths = np.maximum(
        np.sqrt(np.einsum("ij,ij->j", features, features)), 1e-6 * np.sqrt(spectrum.variances[-1])
    )
    leaders = np.argsort(-np.abs(spectrum.residuals @ features / lengths).round(9), kind="stable")[:GROUPS]
    correlations = (features[:, leaders] / lengths[leaders]).T @ features
    correlations /= lengths
    groups = (correlations * correlations * correlations).T
    grouped = features @ groups
    scales = lengths[leaders] / np.maximum(np.linalg.norm(grouped, axis=0), lengths[leaders])
    prior = np.append(np.ones(len(lengths)), np.full(len(leaders), GROUP_PRIOR))
    prior[leaders] = 1 - GROUP_PRIOR
    return groups * scales, grouped * scales, np.log(prior / len(lengths))


def _variance(spectrum: Spectrum, effects: Effects, left: Floats, bias: Floats) -> float:
    """The score's error variance, one SD above its posterior mean so that intervals hold in most studies."""
    degrees = spectrum.degrees
    # As in generalised cross-validation, this is the share of a patient's residual that the fit leaves.
    unfitted = 1 - (1 - left).sum(axis=1) / degrees
    strong = effects.spread / effects.noise**2 + bias
    variances = (1 / unfitted - 1) / effects.noise + strong / degrees / unfitted
    weights = softmax(effects.evidence + np.log(INTERVAL_PRIOR))
    return float(weights @ variances + np.sqrt(weights @ (variances - weights @ variances) ** 2))
