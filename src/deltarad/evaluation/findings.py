"""From a study's fitted and cross-validated models to its results."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import chain, repeat
from platform import python_version

import numpy as np

from deltarad.arrays import Bools
from deltarad.cohort.cohort import Cohort, Patients
from deltarad.cohort.lesion_table import FIRST_RESPONSE, VANISHED_SHARE
from deltarad.cohort.measures import MEASUREMENT_LABELS
from deltarad.cohort.outcome import Survival, Target, rarer_count
from deltarad.errors import counted, listing
from deltarad.evaluation.added_information import AddedInformation, added_information
from deltarad.evaluation.characteristics import characteristic
from deltarad.evaluation.comparisons import (
    LEAST_TO_COMPARE,
    Comparison,
    Verdict,
    compare,
    paper_comparisons,
    verdict,
)
from deltarad.evaluation.exhibits.gathering import gather_exhibits
from deltarad.evaluation.performance import Applied, ModelResult, Trial, summarise
from deltarad.evaluation.resampling import study_folds
from deltarad.evaluation.results import Analysis, Count, Exclusion, LassoResult, Results
from deltarad.evaluation.robustness import radscore_agreement, reliability_analysis, selection_shares
from deltarad.evaluation.statistics.proportional_hazards import ProportionalHazards, proportional_hazards
from deltarad.evaluation.statistics.sample_size import SampleSize, judge_sample, judge_survival_sample
from deltarad.evaluation.subsets import BiomarkerResult, Subgroup, biomarker_analysis, subgroup_analysis
from deltarad.evaluation.survival import SurvivalResult, centred_in_folds, survival_analysis
from deltarad.features.catalogue import catalogue
from deltarad.modelling.model import OutcomeNames
from deltarad.modelling.plans import Design
from deltarad.modelling.preprocessing.sizes import has_sizes
from deltarad.modelling.regression.links import to_score
from deltarad.modelling.terms import term_name
from deltarad.settings.study import Settings
from deltarad.study.assessments.first_response import PROGRESSED
from deltarad.tables.table import name_key

RECORDED_VERSIONS = ("deltarad", "numpy", "scipy", "numba", "scikit-learn", "pandas")


def gather_results(
    cohort: Cohort, design: Design, trials: Mapping[str, Trial], settings: Settings
) -> Results:
    """Compute every statistic of `results.json` that needs no further model to be fitted."""
    validation, patients, headline = settings.validation, cohort.patients, trials[design.headline]
    models = {name: summarise(trial, validation) for name, trial in trials.items()}
    comparators = [trials[name] for name in design.comparators]
    against = [compare(headline, rival, validation) for rival in comparators]
    peers = [
        one for one in trials.values() if one.plan.has_signature and one.plan.timing == headline.plan.timing
    ]
    followed, stability = cohort.lesions.has_followup, selection_shares(headline)
    outcome, rows, own = patients.outcome, headline.development, models[design.headline]
    added = added_information(cohort.lesions[rows], headline.plan.timing, headline.target[rows], settings)
    has_own_test = patients.training is not None
    return Results(
        headline=design.headline,
        verdict=_verdict(headline, own, against, added, has_own_test=has_own_test),
        judged_on="test" if has_own_test else "cross_validated",
        base_model=design.base_model,
        added_information=added,
        event_is_good=outcome.is_good,
        outcome=OutcomeNames(column=outcome.column, event=outcome.event, other=outcome.other),
        source=cohort.source,
        listed=len(patients.ids) + len(cohort.excluded),
        excluded=[
            Exclusion(patient=patient, reason=reason) for patient, reason in sorted(cohort.excluded.items())
        ],
        without_followup=list(cohort.lesions[~followed].patients) if followed.any() else [],
        notes=[
            *cohort.notes,
            *_model_notes(cohort, headline, settings),
        ],
        unavailable=design.unavailable,
        against_comparators=against,
        comparisons=paper_comparisons(trials, validation),
        analyses=_analyses(cohort, trials, settings),
        subgroups=[
            subgroup_analysis(name, patients.clinical[name], peers, settings.clinical.cutpoints_of(name))
            for name in settings.clinical.subgroups
        ],
        not_progressed=_not_progressed(cohort, [headline, *comparators]),
        response=cohort.response,
        acquisition=tuple(cohort.acquisition),
        outlines=cohort.outlines,
        intervals=tuple(cohort.intervals),
        tables=tuple(cohort.tables),
        biomarker=_biomarker(cohort.patients, peers, settings),
        labs=cohort.lesions.lab_names,
        lab_matching=cohort.lab_matching,
        metric="C-index" if outcome.survival else "AUC",
        reliability=tuple(reliability_analysis(cohort.lesions[headline.saved.rows])),
        stability=stability,
        radscore_agreement=radscore_agreement(headline),
        proportional_hazards=_proportional_hazards(headline.saved, headline.target),
        sample_size=_sample_size(headline, own),
        survival=tuple(_survival(cohort, [headline, *comparators], settings)),
        exhibits=gather_exhibits(cohort, headline, trials, settings),
        models=models,
        lasso=_lasso_results(trials),
        labels=_labels(cohort, [measure.name for measure in cohort.lesions.measures], settings),
        versions={"python": python_version()} | {name: version(name) for name in RECORDED_VERSIONS},
        seed=settings.seed,
        settings=settings,
    )


def _verdict(
    headline: Trial,
    model: ModelResult,
    against: Sequence[Comparison],
    added: AddedInformation,
    *,
    has_own_test: bool,
) -> Verdict:
    """Judge on the user's own test set if there is one, and otherwise on the cross-validation."""
    if has_own_test:
        has_enough = rarer_count(headline.target[headline.test]) >= LEAST_TO_COMPARE
        return verdict(model.test, [pair.test for pair in against], is_credible=has_enough)
    leads = [pair.cross_validated for pair in against]
    return verdict(model.cross_validated, leads, is_credible=added.is_shown)


def _biomarker(patients: Patients, trials: Sequence[Trial], settings: Settings) -> BiomarkerResult | None:
    if patients.biomarker is None:
        return None
    stated = settings.biomarker.positive_predicts_event
    predicts_event = bool(patients.outcome.is_good) if stated is None else stated
    return biomarker_analysis(patients.biomarker, trials, predicts_event=predicts_event)


def _model_notes(cohort: Cohort, headline: Trial, settings: Settings) -> Iterator[str]:
    """Notes on imputed sizes, and on forced factors that the model had to leave out."""
    table = cohort.lesions[headline.development]
    if unsized := table[~has_sizes(table, headline.plan.timing)].patients:
        yield (
            f"A size is missing in {counted(len(unsized), 'patient')}: {listing(unsized)}. The models impute "
            "it, which counts against size as a comparator, so the test of added information leaves "
            "these patients out."
        )
    kept = {term.factor for term in headline.saved.fitted.formula.factor_terms}
    if lost := [
        name for name in headline.plan.factors if settings.clinical.is_forced(name) and name not in kept
    ]:
        yield f"Forced factors that are constant or repeat another term are left out: {listing(lost)}."


def _not_progressed(cohort: Cohort, trials: list[Trial]) -> Subgroup | None:
    """The models' performance among the patients who had not progressed at the follow-up scan."""
    if not any(trial.plan.kind == "first-response" for trial in trials):
        return None
    levels = np.where(
        np.isin(cohort.lesions.clinical[FIRST_RESPONSE], ["", PROGRESSED]), "", "not progressed"
    )
    return next(iter(subgroup_analysis(FIRST_RESPONSE, levels, trials).groups), None)


def _sample_size(headline: Trial, model: ModelResult) -> SampleSize:
    """Judge the sample size for the saved model's candidate and kept parameters."""
    fitted, target = headline.saved.fitted, headline.target[headline.saved.rows]
    assert fitted.signature is not None
    stored, auc = fitted.formula.signature, model.cross_validated.auc
    candidates = int(fitted.signature.features.prepared.is_offered.sum()) + fitted.offered
    kept = sum(block.columns.shape[1] for block in fitted.blocks) + (len(stored.inputs) - 1 if stored else 0)
    if isinstance(target, Survival):
        return judge_survival_sample(target, auc, candidates=candidates, kept=kept)
    return judge_sample(len(target), float(target.mean()), auc, candidates=candidates, kept=kept)


def _proportional_hazards(saved: Applied, target: Target) -> ProportionalHazards | None:
    if not isinstance(target, Survival):
        return None
    return proportional_hazards(
        {term_name(one.term): one.columns for one in saved.fitted.blocks}, target[saved.rows]
    )


def _survival(cohort: Cohort, trials: list[Trial], settings: Settings) -> Iterator[SurvivalResult]:
    """Relate the out-of-fold scores to each survival endpoint. The first of `trials` is the headline."""
    headline, folds, outcome = trials[0], study_folds(cohort, settings), cohort.patients.outcome
    scores = {
        trial.plan.name: centred_in_folds(
            to_score(
                np.clip(trial.out_of_fold.probabilities, 1e-12, 1 - 1e-12), trial.saved.fitted.formula.link
            ),
            folds,
        )
        for trial in trials
    }
    starts = chain(cohort.clock_starts, repeat(None))
    for number, (endpoint, start) in enumerate(zip(cohort.patients.endpoints, starts, strict=False)):
        # A higher chance of a good event is a lower risk, but for the time to that event itself.
        is_reversed = bool(outcome.is_good) and not (outcome.survival and number == 0)
        yield survival_analysis(
            endpoint,
            None if headline.plan.timing == "baseline" else start,
            headline.development,
            (headline.out_of_fold.margins >= 0) != is_reversed,
            {name: -own if is_reversed else own for name, own in scores.items()},
        )


def _analyses(cohort: Cohort, trials: Mapping[str, Trial], settings: Settings) -> list[Analysis]:
    """Counts and characteristics of the patients of the baseline models, and of those with a follow-up."""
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
        columns += [(trial.plan.name, trial.split.scores.radscore, True) for trial in members]
        analyses.append(
            Analysis(
                timing=first.plan.timing,
                everyone=count(rows),
                lesions=int(cohort.lesions.lesion_counts[rows].sum()),
                train=count(first.train),
                test=count(first.test),
                characteristics=[
                    characteristic(
                        name,
                        values[rows],
                        outcome[rows],
                        first.train[rows],
                        is_radscore=is_radscore,
                        exact=settings.preset != "paper",
                    )
                    for name, values, is_radscore in columns
                ],
            )
        )
    return analyses


def _lasso_results(trials: Mapping[str, Trial]) -> dict[str, LassoResult]:
    results = {}
    for name, trial in trials.items():
        signature = trial.saved.fitted.signature
        if trial.plan.kind in ("signature", "sparse") and signature and signature.learnt.lasso:
            offered = signature.features.prepared.names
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
    names = [*features, VANISHED_SHARE, *cohort.patients.clinical, *filter(None, [settings.biomarker.column])]
    labels = {name: chosen.get(name_key(name), known.get(name)) for name in names}
    return {name: label for name, label in labels.items() if label}
