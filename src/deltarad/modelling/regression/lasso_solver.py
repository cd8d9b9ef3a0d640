"""The LASSO path of a logistic or a Cox model, by Newton steps on an active set.

Each penalty starts from what the last quadratic model predicts, corrected by how far off the
prediction before it was. The Hessian is kept in swept form, so that a feature enters or leaves in
O(p^2), and it is rebuilt only when the steps stop converging quickly.

Row 0 of `design` is the intercept's column of ones, and is not penalised. Rows of zeros pad it to
a multiple of `ROW_BLOCK`, and columns of zeros to one of `COLUMN_BLOCK`, so that loops run in whole vectors.
"""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import summing_kernel
from deltarad.modelling.regression.lasso_losses import cox_loss, logistic_loss
from deltarad.modelling.regression.linear_algebra import add_rows, dot, multiply

ROW_BLOCK, COLUMN_BLOCK = 32, 16
MAX_STEPS = 200
# Added to the Hessian's diagonal so that collinear features stay solvable. It moves no solution.
DAMPING = 1e-9
# A step that leaves more than this share of the error has a stale Hessian.
SLOW_CONVERGENCE = 0.2
ROUNDING = 1e-12


@summing_kernel
def solve_path(
    design: Floats, outcome: Floats, times: Floats, penalties: Floats, tolerance: float, path: Floats
) -> None:
    """Fill `path` (penalty x coefficient), whose first row comes in holding the null model.

    With `times`, which must descend, it is a Cox model, and the intercept means nothing. `outcome` is
    padded as `design` is.
    """
    size, count = design.shape
    share = 1 / dot(design[0], design[0])
    beta, accepted, predicted = np.zeros(size), np.zeros(size), np.zeros(size)
    gradient, signs, pull, move = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    weights, work = np.zeros(count), np.zeros(count)
    swept = np.zeros((size, size))
    beta[0] = path[0, 0]
    stale = True
    for index in range(len(penalties)):
        penalty = penalties[index]
        least_objective = last_error = math.inf
        if index:
            _newton_step(swept, signs, gradient, penalty, beta, pull, move)
        _correct(beta, predicted, path[max(index - 1, 0)], index > 0)
        for _ in range(MAX_STEPS):
            objective = _evaluate(design, outcome, times, share, beta, gradient, weights, work)
            norm, error = _optimality(beta, gradient, penalty)
            objective += penalty * norm
            if objective > least_objective + ROUNDING:
                for j in range(size):
                    beta[j] = (beta[j] + accepted[j]) / 2
                stale = True
                continue
            if stale or error > SLOW_CONVERGENCE * last_error:
                _rebuild(design, weights, beta, signs, swept, work, pull)
            stale, least_objective, last_error = False, objective, error
            for j in range(size):
                accepted[j] = beta[j]
            _newton_step(swept, signs, gradient, penalty, beta, pull, move)
            if error < tolerance * penalty:
                break
        for j in range(size):
            path[index, j] = beta[j]


@summing_kernel
def _correct(beta: Floats, predicted: Floats, last: Floats, has_last: bool) -> None:
    """Move the prediction `beta` by the error of the last one, and keep it in `predicted` for the next."""
    for j in range(len(beta)):
        guess, predicted[j] = beta[j] + last[j] - predicted[j], beta[j]
        if has_last and guess * beta[j] > 0:
            beta[j] = guess


@summing_kernel
def _optimality(beta: Floats, gradient: Floats, penalty: float) -> tuple[float, float]:
    """The coefficients' L1 norm, and the largest error in the optimality conditions."""
    norm, error = 0.0, abs(gradient[0])
    for j in range(1, len(beta)):
        norm += abs(beta[j])
        if beta[j] == 0:
            error = max(error, abs(gradient[j]) - penalty)
        else:
            error = max(error, abs(gradient[j] - math.copysign(penalty, beta[j])))
    return norm, error


@summing_kernel
def _evaluate(
    design: Floats,
    outcome: Floats,
    times: Floats,
    share: float,
    beta: Floats,
    gradient: Floats,
    weights: Floats,
    work: Floats,
) -> float:
    """The mean negative log-likelihood, up to a constant. Also fills the gradient and the row weights.

    `share` is one over the number of patients.
    """
    for i in range(len(work)):
        work[i] = 0.0
    add_rows(design, beta, work, 0, len(design))
    if len(times):
        loss = cox_loss(outcome, times, share, weights, work)
    else:
        loss = logistic_loss(outcome, share, weights, work)
    multiply(design, work, gradient, 0, len(design))
    return loss * share


@summing_kernel
def _rebuild(
    design: Floats, weights: Floats, beta: Floats, signs: Floats, swept: Floats, work: Floats, row: Floats
) -> None:
    """Compute the Hessian afresh, and sweep it on the intercept and the non-zero coefficients."""
    size, count = design.shape
    for j in range(size):
        for i in range(count):
            work[i] = weights[i] * design[j, i]
        multiply(design, work, row, 0, j + 1)
        for k in range(j + 1):
            swept[j, k] = swept[k, j] = row[k]
        swept[j, j] += DAMPING
    for j in range(size):
        signs[j] = 0.0 if j == 0 or beta[j] == 0 else math.copysign(1.0, beta[j])
        if j == 0 or beta[j] != 0:
            _sweep(swept, j, row)


@summing_kernel
def _sweep(swept: Floats, pivot: int, row: Floats) -> None:
    """Move a coefficient into the active set, or out of it.

    Where rows and columns are active, the matrix holds minus the Hessian's inverse.
    """
    size = len(swept)
    inverse = 1 / swept[pivot, pivot]
    for k in range(size):
        row[k] = swept[pivot, k]
    for j in range(size):
        factor = row[j] * inverse
        for k in range(size):
            swept[j, k] -= factor * row[k]
    for k in range(size):
        swept[pivot, k] = swept[k, pivot] = row[k] * abs(inverse)
    swept[pivot, pivot] = -inverse


@summing_kernel
def _newton_step(
    swept: Floats, signs: Floats, gradient: Floats, penalty: float, beta: Floats, pull: Floats, move: Floats
) -> None:
    """Minimise the penalised quadratic model exactly, dropping and adding features on the way."""
    size = len(beta)
    for _ in range(4 * size):
        for j in range(size):
            pull[j] = penalty * signs[j] - gradient[j] if j == 0 or signs[j] != 0 else 0.0
            move[j] = 0.0
        add_rows(swept, pull, move, 0, size)
        length, leaving = _first_to_leave(beta, move, signs)
        strongest, entering = penalty * (1 + 1e-10), 0
        for j in range(size):
            if j == 0 or signs[j] != 0:
                beta[j] += length * move[j]
                gradient[j] += length * pull[j]
            else:
                gradient[j] += length * move[j]
                if abs(gradient[j]) > strongest:
                    strongest, entering = abs(gradient[j]), j
        if leaving:
            beta[leaving] = signs[leaving] = 0.0
        elif entering:
            signs[entering] = math.copysign(1.0, gradient[entering])
        else:
            return
        _sweep(swept, leaving if leaving else entering, pull)


@summing_kernel
def _first_to_leave(beta: Floats, move: Floats, signs: Floats) -> tuple[float, int]:
    """The share of `move` at which a coefficient first reaches 0, and which it is; or 1 and 0."""
    length, leaving = 1.0, 0
    for j in range(len(beta)):
        if (beta[j] + move[j]) * signs[j] < 0 and move[j] * signs[j] < 0 and -beta[j] / move[j] < length:
            length, leaving = -beta[j] / move[j], j
    return length, leaving
