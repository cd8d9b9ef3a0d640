"""Files in a folder or in a zip archive, alike."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from deltarad.errors import InputError
from deltarad.imaging import limits
from deltarad.imaging.readers.file_state import file_state

_INTO_ZIP = re.compile(r"(?<=\.zip)[:/]", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    """The file `path`, or the entry `inner` of that archive. `stamp` changes with its content."""

    path: Path
    inner: str
    size: int
    stamp: int

    def __str__(self) -> str:
        return f"{self.path}:{self.inner}" if self.inner else str(self.path)

    @property
    def folder(self) -> str:
        return f"{self.path}:{self.inner.rpartition('/')[0]}" if self.inner else str(self.path.parent)


def split_archive(path: Path) -> tuple[Path, str] | None:
    """The archive and the place in it, for `scans.zip`, `scans.zip:ct` or `scans.zip/ct`."""
    text = path.as_posix() + "/"
    for mark in _INTO_ZIP.finditer(text):
        if os.path.isfile(archive := text[: mark.start()]):  # noqa: PTH113
            return Path(archive), text[mark.end() :].strip("/")
    return None


def exists(path: Path) -> bool:
    """Whether the path is a file, a folder, or a place in a zip archive."""
    # Path.exists raises on a folder that may not be entered.
    return os.path.exists(path) or split_archive(path) is not None  # noqa: PTH110


def list_members(path: Path) -> list[Member]:
    """The file at `path`, or all those below it, but for hidden ones."""
    inside = split_archive(path)
    is_folder = os.path.isdir(path)  # noqa: PTH112
    members = _in_archive(*inside) if inside else _on_disk(path, is_folder=is_folder)
    found = []
    for member in members:
        found.append(member)
        if len(found) > limits.MAX_FILES:
            raise InputError(f"{path} holds over {limits.MAX_FILES:,} files. Name a smaller folder.")
    return sorted(found, key=str)


def _on_disk(path: Path, *, is_folder: bool) -> Iterator[Member]:
    try:
        if not is_folder:
            state = file_state(path)
            yield Member(path, "", state.size, hash(state))
            return
        with os.scandir(path) as entries:
            children = [entry for entry in entries if not entry.name.startswith(".")]
        for entry in children:
            if _is_followed(entry, path):
                yield from _on_disk(path / entry.name, is_folder=entry.is_dir())
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Check the path and its rights."
        ) from None


def _is_followed(entry: os.DirEntry[str], folder: Path) -> bool:
    """Whether it is a file or a folder, and not a broken link or one that leads back to above itself."""
    if not entry.is_symlink():
        return entry.is_file() or entry.is_dir()
    target = Path(entry.path)
    return (target.is_file() or target.is_dir()) and not folder.resolve().is_relative_to(target.resolve())


def _in_archive(archive: Path, place: str) -> Iterator[Member]:
    with _reading(archive), zipfile.ZipFile(archive) as opened:
        entries = [
            entry
            for entry in opened.infolist()
            if (not place or f"{entry.filename}/".startswith(f"{place}/"))
            and not (entry.is_dir() or entry.filename.rpartition("/")[2].startswith("."))
        ]
    if not entries:
        raise InputError(f"{archive} holds {f'no {place}' if place else 'nothing'}. Check the path.")
    if (unpacked := sum(entry.file_size for entry in entries)) > limits.MAX_UNPACKED_BYTES:
        raise InputError(
            f"{archive} unpacks to {unpacked / 1e9:.0f} GB, over the limit of "
            f"{limits.MAX_UNPACKED_BYTES / 1e9:.0f} GB. Unpack it, or make one archive for each scan."
        )
    return (Member(archive, entry.filename, entry.file_size, entry.CRC) for entry in entries)


class Opener(ExitStack):
    """Opens members, and each archive only once."""

    def __init__(self) -> None:
        super().__init__()
        self._archives: dict[Path, zipfile.ZipFile] = {}

    @contextmanager
    def open(self, member: Member) -> Iterator[IO[bytes]]:
        with _reading(member):
            if member.inner and member.path not in self._archives:
                self._archives[member.path] = self.enter_context(zipfile.ZipFile(member.path))
            archive = self._archives.get(member.path)
            with archive.open(member.inner) if archive else member.path.open("rb") as file:
                yield file


@contextmanager
def _reading(name: Path | Member) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(f"{name} is damaged or cut short. Copy it again.") from None
    except RuntimeError:
        raise InputError(f"{name} has a password, or an unusual compression. Unpack it first.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read ({error.strerror or error}). Copy it again.") from None
