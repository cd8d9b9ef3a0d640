"""The whole fitting procedure. It is handed training rows, and never sees any others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from deltarad.arrays import Bools, Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable
from deltarad.cohort.outcome import Outcome
from deltarad.cohort.target import Survival, Target, events_of
from deltarad.modelling.aggregation import Approach, Timing
from deltarad.modelling.folds import stratified_folds
from deltarad.modelling.formula import Formula
from deltarad.modelling.learners import learn
from deltarad.modelling.learnt import Learnt
from deltarad.modelling.plans import Plan
from deltarad.modelling.preparation import Preparation
from deltarad.modelling.regression import Block, Regression, factor_block, fit_regression
from deltarad.modelling.terms import RadscoreTerm, Signature, SizeTerm, Term, term_name
from deltarad.settings.study import Settings

RADSCORE_FOLDS = 5


@dataclass(frozen=True)
class FittedSignature:
    stored: Signature
    preparation: Preparation
    learnt: Learnt
    features: Floats
    radscores: Floats

    @property
    def selected(self) -> list[str]:
        return [self.preparation.names_[column] for column in self.learnt.selected]


@dataclass(frozen=True)
class Fitted:
    formula: Formula
    blocks: tuple[Block, ...]
    signature: FittedSignature | None
    regression: Regression | None


def patients_of(timing: Timing, table: LesionTable) -> Bools:
    return np.ones(len(table), dtype=bool) if timing == "baseline" else table.has_followup


def target_of(timing: Timing, outcome: Outcome) -> Target:
    return outcome.target(from_followup=timing != "baseline")


def fit_models(
    plans: Sequence[Plan], table: LesionTable, outcome: Outcome, settings: Settings
) -> dict[str, Fitted]:
    signatures: dict[tuple[Timing, Approach], FittedSignature] = {}
    shared: dict[tuple[Timing, Approach, str], Fitted] = {}
    fitted = {}
    for timing in dict.fromkeys(plan.timing for plan in plans):
        rows = patients_of(timing, table)
        patients, target = table[rows], target_of(timing, outcome)[rows]
        for plan in (plan for plan in plans if plan.timing == timing):
            # With one lesion each, LL and TL are the same model.
            key = (timing, plan.approach if patients.lesion_counts.max() > 1 else "TL")
            if plan.has_signature and key not in signatures:
                signatures[key] = _fit_signature(plan, patients, target, settings)
            if (*key, plan.kind) not in shared:
                signature = signatures[key] if plan.has_signature else None
                shared[*key, plan.kind] = _fit_model(plan, patients, target, signature, settings)
            model = shared[*key, plan.kind]
            fitted[plan.name] = replace(
                model, formula=model.formula.model_copy(update={"approach": plan.approach})
            )
    return fitted


def _fit_model(
    plan: Plan, table: LesionTable, target: Target, signature: FittedSignature | None, settings: Settings
) -> Fitted:
    blocks = [Block(RadscoreTerm(coefficient=1), signature.radscores[:, None])] if signature else []
    regression = None
    if plan.kind != "signature":
        others = _size_blocks(plan, table, settings) if plan.kind in ("size", "size-combined") else []
        others += [factor_block(name, table.clinical[name]) for name in plan.factors]
        regression = _regress(plan, others, target, signature, settings)
        # Whatever it was weighed on, the Radscore's axis spans the scores that the model gives.
        blocks = [
            replace(block, columns=blocks[0].columns) if isinstance(block.term, RadscoreTerm) else block
            for block in regression.blocks
        ]
    terms: tuple[Term, ...] = tuple(block.term for block in blocks)
    keeps_radscore = any(isinstance(term, RadscoreTerm) for term in terms)
    formula = Formula(
        timing=plan.timing,
        approach=plan.approach,
        signature=signature.stored if signature and keeps_radscore else None,
        intercept=regression.intercept if regression else 0.0,
        terms=terms,
        link="cloglog" if isinstance(target, Survival) else "logit",
    )
    return Fitted(formula, tuple(blocks), signature, regression)


def _regress(
    plan: Plan, others: list[Block], target: Target, signature: FittedSignature | None, settings: Settings
) -> Regression:
    criterion = None if plan.kind in ("size", "first-response", "centre") else settings.combined.elimination
    if signature is None or not signature.stored.inputs:
        return _without_misleading_share(fit_regression(others, target, criterion))
    if settings.combined.radscores == "in-sample":
        return fit_regression(
            [Block(RadscoreTerm(coefficient=1), signature.radscores[:, None]), *others], target, criterion
        )
    radscore = Block(RadscoreTerm(coefficient=1), _held_out_radscores(signature, target, settings)[:, None])
    regression = fit_regression([radscore, *others], target, criterion)
    # Held-out scores of noise can run against the outcome, which is no reason to turn the Radscore round.
    is_reversed = any(
        isinstance(one.term, RadscoreTerm) and one.term.coefficient < 0 for one in regression.blocks
    )
    return fit_regression(others, target, criterion) if is_reversed else regression


def _held_out_radscores(signature: FittedSignature, target: Target, settings: Settings) -> Floats:
    """Each patient's Radscore from a signature that was selected and fitted without them."""
    if signature.learnt.held_out is not None:
        return signature.learnt.held_out
    random, features = np.random.default_rng(settings.seed), signature.features
    folds = stratified_folds(events_of(target).astype(np.intp), RADSCORE_FOLDS, random)
    scores = np.empty(len(folds))
    for held_out in folds == np.arange(RADSCORE_FOLDS)[:, None]:
        own = learn(features[~held_out], target[~held_out], settings.signature, settings.seed).scores(
            features
        )
        scores[held_out] = own[held_out] - own.mean()
    return np.asarray(scores + signature.radscores.mean())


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
    residuals = events_of(outcome) - expit(without.fit.design @ without.fit.coefficients)
    return regression if residuals @ shares[0].columns[:, 0] * term.coefficient > 0 else without


def _fit_signature(plan: Plan, table: LesionTable, target: Target, settings: Settings) -> FittedSignature:
    preparation = Preparation(plan.timing, plan.approach, settings)
    features = preparation.fit_transform(table)
    learnt = learn(features, target, settings.signature, settings.seed)
    kept = [int(column) for column in learnt.candidates if learnt.coefficients[column]]
    stored = Signature(
        intercept=learnt.intercept,
        inputs=tuple(preparation.stored_inputs(kept, table)),
        coefficients=tuple(learnt.coefficients[kept]),
        centres=preparation.stored_centres(kept),
        knots=None if learnt.knots is None else learnt.knots[kept].tolist(),
    )
    return FittedSignature(stored, preparation, learnt, features, learnt.scores(features))


def _size_blocks(plan: Plan, table: LesionTable, settings: Settings) -> list[Block]:
    preparation = Preparation(plan.timing, plan.approach, settings, sizes=True)
    values = preparation.fit_transform(table)
    inputs = preparation.stored_inputs(list(range(values.shape[1])), table)
    return [Block(SizeTerm(input=given, coefficient=0), values[:, [at]]) for at, given in enumerate(inputs)]
