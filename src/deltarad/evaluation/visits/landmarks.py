"""Landmark analysis: a model at each follow-up, among the patients who are then still at risk."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from deltarad.cohort.cohort import Cohort, median_interval
from deltarad.evaluation.findings import gather_results
from deltarad.evaluation.model_evaluation import choose_design, run_trials
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.resampling import corrected_difference, study_folds
from deltarad.evaluation.results import Results
from deltarad.evaluation.variants import fold_gaps, scores_on_folds
from deltarad.evaluation.visits.result import VisitComparator, VisitResult
from deltarad.execution.progress import progress
from deltarad.modelling.plans import Design
from deltarad.settings.study import Settings
from deltarad.study.followups.landmarks import settings_up_to


@dataclass(frozen=True)
class ValidatedVisit:
    cohort: Cohort
    trials: Mapping[str, Trial]
    results: Results

    @property
    def name(self) -> str:
        return self.results.settings.visits.followup

    @property
    def headline(self) -> Trial:
        return self.trials[self.results.headline]


def validate_earlier_visits(cohort: Cohort, settings: Settings, executor: Executor) -> list[ValidatedVisit]:
    """Validate the delta TL models and comparators at each earlier follow-up, on its own patients."""
    visits: list[ValidatedVisit] = []
    doing = "Validating the models of the earlier follow-ups"
    for own in progress(cohort.earlier, total=len(cohort.earlier), doing=doing) if cohort.earlier else ():
        chosen = settings_up_to(settings, len(visits) + 1)
        whole = choose_design(own, chosen)
        plans = [
            one
            for one in whole.plans
            if (one.timing, one.approach) == ("delta", "TL") and one.kind != "sparse"
        ]
        design = Design(plans, whole.unavailable)
        trials = run_trials(own, design, chosen, executor)
        visits.append(ValidatedVisit(own, trials, gather_results(own, design, trials, chosen)))
    return visits


def results_by_visit(visits: Sequence[ValidatedVisit], executor: Executor) -> dict[str, VisitResult]:
    """Summarise each follow-up's headline and its gain over the last. Empty for a baseline study."""
    if visits[-1].headline.plan.timing == "baseline":
        return {}
    found = {one.name: _summary(one) for one in visits}
    for earlier, later in pairwise(visits):
        found[later.name] = found[later.name].model_copy(update=_gain(earlier, later, executor))
    return found


def _summary(visit: ValidatedVisit) -> VisitResult:
    results, cohort = visit.results, visit.cohort
    own = results.models[results.headline]
    return VisitResult(
        model=results.headline,
        patients=own.patients,
        events=own.events,
        interval_days=median_interval(cohort.intervals, cohort.lesions[visit.headline.patients].patients),
        cross_validated=own.cross_validated,
        fold_aucs=own.fold_aucs,
        test=own.test,
        verdict=results.verdict,
        base_model=results.base_model,
        comparators={
            name: VisitComparator(
                cross_validated=results.models[name].cross_validated,
                test=results.models[name].test,
                lead=lead,
            )
            for name, lead in results.leads.items()
        },
        added_information=results.added_information,
    )


def _gain(earlier: ValidatedVisit, later: ValidatedVisit, executor: Executor) -> dict[str, object]:
    """The later model's lead over the earlier one, on the later one's folds and the patients of both."""
    settings, now = later.results.settings, later.headline
    folds = study_folds(later.cohort, settings)
    shared = np.flatnonzero(earlier.headline.development & now.development)
    scores = scores_on_folds(earlier.headline, earlier.cohort, earlier.results.settings, folds, executor)
    # Both are judged on what lay ahead at the later visit.
    then = replace(earlier.headline, target=now.target)
    losses = fold_gaps(then, scores, shared, now, shared, folds[:, shared], settings)
    gain = None if losses is None else corrected_difference(-losses, settings.validation)
    return {"gain": gain, "shared_patients": len(shared)}
