"""Telling the user how far the work has come."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
log = logging.getLogger("deltarad")
Listener = Callable[[str, int, int], None]
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
"""If set, it is told what is being done, how many items are done, and of how many."""


def progress(items: Iterable[Item], *, total: int, doing: str) -> Iterable[Item]:
    """Pass on the `items`, and show progress: to the listener, as a bar on a terminal, or as one log line."""
    if tell := listener.get():
        return _told(items, total, doing, tell)
    # A bar takes over the standard streams, which two threads cannot both do.
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        return track(items, description=doing, total=total, console=Console(stderr=True))
    log.info(doing)
    return items


def _told(items: Iterable[Item], total: int, doing: str, tell: Listener) -> Iterator[Item]:
    tell(doing, 0, total)
    for done, item in enumerate(items, start=1):
        yield item
        tell(doing, done, total)
