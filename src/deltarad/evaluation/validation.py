"""A cohort's models, fitted and put to every test that its data allows."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

from deltarad.cohort.cohort import Cohort
from deltarad.evaluation.centres import centre_analysis
from deltarad.evaluation.classifiers import check_classifier, validate_classifier
from deltarad.evaluation.findings import gather_results
from deltarad.evaluation.model_evaluation import choose_design, run_trials
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.permutation import PermutationResult, permuted_aucs
from deltarad.evaluation.results import Results
from deltarad.execution.progress import progress
from deltarad.settings.study import Settings


def validate(
    cohort: Cohort,
    settings: Settings,
    executor: Executor,
    classifier: Any = None,
    *,
    when_idle: Callable[[], object] = lambda: None,
) -> tuple[dict[str, Trial], Results]:
    """Fit, validate and compare the models. `when_idle` is called once the executor's part is done."""
    if classifier is not None:
        check_classifier(classifier)
    design, wanted = choose_design(cohort, settings), settings.validation
    watch = partial(
        progress, total=wanted.repeats, doing=f"Cross-validating, {wanted.repeats} x {wanted.folds} folds"
    )
    trials = run_trials(cohort, design, settings, executor, watch=watch)
    headline = trials[design.headline]
    further: dict[str, Any] = {"centres": centre_analysis(cohort, headline, settings, executor)}
    if count := wanted.permutations:
        rows = cohort.patients.development
        aucs = permuted_aucs(
            headline.plan, cohort.lesions[rows], cohort.patients.outcome[rows], settings, executor
        )
        doing = f"Validating on {count} shuffles of the outcome"
        further["permutation"] = PermutationResult.of(*progress(aucs, total=count + 1, doing=doing))
    if classifier is not None:
        rivals = {name: trials[name] for name in (design.headline, *design.comparators)}
        further["classifier"] = validate_classifier(classifier, cohort, rivals, settings, executor)
    when_idle()
    return trials, gather_results(cohort, design, trials, settings).model_copy(update=further)
