"""RTSTRUCT: each region's closed contours."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import parsing
from deltarad.imaging.geometry import Grid
from deltarad.imaging.masks.contours import LEAST_POINTS, fill_contours
from deltarad.imaging.masks.labels import Label
from deltarad.imaging.masks.segments import Segment
from deltarad.imaging.readers.archive import Member


def structure_segments(dataset: Dataset, member: Member) -> list[Segment]:
    """The regions that have a closed contour. Points, lines and empty regions are left out."""
    drawn: dict[int, list[Dataset]] = {}
    if "ROIContourSequence" not in dataset or "StructureSetROISequence" not in dataset:
        raise EOFError
    for item in dataset.items("ROIContourSequence"):
        drawn.setdefault(item.integer("ReferencedROINumber"), []).extend(item.items("ContourSequence"))
    # rt-utils writes a lone pixel, or a line of them, as a closed contour of one or two points.
    by_rt_utils = dataset.text("ManufacturerModelName") == "rt-utils"
    segments = []
    for region in dataset.items("StructureSetROISequence"):
        number = region.integer("ROINumber")
        contours = drawn.get(number, [])
        if any(_is_closed(contour, least=1 if by_rt_utils else LEAST_POINTS) for contour in contours):
            name, frame = region.text("ROIName"), region.text("ReferencedFrameOfReferenceUID")
            segments.append(
                Segment(
                    name or str(number),
                    number,
                    partial(_fill, contours, member, by_rt_utils=by_rt_utils),
                    partial(_length_mm, contours, member),
                    written=name,
                    frames_of_reference=(frame,) if frame else (),
                )
            )
    return segments


def _polygons(contours: Iterable[Dataset], member: Member) -> list[Floats]:
    with parsing(member):
        found = [
            (one.text("ContourGeometricType"), one.numbers("ContourData").reshape(-1, 3)) for one in contours
        ]
    return [points for kind, points in found if len(points) and kind.startswith("CLOSED")]


def _length_mm(contours: Iterable[Dataset], member: Member) -> float:
    return float(np.ptp(np.concatenate(_polygons(contours, member)), axis=0).max())


def _is_closed(contour: Dataset, *, least: int) -> bool:
    return contour.text("ContourGeometricType").startswith("CLOSED") and _has_points(contour, least)


def _has_points(contour: Dataset, least: int) -> bool:
    return len(contour.numbers("ContourData")) >= 3 * least


def _fill(contours: Sequence[Dataset], member: Member, scan: Grid, *, by_rt_utils: bool) -> Label:
    with parsing(member):
        kinds = [contour.text("ContourGeometricType") for contour in contours]
        for kind, contour in zip(kinds, contours, strict=True):
            if kind == "OPEN_PLANAR" and _has_points(contour, LEAST_POINTS):
                raise InputError("has open contours among its closed ones. Close them, or remove them.")
    xor = "CLOSEDPLANAR_XOR" in kinds
    label = fill_contours(_polygons(contours, member), scan, xor=xor, by_rt_utils=by_rt_utils)
    if label is None:
        raise InputError("is too small to hold the centre of any voxel. Outline it again, or leave it out.")
    return label
