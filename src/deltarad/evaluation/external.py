"""A stored model put to the test, unchanged, on new patients: the contents of `validation.json`."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from deltarad.arrays import Floats
from deltarad.cohort.acquisition import AcquisitionItem
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Survival, Target, events_of, rarer_count
from deltarad.evaluation.comparisons import LEAST_TO_COMPARE, Verdict, verdict
from deltarad.evaluation.performance import SetDetails
from deltarad.evaluation.results import Exclusion
from deltarad.evaluation.statistics.calibration import Calibration, RiskGroup
from deltarad.evaluation.statistics.classification import Classification, Proportion
from deltarad.evaluation.statistics.decision_curves import net_benefit
from deltarad.evaluation.statistics.discrimination import paired_difference, with_interval
from deltarad.evaluation.statistics.horizon import observed_risk
from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.evaluation.statistics.roc import RocCurve
from deltarad.modelling.card import Comparator, Estimate, Variable
from deltarad.modelling.case_mix import (
    Observed,
    departures,
    describe,
    holds_training_patients,
    observe,
    standardised_difference,
)
from deltarad.modelling.model import Model
from deltarad.modelling.plans import Kind
from deltarad.record import Record


class Validated(Record):
    name: str
    title: str
    kind: Kind
    external: Auc
    cross_validated: Estimate | None
    """In its own study."""
    lead: Difference | None
    """For a comparator: the model's AUC minus its own."""
    threshold: float
    net_benefit: list[float]
    roc: RocCurve | None = None
    """For survival this and the calibration are at the horizon."""
    auc_at_horizon: Auc | None = None
    at_threshold: Classification | None = None
    """None for survival."""
    calibration: Calibration | None = None


class Shift(Record):
    training: Variable
    here: Variable
    standardised_difference: float | None


class ValidatedAtVisit(Record):
    patients: int
    events: int
    verdict: Verdict
    models: list[Validated]


class ExternalValidation(Record):
    format: Literal[1] = 1
    metric: Literal["AUC", "C-index"]
    verdict: Verdict
    holds_training_patients: bool = False
    """If so, its figures are no validation, and it claims nothing."""
    patients: int
    events: int
    observed: Proportion
    expected: float
    """The mean of the probabilities."""
    groups: list[RiskGroup]
    net_benefit_treating_all: list[float]
    models: list[Validated]
    """The model itself, then its comparators."""
    shifts: list[Shift]
    far_outside: list[str]
    acquisition: list[AcquisitionItem]
    left_out: list[Exclusion]
    notes: list[str]
    visit: str | None = None
    """For a model of several follow-ups, the one that all the above is of: the last with patients enough."""
    by_visit: dict[str, ValidatedAtVisit] = Field(default_factory=dict)


def validate_externally(
    model: Model,
    comparators: Sequence[Comparator],
    table: LesionTable,
    target: Target,
    *,
    acquisition: Sequence[AcquisitionItem],
    left_out: dict[str, str],
    notes: list[str],
) -> ExternalValidation:
    """Score new patients with the model and its comparators, and compare them with the training patients."""
    card, probability = model.card, model.formula.score(table).probability
    own = _validated_model(model, target, probability)
    rivals = [_validated_rival(rival, table, target, probability) for rival in comparators]
    training, observed = card.training if card else (), observe(model.formula, table)
    is_apparent = holds_training_patients(training, observed)
    assert own.calibration is not None
    return ExternalValidation(
        metric="C-index" if isinstance(target, Survival) else "AUC",
        verdict=verdict(
            own.external,
            [one.lead for one in rivals if one.lead and not is_apparent],
            is_credible=rarer_count(target) >= LEAST_TO_COMPARE,
        ),
        holds_training_patients=is_apparent,
        patients=len(table),
        events=int(events_of(target).sum()),
        observed=observed_risk(target),
        expected=probability.mean(),
        groups=own.calibration.groups,
        net_benefit_treating_all=net_benefit(target, np.ones(len(table))),
        models=[own, *rivals],
        shifts=list(_shifts(training, observed)),
        far_outside=[
            patient
            for row, patient in enumerate(table.patients)
            if any(departures(model.formula, training, observed, row))
        ],
        acquisition=list(acquisition),
        left_out=[Exclusion(patient=patient, reason=reason) for patient, reason in sorted(left_out.items())],
        notes=notes,
    )


def _validated_model(model: Model, target: Target, probability: Floats) -> Validated:
    card = model.card
    return _validated(
        target,
        probability,
        model.threshold,
        name=model.name,
        title=card.title if card else model.name,
        kind=card.kind if card else "signature",
        cross_validated=card.performance.cross_validated if card else None,
        lead=None,
    )


def _validated_rival(rival: Comparator, table: LesionTable, target: Target, of_model: Floats) -> Validated:
    probability = rival.formula.score(table).probability
    known = rival.model_dump(include={"name", "title", "kind", "cross_validated"})
    return _validated(
        target, probability, rival.threshold, lead=paired_difference(target, of_model, probability), **known
    )


def _shifts(training: Sequence[Variable], observed: Observed) -> Iterator[Shift]:
    """Compare each variable in the new patients with its distribution in training."""
    for before in training:
        values = observed.get((before.kind, before.name))
        if values is not None and (after := describe(before.kind, before.name, before.title, values)):
            yield Shift(
                training=before, here=after, standardised_difference=standardised_difference(before, after)
            )


def _validated(target: Target, probability: Floats, threshold: float, **known: object) -> Validated:
    details = SetDetails.of(target, probability[None], probability >= threshold)
    found = details.model_dump(exclude={"net_benefit_treating_all"})
    found |= {"external": with_interval(target, probability), "threshold": threshold}
    return Validated.model_validate(found | known)
