"""The steps of `predict`: load the new patients, score them, and write the results folder."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from deltarad.errors import counted
from deltarad.execution.progress import log
from deltarad.execution.workers import InThisProcess, start_workers, worker_pool
from deltarad.modelling.model import Model, load_model
from deltarad.modelling.preprocessing.ranks import KNOTS, ranked
from deltarad.modelling.scoring import open_new_study, requirements_of
from deltarad.process_wide import making_lasting_objects
from deltarad.results.folder import staged_results
from deltarad.study.loading import load_study
from deltarad.study.study import Study

if TYPE_CHECKING:
    from deltarad.evaluation.external import ExternalValidation

REFUSALS_SHOWN = 10
# A worker takes as long to load the report's libraries as this process takes for so many pages.
PAGES_WORTH_WORKERS = 600


@dataclass(frozen=True)
class Predicted:
    """What `predict` returns. All of it is also in the results folder."""

    predictions: pd.DataFrame
    pages: dict[str, Path]
    """For every patient. A refused patient's page gives the reasons."""
    refused: dict[str, list[str]]
    report: Path | None
    """The external validation, where there were outcomes enough for one."""
    validation: "ExternalValidation | None"
    index: Path
    """The list of all the patients, which links to their pages."""

    def __repr__(self) -> str:
        return f"<Scored {len(self.pages) - len(self.refused)} of {counted(len(self.pages), 'patient')}>"


def score_study(
    model: Model | str | PathLike[str], study: Path, folder: Path, *, jobs: int | None, cache: bool
) -> Predicted:
    """Do the work of `predict`, which documents the parameters."""
    stored = model if isinstance(model, Model) else load_model(model)
    with (
        staged_results(folder, source=study, sparing=["model.json"]) as staging,
        worker_pool(jobs) as executor,
    ):
        with making_lasting_objects():
            new = load_study(
                open_new_study(stored, study),
                requirements_of(stored, "if given"),
                executor,
                cache=cache,
                meanwhile=_prepare_to_score,
                afterwards=partial(_prepare_page_writers, executor),
            )
        new.raise_errors(of_patients=False)
        from deltarad.commands.predict.files import write_scored
        from deltarad.report.listings import INDEX_PAGE
        from deltarad.results.patient_files import page_names

        predictions, validation = write_scored(stored, new, staging, _page_writers(executor, new))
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


def _prepare_to_score() -> None:
    """Load the report's libraries and Numba's runtime, which are slow, while the workers read the scans."""
    import_module("deltarad.commands.predict.files")
    ranked(np.zeros((1, 1)), np.zeros((1, KNOTS)))


def _page_writers(executor: Executor, new: Study) -> Executor:
    return executor if len(new.patients) >= PAGES_WORTH_WORKERS else InThisProcess()


def _prepare_page_writers(executor: Executor, new: Study) -> None:
    """Have the workers import what writes the pages, while this process checks and scores the patients."""
    start_workers(_page_writers(executor, new), "deltarad.results.patient_files")


def _announce(predicted: Predicted) -> None:
    refused, count = predicted.refused, len(predicted.pages)
    for patient, own in list(refused.items())[:REFUSALS_SHOWN]:
        log.info(f"Not scored, {patient}: {' '.join(own)}")
    if (rest := len(refused) - REFUSALS_SHOWN) > 0:
        log.info(f"Not scored, {rest} more: predictions.csv gives each reason.")
    warned = int((predicted.predictions["warning"] != "").sum())
    log.info(f"Scored {count - len(refused)} of {counted(count, 'patient')}. With a warning: {warned}.")
