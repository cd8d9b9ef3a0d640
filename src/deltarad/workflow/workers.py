"""Worker processes."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import loky
import psutil
from threadpoolctl import threadpool_limits

from deltarad.errors import InputError
from deltarad.process_wide import process_wide

Item = TypeVar("Item")


# The work is already shared out by process, and one thread gives the same sums on any machine.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_one_thread_here = process_wide(partial(threadpool_limits, 1))


class WorkerLost(ChildProcessError):
    def __init__(self) -> None:
        super().__init__(
            "A worker died, perhaps for lack of memory. Earlier results are untouched. "
            "Run the command again, with fewer workers if need be: the scans that were read are kept."
        )


class InThisProcess(Executor):
    def map(self, fn: Callable[..., Item], *iterables: Iterable[Any], **_: Any) -> Iterator[Item]:
        return map(fn, *iterables)


@contextmanager
def worker_pool(jobs: int | None) -> Iterator[Executor]:
    """loky's workers, unlike the standard library's, need no `__main__` guard in the caller's script."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    count = jobs or loky.cpu_count()
    with _one_thread_here():
        if count == 1:
            yield InThisProcess()
            return
        executor = loky.ProcessPoolExecutor(
            count, env=_ONE_THREAD, initializer=_end_with, initargs=(os.getpid(),)
        )
        try:
            yield executor
        except loky.BrokenProcessPool:
            raise WorkerLost from None
        finally:
            executor.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """Ctrl-C is for the parent to handle, and a parent that was killed can stop no worker."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
