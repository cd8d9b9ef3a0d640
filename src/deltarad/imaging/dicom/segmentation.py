"""DICOM SEG: frames placed by their position, whichever are left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.errors import InputError
from deltarad.imaging.box import Box
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import parsing
from deltarad.imaging.dicom.index import Frame, frames_of
from deltarad.imaging.dicom.pixels import decode_frame, slice_shape
from deltarad.imaging.dicom.stack import SAME_POSITION_MM, normal_of, plane_steps
from deltarad.imaging.geometry import Grid, check_grid
from deltarad.imaging.lattice import MAX_DRIFT_VOXELS
from deltarad.imaging.limits import MAX_SPACING_MM
from deltarad.imaging.masks.labels import Label, read_labels
from deltarad.imaging.masks.planes import MAX_PITCH_MM, plane_numbers
from deltarad.imaging.masks.segments import Segment
from deltarad.imaging.readers.archive import Member
from deltarad.imaging.readers.volume import Slab, Volume

_SAME_PITCH = 0.05
# A scan's slices may overlap by half, so only a frame thicker than that is known to be of another series.
_OVERLAPPING_THICKNESS = 2.1
_BACKGROUND_CODE = ("125040", "DCM")


@dataclass(frozen=True)
class _Frames:
    """The frames that hold some of one segment. In a label map it has the pixels equal to `value`."""

    dataset: Dataset
    frames: list[Frame]
    value: int | None
    every_frame: list[Frame]

    def pixels(self, frame: Frame) -> Slab:
        pixels = decode_frame(self.dataset, frame)[None]
        return pixels if self.value is None else (pixels == self.value).view(np.uint8)

    def length_mm(self) -> float:
        seen = reduce(np.logical_or, map(self.pixels, self.frames))
        in_plane = np.multiply(Box.around(seen > 0).shape[1:], self.frames[0].pixel_mm)
        return float(max(*in_plane, *np.ptp([frame.position_mm for frame in self.frames], axis=0)))


def segmentation_segments(dataset: Dataset, member: Member) -> list[Segment]:
    """The segments of a SEG that are neither empty nor the background."""
    frames = list(frames_of(member, dataset))
    if not dataset.items("SegmentSequence"):
        raise EOFError
    if len(frames) != dataset.integer("NumberOfFrames"):
        raise InputError(f"{member} does not say where its frames lie in the patient. Export it again.")
    check_grid(Grid((1, *slice_shape(dataset)), np.zeros(3), np.eye(3)), str(member))
    is_label_map = dataset.text("SegmentationType") == "LABELMAP"
    held = _frames_by_segment(dataset, frames, is_label_map=is_label_map)
    segments = []
    for item in dataset.items("SegmentSequence"):
        if (number := item.integer("SegmentNumber")) in held and not (
            is_label_map and _is_background(item, dataset)
        ):
            own = _Frames(dataset, held[number], number if is_label_map else None, frames)
            name, description = item.text("SegmentLabel"), item.text("SegmentDescription")
            segments.append(
                Segment(
                    name or str(number),
                    number,
                    partial(_label, own),
                    own.length_mm,
                    (description,) if description else (),
                    written=name,
                )
            )
    return segments


def _frames_by_segment(
    dataset: Dataset, frames: list[Frame], *, is_label_map: bool
) -> dict[int, list[Frame]]:
    """By each segment's number, the frames that have some of it."""
    held: dict[int, list[Frame]] = {}
    for frame in frames:
        pixels = decode_frame(dataset, frame)
        if is_label_map:
            present = np.unique(pixels).tolist()
        else:
            owner = dataset.frame_group(frame.number, "SegmentIdentificationSequence")
            present = [owner.integer("ReferencedSegmentNumber", 1)] if pixels.any() else []
        for number in present:
            held.setdefault(number, []).append(frame)
    return held


def _is_background(segment: Dataset, dataset: Dataset) -> bool:
    """Whether a segment of a label map is its background, which the standard marks by the padding value."""
    kinds = segment.items("SegmentedPropertyTypeCodeSequence")
    return (
        segment.integer("SegmentNumber") == dataset.integer("PixelPaddingValue", 0)
        or any(
            (kind.text("CodeValue"), kind.text("CodingSchemeDesignator")) == _BACKGROUND_CODE
            for kind in kinds
        )
        or segment.text("SegmentLabel").casefold() == "background"
    )


def _label(segment: _Frames, scan: Grid) -> Label:
    dataset, first = segment.dataset, segment.frames[0]
    normal = normal_of(first)
    frames = sorted(segment.frames, key=lambda frame: frame.position_mm @ normal)
    with parsing(first.member):
        slices, steps = _stack(segment, np.array([frame.position_mm for frame in frames]), scan)

    def slabs(_: Bools) -> Iterator[tuple[int, Slab]]:
        return zip(slices.tolist(), map(segment.pixels, frames), strict=True)

    # The frames of a tilted series are sheared, so they are read as a plain array and placed afterwards.
    shape = (int(slices[-1]) + 1, *slice_shape(dataset))
    label, *others = read_labels(
        Volume("is in a file that", Grid(shape, np.zeros(3), np.eye(3)), slabs)
    ).values()
    if others:
        raise InputError("is a probability map. Threshold it, and export it as a binary segmentation.")
    return replace(label, grid=Grid(shape, frames[0].position_mm, steps))


def _stack(segment: _Frames, positions: Floats, scan: Grid) -> tuple[Ints, Floats]:
    """The slice of each of the ascending positions, and the steps of their grid."""
    normal, in_plane = normal_of(segment.frames[0]), plane_steps(segment.frames[0])
    along, heights = scan.steps_mm @ normal, positions @ normal
    nearest = np.abs(along).argmax()
    scan_step, scan_mm = scan.steps_mm[nearest] * np.sign(along[nearest]), abs(along[nearest])
    for pitch_mm in _pitches_mm(segment, heights, scan_mm):
        if (slices := plane_numbers(heights, pitch_mm)) is None:
            continue
        if len(slices) > 2 and np.diff(slices).min() > 1:
            raise InputError(
                f"is outlined on {len(slices)} slices, no two of them adjacent. Give the series that it was "
                "drawn on, or interpolate the outlines between the slices."
            )
        own_step = (positions[-1] - positions[0]) / slices[-1] if slices[-1] else normal * pitch_mm
        # Positions are rounded, so the scan's step is the more exact where it serves.
        for step in (scan_step, own_step) if pitch_mm == scan_mm else (own_step,):
            steps = np.vstack([step, in_plane])
            places = (positions - positions[0]) @ np.linalg.inv(steps)
            if np.abs(places - np.outer(slices, (1, 0, 0))).max() <= MAX_DRIFT_VOXELS:
                return slices, steps
    raise InputError(
        "has frames that are not evenly spaced, or that repeat a position. Export it again from the series "
        "that it was drawn on."
    )


def _stated_mm(measures: Dataset, keyword: str) -> list[float]:
    """The length that the header gives, or nothing if it is absent or impossible."""
    length_mm = abs(measures.number(keyword, 0))
    return [length_mm] if 0 < length_mm <= MAX_SPACING_MM else []


def _least_gap(heights: Floats) -> list[float]:
    """The least distance between two positions, or nothing if there is only one position."""
    return sorted(gap for gap in np.diff(np.sort(heights)).tolist() if gap > SAME_POSITION_MM)[:1]


def _pitches_mm(segment: _Frames, heights: Floats, scan_mm: float) -> list[float]:
    """How far apart the slices may be, the likeliest first. Empty frames are often left out."""
    measures = segment.dataset.frame_group(segment.frames[0].number, "PixelMeasuresSequence")
    spacing, thickness = (
        _stated_mm(measures, keyword) for keyword in ("SpacingBetweenSlices", "SliceThickness")
    )
    every = np.array([frame.position_mm for frame in segment.every_frame]) @ normal_of(segment.frames[0])
    own_gap, any_gap = _least_gap(heights), _least_gap(every)

    def is_shown(mm: float, *by: float) -> bool:
        return any(abs(other / mm - 1) <= _SAME_PITCH for other in by)

    # A stated length may be wrong, or merely nominal. One that the frames' positions bear out is neither.
    likely = [scan_mm] if is_shown(scan_mm, *own_gap, *any_gap) else []
    likely += [gap for gap in (*own_gap, *any_gap) if is_shown(gap, *spacing, *thickness)]
    likely += [scan_mm] if is_shown(scan_mm, *spacing, *thickness) else []
    thick = [mm for mm in thickness if mm > _OVERLAPPING_THICKNESS * scan_mm]
    return [*likely, *spacing, *thick, scan_mm, *(gap for gap in own_gap if gap <= MAX_PITCH_MM)]
