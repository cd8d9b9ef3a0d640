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
    """A radiomic signature for two outcomes, as a scikit-learn classifier.

    `fit(X, y)` takes an array or a DataFrame with a row for each patient and a column for each feature. It
    imputes missing and infinite values by their column's median, clips outliers, and learns a weighted sum.
    Every step is learnt in `fit`, so the estimator can go into any cross-validation without a leak.

    `decision_function(X)` is the Radscore: the log odds of the second of `classes_`. `predict_proba(X)` gives
    the probability of each class, and `predict(X)` the likelier class.

    It sees only the columns that you give it. `run` and `fit` also compute changes between visits, harmonise
    centres, and allow for size and the clinical factors.

    Parameters:
        learner: `"ensemble"` weights every feature's rank among the training patients. `"lasso"` is the
            paper's method: mRMR, and then a cross-validated LASSO on the features' own scales. If the LASSO
            keeps no feature, all Radscores are equal.
        clip_outliers: Whether to clip each column at three interquartile ranges beyond its quartiles.
        mrmr_features: For `"lasso"`, how many columns mRMR keeps, from 1 to 200.
        folds: The number of folds that choose the LASSO's penalty, from 3 to 100.
        penalty: `"min"` takes the LASSO's penalty with the lowest deviance. `"1se"` takes the largest within
            one standard error of that, which keeps fewer features.
        unclipped: The positions of columns that are never clipped.
        random_state: The seed of the folds. With `None`, they differ from one fit to the next.

    Attributes:
        classes_: The two outcomes, sorted.
        coef_: The weights, of shape (1, features). The ensemble's apply to ranks from 0 to 1, and the
            LASSO's to the imputed and clipped values.
        intercept_: The Radscore's constant, of shape (1,).
        candidates_: Positions of columns: for the ensemble, those with a weight, by how much they drive the
            Radscore; for the LASSO, those that mRMR kept, in its order.
        limits_: Three arrays with a value for each column: `missing` is imputed, and `low` and `high` are
            the clipping limits.
        knots_: Each column's values at every fifth percentile, of shape (features, 21). A rank is
            interpolated between them. `None` for the LASSO.
        lasso_: The LASSO's `penalties`, and for each its cross-validated `deviance` and its row of `path`:
            the intercept, and the coefficients of `candidates_`. `None` for the ensemble.
        n_features_in_: The number of columns in `fit`.
        feature_names_in_: Their names, if `fit` was given a DataFrame.

    Raises:
        ValueError: In `fit`, if `y` does not have exactly two classes, or a parameter is out of range.

    Examples:
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.model_selection import cross_val_score
        >>> X, y = make_classification(150, 400, n_informative=5, random_state=0)
        >>> aucs = cross_val_score(deltarad.RadiomicsSignature(), X, y, scoring="roc_auc")

        Fit the paper's signature, list the columns that it kept, and score new patients:

        >>> signature = deltarad.RadiomicsSignature(learner="lasso").fit(X[:100], y[:100])
        >>> kept = signature.coef_[0].nonzero()[0]
        >>> signature.decision_function(X[100:]).shape
        (50,)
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
