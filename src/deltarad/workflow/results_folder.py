"""The results folder. It is filled only when a run is whole, and only our own files are ever replaced."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from deltarad.errors import InputError, listing

MANIFEST = ".deltarad-files"
TOP_LEVEL_FILES = (
    "report.html",
    "review.html",
    "results.json",
    "model.json",
    "predictions.csv",
    "lesions.csv",
    "deltas.csv",
    "responses.csv",
    "labels.csv",
    "responses.json",
    "validation.json",
)
SUBFOLDERS = ("figures", "tables", "models", "patients")


@contextmanager
def staged_results(folder: Path, *, source: Path | None = None) -> Iterator[Path]:
    """An empty folder to write into, whose contents take the place of the last run's at the end."""
    _check_replaceable(folder, TOP_LEVEL_FILES, source)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        temporary = TemporaryDirectory(prefix=".deltarad-", dir=folder)
    except OSError as error:
        raise InputError(
            f"Cannot write results to {folder} ({error.strerror}). Choose another folder."
        ) from None
    try:
        with temporary as name:
            staging = Path(name)
            for subfolder in SUBFOLDERS:
                (staging / subfolder).mkdir()
            yield staging
            _publish(staging, folder)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def check_holds_no_model(folder: Path) -> None:
    if (folder / "model.json").exists():
        raise InputError(
            f"{folder} holds a fitted model, whose results these would replace. Choose another folder."
        )


def _written_before(folder: Path) -> set[tuple[str, str]]:
    """Each file's digest and name."""
    manifest = folder / MANIFEST
    lines = manifest.read_text(encoding="utf-8").splitlines() if manifest.is_file() else []
    entries = (line.partition(" ")[::2] for line in lines)
    return {
        (digest, name)
        for digest, name in entries
        if name in TOP_LEVEL_FILES or str(Path(name).parent) in SUBFOLDERS
    }


def _record(folder: Path, entries: set[tuple[str, str]]) -> None:
    (folder / MANIFEST).write_text(
        "".join(f"{digest} {name}\n" for digest, name in sorted(entries)), encoding="utf-8"
    )


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


def _check_replaceable(folder: Path, names: Iterable[str], source: Path | None = None) -> None:
    ours = _written_before(folder)
    present = sorted(name for name in {*names, *(name for _, name in ours)} if (folder / name).exists())
    if theirs := [name for name in present if (_digest(folder / name), name) not in ours]:
        raise InputError(
            f"{folder} holds {listing(theirs)}, which no earlier run wrote there or which has been edited "
            "since. Move that away, or choose another folder for the results."
        )
    if source and source.resolve() in {(folder / name).resolve() for name in present}:
        raise InputError(f"The results would replace their own input, {source}. Choose another folder.")


def _publish(staging: Path, folder: Path) -> None:
    new = {
        (_digest(path), path.relative_to(staging).as_posix()) for path in staging.rglob("*") if path.is_file()
    }
    names, before = {name for _, name in new}, _written_before(folder)
    _check_replaceable(folder, names)
    # Both sets are ours until the move is done, in case it is cut short.
    _record(folder, before | new)
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (staging / name).replace(folder / name)
    for name in {name for _, name in before} - names:
        (folder / name).unlink(missing_ok=True)
    _record(folder, new)
