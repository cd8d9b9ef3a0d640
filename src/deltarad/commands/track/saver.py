"""Saving tracked patients as they arrive, without letting a long table take over the time."""

import time
from pathlib import Path
from typing import Self

from deltarad.commands.track.patient import PatientProposals
from deltarad.commands.track.storing import Basis, store_all
from deltarad.settings.columns import ColumnSettings

_WAIT_PER_SECOND_SAVING = 10


class Saver:
    """Each saving rewrites the whole table, so the longer that takes, the more patients wait for the next.

    Those who still wait are saved when the block ends, even if it was interrupted.
    """

    def __init__(self, folder: Path, columns: ColumnSettings) -> None:
        self._folder, self._columns = folder, columns
        self._waiting: list[tuple[Basis, PatientProposals]] = []
        self._due = time.monotonic()
        self.refused: list[str] = []
        """The patients whose rows someone changed meanwhile."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._waiting:
            self._save()

    def add(self, basis: Basis, proposals: PatientProposals) -> None:
        self._waiting.append((basis, proposals))
        if time.monotonic() >= self._due:
            self._save()

    def _save(self) -> None:
        started, batch, self._waiting = time.monotonic(), self._waiting, []
        self.refused += store_all(self._folder, batch, self._columns)
        ended = time.monotonic()
        self._due = ended + _WAIT_PER_SECOND_SAVING * (ended - started)
