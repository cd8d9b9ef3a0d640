"""Reading many scans: from memory if this command has read them, else from the cache, else by the workers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from deltarad.errors import InputError
from deltarad.execution.cache import ScanCache
from deltarad.execution.code_version import FILTER_LIBRARIES
from deltarad.execution.progress import log, progress
from deltarad.execution.scan_tasks import attempt, compile_kernels
from deltarad.execution.workers import WorkerLost
from deltarad.features.record import ScanRequest
from deltarad.settings.extraction import ExtractionSettings

# Small scans go to a worker several at a time, since a message costs as much as they do.
LEAST_BATCHES, LARGEST_BATCH = 50, 10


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

    def start(self, readers: Sequence[partial[Any]], requests: Sequence[ScanRequest], doing: str) -> None:
        """Have the workers begin what a later `read` will ask for, and return at once."""
        self._collect()
        unread = self._not_in_cache(readers, requests, doing)
        self._submit(readers[0], [_task_name(readers[0])], unread, doing)

    def start_together(
        self,
        combined: Callable[[ScanRequest], tuple[Any, ...]],
        readers: Sequence[partial[Any]],
        requests: Sequence[ScanRequest],
        doing: str,
    ) -> None:
        """Like `start`, for a reader that gives the result of each of the `readers` in one pass."""
        unread = self._not_in_cache(readers[-1:], requests, doing)
        self._submit(combined, list(map(_task_name, readers)), unread, doing)

    def _not_in_cache(
        self, readers: Sequence[partial[Any]], requests: Sequence[ScanRequest], doing: str
    ) -> list[ScanRequest]:
        """Take what the cache has into memory, and return the requests that are still unanswered."""
        tasks = list(map(_task_name, readers))
        answers = self._answers.setdefault(tasks[0], {})
        new = [request for request in dict.fromkeys(requests) if request not in answers]
        if not (cache := self.cache):
            return new
        for request in new:
            if found := next(filter(None, (cache.get(request, task) for task in tasks)), None):
                answers[request] = found
        unread = [request for request in new if request not in answers]
        if kept := len(new) - len(unread):
            log.info(f"{doing} {kept} scans: done before")
        return unread

    def _submit(
        self, read: Callable[[ScanRequest], Any], tasks: list[str], requests: list[ScanRequest], doing: str
    ) -> None:
        if requests:
            compile_kernels(self._settings, self._executor)
            batch = min(max(1, len(requests) // LEAST_BATCHES), LARGEST_BATCH)
            answers = self._executor.map(partial(attempt, read), requests, chunksize=batch)
            self._started.append(_Started(requests, tasks, answers, f"{doing} {len(requests)} scans"))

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


def _task_name(reader: partial[Any]) -> str:
    return repr((reader.func.__name__, reader.keywords))
