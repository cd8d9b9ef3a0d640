"""Reading many scans at once, and hearing of every bad one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

from deltarad.cohort.scans import Scan
from deltarad.errors import InputError, Problems
from deltarad.features.record import ScanOutline, ScanRecord, ScanRequest
from deltarad.features.scan import extract_scan, hash_scan, inspect_scan, warm_up
from deltarad.settings.extraction import ExtractionSettings, Perturbation
from deltarad.workflow.workers import progress

Found = TypeVar("Found")
# Small scans go to a worker several at a time, since a message costs as much as they do.
LEAST_BATCHES = 100


class ScanReader:
    def __init__(
        self, settings: ExtractionSettings, executor: Executor, perturbation: Perturbation | None = None
    ) -> None:
        self._settings, self._executor, self._perturbation = settings, executor, perturbation
        self._outlines: dict[ScanRequest, ScanOutline | InputError] = {}

    def inspect(self, scans: Sequence[Scan], problems: Problems) -> list[tuple[Scan, ScanOutline]]:
        """The response and the checks both ask for this, so it is kept."""
        unread = [scan.request for scan in scans if scan.request not in self._outlines]
        answers = self._each(partial(inspect_scan, settings=self._settings), unread, "Reading the masks of")
        self._outlines.update(zip(unread, answers, strict=True))
        return _sound(scans, [self._outlines[scan.request] for scan in scans], problems)

    def extract(
        self, scans: Sequence[Scan], problems: Problems, *, features: bool = True, pictures: bool = False
    ) -> list[tuple[Scan, ScanRecord]]:
        read = partial(
            extract_scan,
            settings=self._settings,
            features=features,
            pictures=pictures,
            perturbation=self._perturbation,
        )
        doing = "Extracting features from" if features else "Checking the voxels of"
        return _sound(scans, list(self._each(read, [scan.request for scan in scans], doing)), problems)

    def identities(self, records: Sequence[tuple[Scan, ScanRecord]], problems: Problems) -> dict[Scan, str]:
        """The same only for copies of one scan. Those whose fingerprints agree are read whole to be sure."""
        counts = Counter(record.fingerprint for _, record in records)
        alike = [scan for scan, record in records if counts[record.fingerprint] > 1]
        hashes = list(self._each(hash_scan, [scan.request for scan in alike], "Comparing"))
        return dict(_sound(alike, hashes, problems))

    def _each(
        self, read: Callable[[ScanRequest], Found], requests: Sequence[ScanRequest], doing: str
    ) -> Iterator[Found | InputError]:
        if not requests:
            return
        # Here first, so that the workers load the kernels and do not each compile them.
        warm_up(self._settings)
        batch = max(1, len(requests) // LEAST_BATCHES)
        answers = self._executor.map(partial(_attempt, read), requests, chunksize=batch)
        yield from progress(answers, total=len(requests), doing=f"{doing} {len(requests)} scans")


def _sound(
    scans: Sequence[Scan], answers: Sequence[Found | InputError], problems: Problems
) -> list[tuple[Scan, Found]]:
    found = []
    for scan, answer in zip(scans, answers, strict=True):
        if isinstance(answer, InputError):
            problems.found += [f"{scan.place}: {problem}" for problem in answer.problems]
        else:
            found.append((scan, answer))
    return found


def _attempt(read: Callable[[ScanRequest], Found], request: ScanRequest) -> Found | InputError:
    try:
        return read(request)
    except InputError as error:
        return error
