"""`check`: all that `run` does before it fits a model."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from deltarad.cohort.cohort import ScanInterval
from deltarad.commands.announcing import announce
from deltarad.commands.track.reviewing import undecided_proposals
from deltarad.execution.progress import log
from deltarad.execution.workers import worker_pool
from deltarad.report.review import REVIEW_PAGE, write_review
from deltarad.results.accounts import column_frame
from deltarad.results.folder import check_spares, staged_results
from deltarad.settings.loading import SettingsSource
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study

_OTHER_RESULTS = ("model.json", "predictions.csv", "responses.json")


@dataclass(frozen=True)
class Checked:
    patients: tuple[str, ...]
    excluded: dict[str, str]
    notes: list[str]
    review: Path | None
    columns: pd.DataFrame
    """How each column of each table was understood."""
    intervals: list[ScanInterval]


def check(
    study: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    preset: str | None = None,
    settings: SettingsSource = None,
    jobs: int | None = None,
) -> Checked:
    """Read every table, mask and scan of a study, as `run` would, and fit nothing.

    Parameters:
        study: The study's folder.
        output: A folder for `review.html`, which shows every outline. It is written even if there are errors.
        preset: `"standard"` or `"paper"`, in place of the one in the settings.
        settings: A TOML file or a dict like one, which overrides `study.toml` key by key.
        jobs: Worker processes. By default, one for each core. The results do not depend on it.

    Returns:
        The `patients` who are ready, those `excluded` with their reasons, `notes`, how the `columns` were
        understood, the scans' `intervals`, and the path of the `review` page.

    Raises:
        InputError: With every problem that was found in the input.

    Examples:
        >>> deltarad.check("my-study").excluded
    """
    files, review = open_study(study, settings, preset), None
    if output is not None:
        check_spares(Path(output), _OTHER_RESULTS)
    with worker_pool(jobs) as executor:
        loaded = load_study(files, executor=executor)
        undecided = (
            undecided_proposals(files, executor) if output is not None and loaded.review is not None else []
        )
    if output is not None and loaded.review is not None:
        with staged_results(Path(output), sparing=_OTHER_RESULTS) as staging:
            write_review(loaded.review, files.settings, staging, undecided)
        review = Path(output) / REVIEW_PAGE
        log.info(f"The outlines can be reviewed in {review.resolve()}")
    for table in loaded.tables:
        log.info("\n".join(table.lines()))
    cohort = loaded.sound_cohort()
    announce(cohort)
    return Checked(
        cohort.patients.ids,
        cohort.excluded,
        cohort.notes,
        review,
        column_frame(loaded.tables),
        list(cohort.intervals),
    )
