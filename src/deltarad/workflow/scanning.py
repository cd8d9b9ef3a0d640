"""Reading many scans at once, and hearing of every bad one."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

from deltarad.cohort.scans import Scan
from deltarad.errors import InputError, Problems
from deltarad.features.record import ScanOutline, ScanRecord, ScanRequest
from deltarad.features.scan import extract_scan, inspect_scan, warm_up
from deltarad.settings.extraction import ExtractionSettings
from deltarad.workflow.workers import progress

Found = TypeVar("Found", ScanOutline, ScanRecord)

# Small scans go to a worker several at a time, since a message costs as much as they do.
LEAST_BATCHES = 100


def inspect_scans(
    scans: Sequence[Scan], settings: ExtractionSettings, executor: Executor, problems: Problems, *, doing: str
) -> list[tuple[Scan, ScanOutline]]:
    return _each_scan(inspect_scan, scans, settings, executor, problems, doing=f"{doing} {len(scans)} scans")


def extract_scans(
    scans: Sequence[Scan], settings: ExtractionSettings, executor: Executor, problems: Problems
) -> list[tuple[Scan, ScanRecord]]:
    return _each_scan(
        extract_scan,
        scans,
        settings,
        executor,
        problems,
        doing=f"Extracting features from {len(scans)} scans",
    )


def _each_scan(
    read: Callable[[ScanRequest, ExtractionSettings], Found],
    scans: Sequence[Scan],
    settings: ExtractionSettings,
    executor: Executor,
    problems: Problems,
    *,
    doing: str,
) -> list[tuple[Scan, Found]]:
    # Here first, so that the workers load the kernels and do not each compile them.
    warm_up(settings)
    requests = [scan.request for scan in scans]
    answers = executor.map(
        partial(_attempt, read, settings), requests, chunksize=max(1, len(scans) // LEAST_BATCHES)
    )
    found = []
    for answer, scan in zip(progress(answers, total=len(scans), doing=doing), scans, strict=True):
        if isinstance(answer, InputError):
            problems.found += [f"{scan.place}: {problem}" for problem in answer.problems]
        else:
            found.append((scan, answer))
    return found


def _attempt(
    read: Callable[[ScanRequest, ExtractionSettings], Found],
    settings: ExtractionSettings,
    request: ScanRequest,
) -> Found | InputError:
    try:
        return read(request, settings)
    except InputError as error:
        return error
