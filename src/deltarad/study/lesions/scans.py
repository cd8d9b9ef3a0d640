"""`scans.csv`: which images and masks to read, and which lesions they turn out to hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from deltarad.cohort.lesion_table import State, Visit
from deltarad.criteria.readings import Role
from deltarad.errors import Place, Problem, Problems, lesion_called, listing
from deltarad.features.record import (
    LesionOutline,
    LesionRecord,
    MaskRequest,
    ScanOutline,
    ScanRecord,
    ScanRequest,
    Spot,
)
from deltarad.features.refusals.messages import without_paths
from deltarad.imaging.masks.segments import is_called_non_target
from deltarad.settings.visits import VisitSettings
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.scan_rows import ScanRow, read_scan_rows, rows_by_visit
from deltarad.study.proposals.applying import Decisions, as_decided, with_accepted
from deltarad.study.proposals.proposal import Proposal, standing
from deltarad.study.proposals.replaced import Checksums, replaced_scans
from deltarad.study.visits import Timepoint
from deltarad.tables.table import Table


@dataclass(frozen=True)
class Scan:
    """One image of one patient at one time point, with a row of the table for each mask."""

    image: Path
    masks: tuple[MaskRequest, ...]
    rows: tuple[Observation, ...]
    acquisition: str | None = None
    decided: tuple[Proposal, ...] = ()
    """The accepted proposals that rename lesions of the user's masks, or stand in for them."""
    spots: tuple[Spot, ...] = ()

    @property
    def request(self) -> ScanRequest:
        return ScanRequest(self.image, self.masks, acquisition=self.acquisition, spots=self.spots)

    @property
    def place(self) -> Place:
        return self.rows[0].place

    @property
    def patient(self) -> str:
        return self.rows[0].patient

    @property
    def visit(self) -> Visit | None:
        return self.rows[0].visit

    def problem(self, code: str, message: str, remedy: str = "", *, place: Place | None = None) -> Problem:
        """Make a problem whose message may name the scan's files. Its public text leaves them out."""
        problem = (place or self.place).problem(code, message, remedy)
        return replace(
            problem, public_text=str(replace(problem, message=without_paths(message, self.request)))
        )


@dataclass(frozen=True)
class Inspected:
    """A scan whose masks could be read, with each lesion that was found or looked for."""

    scan: Scan
    outline: ScanOutline
    observations: list[Observation]

    @property
    def measured(self) -> list[tuple[Observation, LesionOutline]]:
        return [(row, row.outline) for row in self.observations if row.outline]


def read_scan_list(
    table: Table,
    folder: Path,
    visits: VisitSettings,
    decisions: Decisions,
    problems: Problems,
    *,
    checksums: Checksums | None,
    needs_every_visit: bool,
) -> tuple[list[Scan], list[Observation]]:
    """Return the scans, and the rows that only give a lesion's state.

    A visit that still awaits outlines is a problem if it is needed, and is otherwise left out.
    """
    scans, statements, proposed = [], [], dict[tuple[str, Timepoint], list[Proposal]]()
    for one in standing(decisions.proposals):
        proposed.setdefault((one.patient, one.visit_key), []).append(one)
    by_visit = rows_by_visit(read_scan_rows(table, folder, visits, problems))
    replaced = replaced_scans(by_visit, proposed, checksums) if checksums else {}
    for visit, listed in by_visit.items():
        own, found = proposed.get(visit, []), Problems()
        rows = with_accepted(listed, own, folder, found)
        found.found = [*decisions.untracked.get(visit, ())] or replaced.get(visit) or found.found
        if needs_every_visit or listed[0].observation.visit is not None:
            problems.add(*found.found)
        if not found.errors:
            scans += group_scans(rows, tuple(one for one in own if one.is_accepted and one.label))
            statements += [row.observation for row in rows if row.image is None]
    return scans, statements


def group_scans(rows: Sequence[ScanRow], decided: tuple[Proposal, ...] = ()) -> list[Scan]:
    """Group a visit's rows into one scan for each image that has a mask."""
    grouped: dict[tuple[Path, str | None], list[tuple[MaskRequest, Observation]]] = {}
    for row in rows:
        if row.image and row.mask:
            grouped.setdefault((row.image.path, row.image.acquisition), []).append(
                (row.mask, row.observation)
            )
    return [
        Scan(image, tuple(mask for mask, _ in pairs), tuple(one for _, one in pairs), acquisition, decided)
        for (image, acquisition), pairs in grouped.items()
    ]


def observe_scan(scan: Scan, found: ScanOutline | ScanRecord, problems: Problems) -> list[Observation]:
    """Make an observation of each lesion that was found or is missing. A faulty mask gives none at all."""
    faults, observations = Problems(), list[Observation]()
    for index, (mask, row) in enumerate(zip(scan.masks, scan.rows, strict=True)):
        lesions = [lesion for lesion in found.lesions if lesion.mask_index == index]
        if row.is_measured or not row.lesion:
            with faults.gathering():
                observations += filter(
                    None, [as_decided(_measured(row, one), scan.decided) for one in lesions]
                )
        elif lesions:
            faults.add(*_state_contradictions(row, mask, found.mask_labels[index]))
        if row.is_stated:
            observations.append(row)
        elif not lesions and row.visit is not Visit.BASELINE and not row.proposal:
            observations.append(replace(row, state=State.UNEXPLAINED))
        elif not lesions:
            faults.add(
                scan.problem("empty-mask", *nothing_outlined(mask, found.mask_labels[index]), place=row.place)
            )
    problems.add(*faults.found)
    return [] if faults.found else observations


def _state_contradictions(row: Observation, mask: MaskRequest, labels: Sequence[str]) -> Iterator[Problem]:
    """Check a row that says its lesion was not measured, though its mask outlines something."""
    if not mask.label:
        message = (
            f"{lesion_called(row.lesion)} is {row.state.word}, but the mask on this row outlines "
            f"{listing(labels)}."
        )
        yield row.place.problem("state", message, "Give the mask its own row, or clear the paths here.")
    elif row.state is State.VANISHED:
        message = f"{lesion_called(row.lesion)} is called vanished, but is outlined."
        yield row.place.problem("state", message, "Correct one.")


def _measured(row: Observation, lesion: LesionOutline | LesionRecord) -> Observation:
    role = Role.NON_TARGET if row.is_target and is_called_non_target(lesion.name) else row.role
    named = partial(replace, row, lesion=lesion.name, state=State.MEASURED, role=role)
    return named(outline=lesion) if isinstance(lesion, LesionOutline) else named(record=lesion)


def nothing_outlined(mask: MaskRequest, labels: tuple[str, ...]) -> tuple[str, str]:
    """Return the message and the remedy for a mask that is empty, or lacks the label asked for."""
    name = mask.source if isinstance(mask.source, Path | str) else "the mask"
    if not labels:
        return f"{name} is empty.", "Outline the lesion, or give the right mask."
    return f"{name} has no label {mask.label}, only {listing(labels, most=40)}.", "Ask for one of those."
