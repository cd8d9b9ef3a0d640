"""The base model's regression: weak terms leave, and those that stay are shrunk by how weak they are.

Elimination works on the quadratic approximation to the full model's likelihood (Lawless and Singhal 1978). A
term that stays keeps the share 1 - 2k/chi-square of its coefficients, where k is their number, as in the
non-negative garrote (Breiman 1995). That is 0 where AIC would drop the term, so no term enters with a jump.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.cohort.outcome import Target
from deltarad.compiled import kernel
from deltarad.modelling.regression.elimination import gain_without
from deltarad.modelling.regression.fitting import Block, Regression, design_of, regression_of, varying
from deltarad.modelling.regression.linear_algebra import independent_columns
from deltarad.modelling.regression.logistic import (
    LogisticFit,
    maximum_likelihood,
    term_information,
    weak_penalty,
    weakly_penalised,
)
from deltarad.settings.study import Criterion

_LEAST_KEPT_SHARE = 0.01


@dataclass(frozen=True)
class Selection:
    blocks: tuple[Block, ...]
    penalty: Floats
    """The prior precision of each column of the blocks' design matrix."""

    def fit(self, target: Target, added: Block | None = None) -> Regression:
        """Fit the selected terms under their penalties. `added` is an offset: its coefficient is 1."""
        design = design_of(self.blocks, len(target))
        estimable, offset = independent_columns(design), added.columns[:, 0] if added else 0.0
        design, penalty = design[:, estimable], self.penalty[estimable]
        found, is_separated = maximum_likelihood(design, target, offset=offset, penalty=penalty), False
        if not found.converged:
            is_separated, penalty = True, penalty + weak_penalty(design)
            found = maximum_likelihood(design, target, offset=offset, penalty=penalty)
        fit = LogisticFit(design, target, found.coefficients, False, offset=offset, is_ridged=is_separated)
        return regression_of(self.blocks, fit, estimable)


def select(candidates: Sequence[Block], target: Target, criterion: Criterion) -> Selection:
    """Eliminate the weak terms, and give each that stays its penalty."""
    blocks = varying(candidates)
    design = design_of(blocks, len(target))
    owners = np.repeat(np.arange(-1, len(blocks)), [1, *(block.columns.shape[1] for block in blocks)])
    is_forced = np.array([*(block.is_forced for block in blocks), True])[owners]
    # Of columns that say the same, a forced one is the one to keep.
    order = np.argsort(~is_forced, kind="stable")
    used = np.sort(order[independent_columns(design[:, order])])
    staying, penalty = set(owners[used[is_forced[used]]].tolist()), np.zeros(len(owners))
    if free := sorted(set(owners[used].tolist()) - staying):
        wald = _Wald(design[:, used], owners[used[1:]], target)
        for block in wald.eliminate(free, len(target), criterion):
            staying.add(block)
            penalty[used[1:][wald.columns[block]]] = wald.garrote_penalty(block)
    is_kept = np.array([owner in staying for owner in owners.tolist()])
    return Selection(tuple(blocks[at] for at in sorted(staying - {-1})), penalty[is_kept])


class _Wald:
    """The full model's estimates and their covariance, given that the eliminated terms are 0."""

    def __init__(self, design: Floats, owners: Ints, target: Target) -> None:
        """`owners` has the block of each column after the intercept's."""
        estimates = weakly_penalised(design, target).coefficients
        precision = term_information(design, design @ estimates, target) + np.diag(weak_penalty(design)[1:])
        self.estimates, self.covariance = estimates[1:], np.asarray(np.linalg.inv(precision), np.float64)
        self.columns = {block: np.flatnonzero(owners == block) for block in set(owners.tolist())}

    def test(self, block: int) -> tuple[float, int]:
        """The block's chi-square statistic, and its degrees of freedom."""
        own = self.columns[block]
        return _hold_at_zero(self.estimates.copy(), self.covariance.copy(), own), len(own)

    def eliminate(self, blocks: Sequence[int], patients: int, criterion: Criterion) -> list[int]:
        """Drop the weakest of `blocks` while the criterion gains by it, and return the rest."""
        free = list(blocks)
        while free:
            gains = {block: gain_without(*self.test(block), patients, criterion) for block in free}
            leaving = max(reversed(free), key=gains.__getitem__)
            if gains[leaving] < 0:
                break
            free.remove(leaving)
            _hold_at_zero(self.estimates, self.covariance, self.columns[leaving])
        return free

    def garrote_penalty(self, block: int) -> Floats:
        """The prior precisions that shrink the block's coefficients to the share that it keeps."""
        statistic, degrees = self.test(block)
        kept = max(1 - 2 * degrees / statistic, _LEAST_KEPT_SHARE)
        return np.asarray((1 / kept - 1) / self.covariance.diagonal()[self.columns[block]])


@kernel
def _hold_at_zero(estimates: Floats, covariance: Floats, columns: Ints) -> float:
    """Condition both in place on these coefficients being 0, and return the Wald statistic of that."""
    statistic = 0.0
    for pivot in columns:
        statistic += estimates[pivot] * estimates[pivot] / covariance[pivot, pivot]
        for j in range(len(estimates)):
            if j != pivot:
                factor = covariance[j, pivot] / covariance[pivot, pivot]
                estimates[j] -= factor * estimates[pivot]
                for k in range(len(estimates)):
                    covariance[j, k] -= factor * covariance[pivot, k]
    return statistic
