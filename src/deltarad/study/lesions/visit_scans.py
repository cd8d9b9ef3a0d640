"""Each patient's visits with their images and masks, for the work that goes one patient at a time."""

from dataclasses import dataclass
from pathlib import Path

from deltarad.cohort.lesion_table import State, Visit
from deltarad.errors import Problems
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.study.folder import StudyFiles, read_tables
from deltarad.study.ids import stated_exclusions
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.readers import mark_repeats
from deltarad.study.lesions.scan_rows import Image, ScanRow, read_scan_rows, rows_by_visit
from deltarad.study.study import Requirements
from deltarad.study.visits import Timepoint, timepoint_key


@dataclass(frozen=True)
class VisitScan:
    """One image of a visit, with its rows of the scans table."""

    image: Image
    rows: tuple[ScanRow, ...]

    @property
    def key(self) -> str:
        return self.image.key

    @property
    def drawn(self) -> list[tuple[MaskRequest, Observation]]:
        """The masks that the user gave, each with its row."""
        return [(row.mask, row.observation) for row in self.rows if row.mask and row.observation.is_measured]

    @property
    def request(self) -> ScanRequest:
        masks = tuple(mask for mask, _ in self.drawn)
        return ScanRequest(self.image.path, masks, acquisition=self.image.acquisition)

    @property
    def markups(self) -> list[tuple[Path, Observation]]:
        return [(row.markups, row.observation) for row in self.rows if row.markups]


@dataclass(frozen=True)
class ListedVisit:
    patient: str
    timepoint: str
    visit: Visit | None
    """Its part in the models, if it has one."""
    reader: str
    scans: tuple[VisitScan, ...]
    states: dict[str, State]
    """By lower-case name, those that the scans table gives. No name stands for all that the visit lacks."""

    @property
    def key(self) -> Timepoint:
        return timepoint_key(self.timepoint)

    @property
    def awaits_outlines(self) -> bool:
        return any(row.awaits_outlines for scan in self.scans for row in scan.rows)

    def scan_called(self, key: str) -> VisitScan | None:
        """Find the scan that a proposal names. An empty `key` means the visit's only scan."""
        if not key and len(self.scans) == 1:
            return self.scans[0]
        return next((scan for scan in self.scans if scan.key == key), None)


def list_visits(files: StudyFiles, problems: Problems) -> tuple[dict[str, list[ListedVisit]], list[str]]:
    """Return each patient's visits by one reader, with the baseline first, and every id in the table.

    The excluded patients are among the ids, but have no visits.
    """
    settings = files.settings
    sources = {stem: source for stem, source in files.sources.items() if stem in ("patients", "scans")}
    tables = read_tables(StudyFiles(settings, sources, files.folder), Requirements(visits=(), outcome="none"))
    assert tables.scans is not None and files.folder is not None
    excluded = stated_exclusions(tables.patients, settings.columns) if tables.patients else {}
    rows = read_scan_rows(tables.scans.without(excluded), files.folder, settings.visits, problems)
    marked = mark_repeats([row.observation for row in rows], settings.visits.reader, every_timepoint=True)
    counted = (row for row, one in zip(rows, marked, strict=True) if not one.is_repeat)
    patients: dict[str, list[ListedVisit]] = {}
    for (patient, _), own in rows_by_visit(counted).items():
        patients.setdefault(patient, []).append(listed_visit(own))
    return {patient: sorted(visits, key=_order) for patient, visits in patients.items()}, tables.scans.ids


def listed_visit(rows: list[ScanRow]) -> ListedVisit:
    images = {row.image.key: row.image for row in rows if row.image}
    scans = [VisitScan(one, tuple(row for row in rows if row.image == one)) for one in images.values()]
    first = next((row for row in rows if row.image), rows[0]).observation
    states = {one.lesion.casefold(): one.state for row in rows if (one := row.observation).is_stated}
    return ListedVisit(first.patient, first.timepoint, first.visit, first.reader, tuple(scans), states)


def _order(visit: ListedVisit) -> tuple[bool, float]:
    """Visits with names of the user's own keep the table's order."""
    return visit.visit is not Visit.BASELINE, visit.key if isinstance(visit.key, int) else float("inf")
