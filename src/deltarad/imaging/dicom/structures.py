"""RTSTRUCT: each region's closed contours."""

import math
from collections.abc import Iterable
from functools import partial

from pydicom import Dataset

from deltarad.errors import InputError
from deltarad.imaging.dicom.files import code, numbers, parsing
from deltarad.imaging.geometry import Grid
from deltarad.imaging.masks.contours import fill_contours
from deltarad.imaging.masks.labels import Label
from deltarad.imaging.masks.segments import Segment, with_distinct_names
from deltarad.imaging.readers.archive import Member

_GEOMETRIC_TYPE, _CONTOUR_DATA = 0x30060042, 0x30060050
_LEAST_POINTS = 3


def structure_segments(dataset: Dataset, member: Member) -> list[Segment]:
    """Points, lines and regions that were never drawn enclose nothing, and are left out."""
    drawn = {int(item.ReferencedROINumber): item for item in dataset.ROIContourSequence}
    segments = []
    for region in dataset.StructureSetROISequence:
        number = int(region.ROINumber)
        contours = drawn[number].get("ContourSequence") or () if number in drawn else ()
        if any(map(_is_closed, contours)):
            name = str(region.get("ROIName") or number)
            segments.append(Segment(name, number, partial(_fill, contours, member), _as_an_organ))
    return with_distinct_names(segments)


def _as_an_organ() -> float:
    """In radiotherapy a region that is named after an organ is that organ, however little of it is drawn."""
    return math.inf


def _is_closed(contour: Dataset) -> bool:
    is_planar = code(contour, _GEOMETRIC_TYPE).startswith("CLOSED")
    return is_planar and len(numbers(contour, _CONTOUR_DATA)) >= 3 * _LEAST_POINTS


def _fill(contours: Iterable[Dataset], member: Member, scan: Grid) -> Label:
    with parsing(member):
        closed = (contour for contour in contours if code(contour, _GEOMETRIC_TYPE).startswith("CLOSED"))
        polygons = [numbers(contour, _CONTOUR_DATA).reshape(-1, 3) for contour in closed]
    label = fill_contours([polygon for polygon in polygons if len(polygon) >= _LEAST_POINTS], scan)
    if label is None:
        raise InputError("is too small to hold the centre of any voxel. Outline it again, or leave it out.")
    return label
