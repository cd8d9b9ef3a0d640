"""The caller's own scikit-learn classifier, on the headline's features, split and folds."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline

from deltarad.arrays import Bools, Floats, Ints
from deltarad.cohort.cohort import Cohort
from deltarad.cohort.lesion_table import LesionTable
from deltarad.errors import InputError
from deltarad.evaluation.discrimination import with_interval
from deltarad.evaluation.intervals import Auc, Difference
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.resampling import corrected_auc, corrected_difference, repeated_folds
from deltarad.evaluation.roc import area_under_curve
from deltarad.modelling.preparation import Preparation
from deltarad.record import Record
from deltarad.settings.study import Settings


class ClassifierResult(Record):
    name: str
    test: Auc
    cross_validated: Auc
    fold_aucs: list[float]
    against: dict[str, Difference]


def check_classifier(classifier: Any) -> None:
    if isinstance(classifier, type) or not (
        hasattr(classifier, "__sklearn_tags__") and is_classifier(classifier)
    ):
        raise InputError(f"{classifier!r} is not a scikit-learn classifier. Give one such as SVC().")


def validate_classifier(
    classifier: Any, cohort: Cohort, rivals: Mapping[str, Trial], settings: Settings, executor: Executor
) -> ClassifierResult:
    """The first of `rivals` is the headline."""
    headline, outcome = next(iter(rivals.values())), cohort.patients.outcome
    if outcome.survival:
        raise InputError("A classifier needs an outcome with two values, and this study's is survival.")
    seeds = {
        key: settings.seed
        for key, value in classifier.get_params().items()
        if key.endswith("random_state") and value is None
    }
    model = make_pipeline(
        Preparation(headline.plan.timing, headline.plan.approach, settings),
        clone(classifier).set_params(**seeds),
    )
    rows, folds = headline.patients, settings.validation.folds
    table, happened = cohort.lesions[rows], outcome.happened[rows]
    repeats = [own[rows] for own in repeated_folds(cohort.lesions, outcome, settings)]
    aucs = np.concatenate(list(executor.map(partial(_fold_aucs, model, table, happened), repeats)))
    return ClassifierResult(
        name=type(classifier).__name__,
        test=with_interval(
            happened[headline.test[rows]], _scores(model, table, happened, headline.test[rows])
        ),
        cross_validated=corrected_auc(aucs, folds),
        fold_aucs=aucs.tolist(),
        against={
            name: corrected_difference(aucs - one.out_of_fold.fold_aucs, folds)
            for name, one in rivals.items()
        },
    )


def _fold_aucs(model: Any, table: LesionTable, outcome: Bools, folds: Ints) -> list[float]:
    return [
        area_under_curve(outcome[rows], _scores(model, table, outcome, rows))
        for rows in folds == np.unique(folds)[:, None]
    ]


def _scores(model: Any, table: LesionTable, outcome: Bools, held_out: Bools) -> Floats:
    fitted = clone(model).fit(table[~held_out], outcome[~held_out].astype(int))
    if hasattr(fitted, "predict_proba"):
        return np.asarray(fitted.predict_proba(table[held_out])[:, 1])
    return np.asarray(
        (fitted.decision_function if hasattr(fitted, "decision_function") else fitted.predict)(
            table[held_out]
        )
    )
