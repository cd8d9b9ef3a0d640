"""Frames of reference: coordinates mean something only in the space that they were drawn in.

Anonymisers may rewrite a UID in the scan and not in its outlines. So outlines that name the scan's series
are of its space, whatever they call that; and so are those of its study whose references all lead nowhere.
"""

from collections.abc import Sequence
from dataclasses import replace

from deltarad.errors import InputError, listing
from deltarad.imaging.masks.segments import MaskFile, Segment
from deltarad.imaging.readers.volume import Volume, uid_digest


def within_frame(mask: MaskFile, scan: Volume, label: str | None) -> MaskFile:
    """The mask without the segments of other spaces. It is refused if those are all that `label` picks."""
    if not any(segment.frames_of_reference for segment in mask.segments):
        return mask
    own = _in_frame_of(scan, mask)
    if not own and (not scan.frame_of_reference or _is_of_study(mask, scan)):
        return mask
    kept = replace(mask, segments=[one for one in mask.segments if one in own or not one.frames_of_reference])
    _check_any_left(mask, kept, scan, label)
    return kept


def _in_frame_of(scan: Volume, mask: MaskFile) -> list[Segment]:
    """The segments that name the scan's frame of reference; or if none does, those that name its series."""
    own = [one for one in mask.segments if scan.frame_of_reference in one.frames_of_reference]
    return own or [one for one in mask.segments if _names_series(one, scan)]


def _check_any_left(mask: MaskFile, kept: MaskFile, scan: Volume, label: str | None) -> None:
    picked = [] if label is None else [one.name for one in mask.pick(label)]
    if not kept.segments or (picked and label is not None and not kept.pick(label)):
        raise InputError(
            f"{mask.name} outlines {listing(picked or mask.names)} in another frame of reference than "
            f"{scan.name}, so on another scan. Give the series that it was drawn on. If an anonymiser broke "
            "the link, anonymise the two together, or give the scan as NIfTI."
        )


def check_one_space(segments: Sequence[Segment], mask: MaskFile) -> None:
    """Refuse segments that lie in several frames of reference."""
    if len({segment.frames_of_reference for segment in segments} - {()}) > 1:
        raise InputError(
            f"{mask.name} outlines {listing(segment.name for segment in segments)} in several frames of "
            "reference, and the scan does not say which is its own. Pick this scan's lesions with a label."
        )


def reference_doubts(segment: Segment, scan: Volume) -> tuple[str, ...]:
    """A doubt if the segment is taken for the scan's, though it names another frame of reference."""
    frames, own = segment.frames_of_reference, scan.frame_of_reference
    differs = frames and own and own not in frames
    return ("mask is of the scan's series or study, but names another frame of reference",) if differs else ()


def _is_of_study(mask: MaskFile, scan: Volume) -> bool:
    from deltarad.imaging.dicom.outlines import study_of

    return bool(mask.stale_study and scan.details and study_of(scan.details) == mask.stale_study)


def _names_series(segment: Segment, scan: Volume) -> bool:
    return scan.details is not None and scan.details.uid in map(uid_digest, segment.drawn_on)
