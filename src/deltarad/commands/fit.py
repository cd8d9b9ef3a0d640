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
    """Fit and validate a signature on one table, with a row for each patient.

    Every numeric column is a feature, apart from `id`, `outcome`, those in `ignore` and those that
    `settings` names as clinical factors, the biomarker or the split.

    Parameters:
        table: A CSV file, a workbook or a DataFrame.
        output: The folder for the results. Those of an earlier run there are replaced.
        outcome: The outcome's column. With `time`, it says whose event was seen.
        id: The column of patient ids, unless it has a usual name such as `patient`.
        event: The value of `outcome` that is the event, unless that is 1.
        time: A column of times to the outcome, which makes the models Cox regressions.
        ignore: Columns that are not features.
        preset: `"standard"` or `"paper"`, in place of the one in the settings.
        settings: A TOML file or a dict like one, with the keys of `study.toml`.
        jobs: Worker processes. By default, one for each core. The results do not depend on it.
        scheduler: The address of a Dask cluster to do the heavy work on.
        classifier: Any of scikit-learn's, to validate beside the headline on the same features and folds.

    Returns:
        The finished study, as `load_results` gives it: `report`, `results`, `model`, `predictions`,
        `tables` and `figures`.

    Raises:
        InputError: With every problem that was found in the input.

    Examples:
        >>> finished = deltarad.fit("table.csv", "results", outcome="response", event="yes")
        >>> finished.performance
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
