"""The results folder. It is filled only when a run is whole, and only our own files are ever replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from deltarad.errors import InputError, listing

MANIFEST = ".deltarad-files"
TOP_LEVEL_FILES = (
    "report.html",
    "results.json",
    "model.json",
    "predictions.csv",
    "lesions.csv",
    "deltas.csv",
)
SUBFOLDERS = ("figures", "tables", "models")


@contextmanager
def staged_results(folder: Path) -> Iterator[Path]:
    """An empty folder to write into, whose contents take the place of the last run's at the end."""
    _check_not_theirs(folder, list(TOP_LEVEL_FILES))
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


def _written_before(folder: Path) -> set[str]:
    manifest = folder / MANIFEST
    names = manifest.read_text(encoding="utf-8").splitlines() if manifest.is_file() else []
    return {name for name in names if name in TOP_LEVEL_FILES or str(Path(name).parent) in SUBFOLDERS}


def _check_not_theirs(folder: Path, names: list[str]) -> None:
    ours = _written_before(folder)
    if theirs := [name for name in names if name not in ours and (folder / name).exists()]:
        raise InputError(
            f"{folder} holds {listing(theirs)}, which no earlier run wrote there. "
            "Move that away, or choose another folder for the results."
        )


def _publish(staging: Path, folder: Path) -> None:
    names = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
    _check_not_theirs(folder, names)
    before = _written_before(folder)
    (folder / MANIFEST).write_text("\n".join(sorted({*before, *names})), encoding="utf-8")
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (staging / name).replace(folder / name)
    for name in before.difference(names):
        (folder / name).unlink(missing_ok=True)
    (folder / MANIFEST).write_text("\n".join(names), encoding="utf-8")
