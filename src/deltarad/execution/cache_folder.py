"""The cache's folder, which only its owner may enter."""

import errno
import os
import re
import stat
from collections.abc import Container
from contextlib import suppress
from io import DEFAULT_BUFFER_SIZE
from pathlib import Path

CACHE_FOLDER, CACHE_VARIABLE = ".deltarad-cache", "DELTARAD_CACHE"
_FOLDER_MODE, _FILE_MODE = 0o700, 0o600
_VERSION_CHARACTERS = 12
# Version 0.2.0 wrote no prefix.
_OUR_FILE = re.compile(rf"([0-9a-f]{{{_VERSION_CHARACTERS}}}-)?([0-9a-f]{{64}}\.scan|[0-9a-f]{{32}}\.part)")


class CacheFolder:
    """Reads and writes entries by key, for one version of the code."""

    def __init__(self, study: Path, version: str) -> None:
        self._default = study / CACHE_FOLDER
        self._root = Path(os.environ.get(CACHE_VARIABLE) or self._default)
        # A folder that the user chose may serve others too, so its rights are not ours to change.
        is_chosen = self._root != self._default or os.path.islink(self._root)  # noqa: PTH114
        self.path = self._root / _subfolder() if is_chosen else self._root
        self._prefix, self._is_prepared = f"{version[:_VERSION_CHARACTERS]}-", False
        # As text, since building a `Path` takes about as long as reading a small entry.
        self._stem = str(self.path / self._prefix)
        self.may_have_entries = os.path.isdir(self.path)  # noqa: PTH112
        with suppress(OSError):  # even if this run writes nothing there
            _make_private(self._default)

    def read(self, key: str) -> bytes:
        with open(f"{self._stem}{key}.scan", "rb") as file:  # noqa: PTH123
            return file.read()

    def write(self, key: str, content: bytes) -> None:
        """Write an entry whole or not at all. The first write deletes the entries of other versions."""
        if not self._is_prepared:
            self.path.mkdir(_FOLDER_MODE, parents=True, exist_ok=True)
            _make_private(self.path)
            for folder in {self.path, self._root, self._default}:
                self._delete_other_versions(folder)
            self._is_prepared = self.may_have_entries = True
        partial = f"{self._stem}{os.urandom(16).hex()}.part"
        try:
            with open(partial, "xb", DEFAULT_BUFFER_SIZE, opener=_open_private) as file:
                file.write(content)
            os.replace(partial, f"{self._stem}{key}.scan")  # noqa: PTH105
        except BaseException:
            with suppress(OSError):
                Path(partial).unlink()
            raise

    def keep_only(self, owners: Container[str], study: str, length: int) -> None:
        """Delete each entry whose key's first `length` characters are not among the `owners`.

        In a folder that studies may share, only the keys that begin with `study` are touched.
        """
        ours = self._prefix + (study if self.path != self._default else "")
        self._delete_other_versions(self.path)
        with suppress(OSError):
            for name in os.listdir(self.path):  # noqa: PTH208
                is_ours = name.startswith(ours) and name.endswith(".scan")
                if is_ours and name.removeprefix(self._prefix)[:length] not in owners:
                    with suppress(OSError):  # deleted by another run
                        (self.path / name).unlink()

    def _delete_other_versions(self, folder: Path) -> None:
        with suppress(OSError):
            for path in folder.iterdir():
                if _OUR_FILE.fullmatch(path.name) and not path.name.startswith(self._prefix):
                    with suppress(OSError):  # another user's, or deleted by another run
                        path.unlink()


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, _FILE_MODE)


def _subfolder() -> str:
    return f"deltarad-{os.getuid()}" if hasattr(os, "getuid") else "deltarad"


def _make_private(folder: Path) -> None:
    """Let only the owner enter the folder. Raises OSError for a link, or for someone else's folder."""
    mode = folder.lstat().st_mode
    if not stat.S_ISDIR(mode):
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
    if stat.S_IMODE(mode) != _FOLDER_MODE:
        folder.chmod(_FOLDER_MODE)
