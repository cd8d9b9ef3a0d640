"""Logistic or Cox regression on a few terms: maximum likelihood, or a penalised fit where there is none.

A study fits some ten thousand of these in its cross-validation, too many for statsmodels.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from deltarad.arrays import Bools, Floats
from deltarad.cohort.outcome import Survival, Target
from deltarad.compiled import summing_kernel
from deltarad.modelling.regression.cox import (
    log_hazard_at_horizon,
    log_partial_likelihood,
    slope_and_curvature,
)
from deltarad.modelling.regression.linear_algebra import by_column, dot, solve_in_place

# Newton's method settles in under ten steps unless the classes are separated; then it never does.
SEPARATION_STEPS = 30
FIRTH_STEPS = 1000
SETTLED = 1e-8
LONGEST_FIRTH_STEP = 5.0
HALVINGS = 30
# Per squared SD of a term: it keeps a model finite where one group has no events.
WEAK_RIDGE = 0.25


@dataclass(frozen=True)
class Ascent:
    coefficients: Floats
    log_likelihood: float
    converged: bool


@dataclass(frozen=True)
class LogisticFit:
    design: Floats
    outcome: Target
    coefficients: Floats
    is_firth: bool
    offset: Floats | float = 0.0
    is_ridged: bool = False
    """Whether it took the weak ridge to be finite."""

    @property
    def scores(self) -> Floats:
        return np.asarray(self.design @ self.coefficients + self.offset)


def fit_logistic(design: Floats, outcome: Target, *, offset: Floats | float = 0.0) -> LogisticFit:
    """Fit a logistic or Cox regression; under separation, with Firth's penalty or a weak ridge.

    `design` has independent columns, the intercept's first.
    """
    best = maximum_likelihood(design, outcome, offset=offset)
    if isinstance(outcome, Survival):
        found = best if best.converged else weakly_penalised(design, outcome, offset=offset)
        return LogisticFit(design, outcome, found.coefficients, is_firth=False, is_ridged=not best.converged)
    return LogisticFit(
        design, outcome, (best if best.converged else firth(design, outcome)).coefficients, not best.converged
    )


def best_intercept(scores: Floats, outcome: Target) -> float:
    middle = float(scores.mean())
    found = maximum_likelihood(np.ones((len(scores), 1)), outcome, offset=scores - middle)
    return float(found.coefficients[0]) - middle


def weakly_penalised(design: Floats, outcome: Target, *, offset: Floats | float = 0.0) -> Ascent:
    return maximum_likelihood(design, outcome, offset=offset, penalty=weak_penalty(design))


def weak_penalty(design: Floats) -> Floats:
    return np.asarray(WEAK_RIDGE * design.var(axis=0))


def _cox(
    design: Floats,
    survival: Survival,
    offset: Floats | float,
    start: Floats | None,
    settled: float,
    penalty: Floats,
) -> Ascent:
    """Maximise the partial likelihood. The intercept is the log of the baseline hazard up to the horizon."""
    terms = design[:, 1:] - design[:, 1:].mean(axis=0)

    def evaluate(coefficients: Floats) -> tuple[float, Floats]:
        scores = terms @ coefficients + offset
        with np.errstate(all="ignore"):
            slope, curvature = slope_and_curvature(terms, scores, survival)
            height = float(log_partial_likelihood(scores, survival) - penalty @ coefficients**2 / 2)
        if not np.isfinite([height, *slope]).all():
            # A step that overshoots makes risks underflow, and the likelihood then seems infinitely good.
            return -np.inf, np.full(len(coefficients), np.nan)
        return height, _solve(curvature + np.diag(penalty), slope - penalty * coefficients)

    found = _ascend(evaluate, terms, None if start is None else start[1:], SEPARATION_STEPS, settled)
    intercept = log_hazard_at_horizon(design[:, 1:] @ found.coefficients + offset, survival)
    return Ascent(np.append(intercept, found.coefficients), found.log_likelihood, found.converged)


def maximum_likelihood(
    design: Floats,
    outcome: Target,
    *,
    offset: Floats | float = 0.0,
    start: Floats | None = None,
    settled: float = SETTLED,
    penalty: Floats | None = None,
) -> Ascent:
    """Maximise the likelihood by Newton's method. `penalty` is each coefficient's prior precision.

    Under separation it does not converge, and the log-likelihood is the limit that it tends to.
    """
    ridge = np.zeros(design.shape[1]) if penalty is None else penalty
    if isinstance(outcome, Survival):
        return _cox(design, outcome, offset, start, settled, ridge[1:])

    columns, events = by_column(design), outcome.astype(np.float64)

    def evaluate(coefficients: Floats) -> tuple[float, Floats]:
        step = ridge * coefficients
        height = -float(step @ coefficients) / 2
        return height + _logistic_step(columns, events, coefficients @ columns + offset, ridge, step), step

    return _ascend(evaluate, design, start, SEPARATION_STEPS, settled)


@summing_kernel
def _logistic_step(columns: Floats, events: Floats, scores: Floats, ridge: Floats, step: Floats) -> float:
    """Return the log-likelihood. `step` turns from the penalty's gradient to the Newton step."""
    size, count = columns.shape
    residuals, weights, weighted = np.empty(count), np.empty(count), np.empty(count)
    height = 0.0
    for i in range(count):
        odds = math.exp(-abs(scores[i]))
        probability = (1.0 if scores[i] > 0 else odds) / (1 + odds)
        residuals[i], weights[i] = events[i] - probability, probability * (1 - probability)
        height += events[i] * scores[i] - max(scores[i], 0.0) - math.log(1 + odds)
    curvature = np.empty((size, size))
    for j in range(size):
        step[j] = dot(columns[j], residuals) - step[j]
        for i in range(count):
            weighted[i] = weights[i] * columns[j, i]
        for k in range(j, size):
            curvature[j, k] = dot(weighted, columns[k])
        curvature[j, j] += ridge[j]
    solve_in_place(curvature, step)
    return height


def firth(design: Floats, outcome: Bools, *, start: Floats | None = None, fixed: int | None = None) -> Ascent:
    """Maximise the likelihood under Jeffreys' prior; coefficient `fixed` stays at its value in `start`."""
    free = np.arange(design.shape[1]) != fixed

    def evaluate(coefficients: Floats) -> tuple[float, Floats]:
        scores = design @ coefficients
        probability = expit(scores)
        sign, log_determinant = np.linalg.slogdet(information(design, probability))
        step = np.zeros_like(coefficients)
        if sign <= 0:
            return -np.inf, step
        leverage = leverages(design, probability)
        gradient = (outcome - probability + leverage * (0.5 - probability)) @ design[:, free]
        step[free] = _solve(information(design[:, free], probability, 1 + leverage), gradient)
        step /= max(1.0, np.abs(design @ step).max() / LONGEST_FIRTH_STEP)
        return _log_likelihood(scores, outcome) + log_determinant / 2, step

    return _ascend(evaluate, design, start, FIRTH_STEPS, SETTLED)


def information(design: Floats, probability: Floats, weights: Floats | float = 1.0) -> Floats:
    return (design.T * (weights * probability * (1 - probability))) @ design


def term_information(design: Floats, scores: Floats, outcome: Target) -> Floats:
    """The information about the coefficients after the intercept's, allowing for that."""
    if isinstance(outcome, Survival):
        return slope_and_curvature(design[:, 1:], scores, outcome)[1]
    probability = expit(scores)
    weights = np.maximum(probability * (1 - probability), 1e-300)
    return information(design[:, 1:] - np.average(design[:, 1:], axis=0, weights=weights), probability)


def leverages(design: Floats, probability: Floats) -> Floats:
    basis = np.linalg.qr(design * np.sqrt(probability * (1 - probability))[:, None])[0]
    return np.asarray((basis**2).sum(axis=1))


def _ascend(
    evaluate: Callable[[Floats], tuple[float, Floats]],
    design: Floats,
    start: Floats | None,
    steps: int,
    settled: float,
) -> Ascent:
    """Newton's method with step halving, until no row's log-odds would move by `settled`."""
    coefficients = np.zeros(design.shape[1]) if start is None else start
    height, step = evaluate(coefficients)
    for _ in range(steps):
        if not np.isfinite(step).all():
            break
        if np.abs(design @ step).max() < settled:
            return Ascent(coefficients + step, height, converged=True)
        for _ in range(HALVINGS):
            next_height, next_step = evaluate(coefficients + step)
            if next_height >= height - 1e-10:
                break
            step = step / 2
        else:
            break
        coefficients, height, step = coefficients + step, next_height, next_step
    return Ascent(coefficients, height, converged=False)


def _solve(matrix: Floats, vector: Floats) -> Floats:
    """Solve, overwriting both. The answer is not finite where separation has driven some weights to 0."""
    solve_in_place(matrix, vector)
    return vector


def _log_likelihood(scores: Floats, outcome: Bools) -> float:
    return float(outcome @ scores - np.logaddexp(0, scores).sum())
