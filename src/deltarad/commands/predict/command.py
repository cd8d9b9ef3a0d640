"""`predict`: from a stored model and new patients to probabilities, pages and an external validation."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from deltarad.execution.workers import workers_started_early
from deltarad.process_wide import making_lasting_objects

if TYPE_CHECKING:
    from deltarad.commands.predict.steps import Predicted
    from deltarad.modelling.model import Model


def predict(
    model: "Model | str | PathLike[str]",
    study: str | PathLike[str],
    output: str | PathLike[str],
    *,
    jobs: int | None = None,
    cache: bool = True,
) -> "Predicted":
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
    with workers_started_early(jobs, study=Path(study)):
        # Imported here, so that the workers load their libraries at the same time.
        with making_lasting_objects():
            from deltarad.commands.predict.steps import score_study

        return score_study(model, Path(study), Path(output), jobs=jobs, cache=cache)
