"""Whether each name means one lesion at both visits: by the lesions' layout, and by the anatomy."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from deltarad.cohort.lesion_table import State, Visit
from deltarad.criteria.readings import Role
from deltarad.errors import Problems
from deltarad.features.record import ScanRecord
from deltarad.study.checks.anatomy import ScanPair, judge_places
from deltarad.study.checks.identity import Finding, judge_identity
from deltarad.study.checks.scans import header_doubts
from deltarad.study.lesions.lesion import Lesion
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.lesions.scans import Inspected, Scan
from deltarad.tracking.layout import Sighting

_REMEDY = (
    "Correct the masks, or have `deltarad track` pair the lesions and accept its pairing, or give each "
    "lesion a row with its 'label' in the mask and its name at baseline as 'lesion'. If the pairing is right "
    "as it is, list the patient under [visits] confirmed_pairing."
)


class PairingCheck:
    """Records errors of pairing in `problems`, and keeps in `doubts` what the review page points out."""

    def __init__(
        self, inspected: Sequence[Inspected], confirmed: Collection[str], problems: Problems
    ) -> None:
        self.doubts: dict[str, list[Finding]] = {}
        self._inspected, self._problems = inspected, problems
        self._pairs = list(_pairs([one for one in inspected if one.scan.patient not in confirmed]))

    def check_layout(self) -> None:
        """Check the lesions' relative positions and sizes, which takes only the masks and headers."""
        for first, later in self._pairs:
            new = [row.lesion for row, _ in later.measured if row.role is Role.NEW]
            if finding := judge_identity(_sightings(first), _sightings(later), new=new):
                self._record(later.scan, finding)
        for patient, text in header_doubts(self._inspected):
            self.doubts.setdefault(patient, []).append(Finding((), text, False))

    def check_anatomy(
        self, records: Mapping[Scan, ScanRecord], lesions: Sequence[Lesion], reader: ScanReader
    ) -> None:
        """Register the scans' coarse copies, and check that each lesion lies where it lay at baseline."""
        copies = {scan: record.coarse_copy for scan, record in records.items() if record.coarse_copy}
        pairs = self._pairs_to_register(copies)
        work = [
            (later.scan, ScanPair(copies[first.scan], copies[later.scan], _centres(first)))
            for first, later in pairs
        ]
        vanished = _vanished_names(lesions)
        for (first, later), places in zip(pairs, reader.places(work), strict=True):
            gone = vanished.get(later.scan.patient, set())
            for finding in judge_places(places, _sightings(first), _sightings(later), gone):
                self._record(later.scan, finding)

    def _pairs_to_register(self, with_copies: Collection[Scan]) -> list[tuple[Inspected, Inspected]]:
        """A patient in whom the layout has shown an error is passed over."""
        stopped = {patient for patient, own in self.doubts.items() if any(one.is_certain for one in own)}
        return [
            (first, later)
            for first, later in self._pairs
            if first.scan in with_copies and later.scan in with_copies and first.scan.patient not in stopped
        ]

    def _record(self, scan: Scan, finding: Finding) -> None:
        self.doubts.setdefault(scan.patient, []).append(finding)
        if finding.is_certain:
            self._problems.add(scan.place.problem("pairing", f"{finding.text}.", _REMEDY))


def _pairs(inspected: Sequence[Inspected]) -> Iterator[tuple[Inspected, Inspected]]:
    """Yield the baseline and follow-up scans to compare. Of several images, those that share a lesion."""
    visits: dict[tuple[str, Visit | None], list[Inspected]] = {}
    for one in inspected:
        visits.setdefault((one.scan.patient, one.scan.visit), []).append(one)
    for later in (one for one in inspected if one.scan.visit is Visit.FOLLOWUP):
        earlier = visits.get((later.scan.patient, Visit.BASELINE), [])
        is_only_pair = len(earlier) == len(visits[later.scan.patient, Visit.FOLLOWUP]) == 1
        yield from ((first, later) for first in earlier if is_only_pair or _names(first) & _names(later))


def _vanished_names(lesions: Sequence[Lesion]) -> dict[str, set[str]]:
    vanished: dict[str, set[str]] = {}
    for lesion in lesions:
        if lesion.state is State.VANISHED:
            vanished.setdefault(lesion.patient, set()).add(lesion.name.casefold())
    return vanished


def _names(one: Inspected) -> set[str]:
    return {row.lesion.casefold() for row, _ in one.measured}


def _sightings(one: Inspected) -> list[Sighting]:
    return [Sighting(row.lesion, found.centroid_mm, found.long_axis_mm) for row, found in one.measured]


def _centres(one: Inspected) -> tuple[tuple[float, ...], ...]:
    return tuple(found.centroid_mm for _, found in one.measured)
