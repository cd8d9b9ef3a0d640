"""The interval of one patient's probability.

It adds two errors on the scale of the score: that of the terms' coefficients, and that of all which the model
learnt from the features or left out.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtri

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Survival, Target
from deltarad.modelling.formula import Formula
from deltarad.modelling.learners.ensemble import score_error_variance
from deltarad.modelling.learners.linearisation import residuals_and_weights
from deltarad.modelling.regression.cox import covariance_at_horizon
from deltarad.modelling.regression.elimination import with_intercept
from deltarad.modelling.regression.fitting import design_of
from deltarad.modelling.regression.linear_algebra import independent_columns
from deltarad.modelling.regression.links import to_probability
from deltarad.modelling.regression.logistic import information, weak_penalty
from deltarad.modelling.terms import RadscoreTerm, term_columns
from deltarad.modelling.trainer import Fitted


def wald_covariance(design: Floats, scores: Floats, target: Target, *, is_ridged: bool = False) -> Floats:
    penalty = np.diag(weak_penalty(design) * is_ridged)
    if isinstance(target, Survival):
        return covariance_at_horizon(design[:, 1:], scores, target, penalty[1:, 1:])
    return np.asarray(np.linalg.inv(information(design, expit(scores)) + penalty))


def coefficient_covariance(fitted: Fitted, scores: Floats, target: Target) -> Floats:
    """The covariance of the intercept and every term, with a Radscore offset counted as a fitted term."""
    design = design_of(fitted.blocks, len(target))
    kept = independent_columns(design)
    # A Radscore can separate the very patients that it was fitted to.
    is_ridged = fitted.formula.signature is not None or bool(
        fitted.regression and fitted.regression.fit.is_ridged
    )
    covariance = np.zeros((len(kept), len(kept)))
    covariance[np.ix_(kept, kept)] = wald_covariance(design[:, kept], scores, target, is_ridged=is_ridged)
    # Rounding can take a variance of 0 just below it.
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 0))
    return covariance


def further_variance(fitted: Fitted, scores: Floats, target: Target) -> float:
    """The mean square error of the score that the coefficients' covariance does not hold."""
    others = [block for block in fitted.blocks if not isinstance(block.term, RadscoreTerm)]
    eliminated = fitted.offered - sum(block.columns.shape[1] for block in others)
    # An eliminated column may matter. With a prior as wide as its standard error, half its variance remains.
    variance = eliminated / 2 / float(residuals_and_weights(scores, target)[1].sum())
    if fitted.signature:
        features = fitted.signature.features
        variance += score_error_variance(features.ranks, target, features.known(others), scores)
    return variance


def probability_interval(
    formula: Formula, covariance: ArrayLike, further: float, table: LesionTable
) -> Floats:
    """The low and the high ends of the 95% interval, as two rows."""
    design = with_intercept(list(map(term_columns, formula.terms, formula.term_values(table))), len(table))
    error = np.sqrt(np.maximum((design @ np.asarray(covariance) * design).sum(axis=1), 0) + further)
    return to_probability(formula.score(table).linear + ndtri([[0.025], [0.975]]) * error, formula.link)
