"""The interval of one patient's probability: sampling error in the intercept and the terms' coefficients.

The Radscore counts as a given measurement, and the choice of features and terms as fixed.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtri

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.target import Survival, Target
from deltarad.modelling.cox import covariance_at_horizon
from deltarad.modelling.elimination import with_intercept
from deltarad.modelling.formula import Formula
from deltarad.modelling.links import to_probability
from deltarad.modelling.logistic import independent_columns, information
from deltarad.modelling.terms import CategoricalTerm
from deltarad.modelling.training import Fitted


def wald_covariance(design: Floats, scores: Floats, target: Target) -> Floats:
    if isinstance(target, Survival):
        return covariance_at_horizon(design[:, 1:], scores, target)
    return np.asarray(np.linalg.inv(information(design, expit(scores))))


def coefficient_covariance(fitted: Fitted, target: Target) -> Floats:
    """A signature alone is taken as a regression on its Radscore, with intercept 0 and slope 1."""
    if regression := fitted.regression:
        design, kept = regression.fit.design, regression.estimable
        scores = design @ regression.fit.coefficients
    else:
        scores = fitted.blocks[0].columns[:, 0]
        design = with_intercept([scores], len(scores))
        kept = independent_columns(design)
        design = design[:, kept]
    covariance = np.zeros((len(kept), len(kept)))
    covariance[np.ix_(kept, kept)] = wald_covariance(design, scores, target)
    # Rounding can take a variance of 0 just below it.
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 0))
    return covariance


def probability_interval(formula: Formula, covariance: ArrayLike, table: LesionTable) -> Floats:
    """The low and the high ends of Wald's 95% interval, as two rows."""
    values = formula.term_values(table)
    columns = [
        own[:, None] == np.array(list(term.coefficients)[1:], dtype=str)
        if isinstance(term, CategoricalTerm)
        else own
        for term, own in zip(formula.terms, values, strict=True)
    ]
    design = with_intercept(columns, len(table))
    error = np.sqrt(np.maximum((design @ np.asarray(covariance) * design).sum(axis=1), 0))
    scores = formula.intercept + formula.effects(table).sum(axis=1)
    return to_probability(scores + ndtri([[0.025], [0.975]]) * error, formula.link)
