"""The radiomics signature, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from deltarad.arrays import Floats
from deltarad.modelling.learners.ensemble import learn_ensemble
from deltarad.modelling.learners.learnt import Learnt
from deltarad.modelling.learners.sparse import learn_sparse
from deltarad.modelling.preprocessing.imputation import learn_limits
from deltarad.modelling.preprocessing.ranks import learn_knots, ranked
from deltarad.settings.study import Learner, PenaltyRule, SignatureSettings

_STANDARD = SignatureSettings()


class RadiomicsSignature(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Impute and clip the features, and learn a weighted sum of them.

    Every step is learnt in `fit`, so the estimator can go into any cross-validation without a leak.
    `decision_function` is the Radscore: the log-odds of the second of `classes_`.

    After fitting, `coef_` and `intercept_` give the formula, and `limits_` the imputed values and clipping
    limits. The default learner weights every feature's rank, which interpolates between `knots_`, and
    `candidates_` lists the columns by how much they drive it.

    `learner="lasso"` keeps `mrmr_features` by mRMR and fits a cross-validated LASSO on the features' own
    scales. Then `candidates_` has the columns that mRMR kept, and `lasso_` the whole path. No feature may
    survive; all Radscores are then equal.

    Parameters:
        learner: `"ensemble"` or `"lasso"`.
        clip_outliers: Whether to clip each column at limits that are learnt in `fit`.
        mrmr_features: For the LASSO, how many columns mRMR keeps.
        folds: The folds of the cross-validation inside `fit`.
        penalty: For the LASSO, the rule for that choice, as `[signature] penalty` in the settings.
        unclipped: The positions of columns that are never clipped.
        random_state: The seed of those folds.

    Returns:
        An estimator that is not yet fitted.

    Examples:
        >>> signature = deltarad.RadiomicsSignature().fit(features, outcomes)
        >>> radscores = signature.decision_function(new_features)
    """

    def __init__(
        self,
        *,
        learner: Learner = _STANDARD.learner,
        clip_outliers: bool = _STANDARD.clip_outliers,
        mrmr_features: int = _STANDARD.mrmr_features,
        folds: int = _STANDARD.folds,
        penalty: PenaltyRule = _STANDARD.penalty,
        unclipped: tuple[int, ...] = (),
        random_state: int | None = 0,
    ) -> None:
        self.learner = learner
        self.clip_outliers = clip_outliers
        self.mrmr_features = mrmr_features
        self.folds = folds
        self.penalty = penalty
        self.unclipped = unclipped
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        settings = SignatureSettings(
            learner=self.learner, mrmr_features=self.mrmr_features, folds=self.folds, penalty=self.penalty
        )
        features, labels = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=False)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            check_classification_targets(labels)
            raise ValueError(
                f"Only binary classification is supported, but y has {len(self.classes_)} class(es)."
            )
        self.limits_ = learn_limits(features, clip=self.clip_outliers, unclipped=self.unclipped)
        self.knots_ = learn_knots(self.limits_.apply(features)) if self.learner == "ensemble" else None
        inputs, events, seed = self._inputs(features), classes == 1, self.random_state
        self.learnt_: Learnt = (
            learn_sparse(inputs, events, settings, seed)
            if self.knots_ is None
            else learn_ensemble(inputs, events, np.ones((len(events), 1)), settings, seed)
        )
        self.candidates_, self.lasso_ = self.learnt_.candidates, self.learnt_.lasso
        self.intercept_, self.coef_ = np.array([self.learnt_.intercept]), self.learnt_.coefficients[None]
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, ensure_all_finite=False, reset=False)
        return self.learnt_.scores(self._inputs(features))

    def _inputs(self, features: Floats) -> Floats:
        limited = self.limits_.apply(features)
        return limited if self.knots_ is None else ranked(limited, self.knots_)

    def predict_proba(self, X: ArrayLike) -> Floats:
        probability = expit(self.decision_function(X))
        return np.column_stack([1 - probability, probability])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags
