"""The caller's own scikit-learn classifier, on the headline's inputs, split and folds."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.cohort import Cohort
from deltarad.cohort.lesion_table import LesionTable
from deltarad.errors import InputError
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.resampling import corrected_auc, corrected_difference, study_folds
from deltarad.evaluation.statistics.discrimination import with_interval
from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.evaluation.statistics.roc import area_under_curve
from deltarad.modelling.formula import Formula
from deltarad.modelling.plans import Plan
from deltarad.modelling.preprocessing.reliability import unreliable_features
from deltarad.modelling.regression.fitting import varying
from deltarad.modelling.terms import term_columns
from deltarad.modelling.trainer import Trainer
from deltarad.record import Record
from deltarad.settings.study import Settings


class ClassifierResult(Record):
    name: str
    test: Auc
    cross_validated: Auc
    fold_aucs: list[float]
    against: dict[str, Difference]


def check_classifier(classifier: Any) -> None:
    from sklearn.base import is_classifier  # slow to import, and few runs have a classifier

    if isinstance(classifier, type) or not (
        hasattr(classifier, "__sklearn_tags__") and is_classifier(classifier)
    ):
        raise InputError(f"{classifier!r} is not a scikit-learn classifier. Give one such as SVC().")


def validate_classifier(
    classifier: Any, cohort: Cohort, rivals: Mapping[str, Trial], settings: Settings, executor: Executor
) -> ClassifierResult:
    """Validate the classifier, and compare it with `rivals`, the first of which is the headline."""
    from sklearn.base import clone

    headline, outcome = next(iter(rivals.values())), cohort.patients.outcome
    if outcome.survival:
        raise InputError("A classifier needs an outcome with two values, and this study's is survival.")
    seeds = {
        key: settings.seed
        for key, value in classifier.get_params().items()
        if key.endswith("random_state") and value is None
    }
    model, folds = clone(classifier).set_params(**seeds), settings.validation.folds
    score = partial(_scores, model, headline.plan, cohort.lesions, outcome.happened, settings)
    rows = headline.development
    held_out = [rows & (own == fold) for own in study_folds(cohort, settings) for fold in range(folds)]
    scores = executor.map(score, [rows & ~fold for fold in held_out], held_out, chunksize=folds)
    aucs = np.array(list(map(area_under_curve, (outcome.happened[fold] for fold in held_out), scores)))
    return ClassifierResult(
        name=type(classifier).__name__,
        test=with_interval(outcome.happened[headline.test], score(headline.train, headline.test)),
        cross_validated=corrected_auc(aucs, settings.validation),
        fold_aucs=aucs.tolist(),
        against={
            name: corrected_difference(aucs - one.out_of_fold.fold_aucs, settings.validation)
            for name, one in rivals.items()
        },
    )


def _scores(
    model: Any,
    plan: Plan,
    table: LesionTable,
    outcome: Bools,
    settings: Settings,
    training: Bools,
    held_out: Bools,
) -> Floats:
    """Fit the classifier to the prepared features and the headline's other terms, and score `held_out`."""
    from sklearn.base import clone

    seen, new = table[training], table[held_out]
    unreliable = unreliable_features(seen, settings.reliability.least_icc)
    trainer = Trainer(seen, plan.timing, outcome[training], settings, unreliable)
    inputs, new_inputs = [trainer.features.values], [trainer.features.of_others(new)]
    for block in varying(trainer.terms(plan)):
        alone = Formula(
            timing=plan.timing, approach=plan.approach, signature=None, intercept=0, terms=(block.term,)
        )
        mean, spread = block.columns.mean(axis=0), block.columns.std(axis=0)
        inputs.append((block.columns - mean) / spread)
        new_inputs.append((term_columns(block.term, alone.term_values(new)[0]) - mean) / spread)
    fitted, rows = clone(model).fit(np.hstack(inputs), outcome[training].astype(int)), np.hstack(new_inputs)
    if hasattr(fitted, "predict_proba"):
        return np.asarray(fitted.predict_proba(rows)[:, 1])
    return np.asarray(
        (fitted.decision_function if hasattr(fitted, "decision_function") else fitted.predict)(rows)
    )
