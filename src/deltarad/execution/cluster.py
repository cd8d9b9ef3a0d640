"""A Dask cluster in the place of local workers."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from deltarad.errors import InputError
from deltarad.execution.code_version import code_version
from deltarad.execution.progress import log
from deltarad.execution.workers import WorkerLost

Item = TypeVar("Item")
CONNECT_SECONDS = 10


class _Cluster(Executor):
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def map(self, fn: Callable[..., Item], *iterables: Iterable[Any], **_: Any) -> Iterator[Item]:
        return self._executor.map(partial(_on_worker, code_version(), fn), *map(list, iterables))


@contextmanager
def cluster_or(local: Executor, scheduler: str | None) -> Iterator[Executor]:
    """Give an executor on the Dask cluster at `scheduler`, or the `local` one if there is no address."""
    if scheduler is None:
        yield local
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('A scheduler needs Dask. Install it with: pip install "deltarad[dask]"') from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that it printed."
        ) from None
    with client:
        if not client.nthreads():
            log.warning(f"Waiting for a worker to join {scheduler}")
        try:
            yield _Cluster(client.get_executor(pure=False))
        except KilledWorker:
            raise WorkerLost from None


def as_workers_see(study: str | PathLike[str], scheduler: str | None) -> Path:
    """Make the study's path absolute for a cluster, whose workers have other working folders."""
    return Path(study).absolute() if scheduler else Path(study)


def _on_worker(version: str, task: Callable[..., Item], *arguments: Any) -> Item:
    """Run a task on a cluster's worker, which must have the same code and libraries as the command."""
    if version != code_version():
        raise InputError(
            "A worker has another version of deltarad or of its libraries, and could give other numbers. "
            "Start the workers from the same environment as this command."
        )
    _use_one_thread()
    return task(*arguments)


@cache
def _use_one_thread() -> None:
    import scipy.linalg  # noqa: F401  # only libraries that are loaded can be limited

    threadpool_limits(1)
