"""`run`: from a study to models and a report."""

from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deltarad.execution.workers import workers_started_early
from deltarad.process_wide import making_lasting_objects

if TYPE_CHECKING:
    from deltarad.results.finished import Finished
    from deltarad.settings.loading import SettingsSource


def run(
    study: str | PathLike[str],
    output: str | PathLike[str],
    *,
    preset: str | None = None,
    settings: "SettingsSource" = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    classifier: Any = None,
) -> "Finished":
    """Take a study from its scans or features to validated models and a report.

    Parameters:
        study: A folder with `patients.csv`, and `scans.csv` or `features.csv`.
        output: The folder for the results. Those of an earlier run there are replaced, or kept if nothing
            that they depend on has changed.
        preset: `"standard"` or `"paper"`, in place of the one in the settings.
        settings: A TOML file or a dict like one, which overrides `study.toml` key by key.
        jobs: Worker processes. By default, one for each core. The results do not depend on it.
        scheduler: The address of a Dask cluster to do the heavy work on.
        classifier: Any of scikit-learn's, to validate beside the headline on the same features and folds.

    Returns:
        The finished study, as `load_results` gives it: `report`, `results`, `model`, `predictions`,
        `tables` and `figures`.

    Raises:
        InputError: With every problem that was found in the input.

    Examples:
        >>> finished = deltarad.run("my-study", "results", settings={"seed": 1})
        >>> finished.results.verdict
    """
    # A second run may need no worker, and starting them early would only slow it.
    is_first = not Path(output, "results.json").exists()
    with workers_started_early(jobs, study=Path(study)) if is_first else nullcontext():
        # Imported here, so that the workers load their libraries at the same time.
        with making_lasting_objects():
            from deltarad.commands.analysis import analyse
            from deltarad.execution.cluster import as_workers_see
            from deltarad.study.folder import open_study

        files = open_study(as_workers_see(study, scheduler), settings, preset)
        return analyse(files, Path(output), jobs, scheduler, classifier)
