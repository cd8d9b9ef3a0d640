"""What `run` and `fit` share: from a study to the results folder."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deltarad.commands.announcing import announce, announce_answer
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.results import Results
from deltarad.evaluation.validation import validate
from deltarad.evaluation.variants import validate_variants
from deltarad.evaluation.visits.landmarks import ValidatedVisit, results_by_visit, validate_earlier_visits
from deltarad.execution.cluster import cluster_or
from deltarad.execution.progress import log
from deltarad.execution.workers import start_workers, worker_pool
from deltarad.process_wide import making_lasting_objects
from deltarad.report.answer import answer
from deltarad.report.figures.fonts import installed_families
from deltarad.results.folder import keep_earlier_results, staged_results
from deltarad.results.reuse import has_results_for, note_study_key, study_key
from deltarad.study.folder import WIDE, StudyFiles
from deltarad.study.followups.left_out import left_out_by_visit
from deltarad.study.loading import load_study
from deltarad.study.study import Study

if TYPE_CHECKING:
    from deltarad.results.finished import Finished


def analyse(
    files: StudyFiles, output: Path, jobs: int | None, scheduler: str | None, classifier: Any
) -> "Finished":
    """Load, validate and write a study, or keep the results in `output` if nothing has changed."""
    installed_families(files.settings.figures.font)  # which refuses a missing font before the long work
    table = files.sources.get(WIDE)
    with (
        staged_results(output, source=Path(table) if isinstance(table, str | PathLike) else None) as staging,
        worker_pool(jobs) as local,
        cluster_or(local, scheduler) as executor,
    ):
        with making_lasting_objects():
            study = load_study(files, executor=executor)
        # Now, since the workers have nothing else to do until this process has the study's key.
        start_workers(local, "deltarad.evaluation.resampling")
        announce(study.sound_cohort())
        # A classifier is the user's own code, whose changes we cannot see.
        key = study_key(study) if classifier is None else None
        if key and has_results_for(key, output):
            from deltarad.results.finished import open_finished

            log.info("Nothing has changed since the last run, so its results are kept.")
            keep_earlier_results(staging)
            finished = open_finished(output, None)
        else:
            validated = _validate_study(study, executor, classifier, partial(_prepare_to_write, local))
            from deltarad.results.study_files import write_study

            # Local workers draw, since a cluster's may not reach the folder.
            finished = write_study(study, *validated, staging=staging, output=output, executor=local)
            note_study_key(key, staging)
    announce_answer(answer(finished.results), study.settings)
    return finished


def _prepare_to_write(local: Executor) -> None:
    """Import what writes the results: here while the workers cross-validate, and in them afterwards."""
    start_workers(local, "deltarad.report.figures.saving")
    import_module("deltarad.results.study_files")


def _validate_study(
    study: Study, executor: Executor, classifier: Any, meanwhile: Callable[[], object]
) -> tuple[dict[str, Trial], Results, list[ValidatedVisit]]:
    """Fit and validate every model. Return the trials, the results, and those of the earlier follow-ups."""
    cohort, settings = study.sound_cohort(), study.settings
    trials, results = validate(cohort, settings, executor, classifier, meanwhile=meanwhile)
    variants = validate_variants(study.variants, cohort, trials[results.headline], settings, executor)
    earlier = validate_earlier_visits(cohort, settings, executor)
    by_visit = results_by_visit([*earlier, ValidatedVisit(cohort, trials, results)], executor)
    left_out = left_out_by_visit(study)
    by_visit = {name: one.model_copy(update={"left_out": left_out[name]}) for name, one in by_visit.items()}
    return trials, results.model_copy(update={"variants": variants, "by_visit": by_visit}), earlier
