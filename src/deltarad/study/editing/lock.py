"""The one lock that every writer of a study holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from deltarad.errors import InputError

LOCK_FILE = ".deltarad.lock"
LONGEST_WAIT_SECONDS = 60
_LOCKS: dict[Path, FileLock] = {}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other threads and processes from writing the study. A thread may take it again inside.

    The operating system holds the lock, and so frees it when its process is killed. Hold it only
    while reading and writing files, and not while computing.
    """
    path = folder.resolve() / LOCK_FILE
    try:
        held = _LOCKS.setdefault(path, FileLock(path)).acquire(timeout=LONGEST_WAIT_SECONDS)
    except Timeout:
        raise InputError("Another program is changing this study. Try again when it has finished.") from None
    with held:
        yield
