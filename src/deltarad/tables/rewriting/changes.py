"""The changes to a table, and putting a changed file in place of the old one."""

import gzip
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from deltarad.errors import InputError
from deltarad.files import read_bytes, written_whole


class Outdated(InputError):
    """An edit that was made on content which has changed since. Nothing was saved."""


@dataclass
class Changes:
    """The edited cells and removed rows of a table. Positions count from 0, title rows included."""

    cells: dict[int, dict[int, str]] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)
    width: int = 0
    """The number of columns, if any were added."""

    def __bool__(self) -> bool:
        return bool(self.cells or self.removed)


def replace_file(path: Path, before: bytes | None, after: bytes, *, check: Callable[[Path], object]) -> None:
    """Save `after` atomically, unless `check` refuses it or the file no longer holds `before`."""
    with written_whole(path.resolve()) as aside:
        with aside.open("wb") as file:
            file.write(gzip.compress(after) if path.suffix.lower() == ".gz" else after)
            file.flush()
            os.fsync(file.fileno())
        check(aside)
        # A spreadsheet program knows nothing of the study's lock.
        if (read_bytes(path) if path.exists() else None) != before:
            raise Outdated(f"Another program changed {path.name} just now, so nothing was saved. Try again.")
        if before is not None:
            shutil.copymode(path, aside)
