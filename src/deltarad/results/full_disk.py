"""Saying which result file found no room on the disk."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_tb

from deltarad.files import is_out_of_room, out_of_room

_BLOCK_BYTES = 512


@contextmanager
def naming_full_disk(staging: Path) -> Iterator[None]:
    """Name the file that found no room, as it would be called in the results folder."""
    try:
        yield
    except OSError as error:
        if not is_out_of_room(error):
            raise
        path = _named_in(error, staging) or _cut_short(staging, error)
        if path is None:
            raise out_of_room(f"the results in {staging.parent}", error) from None
        name = staging.parent / path.relative_to(staging) if path.is_relative_to(staging) else path
        raise out_of_room(name, error) from None


def _named_in(error: OSError, staging: Path) -> Path | None:
    """Return the file that a failed write was for: the one that its innermost call was given."""
    if isinstance(error.filename, str | Path):
        return Path(error.filename)
    # Only arguments, since other variables may be of files that were written before.
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    for frame in reversed(frames):
        for name in frame.f_code.co_varnames[: frame.f_code.co_argcount]:
            value = frame.f_locals.get(name)
            path = Path(value) if isinstance(value, str | Path) else staging
            if path.is_relative_to(staging) and not path.is_dir():
                return path
    return None


def _cut_short(staging: Path, error: OSError) -> Path | None:
    """Return the staged file that seems cut short, for a worker's error, which has no traceback.

    A full disk cuts a file at a block's end, and a limit on size cuts it at the limit.
    """
    files = {path: path.stat() for path in staging.rglob("*") if path.is_file()}
    largest = max((status.st_size for status in files.values()), default=0)
    cut = [
        path
        for path, status in files.items()
        if status.st_size % _BLOCK_BYTES == 0 and (error.errno != errno.EFBIG or status.st_size == largest)
    ]
    return max(cut, key=lambda path: files[path].st_mtime_ns, default=None)
