"""`fit`: from one wide table to a signature and a report."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from deltarad.commands.analysis import analyse
from deltarad.results.finished import Finished
from deltarad.settings.loading import SettingsSource, load_settings, load_variants
from deltarad.study.folder import WIDE, StudyFiles
from deltarad.tables.reading import TableSource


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
    survival and `outcome` says whose event was seen: those with 1, or with the value `event`. `classifier` is
    as for `run`.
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
        overrides["survival"] = {"time": time, "event": outcome, "is_outcome": True}
        overrides["survival"] |= {} if event is None else {"event_value": str(event)}
    chosen = load_settings(settings, overrides, preset=preset)
    variants = load_variants(settings, overrides, preset=preset)
    files = StudyFiles(chosen, {WIDE: table}, id_column=id, variants=variants)
    return analyse(files, Path(output), jobs, scheduler, classifier)
