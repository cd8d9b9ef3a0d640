"""Voxels straight from a file's bytes, inflated as they are needed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from isal import igzip_lib

from deltarad.errors import InputError
from deltarad.imaging.readers.volume import Slab, slab_ranges

Compression = Literal["raw", "gzip", "zlib"]

GZIP_MAGIC = b"\x1f\x8b"
_BLOCK_BYTES = 2**16


class _Inflater:
    """Reads a zlib stream, or gzip members one after another. ISA-L verifies each checksum at its end."""

    def __init__(self, file: BinaryIO, compression: Compression) -> None:
        self._file = file
        self._flag = igzip_lib.DECOMP_GZIP if compression == "gzip" else igzip_lib.DECOMP_ZLIB
        self._member = igzip_lib.IgzipDecompressor(flag=self._flag)

    def read(self, count: int) -> bytes:
        parts = []
        while count > 0 and (block := self._next_block(count)) is not None:
            parts.append(self._member.decompress(block, count))
            count -= len(parts[-1])
        return b"".join(parts)

    def _next_block(self, wanted: int) -> bytes | None:
        if self._member.eof:
            block = self._member.unused_data + self._file.read(len(GZIP_MAGIC))
            if not block.startswith(GZIP_MAGIC):
                return None
            self._member = igzip_lib.IgzipDecompressor(flag=self._flag)
            return block
        if not self._member.needs_input:
            return b""
        block = self._file.read(max(wanted, _BLOCK_BYTES) if wanted > 1024 else 1024)
        if not block:
            raise EOFError
        return block


@contextmanager
def open_bytes(path: Path, compression: Compression, *, start: int = 0) -> Iterator[BinaryIO | _Inflater]:
    """The file's bytes from `start`, inflated. A fault in reading them is an `InputError`."""
    try:
        with path.open("rb") as file:
            file.seek(start)
            yield file if compression == "raw" else _Inflater(file, compression)
    except EOFError:
        raise InputError(f"{path} is truncated: it ends before its data does. Copy it again.") from None
    except igzip_lib.IsalError:  # type: ignore[misc]  # its stub calls the class an instance
        raise InputError(f"{path} is corrupt: its compressed data is damaged. Copy it again.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Check the path and its rights."
        ) from None


@dataclass(frozen=True)
class StoredVoxels:
    """Where a file keeps its voxels: `start` counts bytes in the file, and `skip` inflated bytes."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    compression: Compression
    start: int = 0
    skip: int = 0
    slope: float = 1.0
    intercept: float = 0.0

    def slabs(self) -> Iterator[Slab]:
        slice_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        with open_bytes(self.path, self.compression, start=self.start) as stream:
            stream.read(self.skip)
            for slices in slab_ranges(self.shape):
                data = stream.read(len(slices) * slice_bytes)
                if len(data) < len(slices) * slice_bytes:
                    raise EOFError
                yield self._decode(data)
            while self.compression != "raw" and stream.read(_BLOCK_BYTES):
                pass  # on to the checksum

    def _decode(self, data: bytes) -> Slab:
        stored = np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])
        if (self.slope, self.intercept) == (1, 0):
            return stored.astype(self.dtype.newbyteorder("="), copy=False)
        with np.errstate(all="ignore"):
            # Double precision first, so that a slope such as 0.1 lands on whole HU.
            scaled = np.multiply(stored, self.slope, dtype=np.float64)
            scaled += self.intercept
            return np.asarray(scaled, dtype=np.float32)
