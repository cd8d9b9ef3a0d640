"""The whole fitting procedure. It is handed training rows, and never sees any others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.pipeline import Pipeline

from deltarad.arrays import Bools, Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable
from deltarad.modelling.aggregation import Approach, Timing, chosen_lesions
from deltarad.modelling.formula import Formula
from deltarad.modelling.limits import Limits, learn_limits
from deltarad.modelling.patient_features import PatientFeatures
from deltarad.modelling.plans import Plan
from deltarad.modelling.regression import Block, Regression, factor_block, fit_regression
from deltarad.modelling.signature import RadiomicsSignature
from deltarad.modelling.terms import FeatureInput, RadscoreTerm, Signature, SizeTerm, Term, term_name
from deltarad.settings.study import Settings


@dataclass(frozen=True)
class FittedSignature:
    stored: Signature
    features: PatientFeatures
    estimator: RadiomicsSignature
    radscores: Floats


@dataclass(frozen=True)
class Fitted:
    formula: Formula
    blocks: tuple[Block, ...]
    signature: FittedSignature | None
    regression: Regression | None


def patients_of(timing: Timing, table: LesionTable) -> Bools:
    return np.ones(len(table), dtype=bool) if timing == "baseline" else table.has_followup


def fit_models(
    plans: Sequence[Plan], table: LesionTable, outcome: Bools, settings: Settings
) -> dict[str, Fitted]:
    signatures: dict[tuple[Timing, Approach], FittedSignature] = {}
    fitted = {}
    for timing in dict.fromkeys(plan.timing for plan in plans):
        rows = patients_of(timing, table)
        patients, events = table[rows], outcome[rows].astype(np.float64)
        for plan in (plan for plan in plans if plan.timing == timing):
            # With one lesion each, LL and TL are the same signature.
            key = (timing, plan.approach if patients.lesion_counts.max() > 1 else "TL")
            if plan.has_signature and key not in signatures:
                signatures[key] = _fit_signature(plan, patients, events, settings)
            signature = signatures[key] if plan.has_signature else None
            fitted[plan.name] = _fit_model(plan, patients, events, signature, settings)
    return fitted


def _fit_model(
    plan: Plan, table: LesionTable, outcome: Floats, signature: FittedSignature | None, settings: Settings
) -> Fitted:
    blocks = [Block(RadscoreTerm(coefficient=1), signature.radscores[:, None])] if signature else []
    regression = None
    if plan.kind != "signature":
        if plan.kind in ("size", "size-combined"):
            blocks += _size_blocks(plan, table, settings)
        blocks += [factor_block(name, table.clinical[name]) for name in plan.factors]
        criterion = (
            None if plan.kind in ("size", "first-response", "centre") else settings.combined.elimination
        )
        regression = _without_misleading_share(fit_regression(blocks, outcome, criterion))
        blocks = list(regression.blocks)
    terms: tuple[Term, ...] = tuple(block.term for block in blocks)
    keeps_radscore = any(isinstance(term, RadscoreTerm) for term in terms)
    formula = Formula(
        timing=plan.timing,
        approach=plan.approach,
        signature=signature.stored if signature and keeps_radscore else None,
        intercept=regression.intercept if regression else 0.0,
        terms=terms,
    )
    return Fitted(formula, tuple(blocks), signature, regression)


def _without_misleading_share(regression: Regression) -> Regression:
    """Drop the vanished share where Firth's fit turns its effect round.

    If the few patients with vanished lesions all responded, the share separates them, and Firth's fit
    pulls them towards even odds: a worse place than their change in size alone would give them.
    """
    shares = [block for block in regression.blocks if term_name(block.term) == VANISHED_SHARE]
    if not (regression.fit.is_firth and shares and isinstance(term := shares[0].term, SizeTerm)):
        return regression
    outcome = regression.fit.outcome
    without = fit_regression([block for block in regression.blocks if block is not shares[0]], outcome, None)
    pull_of_data = (outcome - expit(without.fit.design @ without.fit.coefficients)) @ shares[0].columns[:, 0]
    return regression if pull_of_data * term.coefficient > 0 else without


def _fit_signature(plan: Plan, table: LesionTable, outcome: Floats, settings: Settings) -> FittedSignature:
    names = tuple(measure.name for measure in table.measures if measure.is_candidate)
    features = PatientFeatures(names, plan.timing, plan.approach, settings.change.kind)
    estimator = RadiomicsSignature(
        **settings.signature.model_dump(), unclipped=_unclipped(plan), random_state=settings.seed
    )
    Pipeline([("patients", features), ("signature", estimator)]).fit(table, outcome)
    kept = [int(column) for column in estimator.candidates_ if estimator.coef_[0, column]]
    stored = Signature(
        intercept=estimator.intercept_[0],
        inputs=tuple(_stored_input(features, estimator.limits_, column, table) for column in kept),
        coefficients=tuple(estimator.coef_[0, kept]),
    )
    radscores = stored.radscores(chosen_lesions(table, plan.approach), plan.timing)
    return FittedSignature(stored, features, estimator, radscores)


def _size_blocks(plan: Plan, table: LesionTable, settings: Settings) -> list[Block]:
    features = PatientFeatures(table.size_names, plan.timing, plan.approach, settings.change.kind)
    values = features.fit(table).transform(table)
    limits = learn_limits(values, clip=settings.signature.clip_outliers, unclipped=_unclipped(plan))
    return [
        Block(
            SizeTerm(input=_stored_input(features, limits, position, table), coefficient=0), column[:, None]
        )
        for position, column in enumerate(limits.apply(values).T)
    ]


def _unclipped(plan: Plan) -> tuple[int, ...]:
    """The vanished share, in the last column, is 0 for most patients: its outliers are its point."""
    return () if plan.timing == "baseline" else (-1,)


def _stored_input(features: PatientFeatures, limits: Limits, column: int, table: LesionTable) -> FeatureInput:
    def finite(values: Floats) -> float | None:
        return float(values[column]) if np.isfinite(values[column]) else None

    name = features.names_[column]
    is_measure = name != VANISHED_SHARE
    is_change = is_measure and features.timing == "delta"
    return FeatureInput(
        feature=name,
        is_size=is_measure and table.measures[table.positions([name])[0]].is_size,
        change=("relative" if features.relative_[column] else "absolute") if is_change else None,
        if_missing=float(limits.missing[column]),
        if_vanished=finite(features.vanished_),
        low=finite(limits.low),
        high=finite(limits.high),
    )
