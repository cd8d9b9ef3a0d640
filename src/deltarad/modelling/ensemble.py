"""The ensemble learner: an average of many linear scores."""

import numpy as np
from sklearn.linear_model import RidgeCV

from deltarad.arrays import Floats
from deltarad.cohort.target import Survival, Target, events_of
from deltarad.modelling.cox import log_partial_likelihood
from deltarad.modelling.elimination import with_intercept
from deltarad.modelling.lasso import (
    FOLD_TOLERANCE,
    as_response,
    lasso_path,
    penalty_grid,
)
from deltarad.modelling.learnt import Learnt
from deltarad.modelling.logistic import fit_logistic
from deltarad.modelling.mrmr import rank_by_mrmr
from deltarad.modelling.ranks import learn_knots, ranked
from deltarad.settings.study import SignatureSettings

BOOTSTRAPS = 40
_RIDGE_PENALTIES = np.logspace(-2, 1, 13)  # times the features' total variance, for each patient
# A score that the data gives no support still orders the patients, but barely moves their probability.
_LEAST_SLOPE = 0.05


def learn_ensemble(
    features: Floats, target: Target, settings: SignatureSettings, random: np.random.Generator
) -> Learnt:
    """On ranks, half a bag of mRMR-LASSO fits and half a ridge fit, then calibrated on held-out scores."""
    knots = learn_knots(features)
    ranks = ranked(features, knots)
    middle = ranks.mean(axis=0)
    ranks -= middle
    bagged, from_bag, shares = _bag(ranks, target, settings, random)
    coefficients, held_out = np.zeros(len(middle)), np.zeros(len(ranks))
    for own, scores in ((bagged, from_bag), _ridge(ranks, as_response(target))):
        if (spread := (ranks @ own).std()) > 0:
            coefficients, held_out = coefficients + own / spread / 2, held_out + scores / spread / 2
    slope = _LEAST_SLOPE
    if np.ptp(held_out):
        slope = max(slope, fit_logistic(with_intercept([held_out], len(ranks)), target).coefficients[1])
    level = fit_logistic(np.ones((len(ranks), 1)), target, offset=slope * held_out).coefficients[0]
    order = np.argsort(-np.abs(coefficients), kind="stable")[: np.count_nonzero(coefficients)]
    intercept = float(level - slope * coefficients @ middle)
    selected = np.flatnonzero(shares >= 0.5)
    return Learnt(intercept, slope * coefficients, order, selected, None, knots, level + slope * held_out)


def _bag(
    ranks: Floats, target: Target, settings: SignatureSettings, random: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """At the penalty with the least out-of-bag deviance: the mean fit, its out-of-bag scores, and how often
    each feature was kept.
    """
    count, response, events = len(ranks), as_response(target), events_of(target)
    penalties = penalty_grid(np.ascontiguousarray(ranks.T), response)[::2]
    sums, kept = np.zeros((2, len(penalties), ranks.shape[1]))
    scores, times_out = np.zeros((count, len(penalties))), np.zeros(count)
    for _ in range(BOOTSTRAPS):
        rows = np.concatenate([random.choice(np.flatnonzero(side), side.sum()) for side in (events, ~events)])
        columns = rank_by_mrmr(ranks[rows], response[rows], settings.mrmr_features)
        path = lasso_path(np.ascontiguousarray(ranks[:, columns].T), target, rows, penalties, FOLD_TOLERANCE)[
            :, 1:
        ]
        sums[:, columns] += path / BOOTSTRAPS
        kept[:, columns] += (path != 0) / BOOTSTRAPS
        is_out = np.bincount(rows, minlength=count) == 0
        scores[is_out] += ranks[np.ix_(is_out, columns)] @ path.T
        times_out += is_out
    scores /= np.maximum(times_out, 1)[:, None]
    if isinstance(target, Survival):
        losses = -log_partial_likelihood(scores, target)
    else:
        log_odds = scores + np.log(events.mean() / (1 - events.mean()))
        losses = np.logaddexp(0, log_odds).sum(axis=0) - events @ log_odds
    best = int(losses.argmin())
    return sums[best], scores[:, best], kept[best]


def _ridge(ranks: Floats, response: Floats) -> tuple[Floats, Floats]:
    """Least squares, whose leave-one-out scores have a closed form."""
    total = (ranks**2).sum() / len(ranks)
    if not total:
        return np.zeros(ranks.shape[1]), np.zeros(len(ranks))
    penalties = _RIDGE_PENALTIES * total
    ridge = RidgeCV(penalties, fit_intercept=False, scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit(ranks, response - response.mean())
    return ridge.coef_, ridge.cv_results_[:, np.abs(penalties - ridge.alpha_).argmin()]
