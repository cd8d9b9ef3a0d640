"""`demo`: write the synthetic study, and run it like any other."""

from functools import partial
from hashlib import sha256
from importlib.resources import files
from os import PathLike
from pathlib import Path

import pandas as pd

from deltarad.commands.demo.images import write_scans
from deltarad.commands.demo.patients import Patient, invent_patients
from deltarad.commands.demo.unoutlined import NUMBERS, write_unoutlined
from deltarad.commands.run import run
from deltarad.errors import InputError
from deltarad.execution.progress import progress
from deltarad.execution.workers import worker_pool
from deltarad.features.scan import warm_up
from deltarad.imaging.readers.file_state import file_state
from deltarad.results.finished import Finished
from deltarad.settings.extraction import ExtractionSettings
from deltarad.study.folder import SETTINGS_FILE
from deltarad.tables.writing import write_csv

DEFAULT_FOLDER = "deltarad-demo"
STAMP_FILE, UNFINISHED = ".deltarad-demo", "unfinished"
EDITABLE_FILES = (SETTINGS_FILE, "scans.csv", "patients.csv", "assessments.csv", "marks.csv", "proposals.csv")


def demo(
    folder: str | PathLike[str] = DEFAULT_FOLDER,
    *,
    seed: int = 0,
    preset: str | None = None,
    jobs: int | None = None,
) -> Finished:
    """Write a synthetic study, and run it. Its effects are planted, so it is no evidence about patients.

    Parameters:
        folder: A new or empty folder, or an untouched demo. The results go into its `results` folder.
        seed: Another number draws another cohort.
        preset: `"standard"` or `"paper"`.
        jobs: Worker processes. By default, one for each core. The results do not depend on it.

    Returns:
        The finished study, as `load_results` gives it: `report`, `results`, `model`, `predictions`,
        `tables` and `figures`.

    Examples:
        >>> deltarad.demo("deltarad-demo").report
    """
    study = Path(folder)
    write_study(study, invent_patients(seed), jobs)
    return run(study, study / "results", preset=preset, jobs=jobs)


def write_study(study: Path, patients: list[Patient], jobs: int | None) -> None:
    _check_free(study)
    (study / "scans").mkdir(parents=True, exist_ok=True)
    (study / STAMP_FILE).write_text(UNFINISHED, encoding="utf-8")
    warm_up(ExtractionSettings())
    with worker_pool(jobs) as executor:
        written = executor.map(partial(write_scans, study=study), patients)
        doing = f"Writing {len(patients)} synthetic patients"
        tables = list(progress(written, total=len(patients), doing=doing))
        newest = list(executor.map(partial(write_unoutlined, study=study), NUMBERS))
    write_csv(pd.DataFrame([row for scans, _ in (*tables, *newest) for row in scans]), study / "scans.csv")
    write_csv(pd.DataFrame([row for _, readings in tables for row in readings]), study / "assessments.csv")
    clinical = [
        {
            "patient": patient.id,
            "hospital": patient.scanner.centre,
            "treatment_start": patient.date_of(0),
            **patient.clinical,
        }
        for patient in patients
    ]
    write_csv(pd.DataFrame([*clinical, *(row for _, row in newest)]), study / "patients.csv")
    (study / SETTINGS_FILE).write_bytes(files("deltarad.commands.demo").joinpath(SETTINGS_FILE).read_bytes())
    (study / STAMP_FILE).write_text(_fingerprint(study), encoding="utf-8")


def _fingerprint(study: Path) -> str:
    contents = (path.read_bytes() for path in map(study.joinpath, EDITABLE_FILES) if path.is_file())
    return sha256(b"".join(contents)).hexdigest()


def _is_untouched(study: Path) -> bool:
    stamp = study / STAMP_FILE
    stated = stamp.read_text(encoding="utf-8") if stamp.is_file() else ""
    if stated != _fingerprint(study):
        return stated == UNFINISHED
    scans, finished = map(file_state, study.glob("scans/*")), stamp.stat().st_mtime_ns
    return all(scan.latest_ns <= finished for scan in scans)


def _check_free(study: Path) -> None:
    """Refuse a folder that holds anything but an untouched demo, since users edit the demo into a study."""
    if not study.exists() or (study.is_dir() and not any(study.iterdir())):
        return
    if not _is_untouched(study):
        raise InputError(
            f"{study} holds files that the demo did not write, or that have been edited since. "
            f"Give a new folder, or analyse this one with: deltarad run {study} -o {study / 'results'}"
        )
