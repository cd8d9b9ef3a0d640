"""The LASSO's losses: as the solver needs them at each step, and as held-out deviances along a path.

They take one logarithm of a product, which costs far less than one for each patient.
"""

import math

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import summing_kernel
from deltarad.modelling.regression.linear_algebra import exp_of_minus

HELD_OUT_PROBABILITY_FLOOR = 1e-5
# So many factors of at most 2 cannot overflow.
PRODUCT_LENGTH = 992


@summing_kernel
def logistic_loss(events: Floats, share: float, weights: Floats, work: Floats) -> float:
    """The negative log-likelihood. `work` turns from scores to residuals."""
    # A loop of its own lets the long chains of several rows' exponentials overlap.
    for i in range(len(work)):
        weights[i] = exp_of_minus(abs(work[i]))
    loss = 0.0
    for start in range(0, len(work), PRODUCT_LENGTH):
        product = 1.0
        for i in range(max(start, 0), min(start + PRODUCT_LENGTH, len(work))):
            score, odds = work[i], weights[i]
            larger = 1 / (1 + odds)
            product *= 1 + odds
            loss += (score if score > 0 else 0.0) - events[i] * score
            work[i] = (events[i] - (larger if score > 0 else odds * larger)) * share
            weights[i] = odds * larger * larger * share
        loss += math.log(product)
    return loss


@summing_kernel
def cox_loss(events: Floats, times: Floats, share: float, weights: Floats, work: Floats) -> float:
    """The negative log partial likelihood, with Breslow's ties. `work` turns from scores to residuals.

    `times` must descend. The weights are the expected events. They bound the Hessian from above, which is all
    that a step needs.
    """
    count, top, loss = len(times), work[0], 0.0
    for i in range(count):
        top = max(top, work[i])
    for i in range(count):
        loss -= events[i] * (work[i] - top)
        # By way of its fourth root, since a risk set may lie far below the highest score.
        root = exp_of_minus((top - work[i]) / 4)
        weights[i], work[i] = (root * root) * (root * root), 0.0
    loss += _log_risk_sets(events, times, weights, work)
    hazard = 0.0
    for i in range(count - 1, -1, -1):
        hazard += work[i]
        weights[i] *= hazard * share
        work[i] = events[i] * share - weights[i]
    return loss


@summing_kernel
def _log_risk_sets(events: Floats, times: Floats, risks: Floats, steps: Floats) -> float:
    """The sum over events of the log of the total risk. `steps` gets the hazard's step at each time."""
    count, tied = len(times), 0
    total, product, at_risk = 0.0, 1.0, 0.0
    for i in range(count):
        at_risk, tied = at_risk + risks[i], tied + int(events[i])
        if tied and (i + 1 == count or times[i + 1] != times[i]):
            steps[i] = tied / at_risk
            while tied:
                product, tied = product * at_risk, tied - 1
                if not 1e-150 < product < 1e150:
                    total, product = total + math.log(product), 1.0
    return total + math.log(product)


@summing_kernel
def fill_cox_losses(scores: Floats, events: Floats, times: Floats, losses: Floats) -> None:
    """One for each row of `scores`, which is penalty x patient and is overwritten."""
    weights = np.empty(len(times))
    for k in range(len(scores)):
        losses[k] = cox_loss(events, times, 1.0, weights, scores[k])


@summing_kernel
def add_binomial_deviance(scores: Floats, signs: Floats, deviance: Floats) -> None:
    """`scores` is patient x penalty, and `signs` is -1 for an event and 1 otherwise."""
    limit = math.log(1 / HELD_OUT_PROBABILITY_FLOOR - 1)
    for start in range(0, len(scores), PRODUCT_LENGTH):
        products = np.ones(len(deviance))
        for i in range(start, min(start + PRODUCT_LENGTH, len(scores))):
            for k in range(len(deviance)):
                against = signs[i] * scores[i, k]
                size = abs(against) if abs(against) < limit else limit
                products[k] *= 1 + exp_of_minus(size)
                deviance[k] += 2 * size if against > 0 else 0.0
        for k in range(len(deviance)):
            deviance[k] += 2 * math.log(products[k])
