"""Reading a study's scans, with a problem recorded for each one that cannot be read."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import TypeVar, cast

from deltarad.errors import InputError, Problems, counted
from deltarad.execution.progress import progress
from deltarad.execution.scan_reading import ScanReading, Together
from deltarad.execution.scan_tasks import inspect_and_extract
from deltarad.features.record import Places, ScanOutline, ScanRecord
from deltarad.features.scan import extract_scan, hash_scan, inspect_scan, scan_checksum
from deltarad.settings.study import Settings
from deltarad.settings.visits import VisitSettings
from deltarad.study.checks.anatomy import ScanPair, find_places
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.model_remedies import for_stored_model
from deltarad.study.lesions.readers import mark_repeats
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.lesions.scans import Inspected, Scan, observe_scan, read_scan_list
from deltarad.study.proposals.applying import Decisions
from deltarad.study.proposals.consistency import check_decisions
from deltarad.tables.table import Table

Found = TypeVar("Found")
_INSPECTING, _EXTRACTING = "Reading the masks of", "Extracting features from"


class ScanReader:
    """With `is_scoring`, the extraction settings are a stored model's, which the user cannot change."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        executor: Executor,
        *,
        cache: bool = True,
        is_scoring: bool = False,
    ) -> None:
        self.folder, self.decisions = folder, Decisions()
        self._executor, self._is_scoring = executor, is_scoring
        self._settings, self._perturbation = settings.extraction, settings.seeded_perturbation
        self._preferred_reader = settings.visits.reader
        self._reading = ScanReading(folder, settings.extraction, executor, cache=cache)
        self._inspect = partial(inspect_scan, settings=self._settings)

    def list_scans(
        self, table: Table, visits: VisitSettings, problems: Problems, *, needs_every_visit: bool
    ) -> tuple[list[Scan], list[Observation]]:
        """Return the scans to read and the rows that only give a state, with accepted proposals included."""
        readers = [partial(scan_checksum, modality=self._settings.modality)]
        return read_scan_list(
            table,
            self.folder,
            visits,
            self.decisions,
            problems,
            checksums=lambda requests: self._reading.read(readers, requests, "Verifying"),
            needs_every_visit=needs_every_visit,
        )

    def forget_others(self, table: Table) -> None:
        """Delete from the cache the scans that are not in this table, such as a withdrawn patient's."""
        if cache := self._reading.cache:
            cache.keep_only(study_path(self.folder, typed) for typed in set(table.text_of("image")) - {""})

    def start_scoring(self, scans: Sequence[Scan]) -> None:
        """Have the workers begin to `inspect` these scans and `extract` them with pictures, in one pass."""
        readers = self._extractors(features=True, pictures=True)
        both = Together(partial(inspect_and_extract, **readers[0].keywords), self._inspect)
        self._reading.start(readers, [scan.request for scan in scans], _EXTRACTING, together=both)

    def inspect(
        self, scans: Sequence[Scan], statements: Sequence[Observation], problems: Problems
    ) -> tuple[list[Inspected], list[Observation]]:
        """Read the masks and headers. Returns the scans and `statements` without second readers' rows."""
        outlines: list[tuple[Scan, ScanOutline]] = self._read([self._inspect], scans, _INSPECTING, problems)
        found = [
            Inspected(scan, outline, observations)
            for scan, outline in outlines
            if (observations := observe_scan(scan, outline, problems))
        ]
        marked = iter(mark_repeats(_rows(found, statements), self._preferred_reader, every_timepoint=True))

        def with_count(count: int) -> list[Observation]:
            return [row for row in islice(marked, count) if not row.is_repeat]

        inspected = [replace(one, observations=with_count(len(one.observations))) for one in found]
        stated = with_count(len(statements))
        check_decisions(_rows(inspected, stated), self.decisions.proposals, problems)
        return inspected, stated

    def extract(
        self, scans: Sequence[Scan], problems: Problems, *, features: bool = True, pictures: bool = False
    ) -> list[tuple[Scan, ScanRecord]]:
        """Measure the lesions of each scan. Without `features`, the voxels are only checked."""
        readers = self._extractors(features=features, pictures=pictures)
        return self._read(readers, scans, _EXTRACTING if features else "Checking the voxels of", problems)

    def identities(self, records: Sequence[tuple[Scan, ScanRecord]], problems: Problems) -> dict[Scan, str]:
        """Hash all the voxels of the scans whose fingerprints agree, to find copies of one scan.

        The records must have been extracted with pictures, since only those have a fingerprint.
        """
        counts = Counter(record.fingerprint for _, record in records)
        alike = [scan for scan, record in records if counts[record.fingerprint] > 1]
        hasher = partial(hash_scan, modality=self._settings.modality)
        return dict(self._read([hasher], alike, "Comparing", problems))

    def places(self, pairs: Sequence[tuple[Scan, ScanPair]]) -> list[Places]:
        """Register the coarse copies of each pair. The result is cached under its follow-up scan."""
        cache, keys = self._reading.cache, [(scan.request, f"places {pair.digest}") for scan, pair in pairs]
        found = [cache and cache.get(*key) for key in keys]
        if unknown := [at for at, places in enumerate(found) if places is None]:
            # One here first, so that the workers load the kernels and do not each compile them.
            first, *others = (pairs[at][1] for at in unknown)
            answers = chain([find_places(first)], self._executor.map(find_places, others))
            shown = progress(
                answers, total=len(unknown), doing=f"Registering {counted(len(unknown), 'pair')} of scans"
            )
            for at, places in zip(unknown, shown, strict=True):
                found[at] = places
                if cache:
                    cache.put(*keys[at], places)
        return cast(list[Places], found)

    def _extractors(self, *, features: bool, pictures: bool) -> list[partial[ScanRecord]]:
        """Return the reader that gives just this, and then those whose cached records hold more."""
        read = partial(extract_scan, settings=self._settings, perturbation=self._perturbation)
        # A patient's page shows only the axial plane.
        planes = (1, 3) if self._is_scoring else (3,)
        choices = product(sorted({features, True}), sorted({pictures, True}), planes)
        # Copies of a scan are looked for only by the commands that want pictures.
        return [
            partial(read, features=each, pictures=shown, planes=count, fingerprint=shown)
            for each, shown, count in choices
        ]

    def _read(
        self, readers: Sequence[partial[Found]], scans: Sequence[Scan], doing: str, problems: Problems
    ) -> list[tuple[Scan, Found]]:
        """Return the scans that could be read, each with its result, and record why the others could not."""
        found, answers = [], self._reading.read(readers, [scan.request for scan in scans], doing)
        for scan, answer in zip(scans, answers, strict=True):
            if not isinstance(answer, InputError):
                found.append((scan, answer))
                continue
            for text in answer.problems:
                message = for_stored_model(text, self._settings) if self._is_scoring else text
                problems.add(scan.problem("unreadable-scan", message))
        return found


def _rows(inspected: Sequence[Inspected], statements: Sequence[Observation]) -> list[Observation]:
    return [*(row for one in inspected for row in one.observations), *statements]
