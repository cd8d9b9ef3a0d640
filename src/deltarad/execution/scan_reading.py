"""Reading many scans: from memory if this command has read them, else from the cache, else by the workers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from deltarad.errors import InputError, counted
from deltarad.execution.cache import ScanCache
from deltarad.execution.code_version import FILTER_LIBRARIES
from deltarad.execution.progress import log, progress
from deltarad.execution.scan_tasks import attempt, compile_kernels
from deltarad.execution.workers import WorkerLost
from deltarad.features.record import ScanRequest
from deltarad.imaging.readers.sources import is_self_contained
from deltarad.settings.extraction import ExtractionSettings

# The workers begin on one block of scans while the next is looked up in the cache. They get small scans
# several at a time, since a message costs as much as a small scan does.
BLOCK, BATCHES_A_BLOCK, SMALL_SCAN_BYTES = 500, 25, 2**21


class Together(NamedTuple):
    """A way to get two results from one pass over a scan."""

    read: Callable[[ScanRequest], tuple[Any, Any]]
    """Gives the result of `other`, and then the one that is asked for."""
    other: partial[Any]


class _Started(NamedTuple):
    """Scans that the workers have been given. Each answer has a part for each of the `tasks`."""

    requests: Sequence[ScanRequest]
    tasks: Sequence[str]
    answers: Iterator[Any]
    doing: str


class ScanReading:
    """Runs readers on scans, each at most once. A reader is a `partial` whose keywords define its result."""

    def __init__(
        self, study: Path, settings: ExtractionSettings, executor: Executor, *, cache: bool = True
    ) -> None:
        self.cache = ScanCache(study, FILTER_LIBRARIES if settings.filters else ()) if cache else None
        self._settings, self._executor = settings, executor
        # The response and every follow-up ask for the baseline, which is read once even with no cache.
        self._answers: dict[str, dict[ScanRequest, Any]] = {}
        self._started: list[_Started] = []

    def read(self, readers: Sequence[partial[Any]], requests: Sequence[ScanRequest], doing: str) -> list[Any]:
        """Return the first reader's result or `InputError` for each request.

        A cached result of any of the other `readers` serves as well. `doing` begins the progress message.
        """
        self.start(readers, requests, doing)
        self._collect()
        answers = self._answers[_task_name(readers[0])]
        return [answers[request] for request in requests]

    def start(
        self,
        readers: Sequence[partial[Any]],
        requests: Sequence[ScanRequest],
        doing: str,
        *,
        together: Together | None = None,
    ) -> None:
        """Have the workers begin what a later `read` will ask for, and return at once."""
        tasks = list(map(_task_name, readers))
        new = self._not_yet_asked(requests, tasks[0])
        read = partial(attempt, together.read if together else readers[0])
        unread, answers = list[ScanRequest](), list[Iterator[Any]]()
        for first in range(0, len(new), BLOCK):
            if block := [one for one in new[first : first + BLOCK] if not self._is_cached(one, tasks)]:
                if not (unread or self._started):  # or it would wait behind the scans that were started
                    compile_kernels(self._settings, self._executor)
                answers.append(self._executor.map(read, block, chunksize=_batch_size(block)))
                unread += block
        if kept := len(new) - len(unread):
            log.info(f"{doing} {counted(kept, 'scan')}: done before")
        if unread:
            answered = [_task_name(together.other), tasks[0]] if together else tasks[:1]
            message = f"{doing} {counted(len(unread), 'scan')}"
            self._started.append(_Started(unread, answered, chain(*answers), message))

    def _not_yet_asked(self, requests: Sequence[ScanRequest], task: str) -> list[ScanRequest]:
        """The distinct requests that have no answer to the task, and that no worker has been given."""
        asked = set(self._answers.setdefault(task, {}))
        asked.update(*(one.requests for one in self._started if task in one.tasks))
        return [request for request in dict.fromkeys(requests) if request not in asked]

    def _is_cached(self, request: ScanRequest, tasks: Sequence[str]) -> bool:
        """Whether the cache has a result of any of the tasks, which then becomes the first task's answer."""
        for task in tasks:
            if found := self.cache and self.cache.get(request, task):
                self._answers[tasks[0]][request] = found
                return True
        return False

    def _collect(self) -> None:
        """Wait for all that was started, and keep each answer as it arrives."""
        while self._started:
            requests, tasks, answers, doing = self._started.pop(0)
            done = 0
            try:
                for answer in progress(answers, total=len(requests), doing=doing):
                    parts = answer if isinstance(answer, tuple) else [answer] * len(tasks)
                    for task, part in zip(tasks, parts, strict=True):
                        self._keep(requests[done], task, part)
                    done += 1
            except BrokenExecutor:
                raise WorkerLost(f" on {requests[done].image} or one of the next scans") from None

    def _keep(self, request: ScanRequest, task: str, answer: object) -> None:
        self._answers.setdefault(task, {})[request] = answer
        if self.cache and not isinstance(answer, InputError):
            self.cache.put(request, task, answer)


def _batch_size(block: Sequence[ScanRequest]) -> int:
    """Large scans go one by one, so that no worker is left with a long last batch."""
    size = len(block) // BATCHES_A_BLOCK
    return size if size and all(_is_small(one.image) for one in block) else 1


def _is_small(image: object) -> bool:
    """Whether it is a small file that holds a whole image. A DICOM slice or a header stands for more."""
    with suppress(OSError):
        return (
            isinstance(image, Path) and is_self_contained(image) and image.stat().st_size < SMALL_SCAN_BYTES
        )
    return False


def _task_name(reader: partial[Any]) -> str:
    return repr((reader.func.__name__, reader.keywords))
