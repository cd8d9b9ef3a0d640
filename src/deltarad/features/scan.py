"""Extraction's entry points: check a scan, extract it, and compile ahead of the work."""

import json
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np

from deltarad.errors import Problems
from deltarad.features.lesion import Wanted, measure_lesion, picture_spot
from deltarad.features.record import (
    LesionOutline,
    MaskRequest,
    ScanOutline,
    ScanRecord,
    ScanRequest,
)
from deltarad.features.refusals.memory import refusing_out_of_memory
from deltarad.features.request import open_request
from deltarad.features.selection import Selection, select_lesions
from deltarad.features.thumbnails import ball_at, locator
from deltarad.features.values import read_checked_values
from deltarad.files import digest
from deltarad.imaging.coarse_copy import CoarseCopier, shows_anatomy
from deltarad.imaging.dependencies import files_behind
from deltarad.imaging.pieces import describe_detached
from deltarad.imaging.readers.volume import Volume
from deltarad.imaging.survey import content_hash, sampled_hash
from deltarad.settings.extraction import ExtractionSettings, Perturbation

# glibc gives freed memory back to the system once that is over twice the largest block freed so far. Fetching
# it again takes a quarter of a large lesion's time, so a block is freed here. It is never touched.
np.empty(2**24, dtype=np.uint8)


@refusing_out_of_memory
def inspect_scan(
    request: ScanRequest, settings: ExtractionSettings, *, chosen: Selection | None = None
) -> ScanOutline:
    """Find what faults the masks and the image's header show, without reading the image's voxels."""
    chosen = chosen or select_lesions(request, settings)
    outlines = []
    for index, one in enumerate(chosen.lesions):
        outline, axes = one.outline, one.diameters
        twins = (at for at in range(index) if outline.is_same_lesion(chosen.lesions[at].outline))
        outlines.append(
            LesionOutline(
                name=one.name,
                mask_index=one.mask_index,
                detached=describe_detached(outline),
                long_axis_mm=axes.long_mm,
                short_axis_mm=axes.short_mm,
                centroid_mm=outline.centroid_mm,
                repeats=next(twins, None),
            )
        )
    pairs = zip(request.masks, chosen.masks, strict=True)
    strays = tuple(mask.strays() if wanted.label is None else () for wanted, mask in pairs)
    return ScanOutline(tuple(outlines), chosen.mask_labels, chosen.acquisition, chosen.drawn_on, strays)


@refusing_out_of_memory
def hash_scan(request: ScanRequest, modality: str = "ct") -> str:
    """A digest of the image's voxels, which its copies share in any format."""
    return content_hash(open_request(request, modality)[0])


def scan_checksum(request: ScanRequest, modality: str = "ct") -> str:
    """Open the request's image, and return its `image_checksum`."""
    return image_checksum(open_request(request, modality)[0], Path(str(request.image)))


def image_checksum(image: Volume, path: Path) -> str:
    """A short code that changes when the scan is replaced. Studies store it, so it must stay as it is.

    A DICOM series is known by its UID and some of its slices, since other files may be added to its folder.
    """
    if image.details and image.details.uid:
        contents = [image.details.uid, sampled_hash(image)]
    else:
        contents = [digest(one) for one in files_behind(path, is_mask=False) or [path]]
    # It begins with a letter, so that no spreadsheet takes it for a number.
    return "c" + sha256(json.dumps([contents, list(map(int, image.grid.shape))]).encode()).hexdigest()[:8]


@refusing_out_of_memory
def extract_scan(
    request: ScanRequest,
    settings: ExtractionSettings,
    *,
    features: bool = True,
    pictures: bool = False,
    planes: int = 3,
    fingerprint: bool = True,
    perturbation: Perturbation | None = None,
    chosen: Selection | None = None,
) -> ScanRecord:
    """Read the masks, stream the image once, and measure every lesion. Without `features` they are NaN.

    The `fingerprint` serves only to find copies among several scans, and is empty if it is not asked for.
    """
    chosen = chosen or select_lesions(request, settings, perturbation)
    wanted = Wanted(settings, features, pictures, perturbation, planes)
    spots = [ball_at(spot, chosen.grid) for spot in request.spots]
    outlines = [*(lesion.outline for lesion in chosen.lesions), *filter(None, spots)]
    copier = CoarseCopier(chosen.image.grid) if pictures and shows_anatomy(chosen.grid) else None
    boxes = list(map(wanted.box_to_read, outlines))
    values, summary, means = read_checked_values(request, chosen, boxes, settings, copier)
    coarse = copier.copy() if copier else None
    if perturbation:
        noise = {"noise_hu": perturbation.noise_hu * values.noise_unit}
        wanted = replace(wanted, perturbation=perturbation.model_copy(update=noise))
    problems, records = Problems(), []
    for lesion, mean in zip(chosen.lesions, means, strict=True):
        with problems.gathering(lesion.subject):
            located = locator(lesion.outline, coarse, is_ct=settings.modality == "ct") if coarse else None
            records.append(measure_lesion(lesion, values, mean, wanted, located))
    problems.raise_if_any()
    return ScanRecord(
        tuple(records),
        chosen.acquisition,
        values.survey.fingerprint() if fingerprint else "",
        chosen.mask_labels,
        chosen.drawn_on,
        summary,
        coarse,
        tuple(
            picture_spot(ball, values.crops.pop(0), wanted, values.scale) if ball else () for ball in spots
        ),
    )


@cache
def warm_up(settings: ExtractionSettings) -> None:
    """Compile or load the kernels. No signature depends on a file, so one small lesion reaches them all."""
    image, mask = np.arange(11.0**3).reshape(11, 11, 11) % 7, np.pad(np.ones((9, 9, 9), np.bool_), 1)
    # Settings that could leave the lesion without voxels, and so skip kernels, are put aside.
    kept = settings.model_dump(include={"modality", "features", "intensities", "interpolation", "families"})
    plain = ExtractionSettings(**kept, grey_levels=8, ivh_levels=8, check_hu=False)
    extract_scan(ScanRequest(image, (MaskRequest(mask),), spacing_mm=(1, 1, 1)), plain, pictures=True)
