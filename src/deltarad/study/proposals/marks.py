"""A reader's RECIST lines and clicks: `marks.csv`, and 3D Slicer's markups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError

from deltarad.arrays import Floats, Point
from deltarad.criteria.readings import Role
from deltarad.errors import InputError, Place, Problems, lesion_called, listing
from deltarad.files import read_text
from deltarad.study.columns import OF_FEATURES, id_names, understood
from deltarad.study.folder import StudyFiles
from deltarad.study.ids import with_lost_zeros
from deltarad.study.lesions.lesion import Observation, read_observations
from deltarad.study.lesions.visit_scans import ListedVisit
from deltarad.study.visits import Timepoint, timepoint_key
from deltarad.tables.numbers import read_numbers
from deltarad.tables.reading import read_table
from deltarad.tables.table import Table, level_key

_MM_IN = {"mm": 1.0, "um": 1e-3}


@dataclass(frozen=True)
class Mark:
    place: Place
    timepoint: str
    lesion: str
    """Empty if the reader gave it no name."""
    points: tuple[Point, ...]
    """A click, or the two ends of a line."""
    role: Role = Role.TARGET
    organ: str = ""
    scan: str = ""
    """The key of its image, where that is known."""
    reader: str = ""

    @property
    def visit_key(self) -> Timepoint:
        return timepoint_key(self.timepoint)

    @property
    def text(self) -> str:
        """All that the reader said, so that any change to it is noticed."""
        points = " to ".join(f"({x:.1f} {y:.1f} {z:.1f})" for x, y, z in self.points)
        return " ".join([points, *([self.role] if self.role is not Role.TARGET else []), *self.organ.split()])


class _ControlPoint(BaseModel):
    position: tuple[FiniteFloat, FiniteFloat, FiniteFloat] | Literal[""] = ""
    positionStatus: str = "defined"


class _Markup(BaseModel):
    type: str
    coordinateSystem: Literal["LPS", "RAS"] = "LPS"
    coordinateUnits: Literal["mm", "um"] | tuple[Literal["mm", "um"], str, str] = "mm"
    controlPoints: list[_ControlPoint] = []

    def points(self) -> list[Point]:
        unit = _MM_IN[
            self.coordinateUnits if isinstance(self.coordinateUnits, str) else self.coordinateUnits[0]
        ]
        turn = -unit if self.coordinateSystem == "RAS" else unit
        placed = [
            one.position for one in self.controlPoints if one.position and one.positionStatus == "defined"
        ]
        return [(x * turn, y * turn, z * unit) for x, y, z in placed]


class _MarkupsFile(BaseModel):
    markups: list[_Markup]


def read_marks(
    files: StudyFiles, visits: Mapping[str, Sequence[ListedVisit]], known: Sequence[str], problems: Problems
) -> dict[str, list[Mark]]:
    """By patient, for those in `visits`. `known` has every id that a mark may have, the excluded too."""
    marks: dict[str, list[Mark]] = {patient: [] for patient in visits}
    for mark in _table_marks(files, known, problems) if "marks" in files.sources else ():
        patient = mark.place.patient or ""
        if patient not in known:
            problems.add(
                mark.place.problem("unknown-id", "this id has no scan.", "Spell it as in scans.csv.")
            )
        elif patient in visits:
            with problems.gathering():
                _check_visit(mark, visits[patient])
                marks[patient].append(mark)
    for patient, own in visits.items():
        for scan in (scan for visit in own for scan in visit.scans):
            for path, row in scan.markups:
                with problems.gathering():
                    marks[patient] += _slicer_marks(path, row, scan.key)
    return marks


def _check_visit(mark: Mark, visits: Sequence[ListedVisit]) -> None:
    """A mark needs a scan at its visit, and must be by the reader who counts there."""
    listed = [one for one in visits if one.scans]
    if not (own := [one for one in listed if one.key == mark.visit_key]):
        message = f"there is no scan at '{mark.timepoint}', only at {listing(o.timepoint for o in listed)}."
        raise mark.place.error("no-visit", message, "Correct the timepoint, or list the scan.")
    if others := [one.reader for one in own if _differ(one.reader, mark.reader)]:
        message = f"it is by {mark.reader}, but the reading that counts at this visit is by {others[0]}."
        raise mark.place.error("reader", message, "Give a further reading as a mask.")


def _differ(reader: str, other: str) -> bool:
    return bool(reader and other) and level_key(reader) != level_key(other)


def _table_marks(files: StudyFiles, known: Sequence[str], problems: Problems) -> list[Mark]:
    columns = files.settings.columns
    try:
        table = read_table(files.sources["marks"], id_names(columns), encoding=columns.encoding)
    except InputError as error:
        if error.found[0].code == "no-rows":
            return []
        raise
    table = understood(table, OF_FEATURES, columns)
    table.column_of("timepoint", "the visit at which each mark was made")
    table = replace(table, columns=table.columns | {table.id_column: with_lost_zeros(table.ids, known)})
    starts, ends = _points(table, "1"), _points(table, "2")
    marks = []
    for row, start, end in zip(read_observations(table, files.settings.visits), starts, ends, strict=True):
        if np.isnan(start).any() or 0 < np.isnan(end).sum() < 3:
            remedy = "Give x1, y1 and z1 for a click, and x2, y2 and z2 as well for a line."
            problems.add(row.place.problem("mark", "a coordinate is missing.", remedy))
            continue
        points = tuple((x, y, z) for x, y, z in (start.tolist(), end.tolist()) if not np.isnan(x))
        marks.append(
            Mark(row.place, row.timepoint, row.lesion, points, row.role, row.organ, reader=row.reader)
        )
    return marks


def _points(table: Table, end: str) -> Floats:
    """A table of clicks alone needs no columns for the second end."""
    names = [f"{axis}{end}" for axis in "xyz"]
    if end == "2" and not table.find(*names):
        return np.full((len(table), 3), np.nan)
    return np.transpose([read_numbers(table, table.require(name, "in mm, as LPS")) for name in names])


def _slicer_marks(path: Path, row: Observation, scan: str) -> list[Mark]:
    """Each line is one lesion, and so is each point of a point list."""
    remedy = "Draw a line across each lesion in 3D Slicer, and save it as .mrk.json."
    try:
        markups = _MarkupsFile.model_validate_json(read_text(path).removeprefix("\ufeff")).markups
    except ValidationError:
        raise row.place.error("markups", f"{path.name} is not a markups file of 3D Slicer.", remedy) from None
    drawn: list[tuple[Point, ...]] = []
    for markup in markups:
        points = markup.points()
        if markup.type == "Fiducial":
            drawn += [(point,) for point in points]
        elif markup.type == "Line" and len(points) == 2:
            drawn.append(tuple(points))
        else:
            kind = "an unfinished line" if markup.type == "Line" else "a markup that is no line or point"
            raise row.place.error("markups", f"{path.name} holds {kind}.", remedy)
    if not drawn or (row.lesion and len(drawn) > 1):
        fault = (
            f"has {len(drawn)} marks, so it cannot be the one {lesion_called(row.lesion)}"
            if drawn
            else "is empty"
        )
        raise row.place.error("markups", f"{path.name} {fault}.", "Give each lesion one line or point.")
    return [Mark(row.place, row.timepoint, row.lesion, points, row.role, row.organ, scan) for points in drawn]
