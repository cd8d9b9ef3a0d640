"""Choosing the reader. nibabel and SimpleITK are slow to import, so each is loaded on first need."""

import os
from pathlib import Path

import numpy as np

from deltarad.errors import InputError
from deltarad.imaging.readers.array import open_array, plain_grid
from deltarad.imaging.readers.volume import Volume

_NIFTI = (".nii", ".nii.gz")
_NRRD = (".nrrd", ".nhdr")
_METAIMAGE = (".mha", ".mhd")


def open_image(source: object, spacing_mm: tuple[float, ...] | None) -> Volume:
    if isinstance(source, np.ndarray):
        return open_array(source, plain_grid(source, spacing_mm, "the image array"), "the image array")
    return _open_placed(source, "the image")


def open_mask(source: object, image: Volume | None) -> Volume | None:
    """An array has no position of its own: it lies on its image's grid, and is None without one."""
    if isinstance(source, np.ndarray):
        return open_array(source, image.grid, "the mask array") if image else None
    return _open_placed(source, "the mask")


def _open_placed(source: object, name: str) -> Volume:
    if isinstance(source, str | os.PathLike):
        return _open_file(Path(source))
    from deltarad.imaging.readers.itk import open_itk_image

    return open_itk_image(source, name)


def _open_file(path: Path) -> Volume:
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a folder that may not be entered)
        raise InputError(f"{path} does not exist. Check the path.")
    name = path.name.lower()
    if path.is_dir() or not name.endswith(_NIFTI + _NRRD + _METAIMAGE):
        raise InputError(
            f"{path} is not a NIfTI (.nii, .nii.gz), NRRD (.nrrd, .nhdr) or MetaImage (.mha, .mhd) file. "
            "Convert it to one of these."
        )
    if name.endswith(_NIFTI):
        from deltarad.imaging.readers.nifti import open_nifti

        return open_nifti(path)
    from deltarad.imaging.readers.itk import open_itk_file

    return open_itk_file(path, nrrd=name.endswith(_NRRD))
