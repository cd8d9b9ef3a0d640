"""What ITK leaves out of an NRRD or MetaImage header: where its voxels are, and its units."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid
from deltarad.imaging.readers.stream import Compression, StoredVoxels

_NRRD_ENCODINGS: dict[str, Compression] = {
    "raw": "raw",
    "gzip": "gzip",
    "gz": "gzip",
    "bzip2": "bzip2",
    "bz2": "bzip2",
}
_SKIP_FIELDS = ("lineskip", "byteskip", "headersize")
_MM_PER_UNIT = {
    **dict.fromkeys(("", "?", "???", "mm", "millimeter", "millimetre"), 1.0),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 10.0),
    **dict.fromkeys(("m", "meter", "metre"), 1000.0),
    **dict.fromkeys(("um", "\N{GREEK SMALL LETTER MU}m", "micron", "micrometer", "micrometre"), 0.001),
}
# ITK turns these spaces into ours only when they have no time axis.
_SIGNS_WITH_TIME = {
    **dict.fromkeys(("rast", "rightanteriorsuperiortime"), (-1, -1, 1)),
    **dict.fromkeys(("last", "leftanteriorsuperiortime"), (1, -1, 1)),
}


@dataclass(frozen=True)
class Layout:
    voxels: StoredVoxels | None
    """None for the rare layouts that are left to SimpleITK, such as text, or lists of files."""
    notes: dict[str, str]
    fields: dict[str, str] = field(default_factory=dict)
    """By their names in lower case, without spaces."""

    @property
    def lacks_spacing(self) -> bool:
        sizes = ("spacedirections", "spacings", "elementspacing", "elementsize")
        return bool(self.fields) and not any(key in self.fields for key in sizes)


def read_layout(
    path: Path, kind: str, shape: tuple[int, ...], dtype: np.dtype[Any], *, layers: int
) -> Layout:
    """Find where and how a file stores its voxels.

    `kind` is ITK's name for the reader. In `shape`, the layers of a voxel lie side by side in its row.
    """
    nrrd = kind == "NrrdImageIO"
    if not nrrd and kind != "MetaImageIO":
        return Layout(None, {})
    fields, notes, header_bytes = _read_fields(path, ":" if nrrd else "=")
    compression, big_endian = _nrrd_encoding(fields) if nrrd else _metaimage_encoding(fields)
    data_path = _data_path(path, fields)
    start = header_bytes if data_path == path else 0
    if compression is None or not data_path.is_file() or not _is_plain_array(fields, layers):
        if compression == "bzip2" and data_path.is_file():
            raise InputError(
                f"{path} is compressed with bzip2, which is read only without bytes to skip and with any "
                "layers on the first axis. Save it with gzip."
            )
        return Layout(None, notes, fields)
    stored = dtype.newbyteorder(">" if big_endian else "<")
    return Layout(StoredVoxels(data_path, shape, stored, compression, start), notes, fields)


def _nrrd_encoding(fields: dict[str, str]) -> tuple[Compression | None, bool]:
    """The compression, which is None for text; and whether the most significant byte comes first."""
    return _NRRD_ENCODINGS.get(fields.get("encoding", "").lower()), fields.get("endian", "").lower() == "big"


def _metaimage_encoding(fields: dict[str, str]) -> tuple[Compression | None, bool]:
    def is_true(key: str) -> bool:
        return fields.get(key, "").lower().startswith(("t", "1"))

    big_endian = is_true("binarydatabyteordermsb") or is_true("elementbyteordermsb")
    if "binarydata" in fields and not is_true("binarydata"):
        return None, big_endian
    return "zlib" if is_true("compresseddata") else "raw", big_endian


def _is_plain_array(fields: dict[str, str], layers: int) -> bool:
    """Whether the voxels start at once, with any layers of a voxel side by side."""
    are_layers_apart = layers > 1 and fields.get("kinds", "").startswith(("domain", "space"))
    return not are_layers_apart and all(fields.get(key, "0") == "0" for key in _SKIP_FIELDS)


def in_lps_mm(grid: Grid, layout: Layout, name: str) -> Grid:
    """The grid that ITK read, with the header's units and space applied. The same one if nothing changes."""
    fields = layout.fields
    if layout.lacks_spacing and "axismaxs" in fields:
        raise InputError(
            f"{name} gives its extent by `axis mins` and `axis maxs` alone. Save it with `space directions`."
        )
    # `units` go by the array's axes, which are the world's in a file that has no space.
    written = fields.get("spaceunits") or fields.get("units", "")
    units = re.findall(r'"([^"]*)"', written) or [fields.get("distanceunits", "")] * 3
    if "spaceunits" not in fields and len(kinds := fields.get("kinds", "").split()) == len(units) > 3:
        units = [unit for unit, kind in zip(units, kinds, strict=True) if kind in ("domain", "space", "???")]
    signs = _SIGNS_WITH_TIME.get(re.sub(r"[^a-z]", "", fields.get("space", "").lower()), (1, 1, 1))
    scales = [_mm_per(unit, name) * sign for unit, sign in zip([*units, "", ""], signs, strict=False)]
    if scales == [1, 1, 1]:
        return grid
    return Grid(grid.shape, grid.origin_mm * scales, grid.steps_mm * scales)


def _mm_per(unit: str, name: str) -> float:
    # Folding the case also turns the micro sign into mu.
    if (length := _MM_PER_UNIT.get(re.sub(r"(?<=\w{5})s$", "", unit.strip().casefold()))) is None:
        raise InputError(
            f"{name} measures space in a unit that is not mm, cm, m or um, so its voxels' size is unknown. "
            "Save it in mm."
        )
    return length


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
