"""What `extract` and `feature_maps` share for one image and its mask: the request, and its warnings."""

import logging
from collections.abc import Iterable, Sequence

from deltarad.errors import InputError, lesion_title
from deltarad.features.record import MaskRequest, ScanRecord, ScanRequest, Source
from deltarad.features.selection import Selection
from deltarad.imaging.readers.array import given_spacing
from deltarad.study.lesions.scans import nothing_outlined
from deltarad.tables.table import tidy_name

log = logging.getLogger("deltarad")


def scan_request(
    image: Source,
    mask: Source,
    labels: Sequence[int | str],
    spacing_mm: Sequence[float] | None,
    acquisition: int | str | None,
) -> ScanRequest:
    """Build the request from a caller's arguments. Without `labels` it asks for every label of the mask."""
    wanted = [labels] if isinstance(labels, int | str) else labels
    picked = dict.fromkeys(tidy_name(str(label)) for label in wanted)
    masks = tuple(MaskRequest(mask, label) for label in picked) or (MaskRequest(mask),)
    series = None if acquisition is None else str(acquisition)
    return ScanRequest(image, masks, given_spacing(spacing_mm), series)


def check_and_warn(
    request: ScanRequest, found: ScanRecord | Selection, remarks: Iterable[tuple[str, Sequence[str]]]
) -> None:
    """Log what is doubtful about the mask and its lesions, and refuse a label that gave no lesion.

    `remarks` has each lesion's name, with what there is to say of it.
    """
    if any(map(found.acquisition.is_other_than, found.drawn_on)):
        mask, image = request.masks[0].source, request.image
        log.warning(f"{mask} refers to another series than {image}. Check that it was drawn on this one.")
    for name, clauses in remarks:
        for sentence in sentences_about(name, clauses):
            log.warning(sentence)
    answered = {lesion.mask_index for lesion in found.lesions}
    pairs = enumerate(zip(request.masks, found.mask_labels, strict=True))
    if lacking := [" ".join(nothing_outlined(*pair)) for at, pair in pairs if at not in answered]:
        raise InputError(*lacking)


def sentences_about(lesion: str, clauses: Sequence[str]) -> list[str]:
    return [f"{lesion_title(lesion)}: {clause}." for clause in clauses]
