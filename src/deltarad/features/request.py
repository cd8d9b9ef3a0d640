"""Opening a request: its masks, and its image as they and the settings choose it."""

import os
from pathlib import Path
from typing import TypeGuard

import numpy as np

from deltarad.errors import InputError, Problems, TooLarge
from deltarad.features.record import ScanRequest
from deltarad.imaging.masks.naming import with_clean_names
from deltarad.imaging.masks.segments import MaskFile
from deltarad.imaging.opening import open_image, open_mask, open_mask_array
from deltarad.imaging.privacy.identifiers import Identifiers, path_identifiers
from deltarad.imaging.readers.sources import is_image_file
from deltarad.imaging.readers.volume import ImageChoice, MaskHints, Volume


def open_request(request: ScanRequest, modality: str = "ct") -> tuple[Volume, list[MaskFile]]:
    """Open the image and each mask. Masks are read even if the image fails, so that all problems are told."""
    problems, mask_problems = Problems(), Problems()
    identities = [_identity(wanted.source) for wanted in request.masks]
    sources = {identity: wanted.source for identity, wanted in zip(identities, request.masks, strict=True)}
    read: dict[object, MaskFile] = {}

    unread = list(sources.items())

    def read_masks() -> MaskHints:
        while unread:
            identity, source = unread.pop(0)
            with mask_problems.gathering():
                _check_pairing(request.image, source)
                if not isinstance(source, np.ndarray):
                    read[identity] = open_mask(source)
        return MaskHints(
            frozenset(uid for mask in read.values() for uid in mask.drawn_on),
            frozenset(uid for mask in read.values() for uid in mask.instances),
            tuple(mask.grid for mask in read.values() if mask.grid),
        )

    try:
        image = open_image(
            request.image, request.spacing_mm, ImageChoice(modality, request.acquisition, read_masks)
        )
        for identity, source in sources.items():
            if isinstance(source, np.ndarray):
                read[identity] = open_mask_array(source, image)
    except TooLarge:
        raise
    except InputError as error:
        problems.found += error.found
    read_masks()
    problems.found += mask_problems.found
    problems.raise_if_any()
    if any(mask.has_written_names for mask in read.values()):
        known = _identifiers(request, image)
        read = dict(zip(read, with_clean_names(list(read.values()), *known), strict=True))
    return image, [read[identity] for identity in identities]


def _identifiers(request: ScanRequest, image: Volume) -> list[Identifiers]:
    """What may identify the patient, and so must be taken out of the masks' names."""
    # A mask that is an image has no header to say who the patient is, but the scan's path may.
    sources = (mask.source for mask in request.masks)
    if _is_path(request.image) and any(_is_path(one) and is_image_file(Path(one)) for one in sources):
        return [image.identifiers, path_identifiers(request.image, is_mask=False)]
    return [image.identifiers]


def _is_path(source: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike)


def _identity(source: object) -> object:
    """A key that is the same for one file or object, so that it is read once."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else id(source)


def _check_pairing(image: object, mask: object) -> None:
    """Refuse an array with a mask that is none, and one file as both image and mask."""
    if isinstance(image, np.ndarray) and not isinstance(mask, np.ndarray):
        raise InputError(
            "The image is an array, which has no position, so its mask cannot be placed on it. "
            "Give the mask as an array too, or the image as a file or a SimpleITK image."
        )
    if (
        isinstance(image, str | os.PathLike)
        and _identity(image) == _identity(mask)
        and is_image_file(Path(image))
    ):
        raise InputError(f"{image} is given as both the image and the mask. Name the scan as the image.")
