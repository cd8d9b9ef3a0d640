"""Fitting a study's models on its training set, and putting each to the test."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor

from deltarad.arrays import Bools
from deltarad.cohort.cohort import Cohort, shortage
from deltarad.errors import counted
from deltarad.evaluation.performance import Applied, Trial
from deltarad.evaluation.resampling import OutOfFold, cross_validate, pooled, strata, training_split
from deltarad.modelling.plans import Design, design_study, design_wide_table
from deltarad.modelling.training import fit_models, patients_of, target_of
from deltarad.settings.study import Settings

Repeats = Iterable[dict[str, OutOfFold]]


def choose_design(cohort: Cohort, settings: Settings) -> Design:
    table = cohort.lesions[cohort.patients.development]
    if cohort.source == "table":
        return design_wide_table(table, settings)
    followed = cohort.lesions.has_followup
    too_few = shortage(cohort.patients, followed, settings)
    design = design_study(table, settings, with_followup=not too_few)
    if too_few and cohort.label_scans:
        design.unavailable["delta"] = (
            f"the follow-up scan gave the label in {counted(cohort.label_scans, 'patient')}, and so cannot "
            "predict it"
        )
    elif too_few and followed.any():
        design.unavailable["delta"] = f"too few patients have a follow-up: {too_few}"
    return design


def run_trials(
    cohort: Cohort,
    design: Design,
    settings: Settings,
    executor: Executor,
    *,
    watch: Callable[[Repeats], Repeats] = iter,
) -> dict[str, Trial]:
    """Fit each model on the training set and for saving, and cross-validate it.

    `watch` is handed the repeats of the cross-validation as they finish, to show progress.
    """
    table, outcome = cohort.lesions, cohort.patients.outcome
    training, development = cohort.patients.training, cohort.patients.development
    if training is None:
        training = training_split(strata(table, outcome.happened), settings)
    saved_from = development if settings.split.refit else training
    validating = cross_validate(design.plans, table[development], outcome[development], settings, executor)
    is_refitted = bool((saved_from != training).any())
    split = saved = _fit_and_score(design, cohort, training, settings, is_saved=not is_refitted)
    if is_refitted:
        saved = _fit_and_score(design, cohort, saved_from, settings, is_saved=True)
    repeats = list(watch(validating))
    trials = {}
    for plan in design.plans:
        patients = patients_of(plan.timing, table)
        trials[plan.name] = Trial(
            plan=plan,
            target=target_of(plan.timing, outcome),
            split=split[plan.name],
            saved=saved[plan.name],
            test=patients & ~training,
            development=patients & development,
            out_of_fold=pooled([repeat[plan.name] for repeat in repeats]).among_all(development),
        )
    return trials


def _fit_and_score(
    design: Design, cohort: Cohort, rows: Bools, settings: Settings, *, is_saved: bool
) -> dict[str, Applied]:
    """Fit each model on these patients, and score every patient with it."""
    table, outcome = cohort.lesions, cohort.patients.outcome
    models = fit_models(design.plans, table[rows], outcome[rows], settings)
    # These models live until the results are written, and their training values would be most of the memory.
    for features in {one.signature.features for one in models.values() if one.signature}:
        features.release_training_values(keep_ranks=is_saved)
    return {
        name: Applied.of(one, patients_of(one.timing, table) & rows, table, target_of(one.timing, outcome))
        for name, one in models.items()
    }
