"""Opening a request: the scan's header, and the lesions that its masks name."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deltarad.errors import InputError, Problems
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.imaging.geometry import Grid
from deltarad.imaging.labels import Label, read_labels
from deltarad.imaging.limits import MAX_LESIONS_A_MASK
from deltarad.imaging.outline import Outline, place_outline
from deltarad.imaging.readers.sources import open_image, open_mask
from deltarad.imaging.readers.volume import Volume
from deltarad.imaging.resampling import new_positions
from deltarad.settings.extraction import ExtractionSettings


@dataclass(frozen=True)
class Lesion:
    """`subject` begins a sentence about it."""

    name: str
    mask_index: int
    subject: str
    outline: Outline


@dataclass(frozen=True)
class Selection:
    """`grid` is the image's canonical grid."""

    image: Volume
    grid: Grid
    lesions: tuple[Lesion, ...]
    mask_labels: tuple[tuple[str, ...], ...]


def select_lesions(request: ScanRequest, settings: ExtractionSettings) -> Selection:
    """Raises all the problems that the image's header and the masks show."""
    problems = Problems()
    image, masks = _open(request)
    grid, lesions = image.grid.canonical(), []
    for index, (wanted, (mask, labels)) in enumerate(zip(request.masks, masks, strict=True)):
        with problems.gathering():
            for name, label in _chosen(wanted, labels, mask.name):
                subject = f"Lesion {name} of {mask.name} on {image.name} "
                with problems.gathering(subject):
                    outline = place_outline(label, mask=mask.grid, scan=grid)
                    new_positions(outline, settings)  # refuses a grid that is too large
                    lesions.append(Lesion(name, index, subject, outline))
    problems.raise_if_any()
    return Selection(image, grid, tuple(lesions), tuple(tuple(labels) for _, labels in masks))


def _open(request: ScanRequest) -> tuple[Volume, list[tuple[Volume, dict[str, Label]]]]:
    """Masks are read even if the image cannot be opened, so that their problems are heard too."""
    problems, image = Problems(), None
    with problems.gathering():
        image = open_image(request.image, request.spacing_mm)
    read: dict[object, tuple[Volume, dict[str, Label]]] = {}
    for wanted in request.masks:
        with problems.gathering():
            _check_pairing(request.image, wanted.source)
            if _identity(wanted.source) not in read and (mask := open_mask(wanted.source, image)):
                read[_identity(wanted.source)] = mask, read_labels(mask)
    problems.raise_if_any()
    assert image is not None
    return image, [read[_identity(wanted.source)] for wanted in request.masks]


def _identity(source: object) -> object:
    """So that a file named by several requests is read once."""
    return Path(source).absolute() if isinstance(source, str | os.PathLike) else id(source)


def _check_pairing(image: object, mask: object) -> None:
    if isinstance(image, np.ndarray) and not isinstance(mask, np.ndarray):
        raise InputError(
            "The image is an array, which has no position, so its mask cannot be placed on it. "
            "Give the mask as an array too, or the image as a file or a SimpleITK image."
        )
    if isinstance(image, str | os.PathLike) and _identity(image) == _identity(mask):
        raise InputError(f"{image} is given as both the image and the mask. Name the scan as the image.")


def _chosen(wanted: MaskRequest, labels: dict[str, Label], mask_name: str) -> Iterator[tuple[str, Label]]:
    if wanted.label is not None:
        for name, label in labels.items():
            if wanted.label == name or _as_number(wanted.label) == label.value:
                yield wanted.lesion or name, label
        return
    if wanted.lesion is not None and len(labels) > 1:
        raise InputError(
            f"{mask_name} has the labels {', '.join(labels)}, so it cannot be the one lesion "
            f"'{wanted.lesion}'. Give a label to say which."
        )
    if len(labels) > MAX_LESIONS_A_MASK:
        raise InputError(
            f"{mask_name} has {len(labels)} labels, over the limit of {MAX_LESIONS_A_MASK} lesions a mask. "
            "If it is a probability map, threshold it; otherwise give the label of each lesion."
        )
    yield from ((wanted.lesion or name, label) for name, label in labels.items())


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
