"""Every file that `run` and `fit` write."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path

from deltarad.evaluation.performance import Trial
from deltarad.evaluation.results import Results
from deltarad.evaluation.visits.landmarks import ValidatedVisit
from deltarad.execution.workers import renew_workers
from deltarad.modelling.model import Model
from deltarad.report.answer import answer
from deltarad.report.formulas import formula_file, formula_frame
from deltarad.report.outline import outline
from deltarad.report.review import write_review
from deltarad.results.accounts import write_accounts
from deltarad.results.finished import Finished
from deltarad.results.folder import REPORT
from deltarad.results.lesions import lesion_frame
from deltarad.results.model_files import delta_frame, prediction_frame, stored_models, with_earlier_models
from deltarad.results.opening import RESULTS_FILE
from deltarad.results.report_files import drawing_report
from deltarad.results.response_files import write_response_files
from deltarad.study.followups.history import lesions_at_every_visit
from deltarad.study.loading import PATIENTS_WORTH_NEW_WORKERS
from deltarad.study.study import Study
from deltarad.tables.writing import write_csv


def write_study(
    study: Study,
    trials: Mapping[str, Trial],
    results: Results,
    earlier_visits: Sequence[ValidatedVisit],
    *,
    staging: Path,
    output: Path,
    executor: Executor,
) -> Finished:
    """Write a validated study into `staging`, whose contents will replace those of `output`."""
    cohort, settings = study.sound_cohort(), study.settings
    predictions = prediction_frame(cohort, trials)
    sections = outline(results, predictions)
    with drawing_report(answer(results), sections, settings, staging, executor, earlier=output):
        models = with_earlier_models(stored_models(cohort, trials, results), results.headline, earlier_visits)
        _write_models(models, results, staging)
        write_csv(predictions, staging / "predictions.csv")
        if (deltas := delta_frame(cohort, trials)) is not None:
            write_csv(deltas, staging / "deltas.csv")
        if results.response:
            write_response_files(results.response, settings, staging)
        write_accounts(study, staging)
        if study.review is not None:
            if len(study.review) >= PATIENTS_WORTH_NEW_WORKERS:
                renew_workers(executor)  # the figures were their last task
            lesions = lesion_frame(lesions_at_every_visit(study), settings.extraction, study.measures)
            write_csv(lesions, staging / "lesions.csv")
            write_review(study.review, settings, staging)
    return Finished(output / REPORT, results, models[results.headline], predictions)


def _write_models(models: Mapping[str, Model], results: Results, folder: Path) -> None:
    (folder / RESULTS_FILE).write_text(results.model_dump_json(indent=1), encoding="utf-8")
    models[results.headline].save(folder / "model.json")
    for name, model in models.items():
        model.save(folder / "models" / f"{name}.json")
        write_csv(formula_frame(model.formula), folder / formula_file(name))
