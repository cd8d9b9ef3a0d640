"""From prepared features to a stored signature: harmonise, learn, and give back the centres' case mix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deltarad.arrays import Column, Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Target, events_of
from deltarad.modelling.learners.ensemble import Ensemble, learn_ensemble
from deltarad.modelling.learners.learnt import Learnt
from deltarad.modelling.learners.sparse import learn_sparse
from deltarad.modelling.preprocessing.harmonisation import ComBat
from deltarad.modelling.preprocessing.preparation import Preparation
from deltarad.modelling.preprocessing.ranks import learn_knots, ranked
from deltarad.modelling.regression.elimination import with_intercept
from deltarad.modelling.regression.fitting import Block, design_of
from deltarad.modelling.regression.folds import stratified_folds
from deltarad.modelling.regression.lasso import as_response
from deltarad.modelling.regression.logistic import (
    best_intercept,
    independent_columns,
    term_information,
    weak_penalty,
    weakly_penalised,
)
from deltarad.modelling.terms import Centres, Signature, SizeTerm
from deltarad.settings.study import Learner, Settings

# Harmonising costs precision, so it takes this much evidence that there is something to harmonise.
SCANNER_EFFECT_P = 0.01
RADSCORE_FOLDS = 5


class Features:
    """The training patients' features as a learner takes them. `case_mix` is held fixed in harmonising."""

    def __init__(
        self,
        prepared: Preparation,
        table: LesionTable,
        target: Target,
        case_mix: Sequence[Block],
        settings: Settings,
    ) -> None:
        self.prepared, self.target, self.values = prepared, target, prepared.values
        chosen, self.centre = settings.harmonisation, settings.clinical.centre
        self.centres: Column = table.clinical[self.centre] if self.centre else np.full(len(table), "")
        self.combat = ComBat(
            least_patients=chosen.least_patients,
            reference=chosen.reference,
            mean_only=chosen.method == "combat-means",
            significance=SCANNER_EFFECT_P,
        )
        if self.centre and chosen.method != "none":
            covariates = np.column_stack([as_response(target), *(block.columns for block in case_mix)])
            self.combat.fit(self.values, self.centres, covariates=covariates, adjusted=prepared.is_measure)
        if self.combat.lines:
            self.values = self.combat.transform(self.values, self.centres, measured=prepared.measured)

    @cached_property
    def knots(self) -> Floats:
        return learn_knots(self.values)

    @cached_property
    def ranks(self) -> Floats:
        return ranked(self.values, self.knots)

    @cached_property
    def members(self) -> Floats:
        """Patient x harmonised centre."""
        return np.asarray(self.centres[:, None] == np.array(list(self.combat.lines), dtype=str), np.float64)

    def known(self, blocks: Sequence[Block]) -> Floats:
        """With the harmonised centres, since what differs between them is no longer evidence of anything."""
        return np.hstack([design_of(blocks, len(self.values)), self.members])

    def of_others(self, lesions: LesionTable) -> Floats:
        measured = self.prepared.measure(lesions)
        values = self.prepared.complete(measured, lesions)
        if not (self.centre and self.combat.lines):
            return values
        return self.combat.transform(values, lesions.clinical[self.centre], measured=measured)


@dataclass(frozen=True)
class FittedSignature:
    stored: Signature
    features: Features
    learnt: Learnt
    radscores: Floats

    @property
    def selected(self) -> list[str]:
        return [self.features.prepared.names[column] for column in self.learnt.selected]


def fit_signature(features: Features, learner: Learner, settings: Settings) -> FittedSignature:
    """The images alone. Its Radscore is in log odds, or is the log of the hazard up to the horizon."""
    target = features.target
    if learner == "lasso":
        return _stored(features, learn_sparse(features.values, target, settings.signature, settings.seed), [])
    return _stored(features, _learn_dense(features, [], settings), [])


def fit_addition(features: Features, base: Sequence[Block], settings: Settings) -> FittedSignature:
    """What the images add to the base model's terms. Its Radscore is 0 on average."""
    fitted = _stored(features, _learn_dense(features, base, settings), base)
    middle = float(fitted.radscores.mean())
    stored = fitted.stored.model_copy(update={"intercept": fitted.stored.intercept - middle})
    return replace(fitted, stored=stored, radscores=fitted.radscores - middle)


def held_out_radscores(signature: FittedSignature, settings: Settings) -> Floats:
    """Each patient's Radscore from a signature that was selected and fitted without them."""
    features, target = signature.features, signature.features.target
    is_dense = isinstance(signature.learnt, Ensemble)
    inputs, known = features.ranks if is_dense else features.values, features.known([])
    random = np.random.default_rng(settings.seed)
    folds = stratified_folds(events_of(target).astype(np.intp), RADSCORE_FOLDS, random)
    scores = np.empty(len(folds))
    for held_out in folds == np.arange(RADSCORE_FOLDS)[:, None]:
        seen = inputs[~held_out], target[~held_out]
        learnt = (
            learn_ensemble(*seen, known[~held_out], settings.signature, settings.seed)
            if is_dense
            else learn_sparse(*seen, settings.signature, settings.seed)
        )
        own = learnt.scores(inputs)
        scores[held_out] = own[held_out] - own.mean()
    whole = signature.learnt.scores(inputs)
    return np.asarray(scores + whole.mean() + signature.radscores - whole)


def _learn_dense(features: Features, base: Sequence[Block], settings: Settings) -> Ensemble:
    return learn_ensemble(
        features.ranks, features.target, features.known(base), settings.signature, settings.seed
    )


def _stored(features: Features, learnt: Learnt, base: Sequence[Block]) -> FittedSignature:
    prepared, is_dense = features.prepared, isinstance(learnt, Ensemble)
    kept = learnt.candidates[learnt.coefficients[learnt.candidates] != 0]
    radscores, intercept = learnt.scores(features.ranks if is_dense else features.values), learnt.intercept
    centres, sizes = None, []
    if features.centre and features.combat.lines and len(kept):
        as_measured = learnt.scores(ranked(prepared.values, features.knots) if is_dense else prepared.values)
        offsets = np.zeros(len(features.combat.lines))
        # A score that says nothing within centres has no case mix to give back, only the centres' event
        # rates.
        if learnt.is_convincing:
            offsets = _case_mix_offsets(features, base, radscores, as_measured)
        lines = {name: line[:, kept].tolist() for name, line in features.combat.lines.items()}
        centres = Centres(column=features.centre, lines=lines, offsets=dict(zip(lines, offsets, strict=True)))
        if offsets.any():
            radscores = radscores + features.members @ offsets
            shift = best_intercept(radscores, features.target)
            radscores, intercept = radscores + shift, intercept + shift
    if isinstance(learnt, Ensemble):
        starts = np.cumsum([1, *(block.columns.shape[1] for block in base)])
        for block, column in zip(base, starts, strict=False):
            if isinstance(block.term, SizeTerm) and block.term.kind == "size":
                sizes.append(block.term.model_copy(update={"coefficient": -float(learnt.explained[column])}))
                radscores = radscores + sizes[-1].coefficient * block.columns[:, 0]
    stored = Signature(
        intercept=intercept,
        inputs=tuple(prepared.stored_inputs(kept.tolist())),
        coefficients=learnt.coefficients[kept].tolist(),
        centres=centres,
        knots=features.knots[kept].tolist() if is_dense else None,
        sizes=tuple(sizes),
    )
    return FittedSignature(stored, features, learnt, radscores)


def _case_mix_offsets(
    features: Features, base: Sequence[Block], radscores: Floats, as_measured: Floats
) -> Floats:
    """Harmonising moves each centre's mean Radscore. The share that the outcomes bear out is moved back.

    The share is shrunk as a base model's term is. It is from 0 to 1, so a model never learns more of a centre
    than its features show as measured.
    """
    members = features.members
    removed = (as_measured - radscores) @ members / members.sum(axis=0)
    design = with_intercept([*(block.columns for block in base), members @ removed], len(members))
    used = independent_columns(design)
    if not used[-1]:
        return np.zeros(len(removed))
    design, offset = design[:, used], radscores - radscores.mean()
    coefficients = weakly_penalised(design, features.target, offset=offset).coefficients
    information = term_information(design, design @ coefficients + offset, features.target)
    share, variance = coefficients[-1], np.linalg.inv(information + np.diag(weak_penalty(design)[1:]))[-1, -1]
    return np.asarray(np.clip(share - 2 * variance / share if share > 0 else 0, 0, 1) * removed)
