"""One model's performance in training, in the test set and out of fold."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Bools
from deltarad.cohort.target import Survival, Target, events_of
from deltarad.evaluation.calibration import Calibration, calibration
from deltarad.evaluation.classification import Classification, classification
from deltarad.evaluation.coefficients import Coefficient, coefficient_table
from deltarad.evaluation.decision import net_benefit
from deltarad.evaluation.discrimination import with_interval
from deltarad.evaluation.intervals import Auc
from deltarad.evaluation.resampling import OutOfFold, corrected_auc, risk_threshold
from deltarad.evaluation.roc import RocCurve, roc_curve
from deltarad.modelling.formula import Formula, Scores
from deltarad.modelling.nomogram import Nomogram, build_nomogram
from deltarad.modelling.plans import Kind, Plan
from deltarad.modelling.training import Fitted
from deltarad.record import Record


@dataclass(frozen=True)
class Trial:
    """A model with its predictions. Every array has one entry for each patient of the study."""

    plan: Plan
    fitted: Fitted
    target: Target
    train: Bools
    test: Bools
    scores: Scores
    out_of_fold: OutOfFold

    @property
    def outcome(self) -> Bools:
        return events_of(self.target)

    @property
    def patients(self) -> Bools:
        return self.train | self.test

    @property
    def threshold(self) -> float:
        return risk_threshold(self.target[self.train], self.scores.probability[self.train])


class SetDetails(Record):
    at_threshold: Classification
    roc: RocCurve
    calibration: Calibration
    net_benefit: list[float]
    """At threshold probabilities of 0.01, 0.02 and so on to 0.99."""
    net_benefit_treating_all: list[float]


class ModelResult(Record):
    kind: Kind
    patients: int
    events: int
    features: list[str]
    factors: list[str]
    train: Auc
    test: Auc
    cross_validated: Auc
    fold_aucs: list[float]
    threshold: float
    formula: Formula
    is_firth: bool
    coefficients: list[Coefficient]
    nomogram: Nomogram | None
    details: dict[str, SetDetails]
    """For `train`, `test` and `out_of_fold`; none for survival."""


def summarise(trial: Trial, folds: int) -> ModelResult:
    outcome, probability = trial.outcome, trial.scores.probability
    formula, regression = trial.fitted.formula, trial.fitted.regression
    called = probability >= trial.threshold
    sets = {
        "train": (trial.train, probability, called),
        "test": (trial.test, probability, called),
        "out_of_fold": (trial.patients, trial.out_of_fold.probability, trial.out_of_fold.called),
    }
    return ModelResult(
        kind=trial.plan.kind,
        patients=int(trial.patients.sum()),
        events=int(outcome[trial.patients].sum()),
        features=[given.feature for given in formula.feature_inputs],
        factors=[term.factor for term in formula.factor_terms],
        train=with_interval(trial.target[trial.train], probability[trial.train]),
        test=with_interval(trial.target[trial.test], probability[trial.test]),
        cross_validated=corrected_auc(trial.out_of_fold.fold_aucs, folds),
        fold_aucs=trial.out_of_fold.fold_aucs.tolist(),
        threshold=trial.threshold,
        formula=formula,
        is_firth=regression is not None and regression.fit.is_firth,
        coefficients=coefficient_table(regression) if regression else [],
        nomogram=build_nomogram(formula.intercept, trial.fitted.blocks, formula.link),
        details={
            name: SetDetails(
                at_threshold=classification(outcome[rows], calls[rows]),
                roc=roc_curve(outcome[rows], predicted[rows]),
                calibration=calibration(outcome[rows], predicted[rows]),
                net_benefit=net_benefit(outcome[rows], predicted[rows]),
                net_benefit_treating_all=net_benefit(outcome[rows], np.ones(rows.sum())),
            )
            for name, (rows, predicted, calls) in sets.items()
            if not isinstance(trial.target, Survival)
        },
    )
