"""The steps of `predict`: load the new patients, score them, and write the results folder."""

from concurrent.futures import Executor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from deltarad.commands.scores import prediction_table, score_patients
from deltarad.commands.validating import judge_model, write_validation
from deltarad.evaluation.external import ExternalValidation
from deltarad.execution.progress import log
from deltarad.execution.workers import InThisProcess, start_workers, worker_pool
from deltarad.modelling.model import Model, load_model
from deltarad.modelling.scoring import open_new_study, requirements_of
from deltarad.report.listings import INDEX_PAGE, ScoredStudy
from deltarad.results.accounts import write_accounts
from deltarad.results.folder import staged_results
from deltarad.results.patient_files import page_names, writing_patient_pages
from deltarad.study.loading import load_study
from deltarad.study.study import Study
from deltarad.tables.writing import write_csv

# A worker takes as long to load the report's libraries as this process takes for so many pages.
PAGES_WORTH_WORKERS = 600
REFUSALS_SHOWN = 10


@dataclass(frozen=True)
class Predicted:
    """What `predict` returns. All of it is also in the results folder."""

    predictions: pd.DataFrame
    pages: dict[str, Path]
    """For every patient. A refused patient's page gives the reasons."""
    refused: dict[str, list[str]]
    report: Path | None
    """The external validation, where there were outcomes enough for one."""
    validation: ExternalValidation | None
    index: Path
    """The list of all the patients, which links to their pages."""

    def __repr__(self) -> str:
        return f"<Scored {len(self.pages) - len(self.refused)} of {len(self.pages)} patients>"


def score_study(
    model: Model | str | PathLike[str], study: Path, folder: Path, *, jobs: int | None, cache: bool
) -> Predicted:
    """Do the work of `predict`, which documents the parameters."""
    stored = model if isinstance(model, Model) else load_model(model)
    with (
        staged_results(folder, source=study, sparing=["model.json"]) as staging,
        worker_pool(jobs) as executor,
    ):
        needs = requirements_of(stored, "if given")
        new = load_study(open_new_study(stored, study), needs, executor, cache=cache)
        new.raise_errors(of_patients=False)
        predictions, validation = _write_results(stored, new, staging, executor)
    predicted = Predicted(
        predictions,
        {patient: folder / name for patient, name in page_names(new.patients).items()},
        {patient: list(map(str, problems)) for patient, problems in new.refusals().items()},
        folder / "report.html" if validation else None,
        validation,
        folder / INDEX_PAGE,
    )
    _announce(predicted)
    return predicted


def _write_results(
    model: Model, new: Study, staging: Path, executor: Executor
) -> tuple[pd.DataFrame, ExternalValidation | None]:
    names = page_names(new.patients)
    reasons = {patient: [one.public for one in problems] for patient, problems in new.refusals().items()}
    writer = executor if len(names) - len(reasons) >= PAGES_WORTH_WORKERS else InThisProcess()
    start_workers(writer, writing_patient_pages.__module__)
    scored = {one.patient: one for one in score_patients(model, new)}
    judged = judge_model(model, new)
    listed = ScoredStudy(model, new.settings, names, scored, reasons, judged.outcomes if judged else None)
    with writing_patient_pages(listed, staging, writer):
        predictions = prediction_table(reasons, scored, names)
        if judged:
            predictions["outcome"] = predictions["patient"].map(judged.outcomes).astype("Int64")
            write_validation(judged, new.settings, staging)
        write_csv(predictions, staging / "predictions.csv")
        write_accounts(new, staging)
    return predictions, judged.validation if judged else None


def _announce(predicted: Predicted) -> None:
    refused, count = predicted.refused, len(predicted.pages)
    for patient, own in list(refused.items())[:REFUSALS_SHOWN]:
        log.info(f"Not scored, {patient}: {' '.join(own)}")
    if (rest := len(refused) - REFUSALS_SHOWN) > 0:
        log.info(f"Not scored, {rest} more: predictions.csv gives each reason.")
    warned = int((predicted.predictions["warning"] != "").sum())
    log.info(f"Scored {count - len(refused)} of {count} patients. With a warning: {warned}.")
