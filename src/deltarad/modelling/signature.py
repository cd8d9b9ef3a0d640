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
from deltarad.modelling.folds import stratified_folds
from deltarad.modelling.lasso import cross_validate_lasso
from deltarad.modelling.limits import learn_limits
from deltarad.modelling.mrmr import rank_by_mrmr
from deltarad.settings.study import PenaltyRule, SignatureSettings

_STANDARD = SignatureSettings()


class RadiomicsSignature(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Impute and clip, keep `mrmr_features` by mRMR, then fit a cross-validated LASSO.

    Every step is learnt in `fit`, so the estimator can go into any cross-validation without a leak.
    `decision_function` is the Radscore: the log-odds of the second of `classes_`.
    `unclipped` lists the positions of columns that are never clipped.

    After fitting, `coef_` and `intercept_` give the formula on the features' own scales,
    `candidates_` the columns that mRMR kept, `lasso_` the whole path and `limits_` the imputed
    values and clipping limits. No feature may survive; all Radscores are then equal.
    """

    def __init__(
        self,
        *,
        clip_outliers: bool = _STANDARD.clip_outliers,
        mrmr_features: int = _STANDARD.mrmr_features,
        folds: int = _STANDARD.folds,
        penalty: PenaltyRule = _STANDARD.penalty,
        unclipped: tuple[int, ...] = (),
        random_state: int | None = 0,
    ) -> None:
        self.clip_outliers = clip_outliers
        self.mrmr_features = mrmr_features
        self.folds = folds
        self.penalty = penalty
        self.unclipped = unclipped
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        SignatureSettings(mrmr_features=self.mrmr_features, folds=self.folds, penalty=self.penalty)
        features, labels = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=False)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            check_classification_targets(labels)
            raise ValueError(
                f"Only binary classification is supported, but y has {len(self.classes_)} class(es)."
            )
        outcome = classes.astype(np.float64)
        self.limits_ = learn_limits(features, clip=self.clip_outliers, unclipped=self.unclipped)
        features = self.limits_.apply(features)
        self.candidates_ = rank_by_mrmr(features, outcome, self.mrmr_features)
        folds = stratified_folds(classes, self.folds, np.random.default_rng(self.random_state))
        self.lasso_ = cross_validate_lasso(features[:, self.candidates_], outcome, folds)
        chosen = self.lasso_.path[self.lasso_.index_of(self.penalty)]
        self.intercept_ = chosen[:1]
        self.coef_ = np.zeros((1, features.shape[1]))
        self.coef_[0, self.candidates_] = chosen[1:]
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, ensure_all_finite=False, reset=False)
        return np.asarray(self.limits_.apply(features) @ self.coef_[0] + self.intercept_)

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
