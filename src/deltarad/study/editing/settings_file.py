"""Changing `study.toml`, with its comments and its order kept."""

from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Item, Table

from deltarad.errors import InputError
from deltarad.files import digest, read_bytes, read_text
from deltarad.settings.loading import load_settings
from deltarad.study.editing.lock import locked
from deltarad.study.editing.log import log_decision
from deltarad.study.folder import SETTINGS_FILE, find_settings
from deltarad.tables.rewriting.changes import Outdated, replace_file

_CHANGED = "The settings were changed in another tab or program, so this was not saved. Look at them again."


def settings_version(folder: Path) -> str:
    return digest(_path(folder))


def settings_text(folder: Path) -> str:
    return read_text(path) if (path := _path(folder)).exists() else ""


def check_settings_seen(folder: Path, version: str) -> None:
    if version != settings_version(folder):
        raise Outdated(_CHANGED)


def change_settings(folder: Path, changes: Mapping[tuple[str, str], object]) -> None:
    """Set each (table, key) in the file as it now is. None or an empty list removes the key."""
    with locked(folder):
        before = _content(folder)
        load_settings(find_settings(folder))
        text = settings_text(folder)
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        for (table, key), value in changes.items():
            _put(document.setdefault(_as_typed(document, table), tomlkit.table()), key, value)
        _save(folder, before, tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n"))


def replace_settings(folder: Path, who: str, text: str, *, version: str) -> None:
    """Save the whole text, if it is sound and the file is still at `version`."""
    with locked(folder):
        before = _content(folder)
        check_settings_seen(folder, version)
        old, new = settings_text(folder).splitlines(), text.splitlines()
        _save(folder, before, text)
        lines = [
            *(f"− {one}" for one in old if one not in new),
            *(f"+ {one}" for one in new if one not in old),
        ]
        log_decision(folder, who, None, "edited the settings", "; ".join(lines))


def _path(folder: Path) -> Path:
    return find_settings(folder) or folder / SETTINGS_FILE


def _content(folder: Path) -> bytes | None:
    return read_bytes(path) if (path := _path(folder)).exists() else None


def _save(folder: Path, before: bytes | None, text: str) -> None:
    def check(aside: Path) -> None:
        try:
            load_settings(aside)
        except InputError as error:
            raise InputError(*(one.replace(str(aside), aside.name) for one in error.problems)) from None

    replace_file(_path(folder), before, text.encode(), check=check)


def _as_typed(table: Mapping[str, Any], key: str) -> str:
    """The key as the file spells it, since the settings ignore letter case."""
    return key if key in table else next((one for one in table if one.lower() == key.lower()), key)


def _put(table: MutableMapping[str, Any], key: str, value: object) -> None:
    key = _as_typed(table, key)
    if isinstance(value, Mapping) and isinstance(present := table.get(key), MutableMapping):
        for name in (*(name for name in list(present) if name.lower() not in map(str.lower, value)), *value):
            _put(present, name, value.get(name))
    elif value is None or value == [] or value == {}:
        _remove(table, key)
    elif isinstance(value, Mapping):
        table[key] = tomlkit.inline_table()
        table[key].update(value)
    else:
        table[key] = value


def _remove(table: MutableMapping[str, Any], key: str) -> None:
    """Remove a key. One with a comment beside it is commented out instead, to keep that."""
    if key not in table:
        return
    item = table.item(key) if isinstance(table, Table) else None
    del table[key]
    if isinstance(table, Table) and isinstance(item, Item) and item.trivia.comment:
        written = " ".join(item.as_string().split())
        table.add(tomlkit.comment(f"{key} = {written}  {item.trivia.comment}"))
