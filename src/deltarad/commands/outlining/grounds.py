"""Recording in a reader's rows what they were judged on, so that a later change to it is noticed."""

from dataclasses import replace

from deltarad.commands.outlining.case import Case
from deltarad.commands.outlining.deciding import Change
from deltarad.commands.outlining.reading import Reader
from deltarad.study.proposals.proposal import Proposal


def with_grounds(reader: Reader, case: Case, change: Change) -> Change:
    return replace(change, put=[_following(case, _on_its_scan(reader, case, row)) for row in change.put])


def _on_its_scan(reader: Reader, case: Case, row: Proposal) -> Proposal:
    scans = (visit.scan_called(row.scan) for visit in case.visits if visit.key == row.visit_key)
    scan = next(scans, None)
    return replace(row, checksum=reader.checksum(scan)) if scan else row


def _following(case: Case, row: Proposal) -> Proposal:
    first = case.followed_by(row)
    return row.following(first.centroid_mm) if first else row
