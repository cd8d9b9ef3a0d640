"""The results folder. It is filled only when a run is whole, and only our own files are ever replaced."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from deltarad.errors import InputError, listing
from deltarad.files import digest
from deltarad.results.full_disk import naming_full_disk

MANIFEST = ".deltarad-files"
_LOCK, _STAGING, _READY = ".deltarad-lock", ".deltarad-unfinished", ".deltarad-finished"
_KEYS, _UNCHANGED = ".deltarad-keys", ".deltarad-unchanged"
# In the manifest, this stands before the name of what a key is for. No file's name starts so.
_KEY_MARK, _ALL_FILES = "@", "all files"
REPORT, STYLE = "report.html", "report-style.json"
TOP_LEVEL_FILES = (
    "report.html",
    "review.html",
    "responses.html",
    "index.html",
    "contents.csv",
    STYLE,
    "methods.docx",
    "results.json",
    "model.json",
    "predictions.csv",
    "lesions.csv",
    "deltas.csv",
    "columns.csv",
    "intervals.csv",
    "adjustments.csv",
    "responses.csv",
    "labels.csv",
    "responses.json",
    "validation.json",
)
SUBFOLDERS = ("figures", "tables", "models", "patients")
_WORTH_SPARING = {
    "model.json": "a fitted model",
    "predictions.csv": "a scored study",
    "responses.json": "an assessed study",
}


@contextmanager
def staged_results(
    folder: Path,
    *,
    source: Path | None = None,
    sparing: Iterable[str] = (),
    replacing: Callable[[str], bool] | None = None,
) -> Iterator[Path]:
    """Give an empty folder to write into, whose contents replace the last run's at the end.

    With `replacing`, they replace only the files whose names it picks. The rest are not touched.
    """
    with _held(folder):
        staging = folder / _STAGING
        _move_in(folder)
        check_spares(folder, sparing)
        kept = {entry for entry in _written_before(folder) if replacing and not replacing(entry[1])}
        _check_replaceable(folder, filter(replacing, TOP_LEVEL_FILES), kept, source)
        shutil.rmtree(staging, ignore_errors=True)
        try:
            with naming_full_disk(staging):
                for subfolder in SUBFOLDERS:
                    (staging / subfolder).mkdir(parents=True)
                yield staging
                if not (staging / _UNCHANGED).exists():
                    _seal(staging, kept)
            _move_in(folder)
        finally:
            # Again, in case Ctrl-C cut it short.
            _move_in(folder)
            shutil.rmtree(staging, ignore_errors=True)


def keep_earlier_results(staging: Path) -> None:
    """Have `staged_results` end without replacing anything."""
    (staging / _UNCHANGED).touch()


def note_keys(staging: Path, keys: Mapping[str, str]) -> None:
    """Store keys with the results, by name. Any later command that writes to the folder drops them."""
    with (staging / _KEYS).open("a", encoding="utf-8") as file:
        file.writelines(f"{key} {_KEY_MARK}{name}\n" for name, key in keys.items())


def stored_keys(folder: Path) -> dict[str, str]:
    """Return the keys that `note_keys` stored with the results in `folder`."""
    entries = _entries(folder / MANIFEST)
    return {name.removeprefix(_KEY_MARK): key for key, name in entries if name.startswith(_KEY_MARK)}


def _seal(staging: Path, kept: set[tuple[str, str]]) -> None:
    """List the staged files in their manifest, and mark them as ready to move in."""
    keys = _entries(staging / _KEYS)
    (staging / _KEYS).unlink(missing_ok=True)
    new = {(digest(staging / name), name) for name in _files_in(staging)}
    written = {name for _, name in new}
    _check_replaceable(staging.parent, written, kept)
    files = new | {entry for entry in kept if entry[1] not in written}
    _record(staging, files | keys | {(_list_digest(files), _KEY_MARK + _ALL_FILES)})
    staging.rename(staging.parent / _READY)


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Lock the folder against other runs. The system releases the lock if its holder dies."""
    is_new, lock = not folder.exists(), FileLock(folder / _LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write results to {folder} ({error.strerror}). Choose another folder."
        ) from None
    try:
        yield
    finally:
        try:
            with suppress(OSError):  # Windows deletes no open file
                (folder / _LOCK).unlink()
        finally:
            lock.release()
        if is_new:
            with suppress(OSError):  # unless it has results
                folder.rmdir()


def check_spares(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder that holds any of these files, so that a quick command replaces no long one's work."""
    for name in names:
        if (folder / name).exists():
            raise InputError(
                f"{folder} holds {_WORTH_SPARING[name]}, whose results these would "
                "replace. Choose another folder."
            )


def result_files(folder: Path) -> list[str]:
    """Return the names of the folder's result files. If it has lost its manifest, go by their places."""
    listed = {name for _, name in _written_before(folder)}
    found = (
        f"{subfolder}/{path.name}" for subfolder in SUBFOLDERS for path in (folder / subfolder).glob("*")
    )
    return sorted(name for name in {*(listed or found), *TOP_LEVEL_FILES} if (folder / name).is_file())


def are_untouched(folder: Path, names: Iterable[str]) -> bool:
    """Return whether these files are there as the last command wrote them."""
    return {(digest(folder / name), name) for name in names} <= _written_before(folder)


def is_whole(folder: Path) -> bool:
    """Return whether every file that the last command wrote is there as it wrote it."""
    present = {(digest(folder / name), name) for _, name in _written_before(folder)}
    return stored_keys(folder).get(_ALL_FILES) == _list_digest(present)


def _list_digest(files: set[tuple[str, str]]) -> str:
    return sha256(repr(sorted(files)).encode()).hexdigest()


def _written_before(folder: Path) -> set[tuple[str, str]]:
    """Return the digest and the name of each file that the folder's manifest lists."""
    return {
        (stated, name)
        for stated, name in _entries(folder / MANIFEST)
        if name in TOP_LEVEL_FILES or str(Path(name).parent) in SUBFOLDERS
    }


def _entries(manifest: Path) -> set[tuple[str, str]]:
    lines = manifest.read_text(encoding="utf-8").splitlines() if manifest.is_file() else []
    return {line.partition(" ")[::2] for line in lines}


def _record(folder: Path, entries: set[tuple[str, str]]) -> None:
    (folder / MANIFEST).write_text(
        "".join(f"{stated} {name}\n" for stated, name in sorted(entries)), encoding="utf-8"
    )


def _check_replaceable(
    folder: Path, names: Iterable[str], kept: set[tuple[str, str]], source: Path | None = None
) -> None:
    ours = _written_before(folder) - kept
    present = sorted(name for name in {*names, *(name for _, name in ours)} if (folder / name).exists())
    in_the_way = [name for name in SUBFOLDERS if (folder / name).is_file()]
    if theirs := in_the_way + [name for name in present if (digest(folder / name), name) not in ours]:
        raise InputError(
            f"{folder} holds {listing(theirs)}, which no earlier run wrote there or which has been edited "
            "since. Move that away, or choose another folder for the results."
        )
    _check_on_one_disk(folder)
    if source and source.resolve() in {(folder / name).resolve() for name in present}:
        raise InputError(f"The results would replace their own input, {source}. Choose another folder.")


def _check_on_one_disk(folder: Path) -> None:
    for subfolder in filter(Path.is_dir, map(folder.joinpath, SUBFOLDERS)):
        if subfolder.stat().st_dev != folder.stat().st_dev:
            raise InputError(
                f"{subfolder} is on another disk than {folder}, so results cannot be swapped in "
                "whole. Move it back, or choose another folder."
            )


def _files_in(folder: Path) -> list[str]:
    found = ((Path(parent).relative_to(folder), names) for parent, _, names in os.walk(folder))
    return [(parent / name).as_posix() for parent, names in found for name in names]


def _move_in(folder: Path) -> None:
    """Swap finished results into the folder. If it is cut short, the next call completes it.

    Old files go before any new one comes, and the report comes last.
    """
    ready = folder / _READY
    if not ready.is_dir():
        return
    if (ready / MANIFEST).exists():
        replaced = _written_before(folder) - {
            entry for entry in _written_before(ready) if not (ready / entry[1]).exists()
        }
        old = [name for stated, name in replaced if digest(folder / name) == stated]
        for name in sorted(old, key=lambda name: name != REPORT):
            (folder / name).unlink()
        (ready / MANIFEST).replace(folder / MANIFEST)
    names = sorted(_files_in(ready), key=lambda name: name == REPORT)
    for subfolder in {name.rpartition("/")[0] for name in names}:
        (folder / subfolder).mkdir(exist_ok=True)
    for name in names:
        if not (target := folder / name).exists():
            (ready / name).replace(target)
    shutil.rmtree(ready)
