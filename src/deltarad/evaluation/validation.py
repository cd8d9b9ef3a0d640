"""A cohort's models, fitted and put to every test that its data allows."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from deltarad.cohort.cohort import Cohort
from deltarad.evaluation.centres import centre_analysis
from deltarad.evaluation.classifiers import check_classifier, validate_classifier
from deltarad.evaluation.findings import gather_results
from deltarad.evaluation.model_evaluation import Repeats, choose_design, run_trials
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
    meanwhile: Callable[[], object] = lambda: None,
) -> tuple[dict[str, Trial], Results]:
    """Fit, validate and compare the models. `meanwhile` is called once the folds are with the executor."""
    if classifier is not None:
        check_classifier(classifier)
    design, wanted = choose_design(cohort, settings), settings.validation

    def watch(repeats: Repeats) -> Repeats:
        meanwhile()
        doing = f"Cross-validating, {wanted.repeats} x {wanted.folds} folds"
        return progress(repeats, total=wanted.repeats, doing=doing)

    trials = run_trials(cohort, design, settings, executor, watch=watch)
    headline, results = trials[design.headline], gather_results(cohort, design, trials, settings)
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
    return trials, results.model_copy(update=further)
