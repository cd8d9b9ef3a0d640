"""One model's performance in training, in the test set and out of fold."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Survival, Target, events_of
from deltarad.evaluation.drivers import Drivers, drivers_of
from deltarad.evaluation.resampling import OutOfFold, corrected_auc, risk_threshold
from deltarad.evaluation.statistics.calibration import Calibration, calibration
from deltarad.evaluation.statistics.classification import Classification, classification
from deltarad.evaluation.statistics.coefficients import Coefficient, coefficient_table
from deltarad.evaluation.statistics.decision_curves import net_benefit
from deltarad.evaluation.statistics.discrimination import with_interval
from deltarad.evaluation.statistics.horizon_roc import auc_at_horizon, roc_at_horizon
from deltarad.evaluation.statistics.intervals import Auc
from deltarad.evaluation.statistics.roc import RocCurve, roc_curve
from deltarad.modelling.formula import Formula, Scores
from deltarad.modelling.nomogram import Nomogram, build_nomogram
from deltarad.modelling.plans import Kind, Plan
from deltarad.modelling.trainer import Fitted
from deltarad.record import Record
from deltarad.settings.study import ValidationSettings


@dataclass(frozen=True)
class Applied:
    """A fitted model, with its scores for every patient of the study."""

    fitted: Fitted
    rows: Bools
    """The patients that it was fitted on."""
    scores: Scores
    threshold: float

    @classmethod
    def of(cls, fitted: Fitted, rows: Bools, table: LesionTable, target: Target) -> "Applied":
        scores = fitted.formula.score(table)
        return cls(fitted, rows, scores, risk_threshold(target[rows], scores.probability[rows]))


@dataclass(frozen=True)
class Trial:
    """A model with its predictions. Every array has one entry for each patient of the study."""

    plan: Plan
    target: Target
    split: Applied
    """Fitted on the training set, to be judged on the test set."""
    saved: Applied
    test: Bools
    development: Bools
    """The patients of the cross-validation: all but those of the user's own test set."""
    out_of_fold: OutOfFold

    @property
    def outcome(self) -> Bools:
        return events_of(self.target)

    @property
    def train(self) -> Bools:
        return self.split.rows

    @property
    def patients(self) -> Bools:
        return self.train | self.test

    def cross_validated(self, validation: ValidationSettings) -> Auc:
        """The mean AUC over folds. If all are perfect, the number of patients sets the interval."""
        found, rows = corrected_auc(self.out_of_fold.fold_aucs, validation), self.development
        if found.low < 1:
            return found
        pooled = with_interval(self.target[rows], self.out_of_fold.probabilities[:, rows])
        return found.model_copy(update={"low": pooled.low})


class SetDetails(Record):
    """For survival all of it is at the horizon."""

    at_threshold: Classification | None
    """None for survival."""
    roc: RocCurve | None
    """None if too few patients have the event by the horizon, or reach it."""
    auc_at_horizon: Auc | None = None
    calibration: Calibration
    net_benefit: list[float]
    """At threshold probabilities of 0.01, 0.02 and so on to 0.99."""
    net_benefit_treating_all: list[float]

    @classmethod
    def of(
        cls, target: Target, probabilities: Floats, called: Bools, *, held_out: bool = True
    ) -> "SetDetails":
        """`probabilities` has a row for each repeat of a cross-validation, or just one."""
        probability = probabilities.mean(axis=0)
        return cls(
            at_threshold=None if isinstance(target, Survival) else classification(target, called),
            roc=roc_at_horizon(target, probability)
            if isinstance(target, Survival)
            else roc_curve(target, probability),
            auc_at_horizon=auc_at_horizon(target, probabilities) if isinstance(target, Survival) else None,
            calibration=calibration(target, probability, held_out=held_out),
            net_benefit=net_benefit(target, probability),
            net_benefit_treating_all=net_benefit(target, np.ones(len(target))),
        )

    @property
    def patients(self) -> int:
        return sum(group.observed.of for group in self.calibration.groups)


class ModelResult(Record):
    """`train`, `test` and their details are of the model fitted on the training set.

    `features`, `factors`, `threshold` and all from `formula` on are of the saved model.
    """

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
    training_set_threshold: float | None = None
    details: dict[str, SetDetails]
    """For `train`, `test` and `out_of_fold`."""
    formula: Formula
    is_firth: bool
    coefficients: list[Coefficient]
    nomogram: Nomogram | None
    drivers: Drivers | None = None
    """Of a dense Radscore."""


def summarise(trial: Trial, validation: ValidationSettings) -> ModelResult:
    target, probability, saved = trial.target, trial.split.scores.probability, trial.saved.fitted
    formula, regression = saved.formula, saved.regression
    called, out_of_fold = probability >= trial.split.threshold, trial.out_of_fold
    sets = {
        "train": (trial.train, probability[None], called),
        "test": (trial.test, probability[None], called),
        "out_of_fold": (trial.development, out_of_fold.probabilities, out_of_fold.called),
    }
    return ModelResult(
        kind=trial.plan.kind,
        patients=int(trial.patients.sum()),
        events=int(trial.outcome[trial.patients].sum()),
        features=formula.features,
        factors=[term.factor for term in formula.factor_terms],
        train=with_interval(target[trial.train], probability[trial.train]),
        test=with_interval(target[trial.test], probability[trial.test]),
        cross_validated=trial.cross_validated(validation),
        fold_aucs=out_of_fold.fold_aucs.tolist(),
        threshold=trial.saved.threshold,
        training_set_threshold=trial.split.threshold,
        details={
            name: SetDetails.of(target[rows], predicted[:, rows], calls[rows], held_out=name != "train")
            for name, (rows, predicted, calls) in sets.items()
        },
        formula=formula,
        is_firth=regression is not None and regression.fit.is_firth,
        coefficients=coefficient_table(regression) if regression else [],
        nomogram=build_nomogram(formula.intercept, saved.blocks, formula.link),
        drivers=drivers_of(saved),
    )
