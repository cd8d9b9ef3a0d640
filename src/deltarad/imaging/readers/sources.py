"""Telling the image formats by their suffixes. Anything else is taken for DICOM."""

import os
from pathlib import Path

NIFTI = (".nii", ".nii.gz")
ITK_READERS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
    ".gipl": "GiplImageIO",
    ".gipl.gz": "GiplImageIO",
    ".hdr": "NiftiImageIO",
}
_SUFFIXES = (*NIFTI, *ITK_READERS)
FORMATS = "a NIfTI (.nii, .nii.gz, .hdr), NRRD (.nrrd, .nhdr), MetaImage (.mha, .mhd) or GIPL file"


def image_suffix(path: Path) -> str:
    """The suffix of an image format that the name ends in, in lower case; or nothing."""
    name = path.name.lower()
    for suffix in _SUFFIXES:
        if name.endswith(suffix):
            return suffix
    return ""


def is_self_contained(path: Path) -> bool:
    """Whether its format usually keeps the voxels in the same file as the header."""
    return image_suffix(path) not in ("", ".nhdr", ".mhd", ".hdr")


def image_stem(path: Path) -> str:
    """The name without its format's suffix, or 3D Slicer's `.seg`."""
    suffix = image_suffix(path)
    return path.name[: -len(suffix)].removesuffix(".seg") if suffix else path.stem


def is_image_file(path: Path) -> bool:
    """Whether it is an existing file with an image format's suffix."""
    return bool(image_suffix(path)) and os.path.isfile(path)  # noqa: PTH113
