"""Backward elimination, as R's `step` does it: a factor's levels stay or leave together."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from deltarad.arrays import Floats
from deltarad.modelling.logistic import independent_columns, maximum_likelihood
from deltarad.settings.study import Criterion

SIGNIFICANCE = 0.05


def with_intercept(blocks: Sequence[Floats], rows: int) -> Floats:
    return np.column_stack([np.ones(rows), *blocks])


def eliminate(blocks: Sequence[Floats], outcome: Floats, criterion: Criterion) -> list[int]:
    """The positions of the blocks of columns that stay in the model."""
    full = with_intercept(blocks, len(outcome))
    any_aliased = not independent_columns(full).all()

    def deviance_and_rank(kept: list[int]) -> tuple[float, int]:
        design = with_intercept([blocks[position] for position in kept], len(outcome))
        if any_aliased:
            design = design[:, independent_columns(design)]
        return -2 * maximum_likelihood(design, outcome).log_likelihood, design.shape[1]

    kept = list(range(len(blocks)))
    deviance, rank = deviance_and_rank(kept)
    while kept:
        without = {block: deviance_and_rank([other for other in kept if other != block]) for block in kept}
        gains = {
            block: _gain(max(worse - deviance, 0), rank - lower, len(outcome), criterion)
            for block, (worse, lower) in without.items()
        }
        # Of terms that say the same, the later one leaves.
        leaving = max(reversed(kept), key=gains.__getitem__)
        if gains[leaving] < 0:
            break
        kept.remove(leaving)
        deviance, rank = without[leaving]
    return kept


def _gain(deviance_rise: float, degrees: int, rows: int, criterion: Criterion) -> float:
    """How much better the model is without a term; negative if the term should stay."""
    if degrees == 0:
        return np.inf
    if criterion == "p":
        return float(chdtrc(degrees, deviance_rise)) - SIGNIFICANCE
    return degrees * (2.0 if criterion == "aic" else float(np.log(rows))) - deviance_rise
