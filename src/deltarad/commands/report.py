"""`report`: a stored study's report, drawn again without fitting; and its results, opened in Python."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from deltarad.execution.workers import start_workers, worker_pool
from deltarad.results.folder import REPORT
from deltarad.settings.loading import SettingsSource

if TYPE_CHECKING:
    from deltarad.results.finished import Finished


def redraw(
    results: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    settings: SettingsSource = None,
    jobs: int | None = None,
) -> Path:
    """Draw a finished study's report, figures and tables again, without its scans and without fitting.

    This is `deltarad report`. The models, `results.json` and your own files stay as they are.

    Parameters:
        results: The folder that `run` or `fit` wrote, in this release or an earlier one.
        output: Another folder, which gets the new report and a copy of the other results. By default the
            report in `results` is replaced.
        settings: A TOML file, or a dict like one. It may change `[figures]`, and `title` and `labels` under
            `[report]`. Any other key must have the value that ran. Without `settings`, the report keeps the
            style that it was last drawn with; `{}` restores the run's own.
        jobs: The number of worker processes; by default, one for each core.

    Returns:
        The path of the new `report.html`.

    Raises:
        InputError: If a setting would need a new fit, or a file that you added or edited is in the way.

    Examples:
        >>> deltarad.redraw("results", "journal", settings={"figures": {"width_mm": 85, "formats": ["tiff"]}})
    """
    with worker_pool(jobs) as executor:
        # Importing takes as long as drawing, so the workers and this process import at the same time.
        start_workers(executor, "deltarad.report.figures.saving")
        start_workers(executor, "deltarad.evaluation.results")
        from deltarad.results.opening import results_folder
        from deltarad.results.redrawing import redraw_folder

        source = results_folder(Path(results))
        destination = source if output is None else Path(output)
        redraw_folder(source, destination, settings, executor)
    return destination / REPORT


def load_results(results: str | PathLike[str], *, settings: SettingsSource = None) -> "Finished":
    """Open a finished study, with its tables as DataFrames and its figures as matplotlib figures.

    Parameters:
        results: The folder that `run` or `fit` wrote, in this release or an earlier one. It is only read.
        settings: As for `redraw`: other figure settings, or another title or labels. By default, those
            that the report was last drawn with.

    Returns:
        What `run` returned: an object with `results`, `model`, `models`, `predictions`, `performance`,
        `tables`, `figures`, `figure_data` and `figure(name, ...)`. A notebook shows it as a summary.

    Raises:
        InputError: If the folder holds no such results, or they are damaged.

    Examples:
        >>> study = deltarad.load_results("results")
        >>> study.tables["discrimination"]
        >>> study.figures["summary"].savefig("summary.pdf")
    """
    from deltarad.results.finished import open_finished

    return open_finished(Path(results), settings)
