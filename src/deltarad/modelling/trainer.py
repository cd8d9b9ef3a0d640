"""How each kind of model is put together from signatures and regressions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable
from deltarad.cohort.outcome import Survival, Target, events_of
from deltarad.modelling.formula import Formula, Scores
from deltarad.modelling.learners.ensemble import Ensemble
from deltarad.modelling.plans import Kind, Plan
from deltarad.modelling.preprocessing.aggregation import Approach, Timing
from deltarad.modelling.preprocessing.preparation import prepare_features
from deltarad.modelling.preprocessing.sizes import lab_candidates, mean_sizes, size_candidates
from deltarad.modelling.preprocessing.views import lab_views, size_views
from deltarad.modelling.regression.fitting import Block, Regression, factor_block, fit_regression, varying
from deltarad.modelling.regression.links import Link, to_probability
from deltarad.modelling.regression.shrinkage import Selection, select
from deltarad.modelling.signature_fitting import (
    Features,
    FittedSignature,
    fit_addition,
    fit_signature,
    held_out_radscores,
)
from deltarad.modelling.terms import RadscoreTerm, SizeTerm, Term, term_name
from deltarad.settings.study import Settings

# Where the outcomes are three times as likely if the images add nothing, the model is the base model alone.
LEAST_BAYES_FACTOR = 1 / 3


@dataclass(frozen=True)
class Fitted:
    """A model, with the training values that it was fitted to."""

    timing: Timing
    approach: Approach
    intercept: float
    link: Link
    blocks: tuple[Block, ...]
    """One for each term."""
    signature: FittedSignature | None
    """It is here even if the model went without it."""
    regression: Regression | None
    offered: int
    """The columns that the regression could choose from, the Radscore aside."""

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(block.term for block in self.blocks)

    @property
    def used_signature(self) -> FittedSignature | None:
        """The signature, if its Radscore is among the terms."""
        return self.signature if any(isinstance(term, RadscoreTerm) for term in self.terms) else None

    @property
    def selected(self) -> list[str]:
        """The features that the LASSO kept, or the few that drive a dense Radscore most."""
        return signature.selected if (signature := self.used_signature) else []

    @cached_property
    def formula(self) -> Formula:
        """As a model file holds it."""
        return Formula(
            timing=self.timing,
            approach=self.approach,
            signature=signature.stored if (signature := self.used_signature) else None,
            intercept=self.intercept,
            terms=self.terms,
            link=self.link,
        )

    def training_scores(self, patients: int) -> Scores:
        """The scores of the patients that it was fitted on."""
        linear = np.full(patients, self.intercept)
        for block in self.blocks:
            linear += block.effects
        radscore = signature.radscores if (signature := self.used_signature) else np.full(patients, np.nan)
        return Scores(radscore, linear, to_probability(linear, self.link))


class Trainer:
    """The models of one set of lesions at one timing, which share whatever steps they can."""

    def __init__(
        self,
        lesions: LesionTable,
        timing: Timing,
        target: Target,
        settings: Settings,
        unreliable: frozenset[str],
    ) -> None:
        self.lesions, self.timing, self.target, self.settings = lesions, timing, target, settings
        self.unreliable = unreliable
        self._models: dict[Kind, Fitted] = {}
        self._factors: dict[str, Block] = {}
        self._selections: dict[tuple[bool, bool, tuple[str, ...]], Selection] = {}

    def fit(self, plan: Plan) -> Fitted:
        if plan.kind not in self._models:
            self._models[plan.kind] = self._fit(plan)
        return self._models[plan.kind]

    @cached_property
    def features(self) -> Features:
        return self._features(means_only=not self.settings.starts_from_base)

    def terms(self, plan: Plan) -> list[Block]:
        """All that the plan's regression is offered, the Radscore aside."""
        sizes, labs = self._sizes if plan.has_sizes else (), self._labs if plan.has_labs else ()
        return [*sizes, *map(self._factor, plan.factors), *labs]

    def _fit(self, plan: Plan) -> Fitted:
        settings = self.settings
        if plan.kind == "signature":
            return self._model(plan, self._signature, None)
        if plan.kind == "sparse":
            has_means_only = all(part.summary == "mean" for part in self.features.prepared.parts)
            features = self.features if has_means_only else self._features(means_only=True)
            return self._model(plan, fit_signature(features, "lasso", settings), None)
        if plan.kind != "combined":
            return self._model(plan, None, self._comparator(plan))
        if not settings.starts_from_base or settings.signature.learner == "lasso":
            return self._model(plan, self._signature, self._beside_signature(plan))
        base = self._selection(plan)
        addition = fit_addition(self.features, base.blocks, settings)
        assert isinstance(addition.learnt, Ensemble)
        if addition.learnt.log_bayes_factor < np.log(LEAST_BAYES_FACTOR):
            return self._model(plan, addition, base.fit(self.target))
        radscore = _radscore_block(addition.radscores)
        return self._model(plan, addition, base.fit(self.target, radscore), radscore)

    def _comparator(self, plan: Plan) -> Regression:
        """Regress the outcome on the plan's terms, without a Radscore."""
        if plan.kind in ("first-response", "centre"):
            return fit_regression(self.terms(plan), self.target, None)
        if self.settings.starts_from_base:
            return self._selection(plan).fit(self.target)
        criterion = None if plan.kind == "size" else self.settings.combined.elimination
        return _without_misleading_share(fit_regression(self.terms(plan), self.target, criterion))

    def _beside_signature(self, plan: Plan) -> Regression:
        """Regress the outcome on the other terms and a Radscore that was fitted to the images alone."""
        settings, signature = self.settings, self._signature
        if not len(signature.kept):
            return self._comparator(plan)
        is_in_sample = settings.combined.radscores == "in-sample"
        radscore = _radscore_block(
            signature.radscores if is_in_sample else held_out_radscores(signature, settings)
        )
        criterion = settings.combined.elimination
        if settings.starts_from_base:
            regression = select([radscore, *self.terms(plan)], self.target, criterion).fit(self.target)
        else:
            regression = fit_regression([radscore, *self.terms(plan)], self.target, criterion)
        # Held-out scores of noise can run against the outcome, which is no reason to turn the Radscore round.
        is_reversed = any(
            isinstance(one.term, RadscoreTerm) and one.term.coefficient < 0 for one in regression.blocks
        )
        return self._comparator(plan) if is_reversed and not is_in_sample else regression

    def _model(
        self, plan: Plan, signature: FittedSignature | None, regression: Regression | None, *added: Block
    ) -> Fitted:
        blocks = [*added, *(regression.blocks if regression else ())]
        if signature:
            # Whatever it was weighed on, the Radscore's axis spans the scores that the model gives.
            radscore = _radscore_block(signature.radscores)
            blocks = [
                replace(block, columns=radscore.columns) if isinstance(block.term, RadscoreTerm) else block
                for block in (blocks if regression else [radscore])
            ]
        return Fitted(
            timing=plan.timing,
            approach=plan.approach,
            intercept=regression.intercept if regression else 0.0,
            link="cloglog" if isinstance(self.target, Survival) else "logit",
            blocks=tuple(blocks),
            signature=signature,
            regression=regression,
            offered=sum(block.columns.shape[1] for block in varying(self.terms(plan))),
        )

    @cached_property
    def _signature(self) -> FittedSignature:
        return fit_signature(self.features, self.settings.signature.learner, self.settings)

    @cached_property
    def _sizes(self) -> list[Block]:
        views = size_views(self.lesions, self.timing, self.settings.change)
        if self.settings.starts_from_base:
            return size_candidates(self.lesions, self.timing, self.target, views)
        return mean_sizes(self.lesions, self.timing, views)

    @cached_property
    def _labs(self) -> list[Block]:
        views = lab_views(self.lesions, self.timing, self.settings.change)
        return lab_candidates(self.lesions, self.timing, self.target, views)

    def _factor(self, name: str) -> Block:
        if name not in self._factors:
            is_forced = self.settings.clinical.is_forced(name)
            self._factors[name] = factor_block(name, self.lesions.clinical[name], is_forced=is_forced)
        return self._factors[name]

    def _selection(self, plan: Plan) -> Selection:
        key = (plan.has_sizes, plan.has_labs and bool(self._labs), plan.factors)
        if key not in self._selections:
            self._selections[key] = select(self.terms(plan), self.target, self.settings.combined.elimination)
        return self._selections[key]

    def _features(self, *, means_only: bool) -> Features:
        settings = self.settings
        prepared = prepare_features(
            self.lesions, self.timing, settings, means_only=means_only, unreliable=self.unreliable
        )
        case_mix = (
            [*self._sizes, *map(self._factor, settings.clinical.factors), *self._labs]
            if settings.clinical.centre
            else []
        )
        return Features(prepared, self.lesions, self.target, case_mix, settings)


def _radscore_block(radscores: Floats) -> Block:
    return Block(RadscoreTerm(coefficient=1), radscores[:, None])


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
    residuals = events_of(outcome) - expit(without.fit.scores)
    return regression if residuals @ shares[0].columns[:, 0] * term.coefficient > 0 else without
