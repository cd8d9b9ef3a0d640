"""Large and interrupted synthetic studies, through the command line on every core.

python benchmarks/scale.py patients FOLDER   200 and 2,000 of the demo's patients, each then run again
python benchmarks/scale.py scans FOLDER      358 scans of 512 x 512 x 300, which take 25 GB
python benchmarks/scale.py kills FOLDER      20 kills at random moments

Studies that FOLDER already holds are used again.
"""

import gzip
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import psutil
from extraction.scans import PIXEL_MM, chest

from deltarad.commands.demo.patients import invent_patients
from deltarad.commands.demo.writing import write_study
from deltarad.execution.cache import CACHE_FOLDER


def started(command, study, output="results"):
    arguments = [sys.executable, "-m", "deltarad", command, study, "-o", study / output]
    return psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def timed(label, *command):
    """Memory is the peak over the process and its workers, with shared pages counted in each."""
    start, process, peak = time.perf_counter(), started(*command), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children()]))
        time.sleep(0.2)
    if process.returncode:
        sys.exit(process.stderr.read())
    print(f"| {label} | {(seconds := time.perf_counter() - start):.1f} s | {peak / 1e9:.2f} GB |", flush=True)
    return seconds


def demo_study(folder, size):
    """Write the study unless it is there, and empty its cache."""
    if not (study := folder / str(size)).exists():
        people = islice(chain.from_iterable(map(invent_patients, count())), size)
        write_study(study, [replace(one, id=f"P{at:04}") for at, one in enumerate(people)], None)
        # The demo adds some patients, with ids from S, whose lesions are still to be outlined.
        for name in ("scans.csv", "patients.csv"):
            rows = pd.read_csv(study / name, dtype=str, keep_default_na=False)
            rows[rows.patient.str.startswith("P")].to_csv(study / name, index=False)
        for path in study.glob("scans/S*"):
            path.unlink()
    shutil.rmtree(study / CACHE_FOLDER, ignore_errors=True)
    return study


def patients(folder):
    for size in (200, 2000):
        study = demo_study(folder, size)
        timed(f"`run`, {size} patients", "run", study)
        timed(f"`extract` from the cache, {size} patients", "extract", study, "features.out.csv")


def scans(folder):
    if not (study := folder / "full").exists():
        write_full_scans(study)
    shutil.rmtree(study / CACHE_FOLDER, ignore_errors=True)
    timed("`run`, 358 full scans", "run", study)
    timed("`check` from the cache", "check", study, "review")


def write_full_scans(study, baselines=197, followups=161):
    """Slices are compressed once each, and dealt in a new order for every scan, so that no two are alike."""
    study.mkdir(parents=True)
    random, rows, kinds = np.random.default_rng(0), [], []
    affine = np.diag([-PIXEL_MM, -PIXEL_MM, 1.25, 1])
    for size in (24, 32, 40):
        image, labels = chest(lesions=((15, (90, -20, 70)), (size, (-60, 10, 75))))
        nibabel.save(nibabel.Nifti1Image(labels.T, affine), study / f"mask{len(kinds)}.nii.gz")
        header = nibabel.Nifti1Image(image.T, affine).to_bytes()[:352]
        kinds.append(([gzip.compress(part, 6) for part in (header, *map(bytes, image))], labels))
    kinds = [
        (parts, [np.flatnonzero((labels == one).any(axis=(1, 2))) for one in (1, 2)])
        for parts, labels in kinds
    ]
    for patient, timepoint in [
        *((n, "baseline") for n in range(baselines)),
        *((n, "followup") for n in range(followups)),
    ]:
        parts, occupied = kinds[kind := random.integers(3)]
        order = np.arange(300)
        for group in (*occupied, np.setdiff1d(order, np.concatenate(occupied))):
            order[group] = random.permutation(group)
        name = f"{patient}-{timepoint}.nii.gz"
        (study / name).write_bytes(b"".join([parts[0], *(parts[1 + at] for at in order)]))
        rows.append({"patient": patient, "timepoint": timepoint, "image": name, "mask": f"mask{kind}.nii.gz"})
    pd.DataFrame(rows).to_csv(study / "scans.csv", index=False)
    people = {
        "patient": range(baselines),
        "outcome": random.integers(2, size=baselines),
        "age": random.integers(40, 85, baselines),
    }
    pd.DataFrame(people).to_csv(study / "patients.csv", index=False)
    (study / "study.toml").write_text('[outcome]\ncolumn = "outcome"\n[clinical]\nfactors = ["age"]\n')


def kills(folder):
    study, random = demo_study(folder, 60), np.random.default_rng(0)
    (study / "study.toml").write_text("[validation]\nrepeats = 2\n")

    def numbers():
        return {
            path: path.read_bytes()
            for path in (study / "results").rglob("*")
            if path.suffix in (".csv", ".json") and ".deltarad" not in str(path)
        }

    whole = timed("unbroken", "run", study)
    expected, killed = numbers(), 0
    while killed < 20:
        shutil.rmtree(study / CACHE_FOLDER, ignore_errors=True)
        process = started("run", study)
        time.sleep(random.uniform(0, whole))
        if process.poll() is not None:
            continue
        process.kill()
        process.wait()
        killed += 1
        assert numbers() == expected, "a kill harmed the last results"
        timed(f"resumed after kill {killed}", "run", study)
        assert numbers() == expected, "a resumed run differs"
    print(f"{len(expected)} files were the same, byte for byte, after every kill and every resumed run.")


if __name__ == "__main__":
    {"patients": patients, "scans": scans, "kills": kills}[sys.argv[1]](Path(sys.argv[2]))
