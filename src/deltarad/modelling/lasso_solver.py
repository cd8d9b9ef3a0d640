"""The LASSO logistic path, by Newton steps on an active set.

Each penalty starts from the extrapolated path. The Hessian is kept in swept form, so that a feature
enters or leaves in O(p^2), and it is rebuilt only when the steps stop converging quickly.
Row 0 of `design` is the intercept's column of ones, and is not penalised.
"""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import summing_kernel

MAX_STEPS = 200
# Added to the Hessian's diagonal so that collinear features stay solvable. It moves no solution.
DAMPING = 1e-9
# A step that leaves more than this share of the error has a stale Hessian.
SLOW_CONVERGENCE = 0.1
ROUNDING = 1e-13


@summing_kernel
def solve_path(design: Floats, outcome: Floats, penalties: Floats, tolerance: float, path: Floats) -> None:
    """Fill `path` (penalty x coefficient), whose first row comes in holding the null model."""
    size, count = design.shape
    scratch = np.zeros((8, size))
    beta, accepted, gradient, signs, pull, move = (
        scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5]
    )  # fmt: skip
    weights, work = np.zeros(count), np.zeros(count)
    swept = np.zeros((size, size))
    beta[0] = path[0, 0]
    stale = True
    for index in range(len(penalties)):
        penalty = penalties[index]
        least_objective = last_error = math.inf
        for j in range(size if index > 1 else 0):
            guess = 2 * beta[j] - path[index - 2, j]
            if guess * beta[j] > 0:
                beta[j] = guess
        for _ in range(MAX_STEPS):
            objective = _evaluate(design, outcome, beta, gradient, weights, work)
            error = abs(gradient[0])
            for j in range(1, size):
                objective += penalty * abs(beta[j])
                if beta[j] == 0:
                    error = max(error, abs(gradient[j]) - penalty)
                else:
                    error = max(error, abs(gradient[j] - math.copysign(penalty, beta[j])))
            if objective > least_objective + ROUNDING:
                for j in range(size):
                    beta[j] = (beta[j] + accepted[j]) / 2
                stale = True
                continue
            if stale or error > SLOW_CONVERGENCE * last_error:
                _rebuild(design, weights, beta, signs, swept, work)
            stale, least_objective, last_error = False, objective, error
            for j in range(size):
                accepted[j] = beta[j]
            _newton_step(swept, signs, gradient, penalty, beta, pull, move)
            if error < tolerance * penalty:
                break
        for j in range(size):
            path[index, j] = beta[j]


@summing_kernel
def _evaluate(
    design: Floats, outcome: Floats, beta: Floats, gradient: Floats, weights: Floats, work: Floats
) -> float:
    """The mean negative log-likelihood; also fills the log-likelihood's gradient and the row weights."""
    size, count = design.shape
    for i in range(count):
        work[i] = beta[0]
    for j in range(1, size):
        coefficient = beta[j]
        if coefficient != 0:
            for i in range(count):
                work[i] += coefficient * design[j, i]
    loss, product = 0.0, 1.0
    for i in range(count):
        weights[i] = math.exp(-abs(work[i]))
        # One logarithm of a product costs far less than one for each row.
        product *= 1 + weights[i]
        if product > 1e200:
            loss, product = loss + math.log(product), 1.0
    for i in range(count):
        score, larger = work[i], 1 / (1 + weights[i])
        smaller = weights[i] * larger
        loss += (score if score > 0 else 0.0) - outcome[i] * score
        work[i] = outcome[i] - (larger if score > 0 else smaller)
        weights[i] = larger * smaller
    for j in range(size):
        total = 0.0
        for i in range(count):
            total += design[j, i] * work[i]
        gradient[j] = total / count
    return (loss + math.log(product)) / count


@summing_kernel
def _rebuild(
    design: Floats, weights: Floats, beta: Floats, signs: Floats, swept: Floats, work: Floats
) -> None:
    """Compute the Hessian afresh, and sweep it on the intercept and the non-zero coefficients."""
    size, count = design.shape
    for j in range(size):
        for i in range(count):
            work[i] = weights[i] * design[j, i]
        for k in range(j + 1):
            total = 0.0
            for i in range(count):
                total += work[i] * design[k, i]
            swept[j, k] = swept[k, j] = total / count
        swept[j, j] += DAMPING
    for j in range(size):
        signs[j] = 0.0 if j == 0 or beta[j] == 0 else math.copysign(1.0, beta[j])
        if j == 0 or beta[j] != 0:
            _sweep(swept, j)


@summing_kernel
def _sweep(swept: Floats, pivot: int) -> None:
    """Move a coefficient into the active set, or out of it.

    Where rows and columns are active, the matrix holds minus the Hessian's inverse.
    """
    size = len(swept)
    inverse = 1 / swept[pivot, pivot]
    for j in range(size):
        if j != pivot:
            entry = swept[j, pivot]
            for k in range(size):
                swept[j, k] -= entry * inverse * swept[pivot, k]
            swept[j, pivot] = entry * abs(inverse)
    for k in range(size):
        swept[pivot, k] *= abs(inverse)
    swept[pivot, pivot] = -inverse


@summing_kernel
def _newton_step(
    swept: Floats, signs: Floats, gradient: Floats, penalty: float, beta: Floats, pull: Floats, move: Floats
) -> None:
    """Minimise the penalised quadratic model exactly, dropping and adding features on the way."""
    size = len(beta)
    for _ in range(4 * size):
        for j in range(size):
            pull[j] = gradient[j] - penalty * signs[j] if j == 0 or signs[j] != 0 else 0.0
        length, leaving = 1.0, 0
        for j in range(size):
            total = 0.0
            for k in range(size):
                total -= swept[j, k] * pull[k]
            move[j] = total
            if total * signs[j] < 0 and -beta[j] / total < length:
                length, leaving = -beta[j] / total, j
        strongest, entering = penalty * (1 + 1e-10), 0
        for j in range(size):
            if j == 0 or signs[j] != 0:
                beta[j] += length * move[j]
                gradient[j] -= length * pull[j]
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
        _sweep(swept, leaving if leaving else entering)
