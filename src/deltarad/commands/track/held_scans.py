"""One patient's scans, outlines and registrations, each made when it is first needed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from deltarad.errors import lesion_called
from deltarad.features.record import MaskRequest
from deltarad.features.request import open_request
from deltarad.features.scan import scan_checksum
from deltarad.features.selection import Lesion, select_lesions
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan, read_whole
from deltarad.settings.extraction import ExtractionSettings
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.lesions.visit_scans import VisitScan
from deltarad.study.proposals.proposal import Proposal
from deltarad.tracking.registration.registering import Registration, register_scans

_SCANS_HELD = 3


class HeldScans:
    """A caller that already holds scans, as the workbench does, overrides `whole` and `registration`."""

    def __init__(self, folder: Path, settings: ExtractionSettings) -> None:
        self.folder, self.settings = folder, settings
        self._read: Callable[[VisitScan], WholeScan] = lru_cache(_SCANS_HELD)(
            lambda scan: read_whole(open_request(scan.request, settings.modality)[0])
        )
        self._checksums: Callable[[VisitScan], str] = cache(
            lambda scan: scan_checksum(scan.request, settings.modality)
        )
        self._registrations: dict[tuple[VisitScan, VisitScan], Registration] = {}

    def whole(self, scan: VisitScan) -> WholeScan:
        return self._read(scan)

    def checksum(self, scan: VisitScan) -> str:
        return self._checksums(scan)

    def registration(self, earlier: VisitScan, later: VisitScan) -> Registration:
        if (earlier, later) not in self._registrations:
            self._registrations[earlier, later] = register_scans(self.whole(earlier), self.whole(later))
        return self._registrations[earlier, later]

    def drawn(self, scan: VisitScan) -> tuple[Lesion, ...]:
        """The lesions of the user's own masks."""
        return select_lesions(scan.request, self.settings).lesions if scan.drawn else ()

    def proposed(self, scan: VisitScan, proposal: Proposal) -> Outline:
        """As its file now is, which someone may have edited."""
        path = study_path(self.folder, proposal.mask)
        request = replace(scan.request, masks=(MaskRequest(path),))
        found = select_lesions(request, self.settings).lesions if path.exists() else ()
        if len(found) != 1:
            fault = f"has {len(found)} labels" if found else "is empty or missing"
            remedy = "Outline the lesion in it with one label, or remove its row to have it proposed again."
            raise proposal.place.error(
                "proposal", f"the mask of {lesion_called(proposal.name)} {fault}.", remedy
            )
        return found[0].outline
