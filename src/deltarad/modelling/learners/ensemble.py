"""The default learner: a weighted sum of every feature's rank, shrunk by the evidence for it."""

import math
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.outcome import Target
from deltarad.modelling.learners.learnt import Learnt
from deltarad.modelling.learners.linearisation import Linearised, linearise
from deltarad.modelling.learners.posterior import Posterior, posterior
from deltarad.modelling.learners.sparse import learn_sparse
from deltarad.modelling.learners.spectrum import Spectrum, averaged_ridge
from deltarad.modelling.regression.logistic import best_intercept
from deltarad.settings.study import SignatureSettings

LEADING_FEATURES = 10
CONVINCING_BAYES_FACTOR = 20
# No effect is quite straight in ranks. Even a normal feature's linear effect leaves 5%, and a skewed one's
# more.
MISFIT_SHARE = 0.1
# The ridge and the LASSO join the Bayesian score as the ridge's correlation with it rises through this range.
# Below it one group of features stands out, and they would only add noise.
AGREEMENT = (0.90, 0.96)
# A feature that the known terms leave less than this of, as a standard deviation of ranks, is one of them.
LEAST_UNEXPLAINED = 1e-6


@dataclass(frozen=True, kw_only=True)
class Ensemble(Learnt):
    explained: Floats
    """For each known column, its coefficient in the part of the score that the known terms explain."""
    shares: Floats
    """Each feature's share of the variance of the rest."""
    log_bayes_factor: float

    @property
    def is_convincing(self) -> bool:
        return self.log_bayes_factor > math.log(CONVINCING_BAYES_FACTOR)


def learn_ensemble(
    inputs: Floats, target: Target, known: Floats, settings: SignatureSettings, seed: int | None
) -> Ensemble:
    """Learn what `inputs` add to the design matrix `known`. The intercept is that of the score alone."""
    problem = linearise(inputs, target, known)
    coefficients, evidence = np.zeros(inputs.shape[1]), -np.inf
    if solved := _solve(problem):
        spectrum, found = solved
        blend = _blended(problem, spectrum, found.coefficients, target, settings, seed)
        coefficients, evidence = blend * _residual_spread(problem), found.log_bayes_factor
        coefficients[~_varies(problem)] = 0
    fitted = problem.features @ coefficients
    shares = coefficients * (fitted @ problem.features) / (fitted @ fitted or 1)
    order = np.argsort(-shares.round(12), kind="stable")
    order = order[coefficients[order] != 0]
    level = best_intercept(inputs @ coefficients, target)
    return Ensemble(
        level,
        coefficients,
        order,
        order[:LEADING_FEATURES],
        explained=problem.explained(coefficients),
        shares=shares,
        log_bayes_factor=evidence,
    )


def score_error_variance(inputs: Floats, target: Target, known: Floats, scores: Floats) -> float:
    """How far what the features truly add may lie from what `scores` adds, as a mean square in log odds."""
    problem = linearise(inputs, target, known)
    if not (solved := _solve(problem)):
        return 0.0
    found, spread = solved[1], _residual_spread(problem)
    expected = problem.features @ found.coefficients * spread
    gap = expected - problem.unexplained(scores)
    squares = gap @ gap + MISFIT_SHARE * expected @ expected
    return float((found.variance * spread**2 + squares / problem.degrees) / problem.weights.mean())


def _solve(problem: Linearised) -> tuple[Spectrum, Posterior] | None:
    if not (_varies(problem).any() and problem.residuals.any()):
        return None
    spectrum = Spectrum.of(problem)
    return spectrum, posterior(spectrum)


def _varies(problem: Linearised) -> Bools:
    return np.asarray(problem.lengths > LEAST_UNEXPLAINED * np.sqrt(problem.weights.sum()))


def _residual_spread(problem: Linearised) -> float:
    return float(np.linalg.norm(problem.residuals) / np.sqrt(problem.degrees))


def _blended(
    problem: Linearised,
    spectrum: Spectrum,
    bayesian: Floats,
    target: Target,
    settings: SignatureSettings,
    seed: int | None,
) -> Floats:
    """Average the Bayesian, ridge and LASSO coefficients, and scale them to the posterior's expected fit."""

    def direction(coefficients: Floats) -> Floats:
        return coefficients / (float(np.linalg.norm(spectrum.features @ coefficients)) or 1)

    def product(first: Floats, second: Floats) -> float:
        return float((spectrum.features @ first) @ (spectrum.features @ second))

    ridge = direction(averaged_ridge(spectrum))
    weight = float(np.interp(product(ridge, direction(bayesian)), AGREEMENT, (0, 1)))
    if not weight:
        return bayesian
    remainders = problem.features / np.sqrt(problem.weights)[:, None]
    remainders[:, ~_varies(problem)] = 0
    lasso = direction(learn_sparse(remainders, target, settings, seed, whole_path=False).coefficients)
    blend = direction(direction(bayesian) + weight * (ridge + lasso))
    return blend * product(blend, bayesian)
