"""Putting an upload on disk under a name of ours, if it is of a kind and size that the server takes."""

import math
import mmap
import re
import shutil
from itertools import takewhile
from pathlib import Path

from deltarad.errors import InputError, TooLarge
from deltarad.imaging.readers.archive import list_members
from deltarad.imaging.readers.itk import open_itk_file
from deltarad.imaging.readers.nifti import open_nifti
from deltarad.imaging.readers.sources import NIFTI, image_suffix
from deltarad.web.serve.form import Upload

MAX_UPLOAD_BYTES = 2 * 10**9
"""For all the files of one request."""
MAX_UNPACKED_BYTES = 4 * 10**9
"""For each file."""
BYTES_A_VOXEL = 4
"""Intensities are held in single precision."""
FORMATS = "NIfTI (.nii, .nii.gz), NRRD (.nrrd), MetaImage (.mha), a zip of a DICOM series, or one DICOM file"

_NRRD_DATA_FILE = re.compile(rb"(^|\r)\s*data ?file\s*:", re.IGNORECASE)
_META_DATA_FILE = b"ElementDataFile"
_META_LOCAL = re.compile(_META_DATA_FILE + rb" *= *(LOCAL|Local|local) *\r?\n")


def stored_path(folder: Path, field: str, upload: Upload) -> Path:
    """Where to store an upload: in a folder of its own, since readers also look beside a file."""
    suffix = ".zip" if upload.name.lower().endswith(".zip") else image_suffix(Path(upload.name)) or ".dcm"
    return folder / field / f"{field}{suffix}"


def store(upload: Upload, path: Path) -> None:
    """Write an upload to disk. Refuse another format, a detached header or too large a volume."""
    # The other image formats may keep their voxels in a second file, which could be any on this computer.
    if not path.name.endswith((*NIFTI, ".nrrd", ".mha", ".zip", ".dcm")):
        raise InputError(f"{path} is in a format that this page does not take. Give {FORMATS}.")
    path.parent.mkdir()
    with path.open("wb") as file:
        shutil.copyfileobj(upload.content, file, 2**20)
    if _is_detached(path):
        raise InputError(f"{path} keeps its voxels in another file. Save it as one .nii.gz, .nrrd or .mha.")
    if (unpacked := _unpacked_bytes(path)) > MAX_UNPACKED_BYTES:
        raise TooLarge(
            f"{path} unpacks to {unpacked / 1e9:.1f} GB, over the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB. "
            "Give only the series that the lesions were outlined on."
        )


def _is_detached(path: Path) -> bool:
    with path.open("rb") as file:
        if path.suffix == ".mha":
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                first, last = content.find(_META_DATA_FILE), content.rfind(_META_DATA_FILE)
                return first >= 0 and (first != last or not _META_LOCAL.match(content[first : first + 80]))
        header = takewhile(lambda line: line.strip(b"\r\n"), file)
        return path.suffix == ".nrrd" and any(map(_NRRD_DATA_FILE.search, header))


def _unpacked_bytes(path: Path) -> int:
    """The size of a file's contents in memory, from its headers alone."""
    if not image_suffix(path):
        return sum(member.size for member in list_members(path))
    layers = [open_nifti(path)] if path.name.endswith(NIFTI) else open_itk_file(path)[0]
    return BYTES_A_VOXEL * sum(math.prod(layer.grid.shape) for layer in layers)
