"""Stored results under other settings. Only those that change no number may differ."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from deltarad.errors import InputError, suggestion
from deltarad.evaluation.results import Results
from deltarad.execution.progress import log
from deltarad.files import read_text
from deltarad.modelling.preprocessing.aggregation import feature_of
from deltarad.results.folder import STYLE
from deltarad.settings.loading import SettingsSource, load_settings
from deltarad.settings.study import Settings
from deltarad.tables.table import name_key

_FREE: dict[str, Any] = {"figures": True, "report": {"title", "labels"}}


def chosen_style(folder: Path, settings: SettingsSource) -> SettingsSource:
    """Return the settings if there are any, or else those that the folder's report was last drawn with."""
    path = folder / STYLE
    if settings is not None or not path.is_file():
        return settings
    with suppress(ValueError, RecursionError):
        if isinstance(style := json.loads(read_text(path)), dict):
            return style
    raise InputError(f"{path} is damaged. Delete it, and give your settings again with --settings.")


def save_style(drawn: Settings, ran: Settings, folder: Path) -> None:
    """Keep the style that a report was drawn with beside it, unless it is the run's own."""
    style, own = (one.model_dump(mode="json", include=_FREE) for one in (drawn, ran))
    if style != own:
        (folder / STYLE).write_text(json.dumps(style, indent=1, ensure_ascii=False), encoding="utf-8")


def restyled(results: Results, settings: SettingsSource) -> Results:
    """Return the results with other figure settings, title or labels.

    `settings` may repeat any that ran, so a study's own file will do. `InputError` names each other change.
    """
    if settings is None:
        return results
    stored = results.settings.model_dump()
    ran, asked = load_settings(stored), load_settings(stored, settings)
    if ran.survival.is_outcome and asked.survival.is_outcome:
        ran, asked = ran.predicting_survival(), asked.predicting_survival()
    _check_needs_no_fit(ran, asked)
    chosen = results.settings.model_copy(update={"figures": asked.figures, "report": asked.report})
    labels = {
        name: label for name, label in asked.report.labels.items() if ran.report.labels.get(name) != label
    }
    return results.model_copy(
        update={"settings": chosen, "labels": results.labels | _by_variable(labels, results)}
    )


def _check_needs_no_fit(ran: Settings, asked: Settings) -> None:
    before, after = (dict(_flattened(one.model_dump(mode="json", exclude=_FREE))) for one in (ran, asked))
    if changed := [key for key in after if key not in before or after[key] != before[key]]:
        raise InputError(*(_refusal(key, before.get(key), after[key]) for key in changed))


def _flattened(table: Mapping[str, Any], *within: str) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, *within, key)
        else:
            yield (f"[{'.'.join(within)}] {key}" if within else key), value


def _refusal(key: str, ran: object, asked: object) -> str:
    had = "did not set it" if ran is None else f"had {ran!r}"
    return f"{key} = {asked!r} needs a new fit, since the run {had}. Take it out, or run the study again."


def _variables(results: Results) -> set[str]:
    """Return the name of every variable that the report can show."""
    return {
        *results.labels,
        *(
            one.name
            for analysis in results.analyses
            for one in analysis.characteristics
            if not one.is_radscore
        ),
        *(name for model in results.models.values() for name in model.factors),
        *(given.feature for model in results.models.values() for given in model.formula.feature_inputs),
        *map(feature_of, results.stability or ()),
        *filter(None, [results.settings.biomarker.column]),
    }


def _by_variable(labels: Mapping[str, str], results: Results) -> dict[str, str]:
    """Return the labels by their variables' exact names, matched whatever their case and spacing."""
    variables = _variables(results)
    known = set(map(name_key, variables))
    for name in (name for name in labels if name_key(name) not in known):
        log.warning(
            f"[report.labels] {name} is no variable that the report shows.{suggestion(name, variables)}"
        )
    by_key = {name_key(name): label for name, label in labels.items()}
    return {name: by_key[name_key(name)] for name in variables if name_key(name) in by_key}
