"""What `run` and `fit` share: from a study to the results folder."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from deltarad.commands.announcing import announce, announce_answer
from deltarad.evaluation.results import Results
from deltarad.evaluation.validation import validate
from deltarad.evaluation.variants import validate_variants
from deltarad.evaluation.visits.landmarks import ValidatedVisit, results_by_visit, validate_earlier_visits
from deltarad.execution.cluster import cluster_or
from deltarad.execution.workers import start_workers, worker_pool
from deltarad.modelling.model import Model
from deltarad.report.answer import answer
from deltarad.report.figures.fonts import installed_families
from deltarad.report.formulas import formula_file, formula_frame
from deltarad.report.outline import outline
from deltarad.report.review import write_review
from deltarad.results.accounts import write_accounts
from deltarad.results.finished import Finished
from deltarad.results.folder import staged_results
from deltarad.results.lesions import lesion_frame
from deltarad.results.model_files import delta_frame, prediction_frame, stored_models, with_earlier_models
from deltarad.results.report_files import drawing_report
from deltarad.results.response_files import write_response_files
from deltarad.study.folder import WIDE, StudyFiles
from deltarad.study.followups.history import lesions_at_every_visit
from deltarad.study.followups.left_out import left_out_by_visit
from deltarad.study.loading import load_study
from deltarad.tables.writing import write_csv


def analyse(
    files: StudyFiles, output: Path, jobs: int | None, scheduler: str | None, classifier: Any
) -> Finished:
    installed_families(files.settings.figures.font)  # which refuses a missing font before the long work
    table = files.sources.get(WIDE)
    with (
        staged_results(output, source=Path(table) if isinstance(table, str | PathLike) else None) as staging,
        worker_pool(jobs) as local,
        cluster_or(local, scheduler) as executor,
    ):
        start_workers(local, "deltarad.evaluation.resampling")
        study = load_study(files, executor=executor)
        cohort, settings = study.sound_cohort(), study.settings
        announce(cohort)
        trials, results = validate(cohort, settings, executor, classifier)
        variants = validate_variants(study.variants, cohort, trials[results.headline], settings, executor)
        earlier = validate_earlier_visits(cohort, settings, executor)
        by_visit = results_by_visit([*earlier, ValidatedVisit(cohort, trials, results)], executor)
        left_out = left_out_by_visit(study)
        by_visit = {
            name: one.model_copy(update={"left_out": left_out[name]}) for name, one in by_visit.items()
        }
        results = results.model_copy(update={"variants": variants, "by_visit": by_visit})
        predictions, conclusion = prediction_frame(cohort, trials), answer(results)
        # Local workers draw, since a cluster's may not reach the folder.
        with drawing_report(conclusion, outline(results, predictions), settings, staging, local):
            models = with_earlier_models(stored_models(cohort, trials, results), results.headline, earlier)
            _write_models(models, results, staging)
            write_csv(predictions, staging / "predictions.csv")
            if (deltas := delta_frame(cohort, trials)) is not None:
                write_csv(deltas, staging / "deltas.csv")
            if results.response:
                write_response_files(results.response, settings, staging)
            write_accounts(study, staging)
            if study.review is not None:
                lesions = lesion_frame(lesions_at_every_visit(study), settings.extraction, study.measures)
                write_csv(lesions, staging / "lesions.csv")
                write_review(study.review, settings, staging)
    announce_answer(conclusion, settings)
    return Finished(output / "report.html", results, models[results.headline], predictions)


def _write_models(models: Mapping[str, Model], results: Results, folder: Path) -> None:
    (folder / "results.json").write_text(results.model_dump_json(indent=1), encoding="utf-8")
    models[results.headline].save(folder / "model.json")
    for name, model in models.items():
        model.save(folder / "models" / f"{name}.json")
        write_csv(formula_frame(model.formula), folder / formula_file(name))
