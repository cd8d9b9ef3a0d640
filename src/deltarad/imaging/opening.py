"""Choosing the reader. The libraries are slow to import, so each is loaded on first need."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from deltarad.errors import InputError
from deltarad.imaging.dicom.tilt import straightened
from deltarad.imaging.geometry import Grid
from deltarad.imaging.masks.label_maps import label_map, slicer_names, snap_names
from deltarad.imaging.masks.labels import Label
from deltarad.imaging.masks.naming import with_clean_names
from deltarad.imaging.masks.segments import MaskFile, Segment
from deltarad.imaging.privacy.identifiers import path_identifiers
from deltarad.imaging.readers.archive import exists
from deltarad.imaging.readers.array import open_array, plain_grid
from deltarad.imaging.readers.nifti import is_nifti_pair, nifti_readings
from deltarad.imaging.readers.nifti_forms import mask_reading, scan_reading
from deltarad.imaging.readers.sources import NIFTI, is_image_file
from deltarad.imaging.readers.volume import ImageChoice, MaskHints, Volume, only_layer

ANY_CT = ImageChoice()


def open_image(source: object, spacing_mm: tuple[float, ...] | None, choice: ImageChoice = ANY_CT) -> Volume:
    """Open a scan on a grid with right angles. `choice` decides between DICOM series or acquisitions."""
    return straightened(_open_stored(source, spacing_mm, choice))


def _open_stored(source: object, spacing_mm: tuple[float, ...] | None, choice: ImageChoice) -> Volume:
    if isinstance(source, np.ndarray):
        return open_array(source, plain_grid(source, spacing_mm, "the image array"), "the image array")
    if not isinstance(source, str | os.PathLike):
        return _open_object(source, "the image")
    if is_image_file(path := source if isinstance(source, Path) else Path(source)):
        return scan_reading(list(map(only_layer, _open_file(path, choice.hints)[0])), choice.hints)
    from deltarad.imaging.dicom.series import open_series

    return open_series(_existing(path), choice)


def open_mask(source: object) -> MaskFile:
    """Read a label map, an RTSTRUCT, a DICOM SEG or a SimpleITK image as named segments."""
    if not isinstance(source, str | os.PathLike):
        return label_map([_open_object(source, "the mask")], {})
    if is_image_file(path := source if isinstance(source, Path) else Path(source)):
        (layers, *rivals), notes = _open_file(path)
        names = slicer_names(notes, len(layers))
        mask = label_map(layers, names) if names else label_map([only_layer(layers)], snap_names(path))
        if rivals:
            mask = _placed_by_scan([*layers, *rivals[0]], [mask, label_map(rivals[0], snap_names(path))])
        if not mask.has_written_names:
            return mask
        return with_clean_names([replace(mask, identifiers=path_identifiers(path, is_mask=True))])[0]
    from deltarad.imaging.dicom.outlines import open_outlines

    return open_outlines(_existing(path))


def open_mask_array(array: np.ndarray, image: Volume) -> MaskFile:
    """Read a mask that is an array, which has no position of its own and so lies on its image's grid."""
    return label_map([open_array(array, image.stored_grid or image.grid, "the mask array")], {})


def _existing(path: Path) -> Path:
    if not exists(path):
        raise InputError(f"{path} does not exist. Check the path.")
    return path


def _open_object(source: object, name: str) -> Volume:
    from deltarad.imaging.readers.itk import open_itk_image

    return open_itk_image(source, name)


def _open_file(
    path: Path, hints: Callable[[], MaskHints] = MaskHints
) -> tuple[list[list[Volume]], dict[str, str]]:
    """The layers of each reading, and the notes in its header. Only NIfTI can have two readings."""
    if path.name.lower().endswith(NIFTI) or is_nifti_pair(path):
        return [[reading] for reading in nifti_readings(path)], {}
    from deltarad.imaging.readers.itk import open_itk_file

    layers, notes = open_itk_file(path, hints)
    return [layers], notes


def _placed_by_scan(readings: list[Volume], masks: list[MaskFile]) -> MaskFile:
    """A mask of two readings, whose segments choose between them once they are handed the scan's grid."""

    def read(twins: tuple[Segment, ...], scan: Grid) -> Label:
        return twins[mask_reading(readings, scan)].read(scan)

    pairs = zip(*(mask.segments for mask in masks), strict=True)
    return replace(masks[0], segments=[replace(twins[0], read=partial(read, twins)) for twins in pairs])
