"""Finding the voxels of an NRRD or MetaImage file, so that they can be streamed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from deltarad.imaging.readers.stream import Compression, StoredVoxels

_NRRD_ENCODINGS: dict[str, Compression] = {"raw": "raw", "gzip": "gzip", "gz": "gzip"}
_SKIP_FIELDS = ("lineskip", "byteskip", "headersize")


@dataclass(frozen=True)
class Layout:
    voxels: StoredVoxels | None
    """None for the rare layouts that are left to SimpleITK, such as text, or lists of files."""
    notes: dict[str, str]


def read_layout(
    path: Path, kind: str, shape: tuple[int, ...], dtype: np.dtype[Any], *, layers: int
) -> Layout:
    """`kind` is ITK's name for the reader. In `shape`, the layers of a voxel lie side by side in its row."""
    nrrd = kind == "NrrdImageIO"
    if not nrrd and kind != "MetaImageIO":
        return Layout(None, {})
    fields, notes, header_bytes = _read_fields(path, ":" if nrrd else "=")

    def is_true(key: str) -> bool:
        return fields.get(key, "").lower().startswith(("t", "1"))

    if nrrd:
        compression = _NRRD_ENCODINGS.get(fields.get("encoding", "").lower())
        big_endian = fields.get("endian", "").lower() == "big"
    else:
        is_text = "binarydata" in fields and not is_true("binarydata")
        compression = None if is_text else "zlib" if is_true("compresseddata") else "raw"
        big_endian = is_true("binarydatabyteordermsb") or is_true("elementbyteordermsb")
    data_path = _data_path(path, fields)
    start = header_bytes if data_path == path else 0
    if (
        compression is None
        or (layers > 1 and fields.get("kinds", "").startswith(("domain", "space")))
        or not data_path.is_file()
        or any(fields.get(key, "0") != "0" for key in _SKIP_FIELDS)
    ):
        return Layout(None, notes)
    stored = dtype.newbyteorder(">" if big_endian else "<")
    return Layout(StoredVoxels(data_path, shape, stored, compression, start), notes)


def data_file(path: Path, *, nrrd: bool) -> Path:
    return _data_path(path, _read_fields(path, ":" if nrrd else "=")[0])


def _data_path(path: Path, fields: dict[str, str]) -> Path:
    name = fields.get("datafile") or fields.get("elementdatafile", "LOCAL")
    return path if name.upper() == "LOCAL" else path.parent / name


def _read_fields(path: Path, separator: str) -> tuple[dict[str, str], dict[str, str], int]:
    """The header's fields, notes and length. NRRD's ends at an empty line, MetaImage's at its data file."""
    fields, notes = {}, {}
    with path.open("rb") as file:
        while "elementdatafile" not in fields and (line := file.readline().decode(errors="replace")):
            if separator == ":" and not line.strip():
                break
            key, _, value = line.partition(separator)
            if value.startswith("="):  # NRRD's `key:=value`
                notes[key] = value[1:].strip()
            else:
                fields["".join(key.lower().split())] = value.strip()
        return fields, notes, file.tell()
