"""Looking for lesions at the visits that lack them, as `track` does, on the scans that are held."""

from dataclasses import replace

from deltarad.commands.outlining.case import Case
from deltarad.commands.outlining.reading import Reader
from deltarad.commands.track.held_scans import HeldScans
from deltarad.commands.track.patient import PatientProposals, PatientWork, track_patient
from deltarad.commands.track.storing import Basis
from deltarad.features.selection import Lesion
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.study.lesions.visit_scans import VisitScan
from deltarad.study.proposals.proposal import Proposal
from deltarad.tracking.registration.registering import Registration


class _ReadersScans(HeldScans):
    def __init__(self, reader: Reader) -> None:
        super().__init__(reader.folder, reader.listing().settings.extraction)
        self._reader = reader

    def whole(self, scan: VisitScan) -> WholeScan:
        return self._reader.whole(scan)

    def checksum(self, scan: VisitScan) -> str:
        return self._reader.checksum(scan)

    def registration(self, earlier: VisitScan, later: VisitScan) -> Registration:
        return self._reader.registration(earlier, later)

    def drawn(self, scan: VisitScan) -> tuple[Lesion, ...]:
        return self._reader.selection(scan)[0].lesions

    def proposed(self, scan: VisitScan, proposal: Proposal) -> Outline:
        return self._reader.outline(proposal.mask, scan)


def can_search(reader: Reader, case: Case) -> bool:
    """Whether a mark is unused, or a decided lesion has yet to be looked for at a later visit."""
    if case.faults:
        return False
    marks, used = reader.listing().marks[case.patient], {row.mark for row in case.rows}
    shown = {(entry.visit.key, entry.name.casefold()) for entry in case.entries}
    if any(mark.text not in used and (mark.visit_key, mark.lesion.casefold()) not in shown for mark in marks):
        return True
    answered = {row.key[1:3] for row in case.rows}
    return any(
        visit.scans
        and case.is_missing(first.name, visit)
        and (visit.key, first.name.casefold()) not in answered
        for first in case.firsts
        for visit in case.visits
        if not first.is_waiting
    )


def search(reader: Reader, case: Case) -> tuple[Basis, PatientProposals]:
    work = PatientWork(case.visits, reader.listing().marks[case.patient], case.rows)
    basis = Basis(reader.folder, work)
    return basis, track_patient(replace(work, is_outdated=basis.is_outdated), _ReadersScans(reader))
