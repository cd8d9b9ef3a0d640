"""`run` and `fit`: from a study, or from one wide table, to models and a report."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from deltarad.cohort.cohort import Cohort
from deltarad.cohort.exports import FILE_COLUMNS
from deltarad.cohort.feature_study import feature_cohort
from deltarad.cohort.reading import TableSource, id_names, read_table
from deltarad.cohort.writing import write_csv
from deltarad.evaluation.findings import gather_results
from deltarad.evaluation.results import Results
from deltarad.evaluation.trials import choose_design, run_trials
from deltarad.modelling.model import Model
from deltarad.report.answer import answer
from deltarad.report.outline import outline
from deltarad.report.review import write_review
from deltarad.settings.loading import SettingsSource, load_settings
from deltarad.settings.study import Settings
from deltarad.workflow.check import announce
from deltarad.workflow.loading import load_study
from deltarad.workflow.outputs import delta_frame, prediction_frame, stored_models
from deltarad.workflow.report_files import write_report
from deltarad.workflow.response_files import write_response_files
from deltarad.workflow.results_folder import staged_results
from deltarad.workflow.study_folder import open_study
from deltarad.workflow.workers import log, progress, worker_pool


@dataclass(frozen=True)
class Finished:
    """What `run`, `fit` and `demo` return. All of it is also in the results folder."""

    report: Path
    results: Results
    model: Model
    predictions: pd.DataFrame

    def __repr__(self) -> str:
        return f"<{answer(self.results).sentence} See {self.report}>"


def run(
    study: str | PathLike[str],
    output: str | PathLike[str],
    *,
    preset: str | None = None,
    settings: SettingsSource = None,
    jobs: int | None = None,
) -> Finished:
    """Analyse the study in the folder `study`, and write the results into the folder `output`.

    `settings`, a TOML file or a dict like one, overrides the study's own `study.toml` key by key.
    Bad input raises `InputError`, which lists every problem found.
    """
    folder = open_study(study, settings, preset)
    with staged_results(Path(output)) as staging, worker_pool(jobs) as executor:
        loaded = load_study(folder, executor)
        cohort = loaded.cohort()
        if loaded.scans:
            write_csv(loaded.scans.frame(folder.settings.extraction), staging / "lesions.csv")
            write_review(loaded.scans.review, folder.settings, staging)
        return _analyse(cohort, folder.settings, staging, Path(output), executor)


def fit(
    table: TableSource,
    output: str | PathLike[str],
    *,
    outcome: str | None = None,
    id: str | None = None,
    event: str | int | None = None,
    ignore: Sequence[str] = (),
    preset: str | None = None,
    settings: SettingsSource = None,
    jobs: int | None = None,
) -> Finished:
    """Fit and validate a signature on a table, a path or a DataFrame, with one row for each patient.

    Every numeric column is a feature, apart from `id`, `outcome`, those in `ignore` and those that
    `settings` names as clinical factors, the biomarker or the split.
    """
    ignored = [*load_settings(settings).columns.ignore, *([ignore] if isinstance(ignore, str) else ignore)]
    given: dict[str, dict[str, Any]] = {
        "outcome": {"column": outcome, "event": event},
        "columns": {"patient": id, "ignore": ignored},
    }
    overrides = {
        name: {key: value for key, value in keys.items() if value is not None} for name, keys in given.items()
    }
    chosen = load_settings(settings, overrides, preset=preset)
    source = Path(table) if isinstance(table, str | PathLike) else None
    with staged_results(Path(output), source=source) as staging, worker_pool(jobs) as executor:
        cohort = feature_cohort(
            read_table(table, [id] if id else (*id_names(chosen.columns), *FILE_COLUMNS)), None, chosen
        )
        return _analyse(cohort, chosen, staging, Path(output), executor)


def _analyse(cohort: Cohort, settings: Settings, staging: Path, output: Path, executor: Executor) -> Finished:
    announce(cohort)
    design = choose_design(cohort, settings)
    repeats, folds = settings.validation.repeats, settings.validation.folds
    watch = partial(progress, total=repeats, doing=f"Cross-validating, {repeats} x {folds} folds")
    trials = run_trials(cohort, design, settings, executor, watch=watch)
    results = gather_results(cohort, design, trials, settings)
    predictions, models = prediction_frame(cohort, trials), stored_models(cohort, results)

    (staging / "results.json").write_text(results.model_dump_json(indent=1), encoding="utf-8")
    models[results.headline].save(staging / "model.json")
    for name, model in models.items():
        model.save(staging / "models" / f"{name}.json")
    write_csv(predictions, staging / "predictions.csv")
    if (deltas := delta_frame(cohort, trials)) is not None:
        write_csv(deltas, staging / "deltas.csv")
    if results.response:
        write_response_files(results.response, staging)
    conclusion = answer(results)
    write_report(conclusion, outline(results, predictions), settings, staging, executor)
    log.info(("On synthetic data: " if settings.report.synthetic else "") + conclusion.sentence)
    return Finished(output / "report.html", results, models[results.headline], predictions)
