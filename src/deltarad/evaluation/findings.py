"""From a study's trials to its results."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from itertools import zip_longest
from platform import python_version

import numpy as np

from deltarad.arrays import Bools
from deltarad.cohort.assessments.outcomes import PROGRESSED
from deltarad.cohort.cohort import Cohort
from deltarad.cohort.lesion_table import FIRST_RESPONSE, VANISHED_SHARE
from deltarad.cohort.measures import MEASUREMENT_LABELS
from deltarad.cohort.notes import largest_lesion_notes, missing_value_notes
from deltarad.cohort.table import name_key
from deltarad.evaluation.characteristics import characteristic
from deltarad.evaluation.comparisons import compare, paper_comparisons, verdict
from deltarad.evaluation.performance import ModelResult, Trial, summarise
from deltarad.evaluation.resampling import repeated_folds
from deltarad.evaluation.results import Analysis, Count, Exclusion, LassoResult, Results
from deltarad.evaluation.robustness import reliability_analysis, selection_shares
from deltarad.evaluation.sample_size import SampleSize, judge_sample
from deltarad.evaluation.subsets import Subgroup, biomarker_analysis, subgroup_analysis
from deltarad.evaluation.survival import SurvivalResult, centred_in_folds, survival_analysis
from deltarad.features.catalogue import catalogue
from deltarad.modelling.links import to_score
from deltarad.modelling.model import OutcomeNames
from deltarad.modelling.plans import Design
from deltarad.modelling.regression import factor_block
from deltarad.settings.study import Settings

RECORDED_VERSIONS = ("deltarad", "numpy", "scipy", "numba", "scikit-learn", "statsmodels", "pandas")


def gather_results(
    cohort: Cohort, design: Design, trials: Mapping[str, Trial], settings: Settings
) -> Results:
    folds, patients, headline = settings.validation.folds, cohort.patients, trials[design.headline]
    models = {name: summarise(trial, folds) for name, trial in trials.items()}
    against = [compare(headline, trials[name], folds) for name in design.comparators]
    peers = [
        trial
        for trial in trials.values()
        if trial.plan.has_signature and trial.plan.timing == headline.plan.timing
    ]
    biomarker = None
    is_binary = patients.outcome.survival is None
    if patients.biomarker is not None and is_binary:
        predicts_event = settings.biomarker.positive_predicts_event
        biomarker = biomarker_analysis(patients.biomarker, peers, predicts_event=predicts_event)
    followed, stability = cohort.lesions.has_followup, selection_shares(headline)
    outcome = patients.outcome
    return Results(
        headline=design.headline,
        verdict=verdict(models[design.headline].cross_validated, [pair.cross_validated for pair in against]),
        outcome=OutcomeNames(column=outcome.column, event=outcome.event, other=outcome.other),
        source=cohort.source,
        listed=len(patients.ids) + len(cohort.excluded),
        excluded=[
            Exclusion(patient=patient, reason=reason) for patient, reason in sorted(cohort.excluded.items())
        ],
        without_followup=list(cohort.lesions[~followed].patients) if followed.any() else [],
        notes=[
            *cohort.notes,
            *largest_lesion_notes(cohort.lesions),
            *missing_value_notes(patients, settings),
        ],
        unavailable=design.unavailable,
        against_comparators=against,
        comparisons=paper_comparisons(trials, folds),
        analyses=_analyses(cohort, trials),
        subgroups=[
            subgroup_analysis(name, patients.clinical[name], peers)
            for name in settings.clinical.subgroups
            if is_binary
        ],
        not_progressed=_not_progressed(cohort, [headline, *(trials[name] for name in design.comparators)]),
        response=cohort.response,
        acquisition=tuple(cohort.acquisition),
        biomarker=biomarker,
        metric="AUC" if is_binary else "C-index",
        reliability=tuple(reliability_analysis(cohort.lesions[headline.train])),
        stability=stability,
        sample_size=_sample_size(cohort, headline, models[design.headline]) if is_binary else None,
        survival=tuple(
            _survival(cohort, [headline, *(trials[name] for name in design.comparators)], settings)
        ),
        models=models,
        lasso=_lasso_results(trials),
        labels=_labels(
            cohort, [*stability, *(name for model in models.values() for name in model.features)], settings
        ),
        versions={"python": python_version()} | {name: version(name) for name in RECORDED_VERSIONS},
        seed=settings.seed,
        settings=settings,
    )


def _not_progressed(cohort: Cohort, trials: list[Trial]) -> Subgroup | None:
    if cohort.patients.outcome.survival or not any(trial.plan.kind == "first-response" for trial in trials):
        return None
    levels = np.where(
        np.isin(cohort.lesions.clinical[FIRST_RESPONSE], ["", PROGRESSED]), "", "not progressed"
    )
    return next(iter(subgroup_analysis(FIRST_RESPONSE, levels, trials).groups), None)


def _sample_size(cohort: Cohort, headline: Trial, model: ModelResult) -> SampleSize:
    """For the saved model, which is fitted on the training set."""
    assert headline.fitted.signature is not None
    factors = {
        name: factor_block(name, cohort.lesions.clinical[name]).columns.shape[1]
        for name in headline.plan.factors
    }
    return judge_sample(
        int(headline.train.sum()),
        model.events / model.patients,
        model.cross_validated.auc,
        candidates=int((~headline.fitted.signature.preparation.unreliable_).sum()) + sum(factors.values()),
        kept=len(model.features) + sum(factors[name] for name in model.factors),
    )


def _survival(cohort: Cohort, trials: list[Trial], settings: Settings) -> Iterator[SurvivalResult]:
    headline, folds = trials[0], repeated_folds(cohort.lesions, cohort.patients.outcome, settings)
    scores = {
        trial.plan.name: centred_in_folds(
            to_score(np.clip(trial.out_of_fold.probabilities, 1e-12, 1 - 1e-12), trial.fitted.formula.link),
            folds,
        )
        for trial in trials
    }
    for endpoint, start in zip_longest(cohort.patients.endpoints, cohort.clock_starts):
        start = None if headline.plan.timing == "baseline" else start
        yield survival_analysis(endpoint, start, headline.patients, headline.out_of_fold.margins >= 0, scores)


def _analyses(cohort: Cohort, trials: Mapping[str, Trial]) -> list[Analysis]:
    outcome = cohort.patients.outcome.happened

    def count(rows: Bools) -> Count:
        return Count(patients=int(rows.sum()), events=int(outcome[rows].sum()))

    signatures = [trial for trial in trials.values() if trial.plan.kind == "signature"]
    analyses = []
    for at_baseline in (True, False):
        members = [trial for trial in signatures if (trial.plan.timing == "baseline") == at_baseline]
        if not members:
            continue
        first, rows = members[0], members[0].patients
        columns = [(name, values, False) for name, values in cohort.patients.clinical.items()]
        columns += [(trial.plan.name, trial.scores.radscore, True) for trial in members]
        analyses.append(
            Analysis(
                timing=first.plan.timing,
                everyone=count(rows),
                lesions=int(cohort.lesions.lesion_counts[rows].sum()),
                train=count(first.train),
                test=count(first.test),
                characteristics=[
                    characteristic(
                        name, values[rows], outcome[rows], first.train[rows], is_radscore=is_radscore
                    )
                    for name, values, is_radscore in columns
                ],
            )
        )
    return analyses


def _lasso_results(trials: Mapping[str, Trial]) -> dict[str, LassoResult]:
    results = {}
    for name, trial in trials.items():
        signature = trial.fitted.signature
        if trial.plan.kind == "signature" and signature and signature.learnt.lasso:
            offered = signature.preparation.names_
            candidates = [offered[column] for column in signature.learnt.candidates]
            results[name] = LassoResult.of(signature.learnt.lasso, candidates, len(offered))
    return results


def _labels(cohort: Cohort, features: list[str], settings: Settings) -> dict[str, str]:
    known = (
        {feature.name: feature.label for feature in catalogue(settings.extraction)}
        if cohort.source == "scans"
        else {}
    )
    known |= MEASUREMENT_LABELS | {VANISHED_SHARE: "Vanished share of baseline volume"}
    chosen = {name_key(name): label for name, label in settings.report.labels.items()}
    names = [*features, *cohort.patients.clinical, *filter(None, [settings.biomarker.column])]
    labels = {name: chosen.get(name_key(name), known.get(name)) for name in names}
    return {name: label for name, label in labels.items() if label}
