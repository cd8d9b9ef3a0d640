"""Worker processes, and progress as their work comes back."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any, TypeVar

import loky
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from deltarad.errors import InputError

Item = TypeVar("Item")

log = logging.getLogger("deltarad")

# The work is already shared out by process, and one thread gives the same sums on any machine.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class InThisProcess(Executor):
    def map(self, fn: Callable[..., Item], *iterables: Iterable[Any], **_: Any) -> Iterator[Item]:
        return map(fn, *iterables)


@contextmanager
def worker_pool(jobs: int | None) -> Iterator[Executor]:
    """loky's workers, unlike the standard library's, need no `__main__` guard in the caller's script."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    count = jobs or loky.cpu_count()
    with threadpool_limits(1):
        if count == 1:
            yield InThisProcess()
            return
        executor = loky.ProcessPoolExecutor(count, env=_ONE_THREAD)
        try:
            yield executor
        finally:
            executor.shutdown(kill_workers=True)


def progress(items: Iterable[Item], *, total: int, doing: str) -> Iterable[Item]:
    """A bar on a terminal, and one plain line elsewhere."""
    # A bar takes over the standard streams, which two threads cannot both do.
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        return track(items, description=doing, total=total, console=Console(stderr=True))
    log.info(doing)
    return items
