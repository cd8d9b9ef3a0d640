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
FORMATS = "a NIfTI (.nii, .nii.gz, .hdr), NRRD (.nrrd, .nhdr), MetaImage (.mha, .mhd) or GIPL file"


def image_suffix(path: Path) -> str:
    name = path.name.lower()
    return next((suffix for suffix in (*NIFTI, *ITK_READERS) if name.endswith(suffix)), "")


def image_stem(path: Path) -> str:
    suffix = image_suffix(path)
    return path.name[: -len(suffix)].removesuffix(".seg") if suffix else path.stem


def is_image_file(path: Path) -> bool:
    return bool(image_suffix(path)) and os.path.isfile(path)  # noqa: PTH113
