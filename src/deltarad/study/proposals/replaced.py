"""Finding the scans that were replaced, under the same name, after outlines were decided on them."""

from collections.abc import Callable, Mapping, Sequence

from deltarad.errors import InputError, Problem
from deltarad.features.record import ScanRequest
from deltarad.study.lesions.scan_rows import ScanRow
from deltarad.study.lesions.visit_scans import listed_visit
from deltarad.study.proposals.proposal import Proposal
from deltarad.study.visits import Timepoint

Checksums = Callable[[Sequence[ScanRequest]], Sequence[str | InputError]]
_Visit = tuple[str, Timepoint]


def replaced_scans(
    visits: Mapping[_Visit, list[ScanRow]],
    proposed: Mapping[_Visit, Sequence[Proposal]],
    checksums: Checksums,
) -> dict[_Visit, list[Problem]]:
    """By patient and visit, a problem for each accepted row that was judged on other contents of its scan."""
    judged = [
        (key, row, scan.request)
        for key, rows in proposed.items()
        if key in visits
        for row in rows
        if row.holds_its_scan and (scan := listed_visit(visits[key]).scan_called(row.scan))
    ]
    if not judged:  # or the call would wait for any scans that the workers have begun
        return {}
    found: dict[_Visit, list[Problem]] = {}
    for (key, row, _), checksum in zip(judged, checksums([request for *_, request in judged]), strict=True):
        # A scan that cannot be read is reported by whatever needs it.
        if isinstance(checksum, str) and row.is_of_another_scan(checksum):
            found.setdefault(key, []).extend(row.replaced_scan().found)
    return found
