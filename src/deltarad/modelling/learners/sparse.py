"""The paper's learner: mRMR, and then the cross-validated LASSO."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.outcome import Survival, Target, events_of
from deltarad.modelling.learners.learnt import Learnt
from deltarad.modelling.learners.mrmr import rank_by_mrmr
from deltarad.modelling.regression.cox import log_hazard_at_horizon
from deltarad.modelling.regression.folds import stratified_folds
from deltarad.modelling.regression.lasso import as_response, cross_validate_lasso
from deltarad.settings.study import SignatureSettings


def learn_sparse(
    features: Floats,
    target: Target,
    settings: SignatureSettings,
    seed: int | None,
    *,
    whole_path: bool = True,
) -> Learnt:
    """Keep features by mRMR, and fit the LASSO to them. `whole_path` is needed only to show the path."""
    candidates = rank_by_mrmr(features, as_response(target), settings.mrmr_features)
    folds = stratified_folds(events_of(target).astype(np.intp), settings.folds, np.random.default_rng(seed))
    lasso = cross_validate_lasso(features[:, candidates], target, folds, whole_path=whole_path)
    chosen, coefficients = lasso.path[lasso.index_of(settings.penalty)], np.zeros(features.shape[1])
    coefficients[candidates] = chosen[1:]
    intercept = (
        log_hazard_at_horizon(features @ coefficients, target) if isinstance(target, Survival) else chosen[0]
    )
    return Learnt(float(intercept), coefficients, candidates, candidates[chosen[1:] != 0], lasso)
