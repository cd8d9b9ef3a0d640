"""Worker processes."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from itertools import islice
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar, cast

import loky
import psutil
from threadpoolctl import threadpool_limits

from deltarad.errors import InputError
from deltarad.process_wide import (
    collect_garbage_seldom,
    collecting_garbage_seldom,
    making_lasting_objects,
    process_wide,
)

Item = TypeVar("Item")
# The work is already shared out by process, and one thread gives the same sums on any machine.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# loky takes a worker that grows by 300 MB for a leak, and compiling the kernels does that.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}
# The workers often wait for the main process. This much niceness leaves it a whole core of two.
_WORKER_NICENESS = 3
_one_thread_here = process_wide(partial(threadpool_limits, 1))


class WorkerLost(ChildProcessError):
    """A worker process died in the middle of a task."""

    def __init__(self, where: str = "") -> None:
        super().__init__(
            f"A worker died{where}, perhaps for lack of memory. Earlier results are untouched. "
            "Run the command again, with fewer workers if need be: the scans that were read are kept."
        )


class InThisProcess(Executor):
    """Runs the tasks in the calling thread, `chunksize` at a time, when their results are asked for."""

    def map(
        self, fn: Callable[..., Item], *iterables: Iterable[Any], chunksize: int = 1, **_: Any
    ) -> Iterator[Item]:
        # Small tasks are quicker in a row, while their code is still in the processor's cache.
        results = map(fn, *iterables)
        while chunk := list(islice(results, chunksize)):
            yield from chunk


class _LokyPool(loky.ProcessPoolExecutor):  # type: ignore[misc]
    """Worker processes that print nothing when Ctrl-C interrupts the command."""

    def submit(self, *task: Any, **options: Any) -> Any:
        with _interrupts_held():  # a worker that starts now inherits this
            future = super().submit(*task, **options)
        # `map` cancels what is left after Ctrl-C, and loky's shutdown then fails on those futures.
        future.cancel = lambda: False
        return future


class _Workers(Executor):
    """`count` local workers. They start with the first task, and again with the first one after they end."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: _LokyPool | None = None

    def submit(self, fn: Callable[..., Item], /, *arguments: Any, **options: Any) -> Future[Item]:
        return cast(Future[Item], self._running().submit(fn, *arguments, **options))

    def map(self, fn: Callable[..., Item], *iterables: Iterable[Any], **options: Any) -> Iterator[Item]:
        return cast(Iterator[Item], self._running().map(fn, *iterables, **options))

    def finish(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=True)
        self._pool = None

    def stop(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(kill_workers=True)

    def _running(self) -> _LokyPool:
        self._pool = self._pool or _LokyPool(
            self.count, env=_ONE_THREAD | _NO_RESTARTS, initializer=_set_up_worker, initargs=(os.getpid(),)
        )
        return self._pool


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Hold back Ctrl-C in this thread until the block ends."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # whose start would let the signal through again
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_started_early: ContextVar[Executor | None] = ContextVar("started_early", default=None)


@contextmanager
def worker_pool(jobs: int | None) -> Iterator[Executor]:
    """Give an executor of `jobs` workers, by default one for each core. With 1, no process is started.

    Inside `workers_started_early`, it gives the workers that are running already.
    """
    early = _started_early.get()
    with (
        _one_thread_here(),
        collecting_garbage_seldom(),
        nullcontext(early) if early else _new_workers(jobs) as executor,
    ):
        yield executor


@contextmanager
def workers_started_early(jobs: int | None, *, study: Path) -> Iterator[Executor]:
    """Start the workers of a later `worker_pool`, so that they get ready while this process imports.

    If the `study` has a table of scans, they load the readers and the feature kernels at once.
    """
    with _new_workers(jobs) as executor:
        if any(study.glob("[Ss]cans.*")):
            on_each_worker(executor, _prepare_for_scans)
        token = _started_early.set(executor)
        try:
            yield executor
        finally:
            _started_early.reset(token)


@contextmanager
def _new_workers(jobs: int | None) -> Iterator[Executor]:
    """Use loky's workers, which unlike the standard library's need no `__main__` guard in a user's script."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    count = jobs or loky.cpu_count()
    if count == 1:
        yield InThisProcess()
        return
    earlier = set(threading.enumerate())
    executor = _Workers(count)
    try:
        yield executor
    except loky.BrokenProcessPool:
        raise WorkerLost from None
    finally:
        executor.stop()
        # This daemon frees the queue's semaphores. Cut short by the exit, it makes loky warn of a leak.
        for thread in set(threading.enumerate()) - earlier:
            if thread.name == "QueueFeederThread" and thread.is_alive():
                thread.join(timeout=2)


def on_each_worker(executor: Executor, task: Callable[..., Item], *arguments: object) -> list[Future[Item]]:
    """Queue a preparatory task as many times as there are local workers, and do not wait for it."""
    count = executor.count if isinstance(executor, _Workers) else 0
    return [executor.submit(task, *arguments) for _ in range(count)]


def start_workers(executor: Executor, module: str) -> None:
    """Have the workers import `module` while this process does something else."""
    on_each_worker(executor, _import, module)


def renew_workers(executor: Executor) -> None:
    """Let the workers finish their tasks and end, to give back memory. Fresh ones take any later task."""
    if isinstance(executor, _Workers):
        executor.finish()


def _import(module: str) -> None:
    with making_lasting_objects():
        import_module(module)


def _prepare_for_scans() -> None:
    with making_lasting_objects():
        # Imported in the worker alone: the main process has yet to import anything heavy.
        from deltarad.execution.scan_tasks import loads_kernels
        from deltarad.execution.starting import start_numba
        from deltarad.settings.extraction import ExtractionSettings

        start_numba()
        loads_kernels(ExtractionSettings())


def _set_up_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and exit if the parent dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_seldom()
    if hasattr(os, "nice"):
        os.nice(_WORKER_NICENESS)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
