"""Fitting a study's models on its training set, and putting each to the test."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor

from deltarad.cohort.cohort import Cohort
from deltarad.cohort.sufficiency import shortage
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.resampling import OutOfFold, cross_validate, pooled, strata, training_split
from deltarad.modelling.plans import Design, design_study, design_wide_table
from deltarad.modelling.training import fit_models, patients_of, target_of
from deltarad.settings.study import Settings

Repeats = Iterable[dict[str, OutOfFold]]


def choose_design(cohort: Cohort, settings: Settings) -> Design:
    if cohort.source == "table":
        return design_wide_table(cohort.lesions, settings)
    followed = cohort.lesions.has_followup
    too_few = shortage(cohort.patients, followed, settings)
    design = design_study(cohort.lesions, settings, with_followup=not too_few)
    if too_few and followed.any():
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
    """`watch` is handed the repeats of the cross-validation as they finish, to show progress."""
    table, outcome = cohort.lesions, cohort.patients.outcome
    training = cohort.patients.training
    if training is None:
        training = training_split(strata(table, outcome.happened), settings)
    fitted = fit_models(design.plans, table[training], outcome[training], settings)
    repeats = list(watch(cross_validate(design.plans, table, outcome, settings, executor)))
    trials = {}
    for plan in design.plans:
        patients = patients_of(plan.timing, table)
        trials[plan.name] = Trial(
            plan=plan,
            fitted=fitted[plan.name],
            target=target_of(plan.timing, outcome),
            train=patients & training,
            test=patients & ~training,
            scores=fitted[plan.name].formula.score(table),
            out_of_fold=pooled([repeat[plan.name] for repeat in repeats]),
        )
    return trials
