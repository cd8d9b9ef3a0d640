"""From a preset, a TOML file and the caller's overrides to one `Settings`."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from deltarad.errors import InputError, suggestion
from deltarad.files import read_text
from deltarad.settings.filters import Filter
from deltarad.settings.modality import defaults_for
from deltarad.settings.study import PRESETS, Settings

SettingsSource = str | PathLike[str] | Mapping[str, Any] | None
_RECENT: dict[str, Settings] = {}


def load_settings(*sources: SettingsSource, preset: str | None = None) -> Settings:
    """Merge and validate settings. Later sources override earlier ones, and all override the preset."""
    if not all(source is None or type(source) is dict for source in sources):
        return _load(sources, preset)
    # A loop over lesions passes the same dict each time, and checking it outlasts a small lesion.
    if (key := repr((sources, preset))) not in _RECENT:
        settings = _load(sources, preset)
        _RECENT.clear()
        _RECENT[key] = settings
    return _RECENT.get(key) or _load(sources, preset)


def load_variants(*sources: SettingsSource, preset: str | None = None) -> dict[str, Settings | InputError]:
    """The full settings of each `[variants.NAME]`, or the error that they raise."""
    chosen, variants = _as_typed(sources, preset), dict[str, Settings | InputError]()
    for name, changes in chosen.pop("variants", {}).items():
        try:
            variants[name] = _validated(_merged(chosen, _as_meant(changes, Settings)), f"[variants.{name}]")
        except InputError as error:
            variants[name] = error
    return variants


def _load(sources: tuple[SettingsSource, ...], preset: str | None) -> Settings:
    files = [str(source) for source in sources if isinstance(source, str | PathLike)]
    return _validated(_as_typed(sources, preset), " or ".join(files) or "settings")


def _as_typed(sources: tuple[SettingsSource, ...], preset: str | None) -> dict[str, Any]:
    """Merge the sources into one table of the keys that the user set, without any defaults."""
    chosen: dict[str, Any] = {}
    for source in sources:
        if source is not None:
            layer = source if isinstance(source, Mapping) else _read_toml(Path(source))
            chosen = _merged(chosen, _as_meant(layer, Settings))
    if preset is not None:
        chosen["preset"] = preset.lower()
    return chosen


def _validated(chosen: Mapping[str, Any], where: str) -> Settings:
    defaults = _merged(PRESETS.get(str(chosen.get("preset")), {}), defaults_for(chosen.get("extraction")))
    try:
        return Settings.model_validate(_merged(defaults, chosen))
    except ValidationError as error:
        raise InputError(*(f"{where}: {_explain(detail)}" for detail in error.errors())) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write each line as key = value, "
            'with text in straight quotes ("like this") and a point in decimals.'
        ) from None


def _merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if both_tables else value
    return merged


def _as_meant(typed: Mapping[str, Any], section: type[BaseModel]) -> dict[str, Any]:
    """Forgive the letter case of keys and choices, and one name where a list of names belongs."""
    meant = {}
    for typed_key, value in typed.items():
        key = lower if (lower := str(typed_key).lower()) not in typed else typed_key
        annotation = section.model_fields[key].annotation if key in section.model_fields else None
        if isinstance(value, Mapping) and key in _subsections(section):
            value = _as_meant(value, _subsections(section)[key])
        elif isinstance(value, str) and get_origin(annotation) is tuple:
            value = [value]
        elif isinstance(value, str) and value.strip().lower() in get_args(annotation):
            value = value.strip().lower()
        elif isinstance(value, bool) and str in get_args(annotation):
            value = str(value)
        meant[key] = value
    return meant


def _subsections(section: type[BaseModel]) -> dict[str, type[BaseModel]]:
    defaults = {key: field.default for key, field in section.model_fields.items()}
    return {key: type(default) for key, default in defaults.items() if isinstance(default, BaseModel)}


def _explain_filter(detail: ErrorDetails, path: list[str]) -> str:
    """Word a validation error in a filter. `path` has the filter's type, if known, and the key."""
    kinds = {
        get_args(kind.model_fields["type"].annotation)[0]: kind for kind in get_args(get_args(Filter)[0])
    }
    if not path:
        return f"[[extraction.filters]] {detail['input']!r}: each needs a type, one of {', '.join(kinds)}."
    name = " ".join([f"[[extraction.filters]] of type {path[0]}:", *path[1:2]])
    if detail["type"] == "extra_forbidden":
        return _unknown_key(name, path[1], kinds[path[0]])
    if detail["type"] == "string_pattern_mismatch":
        return f"{name} = {detail['input']!r}: expected {kinds[path[0]].model_fields[path[1]].description}."
    fault = "is needed" if detail["type"] == "missing" else detail["msg"].removeprefix("Value error, ")
    return f"{name} {fault}."


def _explain(detail: ErrorDetails) -> str:
    """Word one of pydantic's validation errors in the terms of `study.toml`."""
    path = [str(part) for part in detail["loc"]]
    tables = _subsections(Settings)
    if len(path) > 1 and path[0] in tables:
        key, name, section = path[1], f"[{path[0]}] {path[1]}", tables[path[0]]
    else:
        key, name, section = path[0], path[0], Settings
    if key == "filters" and len(path) > 2:
        return _explain_filter(detail, path[3:])
    if detail["type"] == "extra_forbidden":
        return _misplaced_key(name, key) or _unknown_key(name, key, section)
    value = "" if isinstance(detail["input"], Mapping) else f" = {detail['input']!r}"
    return f"{name}{value}: {detail['msg'].removeprefix('Value error, ')}."


def _misplaced_key(name: str, key: str) -> str:
    """Say where the key belongs, or return "" if it is no setting anywhere."""
    homes = [f"under [{home}]" for home, table in _subsections(Settings).items() if key in table.model_fields]
    if key in Settings.model_fields:
        homes = ["at the top, above the first table"]
    return f"{name} is not a setting there. It belongs {' or '.join(homes)}." if homes else ""


def _unknown_key(name: str, key: str, section: type[BaseModel]) -> str:
    known = list(section.model_fields)
    return f"{name} is not a setting.{suggestion(key, known) or ' Choose from: ' + ', '.join(known) + '.'}"
