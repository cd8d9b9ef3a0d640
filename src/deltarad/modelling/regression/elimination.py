"""Backward elimination, as R's `step` does it: a factor's levels stay or leave together."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from deltarad.arrays import Bools, Floats
from deltarad.cohort.outcome import Target
from deltarad.modelling.regression.linear_algebra import independent_columns
from deltarad.modelling.regression.logistic import maximum_likelihood
from deltarad.settings.study import Criterion

SIGNIFICANCE = 0.05
# The deviance is quadratic at its minimum, so it is exact long before the coefficients are.
DEVIANCE_SETTLED = 1e-4


class _Fit(NamedTuple):
    deviance: float
    rank: int
    coefficients: Floats


def with_intercept(blocks: Sequence[Floats], rows: int) -> Floats:
    """The design matrix of these columns, after one of ones. Each column is adjacent in memory."""
    return np.vstack([np.ones(rows), *(block.T for block in blocks)]).T


def eliminate(
    blocks: Sequence[Floats], outcome: Target, criterion: Criterion, *, forced: Collection[int] = ()
) -> list[int]:
    """The positions of the blocks of columns that stay in the model."""
    full = with_intercept(blocks, len(outcome))
    owners = np.repeat(np.arange(-1, len(blocks)), [1, *(block.shape[1] for block in blocks)])
    any_aliased = not independent_columns(full).all()

    def fit_of(kept: list[int], start: Floats) -> _Fit:
        used = np.array([owner < 0 or owner in kept for owner in owners.tolist()])
        if any_aliased:
            used[used] = independent_columns(full[:, used])
        found = maximum_likelihood(full[:, used], outcome, start=start[used], settled=DEVIANCE_SETTLED)
        coefficients = np.zeros_like(start)
        # A separated fit is far out on a flat likelihood, which is no place to start another from.
        coefficients[used] = found.coefficients if found.converged else 0
        return _Fit(-2 * found.log_likelihood, int(used.sum()), coefficients)

    kept = list(range(len(blocks)))
    current = fit_of(kept, np.zeros(len(owners)))
    while free := [block for block in kept if block not in forced]:
        without = {
            block: fit_of(
                [other for other in kept if other != block], _start_without(owners == block, current, full)
            )
            for block in free
        }
        gains = {
            block: gain_without(
                max(fit.deviance - current.deviance, 0), current.rank - fit.rank, len(outcome), criterion
            )
            for block, fit in without.items()
        }
        # Of terms that say the same, the later one leaves.
        leaving = max(reversed(free), key=gains.__getitem__)
        if gains[leaving] < 0:
            break
        kept.remove(leaving)
        current = without[leaving]
    return kept


def _start_without(dropped: Bools, current: _Fit, full: Floats) -> Floats:
    """The current coefficients, with the dropped columns' mean effect moved into the intercept."""
    start = current.coefficients.copy()
    start[0] += (full[:, dropped] @ start[dropped]).mean()
    return start


def gain_without(deviance_rise: float, degrees: int, rows: int, criterion: Criterion) -> float:
    """How much better the model is without a term; negative if the term should stay."""
    if degrees == 0:
        return np.inf
    if criterion == "p":
        return float(chdtrc(degrees, deviance_rise)) - SIGNIFICANCE
    return degrees * (2.0 if criterion == "aic" else float(np.log(rows))) - deviance_rise
