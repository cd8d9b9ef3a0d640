"""A study's tables, scans, masks and registrations, each read once and again only if its file changes."""

import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from deltarad.commands.outlining.holding import Held
from deltarad.errors import InputError, Problems
from deltarad.features.record import MaskRequest
from deltarad.features.refusals.messages import without_paths
from deltarad.features.scan import image_checksum
from deltarad.features.selection import Selection, select_lesions
from deltarad.files import digest
from deltarad.imaging.box import Box
from deltarad.imaging.geometry import Grid
from deltarad.imaging.lattice import place
from deltarad.imaging.opening import open_mask
from deltarad.imaging.outline import Outline, joined, place_outline
from deltarad.imaging.readers.file_state import FileState, file_state
from deltarad.imaging.readers.volume import Slab, Volume
from deltarad.imaging.whole_scan import WholeScan, read_whole
from deltarad.settings.study import Settings
from deltarad.study.folder import SETTINGS_FILE, open_study
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.lesions.visit_scans import ListedVisit, VisitScan, list_visits
from deltarad.study.proposals.marks import Mark, read_marks
from deltarad.study.proposals.proposal import Proposal
from deltarad.study.proposals.table import open_proposals
from deltarad.tracking.registration.registering import Registration, register_roughly, register_scans

_BEHIND_PROPOSALS = ("proposals.", "scans.", SETTINGS_FILE)


@dataclass(frozen=True)
class Listing:
    """The patients' visits. It holds nothing of the patients table but who is not excluded."""

    settings: Settings
    visits: dict[str, list[ListedVisit]]
    marks: dict[str, list[Mark]]
    problems: Problems


@dataclass(frozen=True)
class ProposalTable:
    by_patient: dict[str, list[Proposal]]
    problems: Problems


class Reader:
    """Reads a study's files for outlining, and caches each result until its file changes."""

    def __init__(self, folder: Path, memory_bytes: int) -> None:
        self.folder = folder
        self.scans = Held[WholeScan](memory_bytes, lambda scan: scan.values.nbytes, least=2)
        self._listings, self._tables = Held[Listing](1), Held[ProposalTable](1)
        self._selections = Held[tuple[Selection, tuple[str, ...]]](32)
        self._checksums = Held[str](32)
        self._outlines, self._registrations = Held[Outline](128), Held[Registration](16)

    def listing(self) -> Listing:
        def read() -> Listing:
            files, problems = open_study(self.folder), Problems()
            if "scans" not in files.sources:
                raise InputError("This study has no scans.csv, so there is nothing to outline.")
            visits, everyone = list_visits(files, problems)
            return Listing(files.settings, visits, read_marks(files, visits, everyone, problems), problems)

        return self._listings.get(self._contents("scans.", "patients.", "marks.", SETTINGS_FILE), read)

    def proposals(self) -> ProposalTable:
        def read() -> ProposalTable:
            by_patient: dict[str, list[Proposal]] = {}
            with open_proposals(self.folder) as sheet:
                for proposal in sheet.proposals:
                    by_patient.setdefault(proposal.patient, []).append(proposal)
                return ProposalTable(by_patient, sheet.problems)

        return self._tables.get(self._contents(*_BEHIND_PROPOSALS), read)

    def note_saved(self, before: ProposalTable, patient: str, rows: list[Proposal]) -> None:
        """Update the cached proposals after only this patient's rows were saved."""
        after = replace(before, by_patient=before.by_patient | {patient: rows})
        self._tables.get(self._contents(*_BEHIND_PROPOSALS), lambda: after)

    def selection(self, scan: VisitScan) -> tuple[Selection, tuple[str, ...]]:
        """The image's header with the user's own lesions, or with none and why they cannot be read."""
        settings = self.listing().settings.extraction

        def read() -> tuple[Selection, tuple[str, ...]]:
            try:
                with _hiding_paths(scan):
                    return select_lesions(scan.request, settings), ()
            except InputError as error:
                with _hiding_paths(scan):
                    return select_lesions(replace(scan.request, masks=()), settings), error.problems

        return self._selections.get((self.stamp(scan), settings.model_dump_json()), read)

    def checksum(self, scan: VisitScan) -> str:
        def read() -> str:
            image = self.selection(scan)[0].image
            with _hiding_paths(scan):
                return image_checksum(image, scan.image.path)

        return self._checksums.get(self.stamp(scan), read)

    def whole(self, scan: VisitScan) -> WholeScan:
        def read() -> WholeScan:
            image = self.selection(scan)[0].image
            with _hiding_paths(scan):
                return read_whole(image)

        return self.scans.get(self.stamp(scan), read)

    def slice(self, scan: VisitScan, axis: int, index: int) -> Slab:
        """One slice across an axis of the canonical grid. A DICOM slice is read without the others."""
        selection = self.selection(scan)[0]
        image, grid = selection.image, selection.grid
        if not (0 <= axis < 3 and 0 <= index < grid.shape[axis]):
            raise InputError(f"The scan has no slice {index} across axis {axis}.")
        is_own_plane = image.details is not None and image.grid.axes.upright[0][axis] == 0
        if is_own_plane and not self.scans.has(self.stamp(scan)):
            with _hiding_paths(scan):
                return _one_slice(image, axis, index)
        return self.whole(scan).values[(slice(None),) * axis + (index,)]

    def registration(
        self, baseline: VisitScan, followup: VisitScan, *, roughly: bool = False
    ) -> Registration:
        register = register_roughly if roughly else register_scans
        key = self.stamp(baseline), self.stamp(followup), roughly
        return self._registrations.get(key, lambda: register(self.whole(baseline), self.whole(followup)))

    def outline(self, mask: str, scan: VisitScan, *, known: Outline | None = None) -> Outline:
        """Read a proposal's mask as one outline. Give `known` for one just written, to spare reading it."""
        path = study_path(self.folder, mask)

        def read() -> Outline:
            grid = self.selection(scan)[0].grid
            with _hiding_paths(scan, MaskRequest(path)):
                return known or _read_outline(path, grid)

        return self._outlines.get((digest(path), self.stamp(scan)), read)

    @staticmethod
    def stamp(scan: VisitScan) -> Hashable:
        """A scan's cache key. It includes the masks, since they choose among a folder's series."""
        request = scan.request
        paths = [scan.image.path, *(mask.source for mask in request.masks if isinstance(mask.source, Path))]
        return request, *map(_state, paths)

    def _contents(self, *prefixes: str) -> Hashable:
        """A cache key of the files with these prefixes, by content, since file times can be coarse."""
        with os.scandir(self.folder) as entries:
            names = sorted(entry.name for entry in entries if entry.name.lower().startswith(prefixes))
        return tuple((name, digest(self.folder / name)) for name in names)


@contextmanager
def _hiding_paths(scan: VisitScan, *masks: MaskRequest) -> Iterator[None]:
    """Remove file paths from errors, since one may hold the patient's name or their outcome."""
    try:
        yield
    except InputError as error:
        request = replace(scan.request, masks=masks or scan.request.masks)
        visit = scan.rows[0].observation.timepoint
        raise type(error)(
            *(f"At {visit}: {without_paths(text, request)}" for text in error.problems)
        ) from None


def _state(path: Path) -> FileState:
    """The state of the file, or else of the archive or folder that should hold it."""
    return file_state(next(one for one in (path.absolute(), *path.absolute().parents) if one.exists()))


def _one_slice(image: Volume, axis: int, index: int) -> Slab:
    grid = image.grid.canonical()
    stored = index if image.grid.axes.upright[1][axis] > 0 else grid.shape[axis] - 1 - index
    slabs = image.slabs(np.arange(image.grid.shape[0]) == stored)
    values = next(slab[stored - first] for first, slab in slabs if first <= stored < first + len(slab))
    box = Box((stored, 0, 0), (stored + 1, *values.shape))
    return place(box, source=image.grid, target=grid).turn(values[None]).squeeze(axis)


def _read_outline(path: Path, grid: Grid) -> Outline:
    segments = open_mask(path).segments
    try:
        pieces = [place_outline(segment.read(grid), grid) for segment in segments]
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    if not pieces:
        raise InputError(f"{path} is empty. Outline the lesion again, or reject it.")
    return joined(pieces)
