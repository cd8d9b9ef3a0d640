"""The cumulative/dynamic ROC curve: those with the event by the horizon against those still free of it.

Cases are weighted for censoring, and the variance is that of the influence function (Blanche et al. 2013).
The controls all have the same weight, which cancels.
"""

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.outcome import Survival
from deltarad.evaluation.statistics.censoring import (
    cases_and_controls,
    censoring_weights,
    pull_through_weights,
)
from deltarad.evaluation.statistics.intervals import Z_95, Auc, between_repeats, bounded_auc
from deltarad.evaluation.statistics.roc import RocCurve

LEAST_OF_EACH = 2


def auc_at_horizon(survival: Survival, scores: Floats) -> Auc | None:
    """The time-dependent AUC. Several rows of `scores` are repeats, and are pooled by Rubin's rules."""
    sides = _sides(survival)
    if sides is None:
        return None
    values, variances = np.transpose(
        [_auc_and_variance(survival, repeat, *sides) for repeat in np.atleast_2d(scores)]
    )
    return bounded_auc(min(values.mean(), 1.0), Z_95 * np.sqrt(variances.mean() + between_repeats(values)))


def roc_at_horizon(survival: Survival, scores: Floats) -> RocCurve | None:
    sides = _sides(survival)
    if sides is None:
        return None
    rank = np.unique(scores, return_inverse=True)[1]
    missed, cleared = (np.append(0, np.bincount(rank, side).cumsum()) for side in sides)
    # A score that only patients lost before the horizon have adds no point.
    moved = np.append(True, np.diff(missed + cleared) > 0)
    return RocCurve(
        false_positive_rate=(1 - cleared[moved] / cleared[-1]).tolist(),
        sensitivity=(1 - missed[moved] / missed[-1]).tolist(),
    )


def _sides(survival: Survival) -> tuple[Floats, Floats] | None:
    """Each patient's share of the cases, and of the controls."""
    cases, controls = cases_and_controls(survival)
    if min(cases.sum(), controls.sum()) < LEAST_OF_EACH:
        return None
    weights = cases * censoring_weights(survival)
    return weights / weights.sum(), controls / controls.sum()


def _auc_and_variance(
    survival: Survival, scores: Floats, cases: Floats, controls: Floats
) -> tuple[float, float]:
    rank = np.unique(scores, return_inverse=True)[1]

    def share_below(side: Floats) -> Floats:
        tied = np.bincount(rank, side)
        return np.asarray((tied.cumsum() - tied / 2)[rank])

    outranked = share_below(controls)
    auc = float(cases @ outranked)
    of_cases = cases * (outranked - auc)
    pull = of_cases + controls * (1 - share_below(cases) - auc) + pull_through_weights(survival, of_cases)
    return auc, float(len(pull) * pull.var(ddof=1))
