"""The rows of `scans.csv` as they are written, before any file is opened."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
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
    key: str
    """Tells it from the visit's other images, without showing its path."""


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
    images = table.text(table.column_of("image", "the path of each scan"))
    masks = table.text(table.column_of("mask", "the path of each mask, or nothing where there is none yet"))
    labels, observations = map(tidy_name, table.text_of("label")), read_observations(table, visits)
    measured = {(one.patient, mask) for one, mask in zip(observations, masks, strict=True) if one.is_measured}
    acquisitions, rows = map(tidy_name, table.text_of("acquisition")), []
    for one, image, mask, label, acquisition in zip(
        observations, images, masks, labels, acquisitions, strict=True
    ):
        has_files = bool(level_key(image) and level_key(mask))
        named = replace(
            one, lesion=one.lesion or ("" if is_pattern(label) else without_record_numbers(label))
        )
        is_beside_mask = one.lesion and not label and (one.patient, mask) in measured
        if one.is_stated and (not has_files or is_beside_mask):
            rows.append(ScanRow(named))
        elif not level_key(image):
            remedy = (
                "Give its path, give the lesion a state (vanished, merged or not evaluated), or remove the "
                "row."
            )
            problems.add(one.place.problem("no-file", "no image.", remedy))
        elif not has_files or mask.lower().endswith(MARKUPS_SUFFIX):
            markups = study_path(folder, mask) if has_files else None
            rows.append(ScanRow(named, _image(folder, image, acquisition), markups=markups))
        else:
            name = None if one.is_stated else one.lesion or None
            request = MaskRequest(study_path(folder, mask), label or None, name)
            rows.append(ScanRow(named, _image(folder, image, acquisition), request))
    return rows


def rows_by_visit(rows: Iterable[ScanRow]) -> dict[tuple[str, Timepoint], list[ScanRow]]:
    visits: dict[tuple[str, Timepoint], list[ScanRow]] = {}
    for row in rows:
        visits.setdefault((row.observation.patient, timepoint_key(row.observation.timepoint)), []).append(row)
    return visits


def study_path(folder: Path, typed: str) -> Path:
    """Tables typed on Windows separate folders with backslashes."""
    return folder / typed.replace("\\", "/")


def _image(folder: Path, typed: str, acquisition: str) -> Image:
    # It begins with a letter, so that no spreadsheet takes it for a number.
    key = "s" + sha256(f"{study_path(Path(), typed).as_posix()}\0{acquisition}".encode()).hexdigest()[:6]
    return Image(study_path(folder, typed), acquisition or None, key)
