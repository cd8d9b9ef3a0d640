"""Voxels straight from a file's bytes, inflated as they are needed."""

import bz2
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

import numpy as np
from isal import igzip_lib

from deltarad.arrays import Bools
from deltarad.errors import InputError
from deltarad.imaging.readers.volume import Slab, rescaled, slab_ranges

Compression = Literal["raw", "gzip", "zlib", "bzip2"]

_GZIP_MAGIC = b"\x1f\x8b"
_BLOCK_BYTES = 2**16


class _Inflated:
    """Compressed data, with its checksum verified at the end. A gzip file may be several, end to end."""

    def __init__(self, file: BinaryIO, compression: Compression, least_read: int = _BLOCK_BYTES) -> None:
        # A small file is read in one call, unless only its header is wanted.
        self._file, self._is_gzip, self._least_read = file, compression == "gzip", least_read
        self._inflater = igzip_lib.IgzipDecompressor(
            igzip_lib.DECOMP_GZIP if self._is_gzip else igzip_lib.DECOMP_ZLIB
        )

    def read(self, count: int) -> bytes:
        return b"".join(self.pieces(count))

    def pieces(self, count: int) -> Iterator[bytes]:
        """Yield the next `count` bytes, or all that are left, as the inflater gives them."""
        while count > 0:
            block = b""
            if self._inflater.eof:
                block = self._inflater.unused_data + self._file.read(2)
                if not (self._is_gzip and block.startswith(_GZIP_MAGIC)):
                    break
                self._inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
            elif self._inflater.needs_input and not (block := self._file.read(max(count, self._least_read))):
                raise EOFError
            yield (piece := self._inflater.decompress(block, count))
            count -= len(piece)


class _Bzip2:
    def __init__(self, file: BinaryIO) -> None:
        self._file = bz2.BZ2File(file)

    def read(self, count: int) -> bytes:
        try:
            return self._file.read(count)
        except OSError as error:
            # The library reports damage as an error of the system that has no number.
            raise error if error.errno else _Corrupt from None


class _Corrupt(Exception):
    pass


def _unpacked(file: BinaryIO, compression: Compression) -> BinaryIO | _Inflated | _Bzip2:
    if compression == "raw":
        return file
    return _Bzip2(file) if compression == "bzip2" else _Inflated(file, compression)


def _skip(stream: BinaryIO | _Inflated | _Bzip2, count: int) -> None:
    """Pass over bytes that must be there, with as little copying as the stream allows."""
    if isinstance(stream, _Inflated):
        missing = count - sum(map(len, stream.pieces(count)))
    elif isinstance(stream, _Bzip2):
        missing = count - len(stream.read(count))
    else:
        stream.seek(count - 1, os.SEEK_CUR)
        missing = 1 - len(stream.read(1))
    if missing:
        raise EOFError


class FileStart(NamedTuple):
    header: bytes
    compression: Compression
    content: bytes | None
    """All of a small file as it is stored, which then need not be opened again."""


def read_start(path: Path, count: int) -> FileStart:
    """A file's first `count` bytes, inflated if it is gzip, whatever its name."""
    with _open(path, buffering=0) as file:
        start = file.read(_BLOCK_BYTES)
        content = None if len(start) == _BLOCK_BYTES or file.read(1) else start
        if not start.startswith(_GZIP_MAGIC):
            return FileStart(start[:count], "raw", content)
        if content is None:
            file.seek(0)
        source = file if content is None else BytesIO(content)
        return FileStart(_Inflated(source, "gzip", least_read=count).read(count), "gzip", content)


@contextmanager
def _open(path: Path, *, buffering: int, name: str = "", content: bytes | None = None) -> Iterator[BinaryIO]:
    try:
        with path.open("rb", buffering=buffering) if content is None else BytesIO(content) as file:
            yield file
    except EOFError:
        raise InputError(
            f"{name or path} is truncated: it ends before its data does. Copy it again."
        ) from None
    except (igzip_lib.IsalError, _Corrupt):  # type: ignore[misc]  # the stub hides the class
        raise InputError(
            f"{name or path} is corrupt: its compressed data is damaged. Copy it again."
        ) from None
    except OSError as error:
        raise InputError(
            f"{name or path} cannot be read ({error.strerror}). Check the path and its rights."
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
    name: str = ""
    """How messages refer to the file, if not by its path."""
    content: bytes | None = field(default=None, repr=False)
    """The file's bytes, if they were read with its header."""

    def slabs(self, wanted: Bools) -> Iterator[tuple[int, Slab]]:
        """Yield the slabs that hold a wanted slice. A compressed file is still read to its checksum."""
        slice_bytes, is_wanted = math.prod(self.shape[1:]) * self.dtype.itemsize, wanted.tolist()
        buffering = -1 if self.compression == "raw" else 0
        with _open(self.path, buffering=buffering, name=self.name, content=self.content) as file:
            file.seek(self.start)
            stream = _unpacked(file, self.compression)
            stream.read(self.skip)
            for slices in slab_ranges(self.shape):
                count = (slices.stop - slices.start) * slice_bytes
                if not any(is_wanted[slices]):
                    _skip(stream, count)
                    continue
                if len(data := stream.read(count)) < count:
                    raise EOFError
                stored = np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])
                yield slices.start, rescaled(stored, self.slope, self.intercept)
            while self.compression != "raw" and stream.read(_BLOCK_BYTES):
                pass  # on to the checksum
