"""From prepared features to a stored signature: harmonise, learn, and give back the centres' case mix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from deltarad.arrays import Column, Floats, Ints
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
from deltarad.modelling.regression.linear_algebra import independent_columns
from deltarad.modelling.regression.logistic import (
    best_intercept,
    term_information,
    weak_penalty,
    weakly_penalised,
)
from deltarad.modelling.terms import Centres, Signature, SizeTerm, centre_offsets, size_allowance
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
        """The design matrix of these terms and the harmonised centres, which a signature must add to."""
        return np.hstack([design_of(blocks, len(self.centres)), self.members])

    def release_training_values(self, *, keep_ranks: bool) -> None:
        """Free the patient x feature matrices once no more models will be fitted to them.

        Signatures can still be stored and can score other patients. A model's card needs the `ranks`.
        """
        _ = self.ranks if keep_ranks else self.knots  # computed while the values are here
        if not keep_ranks:
            vars(self).pop("ranks", None)
        del self.values
        self.prepared.release_training_values()

    def of_others(self, lesions: LesionTable, *, as_ranks: bool = False) -> Floats:
        """Other patients' `values`, or their `ranks`."""
        measured = self.prepared.measure(lesions)
        values = self.prepared.complete(measured, lesions)
        if self.centre and self.combat.lines:
            values = self.combat.transform(values, lesions.clinical[self.centre], measured=measured)
        return ranked(values, self.knots) if as_ranks else values


@dataclass(frozen=True)
class FittedSignature:
    """A Radscore is the learner's score, the centre's offset, the allowance for size and `shift`."""

    features: Features
    learnt: Learnt
    unshifted: Floats
    """The sum of the first three, for each training patient."""
    shift: float = 0.0
    offsets: Mapping[str, float] = field(default_factory=dict)
    """By harmonised centre."""
    sizes: tuple[SizeTerm, ...] = ()

    @property
    def radscores(self) -> Floats:
        """Of the training patients."""
        return self.unshifted + self.shift

    @property
    def is_dense(self) -> bool:
        """Whether it weighs ranks, and not the features' own values."""
        return isinstance(self.learnt, Ensemble)

    @property
    def kept(self) -> Ints:
        """The columns that have a coefficient, the most important first."""
        return np.asarray(self.learnt.candidates[self.learnt.coefficients[self.learnt.candidates] != 0])

    def radscores_of(self, inputs: Floats, lesions: LesionTable) -> Floats:
        """Of other patients, whose `inputs` come from `Features.of_others`."""
        radscores = self.learnt.scores(inputs)
        if self.features.centre and self.offsets:
            radscores += centre_offsets(self.offsets, lesions.clinical[self.features.centre])
        return radscores + size_allowance(self.sizes, lesions, self.features.prepared.timing) + self.shift

    @cached_property
    def stored(self) -> Signature:
        """As a model file holds it."""
        features, kept, centres = self.features, self.kept, None
        if features.centre and self.offsets:
            lines = {name: line[:, kept].tolist() for name, line in features.combat.lines.items()}
            centres = Centres(column=features.centre, lines=lines, offsets=dict(self.offsets))
        return Signature(
            intercept=self.learnt.intercept + self.shift,
            inputs=tuple(features.prepared.stored_inputs(kept.tolist())),
            coefficients=self.learnt.coefficients[kept].tolist(),
            centres=centres,
            knots=features.knots[kept].tolist() if self.is_dense else None,
            sizes=self.sizes,
        )

    @property
    def selected(self) -> list[str]:
        return list(map(self.features.prepared.name_of, self.learnt.selected.tolist()))


def fit_signature(features: Features, learner: Learner, settings: Settings) -> FittedSignature:
    """Fit a signature to the images alone. Its Radscore is in log odds, or in log cumulative hazard."""
    target = features.target
    if learner == "lasso":
        return _signature_of(
            features, learn_sparse(features.values, target, settings.signature, settings.seed), []
        )
    return _signature_of(features, _learn_dense(features, [], settings), [])


def fit_addition(features: Features, base: Sequence[Block], settings: Settings) -> FittedSignature:
    """Fit a signature of what the images add to the base model's terms. Its Radscore is 0 on average."""
    learnt = _learn_dense(features, base, settings)
    fitted = _signature_of(features, learnt, base)
    allowance, sizes = np.zeros(len(features.values)), []
    starts = np.cumsum([1, *(block.columns.shape[1] for block in base)])
    for block, column in zip(base, starts, strict=False):
        if isinstance(block.term, SizeTerm) and block.term.kind == "size":
            sizes.append(block.term.model_copy(update={"coefficient": -float(learnt.explained[column])}))
            allowance += sizes[-1].coefficient * block.columns[:, 0]
    unshifted = fitted.unshifted + allowance
    return replace(fitted, unshifted=unshifted, shift=-float(unshifted.mean()), sizes=tuple(sizes))


def held_out_radscores(signature: FittedSignature, settings: Settings) -> Floats:
    """Each patient's Radscore from a signature that was selected and fitted without them."""
    features, target = signature.features, signature.features.target
    is_dense = signature.is_dense
    inputs, known = features.ranks if is_dense else features.values, features.known([])
    random = np.random.default_rng(settings.seed)
    folds = stratified_folds(events_of(target).astype(np.intp), RADSCORE_FOLDS, random)
    scores = np.empty(len(folds))
    for held_out in folds == np.arange(RADSCORE_FOLDS)[:, None]:
        seen = inputs[~held_out], target[~held_out]
        learnt = (
            learn_ensemble(*seen, known[~held_out], settings.signature, settings.seed)
            if is_dense
            else learn_sparse(*seen, settings.signature, settings.seed, whole_path=False)
        )
        own = learnt.scores(inputs)
        scores[held_out] = own[held_out] - own.mean()
    whole = signature.learnt.scores(inputs)
    return np.asarray(scores + whole.mean() + signature.radscores - whole)


def _learn_dense(features: Features, base: Sequence[Block], settings: Settings) -> Ensemble:
    return learn_ensemble(
        features.ranks, features.target, features.known(base), settings.signature, settings.seed
    )


def _signature_of(features: Features, learnt: Learnt, base: Sequence[Block]) -> FittedSignature:
    """Score the training patients, and give the harmonised centres their case mix back."""
    is_dense, centres = isinstance(learnt, Ensemble), features.combat.lines
    fitted = FittedSignature(features, learnt, learnt.scores(features.ranks if is_dense else features.values))
    if not (centres and len(fitted.kept)):
        return fitted
    offsets = np.zeros(len(centres))
    # A score that says nothing within centres has no case mix to give back, only the centres' event rates.
    if learnt.is_convincing:
        values = features.prepared.values
        as_measured = learnt.scores(ranked(values, features.knots) if is_dense else values)
        offsets = _case_mix_offsets(features, base, fitted.radscores, as_measured)
    unshifted = fitted.unshifted + features.members @ offsets
    shift = best_intercept(unshifted, features.target) if offsets.any() else 0.0
    return FittedSignature(
        features, learnt, unshifted, shift, dict(zip(centres, offsets.tolist(), strict=True))
    )


def _case_mix_offsets(
    features: Features, base: Sequence[Block], radscores: Floats, as_measured: Floats
) -> Floats:
    """Each centre's offset: the share of what harmonising took from its mean Radscore that outcomes support.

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
