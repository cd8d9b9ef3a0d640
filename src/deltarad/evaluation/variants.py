"""Sensitivity analyses: the headline under other settings, against the headline itself."""

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from deltarad.arrays import Floats, Ints
from deltarad.cohort.cohort import Cohort
from deltarad.cohort.outcome import rarer_count
from deltarad.evaluation.model_evaluation import choose_design, run_trials
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.resampling import (
    corrected_difference,
    pooled,
    study_folds,
    validate_on_folds,
)
from deltarad.evaluation.statistics.discrimination import discrimination, with_interval
from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.execution.progress import progress
from deltarad.modelling.plans import Design
from deltarad.record import Record
from deltarad.settings.study import Settings


class VariantResult(Record):
    """All but `difference` is what a run of its own would give for its headline."""

    changes: dict[str, str]
    """The keys that it sets, as in `signature.learner`, with their values as TOML has them."""
    model: str
    patients: int
    """Those who were cross-validated."""
    events: int
    cross_validated: Auc
    fold_aucs: list[float]
    test: Auc
    over_base: Difference | None
    """Its cross-validated lead over its own base model."""
    difference: Difference | None
    """Less the headline, on the headline's folds. None if they share too few patients."""
    shared_patients: int


def validate_variants(
    variants: Mapping[str, tuple[Settings, Cohort]],
    cohort: Cohort,
    headline: Trial,
    settings: Settings,
    executor: Executor,
) -> dict[str, VariantResult]:
    """Validate each variant's headline and base model, and compare it with the study's headline."""
    if not variants:
        return {}
    results, folds = {}, study_folds(cohort, settings)
    for name in progress(variants, total=len(variants), doing=f"Validating {len(variants)} variants"):
        chosen, own = variants[name]
        design = choose_design(own, chosen)
        plans = [plan for plan in design.plans if plan.name in (design.headline, design.base_model)]
        trials = run_trials(own, Design(plans), chosen, executor)
        trial, base = trials[design.headline], trials.get(design.base_model or "")
        rows = _rows_in(cohort, own)
        shared = np.flatnonzero(trial.development & (rows >= 0) & headline.development[rows])
        scores = scores_on_folds(trial, own, chosen, np.where(rows >= 0, folds[:, rows], -1), executor)
        gaps = fold_gaps(trial, scores, shared, headline, rows[shared], folds[:, rows[shared]], settings)
        aucs = trial.out_of_fold.fold_aucs
        results[name] = VariantResult(
            changes=dict(_flattened(settings.variants.get(name, {}))),
            model=design.headline,
            patients=int(trial.development.sum()),
            events=int(trial.outcome[trial.development].sum()),
            cross_validated=trial.cross_validated(chosen.validation),
            fold_aucs=aucs.tolist(),
            test=with_interval(trial.target[trial.test], trial.split.scores.probability[trial.test]),
            over_base=corrected_difference(aucs - base.out_of_fold.fold_aucs, chosen.validation)
            if base
            else None,
            difference=None if gaps is None else corrected_difference(gaps, settings.validation),
            shared_patients=len(shared),
        )
    return results


def _rows_in(cohort: Cohort, variant: Cohort) -> Ints:
    """For each of the variant's patients, their row in the study's own cohort, or -1."""
    rows = {patient: row for row, patient in enumerate(cohort.patients.ids)}
    return np.array([rows.get(patient, -1) for patient in variant.patients.ids], dtype=np.intp)


def scores_on_folds(
    trial: Trial, cohort: Cohort, settings: Settings, folds: Ints, executor: Executor
) -> Floats:
    """Repeat x patient: out-of-fold probabilities on these folds, or NaN where they cannot be had.

    Folds follow from the seed, the patients and their outcomes, so most variants have these already.
    """
    if np.array_equal(folds, study_folds(cohort, settings)):
        return trial.out_of_fold.probabilities
    rows, outcome = cohort.patients.development & (folds[0] >= 0), cohort.patients.outcome
    held_out = (trial.development & rows & (own == fold) for own in folds for fold in range(folds.max() + 1))
    if not min((rarer_count(trial.target[fold]) for fold in held_out), default=0):
        return np.full(folds.shape, np.nan)
    validate = partial(validate_on_folds, [trial.plan], cohort.lesions[rows], outcome[rows], settings)
    repeats = [repeat[trial.plan.name] for repeat in executor.map(validate, folds[:, rows])]
    return pooled(repeats).among_all(rows).probabilities


def fold_gaps(
    trial: Trial, scores: Floats, shared: Ints, headline: Trial, rows: Ints, folds: Ints, settings: Settings
) -> Floats | None:
    """Each fold's AUC of `scores` less the headline's, or None if a fold has none.

    `shared` are patients of the variant, `rows` the same in the headline, and `folds` their folds.
    """
    gaps = []
    for own, theirs, dealt in zip(scores, headline.out_of_fold.probabilities, folds, strict=True):
        for fold in range(settings.validation.folds):
            here, there = shared[dealt == fold], rows[dealt == fold]
            targets = trial.target[here], headline.target[there]
            if not min(map(rarer_count, targets)) or np.isnan(own[here]).any():
                return None
            gaps.append(discrimination(targets[0], own[here]) - discrimination(targets[1], theirs[there]))
    return np.array(gaps)


def _flattened(changes: Mapping[str, Any], table: str = "") -> Iterator[tuple[str, str]]:
    for key, value in changes.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{table}{key}.")
        else:
            yield f"{table}{key}", json.dumps(value, default=str, ensure_ascii=False)
