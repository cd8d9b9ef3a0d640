"""Finding and opening a DICOM file of outlines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from deltarad.errors import InputError, listing
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import parsing, read_dataset
from deltarad.imaging.dicom.identity import identifiers_of
from deltarad.imaging.dicom.index import OUTLINE_MODALITIES, index_files
from deltarad.imaging.dicom.segmentation import segmentation_segments
from deltarad.imaging.dicom.structures import structure_segments
from deltarad.imaging.masks.naming import with_clean_names
from deltarad.imaging.masks.segments import MaskFile, Segment, with_distinct_names
from deltarad.imaging.readers.archive import Member, Opener, list_members
from deltarad.imaging.readers.sources import FORMATS
from deltarad.imaging.readers.volume import SeriesDetails


def open_outlines(path: Path) -> MaskFile:
    """Read an RTSTRUCT or a SEG, or the only one in a folder or archive."""
    members = list_members(path)
    if len(members) != 1:
        index = index_files(tuple(members))
        members = [outline.member for outline in index.outlines]
        if len(members) > 1:
            raise InputError(f"{path} holds several files of outlines: {listing(members)}. Name one of them.")
        if not members:
            raise InputError(*list(index.damaged)[:3] or [_not_outlines(path, is_scan=bool(index.series))])
    return read_outlines(members[0])


def read_outlines(member: Member) -> MaskFile:
    """Read the segments of an RTSTRUCT or a SEG, and what it says of the scan that they were drawn on."""
    with Opener() as opener:
        dataset = read_dataset(opener, member)
    with parsing(member):
        modality = "" if dataset is None else dataset.text("Modality")
        if dataset is None or modality not in OUTLINE_MODALITIES:
            raise InputError(_not_outlines(member, is_scan=modality == "CT"))
        is_structure_set = modality == "RTSTRUCT"
        segments = (structure_segments if is_structure_set else segmentation_segments)(dataset, member)
        series = list(_referenced_series(dataset))
        mask = MaskFile(
            str(member),
            with_distinct_names(_with_references(segments, dataset, series)),
            tuple(item.text("SeriesInstanceUID") for _, item in series),
            is_structure_set,
            identifiers_of(dataset),
            instances=_referenced_instances(dataset, [item for _, item in series]),
            stale_study=_stale_study(dataset),
        )
        return with_clean_names([mask])[0]


def study_of(series: SeriesDetails) -> str:
    """The UID of a series' study. It is seldom needed, so it is read again and not kept."""
    if series.header_file is None:
        return ""
    path, inner = series.header_file
    with Opener() as opener:
        member = list_members(Path(f"{path}:{inner}") if inner else path)[0]
        header = read_dataset(opener, member, pixels=False)
    return "" if header is None else header.text("StudyInstanceUID")


def _stale_study(dataset: Dataset) -> str:
    """The file's study UID if its references name only other studies; otherwise empty."""
    referenced = [
        study.text("ReferencedSOPInstanceUID")
        for space in dataset.items("ReferencedFrameOfReferenceSequence")
        for study in space.items("RTReferencedStudySequence")
    ]
    return (
        dataset.text("StudyInstanceUID")
        if referenced and dataset.text("StudyInstanceUID") not in referenced
        else ""
    )


def _referenced_series(dataset: Dataset) -> Iterator[tuple[str, Dataset]]:
    """The series that the file refers to, each with any frame of reference that it is listed under."""
    found = [("", item) for item in dataset.items("ReferencedSeriesSequence")]
    for space in dataset.items("ReferencedFrameOfReferenceSequence"):
        for study in space.items("RTReferencedStudySequence"):
            frame = space.text("FrameOfReferenceUID")
            found += [(frame, item) for item in study.items("RTReferencedSeriesSequence")]
    return ((frame, item) for frame, item in found if item.text("SeriesInstanceUID"))


def _with_references(
    segments: Sequence[Segment], dataset: Dataset, series: Sequence[tuple[str, Dataset]]
) -> list[Segment]:
    """Give each segment the frames of reference and the series that it may have been drawn in.

    With one space, all that the file says holds for every segment, since anonymisers rewrite only some UIDs.
    """
    spaces = dataset.items("ReferencedFrameOfReferenceSequence")
    named = {frame for segment in segments for frame in segment.frames_of_reference}
    is_one_space = len(named) <= 1 and len(spaces) <= 1
    shared = [item.text("FrameOfReferenceUID") for item in (dataset, *spaces)] if is_one_space else []
    return [
        replace(
            segment,
            frames_of_reference=tuple(sorted({*segment.frames_of_reference, *shared} - {""})),
            drawn_on=tuple(
                item.text("SeriesInstanceUID")
                for frame, item in series
                if is_one_space or frame in segment.frames_of_reference
            ),
        )
        for segment in segments
    ]


def _referenced_instances(dataset: Dataset, series: Sequence[Dataset]) -> tuple[str, ...]:
    """The slices that the outlines lie on; else those listed for their series, which may be all of it."""
    own = [
        image
        for region in dataset.items("ROIContourSequence")
        for contour in region.items("ContourSequence")
        for image in contour.items("ContourImageSequence")
    ] + [
        image
        for groups in dataset.items("PerFrameFunctionalGroupsSequence")
        for derivation in groups.items("DerivationImageSequence")
        for image in derivation.items("SourceImageSequence")
    ]
    listed = (
        image
        for item in (*series, dataset)
        for keyword in ("ReferencedInstanceSequence", "ContourImageSequence", "SourceImageSequence")
        for image in item.items(keyword)
    )
    return tuple(
        dict.fromkeys(filter(None, (image.text("ReferencedSOPInstanceUID") for image in own or listed)))
    )


def _not_outlines(name: object, *, is_scan: bool) -> str:
    if is_scan:
        return f"{name} looks like a scan, not a mask. Check that the image and the mask are not swapped."
    return f"{name} is not a mask: it is no DICOM SEG or RTSTRUCT, and not {FORMATS}. Check the path."
