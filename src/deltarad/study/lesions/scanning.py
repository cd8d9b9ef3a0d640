"""Reading many scans at once, and hearing of every bad one."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor
from dataclasses import replace
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import Any, TypeVar, cast

from deltarad.errors import InputError, Problems
from deltarad.execution.cache import ScanCache
from deltarad.execution.progress import log, progress
from deltarad.execution.workers import WorkerLost
from deltarad.features.record import Places, ScanRecord, ScanRequest
from deltarad.features.scan import extract_scan, hash_scan, inspect_scan, warm_up
from deltarad.settings.study import Settings
from deltarad.settings.visits import VisitSettings
from deltarad.study.checks.anatomy import ScanPair, find_places
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.readers import mark_repeats
from deltarad.study.lesions.scans import Inspected, Scan, observe_scan, read_scan_list
from deltarad.study.proposals.applying import Decisions
from deltarad.study.proposals.consistency import check_decisions
from deltarad.tables.table import Table

Found = TypeVar("Found")
# Small scans go to a worker several at a time, since a message costs as much as they do.
LEAST_BATCHES, LARGEST_BATCH = 100, 10


class ScanReader:
    def __init__(self, folder: Path, settings: Settings, executor: Executor, *, cache: bool = True) -> None:
        self.folder, self._cache, self._executor = folder, ScanCache(folder) if cache else None, executor
        self._settings, self._perturbation = settings.extraction, settings.seeded_perturbation
        self._reader = settings.visits.reader
        self.decisions = Decisions()
        # The response and every follow-up ask for the baseline, which is read once even with no cache.
        self._answers: dict[tuple[ScanRequest, str], Any] = {}

    def list_scans(
        self, table: Table, visits: VisitSettings, problems: Problems, *, needs_every_visit: bool
    ) -> tuple[list[Scan], list[Observation]]:
        """The table's scans and statements, with those of the accepted proposals."""
        return read_scan_list(
            table, self.folder, visits, self.decisions, problems, needs_every_visit=needs_every_visit
        )

    def inspect(
        self, scans: Sequence[Scan], statements: Sequence[Observation], problems: Problems
    ) -> tuple[list[Inspected], list[Observation]]:
        """The outlines and statements of the readings that count."""
        requests = [scan.request for scan in scans]
        answers = self._each(
            [partial(inspect_scan, settings=self._settings)], requests, "Reading the masks of"
        )
        found = [
            Inspected(scan, outline, observations)
            for scan, outline in _sound(scans, answers, problems)
            if (observations := observe_scan(scan, outline, problems))
        ]
        every = [*(row for one in found for row in one.observations), *statements]
        marked = iter(mark_repeats(every, self._reader, every_timepoint=True))
        inspected = [
            replace(
                one, observations=[row for row in islice(marked, len(one.observations)) if not row.is_repeat]
            )
            for one in found
        ]
        stated = [row for row in marked if not row.is_repeat]
        counted = [*(row for one in inspected for row in one.observations), *stated]
        check_decisions(counted, self.decisions.proposals, problems)
        return inspected, stated

    def extract(
        self, scans: Sequence[Scan], problems: Problems, *, features: bool = True, pictures: bool = False
    ) -> list[tuple[Scan, ScanRecord]]:
        read = partial(extract_scan, settings=self._settings, perturbation=self._perturbation)
        # A kept record that holds more than is asked for serves as well.
        ways = [
            partial(read, features=with_features, pictures=with_pictures)
            for with_features, with_pictures in product(sorted({features, True}), sorted({pictures, True}))
        ]
        doing = "Extracting features from" if features else "Checking the voxels of"
        return _sound(scans, self._each(ways, [scan.request for scan in scans], doing), problems)

    def identities(self, records: Sequence[tuple[Scan, ScanRecord]], problems: Problems) -> dict[Scan, str]:
        """The same only for copies of one scan. Those whose fingerprints agree are read whole to be sure."""
        counts = Counter(record.fingerprint for _, record in records)
        alike = [scan for scan, record in records if counts[record.fingerprint] > 1]
        hashes = self._each(
            [partial(hash_scan, modality=self._settings.modality)],
            [scan.request for scan in alike],
            "Comparing",
        )
        return dict(_sound(alike, hashes, problems))

    def places(self, pairs: Sequence[tuple[Scan, ScanPair]]) -> list[Places]:
        """Register the coarse copies of each pair, which is kept in the cache under its follow-up scan."""
        cache, keys = self._cache, [(scan.request, f"places {pair.digest}") for scan, pair in pairs]
        found = [cache and cache.get(*key) for key in keys]
        if unknown := [at for at, places in enumerate(found) if places is None]:
            # One here first, so that the workers load the kernels and do not each compile them.
            first, *others = (pairs[at][1] for at in unknown)
            answers = chain([find_places(first)], self._executor.map(find_places, others))
            shown = progress(answers, total=len(unknown), doing=f"Registering {len(unknown)} pairs of scans")
            for at, places in zip(unknown, shown, strict=True):
                found[at] = places
                if cache:
                    cache.put(*keys[at], places)
        return cast(list[Places], found)

    def _each(
        self, ways: Sequence[partial[Found]], requests: Sequence[ScanRequest], doing: str
    ) -> list[Found | InputError]:
        tasks = [repr((way.func.__name__, way.keywords)) for way in ways]
        new = [request for request in requests if (request, tasks[0]) not in self._answers]
        for request, answer in zip(new, self._read(ways[0], tasks, new, doing), strict=True):
            self._answers[request, tasks[0]] = answer
        return [self._answers[request, tasks[0]] for request in requests]

    def _read(
        self, read: partial[Found], tasks: Sequence[str], requests: Sequence[ScanRequest], doing: str
    ) -> list[Found | InputError]:
        """Return the records that any of the `tasks` left in the cache, and read the rest."""
        cache = self._cache
        found: list[Any] = [
            cache and next(filter(None, (cache.get(request, task) for task in tasks)), None)
            for request in requests
        ]
        unread = [at for at, answer in enumerate(found) if answer is None]
        if kept := len(requests) - len(unread):
            log.info(f"{doing} {kept} scans: done before")
        if unread:
            # Here first, so that the workers load the kernels and do not each compile them.
            warm_up(self._settings)
            batch = min(max(1, len(unread) // LEAST_BATCHES), LARGEST_BATCH)
            answers = self._executor.map(
                partial(_attempt, read), [requests[at] for at in unread], chunksize=batch
            )
            shown = progress(answers, total=len(unread), doing=f"{doing} {len(unread)} scans")
            try:
                for at, answer in zip(unread, shown, strict=True):
                    found[at] = answer
                    if cache and not isinstance(answer, InputError):
                        cache.put(requests[at], tasks[0], answer)
            except BrokenExecutor:
                waiting = next(requests[at].image for at in unread if found[at] is None)
                raise WorkerLost(f" on {waiting} or one of the next scans") from None
        return found


def _sound(
    scans: Sequence[Scan], answers: Sequence[Found | InputError], problems: Problems
) -> list[tuple[Scan, Found]]:
    found = []
    for scan, answer in zip(scans, answers, strict=True):
        if isinstance(answer, InputError):
            problems.add(*(scan.problem("unreadable-scan", problem) for problem in answer.problems))
        else:
            found.append((scan, answer))
    return found


def _attempt(read: Callable[[ScanRequest], Found], request: ScanRequest) -> Found | InputError:
    try:
        return read(request)
    except InputError as error:
        return error
