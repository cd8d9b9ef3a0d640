"""The rows of `scans.csv` as they are written, before any file is opened."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

from deltarad.errors import Problems
from deltarad.features.record import MaskRequest
from deltarad.imaging.masks.segments import is_pattern
from deltarad.imaging.privacy.identifiers import without_record_numbers
from deltarad.settings.visits import VisitSettings
from deltarad.study.lesions.lesion import Observation, read_observations
from deltarad.study.visits import Timepoint, timepoint_key
from deltarad.tables.table import Table, level_key, tidy_name

MARKUPS_SUFFIX = ".json"


@dataclass(frozen=True)
class Image:
    path: Path
    acquisition: str | None
    typed: str = field(compare=False)
    """The path as the table has it."""

    @property
    def key(self) -> str:
        """Tells it from the visit's other images, without showing its path."""
        described = f"{study_path(Path(), self.typed).as_posix()}\0{self.acquisition or ''}"
        # It begins with a letter, so that no spreadsheet takes it for a number.
        return "s" + sha256(described.encode()).hexdigest()[:6]


@dataclass(frozen=True)
class ScanRow:
    """With no `image` it only gives a lesion's state. With an image and no `mask`, it awaits outlines."""

    observation: Observation
    image: Image | None = None
    mask: MaskRequest | None = None
    markups: Path | None = None
    """3D Slicer's lines or points, given in place of a mask."""

    @property
    def awaits_outlines(self) -> bool:
        return self.image is not None and self.mask is None


def read_scan_rows(table: Table, folder: Path, visits: VisitSettings, problems: Problems) -> list[ScanRow]:
    """Read each row as an image with a mask, an image that awaits outlines, or only a lesion's state."""
    images = table.text(table.column_of("image", "the path of each scan"))
    masks = table.text(table.column_of("mask", "the path of each mask, or nothing where there is none yet"))
    labels, observations = map(tidy_name, table.text_of("label")), read_observations(table, visits)
    measured = {(one.patient, mask) for one, mask in zip(observations, masks, strict=True) if one.is_measured}
    acquisitions, rows = map(tidy_name, table.text_of("acquisition")), []
    for one, image, mask, label, acquisition in zip(
        observations, images, masks, labels, acquisitions, strict=True
    ):
        is_beside_mask = one.lesion and not label and (one.patient, mask) in measured
        if one.is_stated and (is_beside_mask or not (level_key(image) and level_key(mask))):
            rows.append(ScanRow(_named_by_label(one, label)))
        elif level_key(image):
            located = Image(study_path(folder, image), acquisition or None, image)
            rows.append(_row_with_image(one, located, folder, mask, label))
        else:
            remedy = (
                "Give its path, give the lesion a state (vanished, merged or not evaluated), or remove the "
                "row."
            )
            problems.add(one.place.problem("no-file", "no image.", remedy))
    return rows


def _row_with_image(one: Observation, image: Image, folder: Path, mask: str, label: str) -> ScanRow:
    named = _named_by_label(one, label)
    if not level_key(mask):
        return ScanRow(named, image)
    if mask.lower().endswith(MARKUPS_SUFFIX):
        return ScanRow(named, image, markups=study_path(folder, mask))
    name = None if one.is_stated else one.lesion or None
    return ScanRow(named, image, MaskRequest(study_path(folder, mask), label or None, name))


def _named_by_label(one: Observation, label: str) -> Observation:
    """A lesion with no name takes that of its label, unless the label is a pattern."""
    if one.lesion or not label or is_pattern(label):
        return one
    return replace(one, lesion=without_record_numbers(label))


def rows_by_visit(rows: Iterable[ScanRow]) -> dict[tuple[str, Timepoint], list[ScanRow]]:
    visits: dict[tuple[str, Timepoint], list[ScanRow]] = {}
    for row in rows:
        visits.setdefault((row.observation.patient, timepoint_key(row.observation.timepoint)), []).append(row)
    return visits


def study_path(folder: Path, typed: str) -> Path:
    """Resolve a path that is typed in a table, where a Windows user may have written backslashes."""
    return folder / typed.replace("\\", "/")
