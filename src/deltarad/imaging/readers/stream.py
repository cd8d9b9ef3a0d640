"""Voxels straight from a file's bytes, inflated as they are needed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from isal import igzip, igzip_lib

from deltarad.arrays import Bools
from deltarad.errors import InputError
from deltarad.imaging.readers.volume import Slab, rescaled, slab_ranges

Compression = Literal["raw", "gzip", "zlib"]

GZIP_MAGIC = b"\x1f\x8b"
_BLOCK_BYTES = 2**16


class _ZlibStream:
    """Reads MetaImage's compressed data as `igzip` reads gzip, with the checksum verified at the end."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._inflater = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_ZLIB)

    def read(self, count: int) -> bytes:
        parts = []
        while count > 0 and not self._inflater.eof:
            block = b""
            if self._inflater.needs_input and not (block := self._file.read(_BLOCK_BYTES)):
                raise EOFError
            parts.append(self._inflater.decompress(block, count))
            count -= len(parts[-1])
        return b"".join(parts)


@contextmanager
def open_bytes(
    path: Path, compression: Compression, *, start: int = 0
) -> Iterator[BinaryIO | igzip.IGzipFile | _ZlibStream]:
    """The file's bytes from `start`, inflated. A fault in reading them is an `InputError`."""
    try:
        with path.open("rb") as file:
            file.seek(start)
            if compression == "gzip":
                with igzip.IGzipFile(fileobj=file) as inflated:  # type: ignore[no-untyped-call]
                    yield inflated
            else:
                yield file if compression == "raw" else _ZlibStream(file)
    except EOFError:
        raise InputError(f"{path} is truncated: it ends before its data does. Copy it again.") from None
    except (igzip.BadGzipFile, igzip_lib.IsalError):  # type: ignore[misc]  # the stub hides the class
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

    def slabs(self, wanted: Bools) -> Iterator[tuple[int, Slab]]:
        slice_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        with open_bytes(self.path, self.compression, start=self.start) as stream:
            stream.read(self.skip)
            for slices in slab_ranges(self.shape):
                count = (slices.stop - slices.start) * slice_bytes
                if len(data := stream.read(count)) < count:
                    raise EOFError
                if wanted[slices].any():
                    stored = np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])
                    yield slices.start, rescaled(stored, self.slope, self.intercept)
            while self.compression != "raw" and stream.read(_BLOCK_BYTES):
                pass  # on to the checksum
