"""`run`: from a study to models and a report."""

from os import PathLike
from pathlib import Path
from typing import Any

from deltarad.commands.analysis import analyse
from deltarad.execution.cluster import as_workers_see
from deltarad.results.finished import Finished
from deltarad.settings.loading import SettingsSource
from deltarad.study.folder import open_study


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
    files = open_study(as_workers_see(study, scheduler), settings, preset)
    return analyse(files, Path(output), jobs, scheduler, classifier)
