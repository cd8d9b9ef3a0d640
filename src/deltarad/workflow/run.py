"""`run` and `fit`: from a study, or from one wide table, to models and a report."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from deltarad.cohort.cohort import Cohort
from deltarad.cohort.exports import FILE_COLUMNS
from deltarad.cohort.feature_study import feature_cohort
from deltarad.cohort.reading import TableSource, id_names, read_table
from deltarad.cohort.writing import write_csv
from deltarad.errors import InputError
from deltarad.evaluation.results import Results
from deltarad.modelling.model import Model
from deltarad.report.answer import answer
from deltarad.report.outline import outline
from deltarad.report.review import write_review
from deltarad.settings.loading import SettingsSource, load_settings
from deltarad.settings.study import Settings
from deltarad.workflow.check import announce
from deltarad.workflow.cluster import as_workers_see, cluster_or
from deltarad.workflow.loading import is_survival_study, load_study
from deltarad.workflow.outputs import delta_frame, prediction_frame, stored_models
from deltarad.workflow.report_files import write_report
from deltarad.workflow.response_files import write_response_files
from deltarad.workflow.results_folder import staged_results
from deltarad.workflow.study_folder import open_study
from deltarad.workflow.validating import validate
from deltarad.workflow.workers import log, worker_pool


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
    scheduler: str | None = None,
    classifier: Any = None,
) -> Finished:
    """Analyse the study in the folder `study`, and write the results into the folder `output`.

    `settings`, a TOML file or a dict like one, overrides the study's own `study.toml` key by key.
    `classifier`, any of scikit-learn's, is validated beside the headline on the same features and folds.
    `scheduler` is the address of a Dask cluster, to extract and cross-validate on.
    Bad input raises `InputError`, which lists every problem found.
    """
    folder = open_study(as_workers_see(study, scheduler), settings, preset)
    with (
        staged_results(Path(output)) as staging,
        worker_pool(jobs) as local,
        cluster_or(local, scheduler) as executor,
    ):
        loaded = load_study(folder, executor)
        cohort = loaded.cohort()
        if loaded.scans:
            write_csv(loaded.scans.frame(folder.settings.extraction), staging / "lesions.csv")
            write_review(loaded.scans.review, folder.settings, staging)
        return _analyse(cohort, loaded.settings, staging, Path(output), executor, local, classifier)


def fit(
    table: TableSource,
    output: str | PathLike[str],
    *,
    outcome: str | None = None,
    id: str | None = None,
    event: str | int | None = None,
    time: str | None = None,
    ignore: Sequence[str] = (),
    preset: str | None = None,
    settings: SettingsSource = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    classifier: Any = None,
) -> Finished:
    """Fit and validate a signature on a table, a path or a DataFrame, with one row for each patient.

    Every numeric column is a feature, apart from `id`, `outcome`, those in `ignore` and those that
    `settings` names as clinical factors, the biomarker or the split. With `time`, a column, the outcome is
    survival and `outcome` says whose event was seen. `classifier` is as for `run`.
    """
    ignored = [*load_settings(settings).columns.ignore, *([ignore] if isinstance(ignore, str) else ignore)]
    given: dict[str, dict[str, Any]] = {
        "outcome": {"column": outcome, "event": event},
        "columns": {"patient": id, "ignore": ignored},
    }
    overrides = {
        name: {key: value for key, value in keys.items() if value is not None} for name, keys in given.items()
    }
    if time is not None:
        if event is not None and str(event) != "1":
            raise InputError("With a time, the outcome's column must be 1 for the event and 0 if censored.")
        overrides["survival"] = {"time": time, "event": outcome, "is_outcome": True}
    chosen = load_settings(settings, overrides, preset=preset)
    chosen = chosen.predicting_survival() if is_survival_study(chosen) else chosen
    source = Path(table) if isinstance(table, str | PathLike) else None
    with (
        staged_results(Path(output), source=source) as staging,
        worker_pool(jobs) as local,
        cluster_or(local, scheduler) as executor,
    ):
        cohort = feature_cohort(
            read_table(table, [id] if id else (*id_names(chosen.columns), *FILE_COLUMNS)), None, chosen
        )
        return _analyse(cohort, chosen, staging, Path(output), executor, local, classifier)


def _analyse(
    cohort: Cohort,
    settings: Settings,
    staging: Path,
    output: Path,
    executor: Executor,
    local: Executor,
    classifier: Any,
) -> Finished:
    announce(cohort)
    trials, results = validate(cohort, settings, executor, classifier)
    predictions, models = prediction_frame(cohort, trials), stored_models(cohort, trials, results)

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
    write_report(conclusion, outline(results, predictions), settings, staging, local)
    log.info(("On synthetic data: " if settings.report.synthetic else "") + conclusion.sentence)
    return Finished(output / "report.html", results, models[results.headline], predictions)
