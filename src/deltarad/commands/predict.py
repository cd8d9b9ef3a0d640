"""`predict`: from a stored model and new patients to probabilities, pages and an external validation."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from deltarad.commands.scores import prediction_table, score_patients
from deltarad.commands.validating import write_validation
from deltarad.evaluation.external import ExternalValidation
from deltarad.execution.progress import log
from deltarad.execution.workers import InThisProcess, worker_pool
from deltarad.modelling.model import Model, load_model
from deltarad.modelling.scoring import open_new_study, requirements_of
from deltarad.report.listings import INDEX_PAGE, ScoredStudy
from deltarad.results.accounts import write_accounts
from deltarad.results.folder import staged_results
from deltarad.results.patient_files import page_names, write_patient_pages
from deltarad.study.loading import load_study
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


def predict(
    model: Model | str | PathLike[str],
    study: str | PathLike[str],
    output: str | PathLike[str],
    *,
    jobs: int | None = None,
    cache: bool = True,
) -> Predicted:
    """Score new patients with a stored model, and validate it on them if they have outcomes.

    Scans are extracted with the model's own settings. A patient who cannot be scored keeps their row,
    with the reason.

    Parameters:
        model: A `Model`, or the path of a `model.json`.
        study: The folder with the new patients' tables. For a model from `fit` it may be one wide table.
        output: The folder for the results.
        jobs: The worker processes. By default, one for each core. With 1 no process is started, and
            several threads may call this at once.
        cache: False to keep nothing of the scans.

    Returns:
        An object with the DataFrame `predictions`, `pages` and `refused` by patient, the path `index`,
        and `report` and `validation` where there were outcomes enough.

    Raises:
        InputError: For a fault of the whole study, such as a missing column.

    Examples:
        >>> scored = deltarad.predict("results/model.json", "new-patients", "scored")
        >>> scored.predictions[["patient", "probability", "warning"]]
    """
    stored, folder = model if isinstance(model, Model) else load_model(model), Path(output)
    with (
        staged_results(folder, source=Path(study), sparing=["model.json"]) as staging,
        worker_pool(jobs) as executor,
    ):
        new = load_study(
            open_new_study(stored, Path(study)), requirements_of(stored, "if given"), executor, cache=cache
        )
        new.raise_errors(of_patients=False)
        settings, names, refusals = new.settings, page_names(new.patients), new.refusals()
        reasons = {patient: [one.public for one in problems] for patient, problems in refusals.items()}
        scored = {one.patient: one for one in score_patients(stored, new)}
        writer = executor if len(scored) >= PAGES_WORTH_WORKERS else InThisProcess()
        predictions = prediction_table(reasons, scored, names)
        if judged := write_validation(stored, new, staging, writer):
            predictions["outcome"] = predictions["patient"].map(judged.outcomes).astype("Int64")
        listed = ScoredStudy(stored, settings, names, scored, reasons, judged.outcomes if judged else None)
        write_patient_pages(listed, staging, writer)
        write_csv(predictions, staging / "predictions.csv")
        write_accounts(new, staging)
    refused = {patient: list(map(str, problems)) for patient, problems in refusals.items()}
    for patient, own in list(refused.items())[:REFUSALS_SHOWN]:
        log.info(f"Not scored, {patient}: {' '.join(own)}")
    if (rest := len(refused) - REFUSALS_SHOWN) > 0:
        log.info(f"Not scored, {rest} more: predictions.csv gives each reason.")
    unlike = int((predictions["warning"] != "").sum())
    log.info(f"Scored {len(scored)} of {len(names)} patients. With a warning: {unlike}.")
    pages = {patient: folder / name for patient, name in names.items()}
    report, validation = (folder / "report.html", judged.validation) if judged else (None, None)
    return Predicted(predictions, pages, refused, report, validation, folder / INDEX_PAGE)
