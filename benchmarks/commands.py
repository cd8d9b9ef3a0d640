"""Whole commands as a user runs them, in wall-clock seconds on every core.

python benchmarks/commands.py FOLDER                  every command, on 200 and 2,000 patients
python benchmarks/commands.py FOLDER --against SRC    five workloads beside another version

SRC is the `src` folder of the other version, and the comparison takes about 6 minutes. `--only` picks
commands or workloads by name. Synthetic studies are written to FOLDER, unless it holds them already.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scale import demo_study

from deltarad.execution.cache import CACHE_FOLDER

WORKLOADS = ("run", "rerun", "predict200", "predict2000", "response")
COMPILE_EVERYTHING = """
import time, numpy
from deltarad import RadiomicsSignature
from deltarad.features.scan import warm_up
from deltarad.settings.loading import load_settings
start = time.perf_counter()
for preset in ("standard", "paper"):
    warm_up(load_settings(preset=preset).extraction)
RadiomicsSignature().fit(numpy.random.rand(20, 3), numpy.arange(20) % 2)
print(time.perf_counter() - start)
"""


def python(*arguments: str, folder: Path, cache: str) -> tuple[float, str]:
    """Seconds taken and what was printed. A new `cache` name makes Numba compile."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / cache)}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, check=True
    )
    return time.perf_counter() - start, done.stdout.decode()


def write_wide_table(path: Path, patients: int, features: int) -> None:
    random = np.random.default_rng(0)
    outcome = np.arange(patients) % 2
    shared = random.normal(size=(patients, 20)) + 0.3 * outcome[:, None]
    values = shared @ random.normal(size=(20, features)) + 3 * random.normal(size=(patients, features))
    pd.DataFrame(values).add_prefix("f").assign(outcome=outcome).to_csv(path, index_label="id")


def linked_copy(study: Path, copy: Path) -> Path:
    """Copy a study's tables, with a link to its scans, for a command that writes into the study."""
    copy.mkdir()
    for name in ("patients.csv", "scans.csv", "assessments.csv", "study.toml"):
        shutil.copy(study / name, copy)
    (copy / "scans").symlink_to(study / "scans")
    return copy


def every_command(studies: Path, folder: Path, only: list[str] | None) -> None:
    def timed(*arguments: object, cache: str = "warm") -> str:
        seconds, _ = python("-m", "deltarad", *map(str, arguments), folder=folder, cache=cache)
        return f"{seconds:.1f}"

    compiling = python("-c", COMPILE_EVERYTHING, folder=folder, cache="warm")[1]
    print(f"compiling every kernel: {float(compiling):.1f}")
    print(f"demo: {timed('demo')}; --help: {timed('--help')}", flush=True)
    for size in (200, 2000):
        write_wide_table(folder / "wide.csv", size, 1000)
        study = demo_study(studies, size)
        for label, arguments in {
            "init": ["init", study / "scans", "-o", f"draft{size}"],
            "response": ["response", study, "-o", "response"],
            "extract": ["extract", study, "-o", "features.csv"],
            "check": ["check", study, "-o", "review"],
            "run": ["run", study, "-o", "results"],
            "predict": ["predict", "results/model.json", study, "-o", "scores"],
            "report": ["report", "results", "-o", f"redrawn{size}"],
            "track": ["track", linked_copy(study, folder / f"tracked{size}")],
            "fit": ["fit", "wide.csv", "--id", "id", "--outcome", "outcome", "-o", "fit"],
        }.items():
            # `predict` and `report` take the results of `run`.
            if not only or label in only or (label == "run" and {"predict", "report"} & set(only)):
                demo_study(studies, size)  # which empties the cache
                print(f"{label}, {size} patients: {timed(*arguments)}", flush=True)


class Version:
    """One version of deltarad with its own demo, whose untimed run compiles its kernels and gives a model."""

    def __init__(self, source: Path | None, folder: Path, studies: Path) -> None:
        self.environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
        self.demo, self.output, self.studies = folder / "demo", folder / "output", studies
        self.seconds("demo", self.demo)

    def seconds(self, *arguments: object) -> tuple[float, float]:
        """Run a command. Returns its wall time, and its CPU time with that of its workers."""
        command = [sys.executable, "-m", "deltarad", *map(str, arguments)]
        start, before = time.perf_counter(), os.times()
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(command)}\n{done.stderr}")
        return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])

    def time(self, workload: str) -> tuple[float, float]:
        """All but `rerun` begin with no cache and no results."""
        if workload == "rerun":
            return self.seconds("run", self.demo, "-o", self.demo / "results")
        if workload == "run":
            shutil.rmtree(self.demo / CACHE_FOLDER)
            shutil.rmtree(self.demo / "results")
            return self.time("rerun")
        shutil.rmtree(self.output, ignore_errors=True)
        if workload == "response":
            return self.seconds("response", one_patient(self.demo), "-o", self.output)
        study = demo_study(self.studies, int(workload.removeprefix("predict")))
        return self.seconds("predict", self.demo / "results" / "model.json", study, "-o", self.output)


def one_patient(demo: Path) -> Path:
    """Write a study of the demo's first patient, with assessments and no scans."""
    study = demo.with_name("one-patient")
    study.mkdir(exist_ok=True)
    for name in ("patients.csv", "assessments.csv"):
        rows = pd.read_csv(demo / name, dtype=str)
        rows[rows.patient == "S001"].to_csv(study / name, index=False)
    return study


def side_by_side(studies: Path, folder: Path, other: Path, workloads: list[str], repeats: int) -> None:
    if not (other / "deltarad" / "__init__.py").is_file():
        sys.exit(f"{other} holds no deltarad package.")
    versions = Version(other, folder / "other", studies), Version(None, folder / "this", studies)
    print("| workload | the other, s | this one, s | ratio | their CPU, s |\n|---|---|---|---|---|")
    for workload in workloads:
        # In turn, so that a drift in the machine's speed falls on both.
        rounds = [[version.time(workload) for version in versions] for _ in range(repeats)]
        (old, old_cpu), (new, new_cpu) = map(min, zip(*rounds, strict=True))
        cells = workload, f"{old:.1f}", f"{new:.1f}", f"{old / new:.2f}x", f"{old_cpu:.1f} and {new_cpu:.1f}"
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--against", type=Path, metavar="SRC")
    parser.add_argument("--only", nargs="+", metavar="NAME", help=f"with --against: {', '.join(WORKLOADS)}")
    parser.add_argument(
        "--repeats", type=int, default=2, help="with --against: the best of so many runs counts"
    )
    chosen = parser.parse_args()
    studies, workloads = chosen.folder.resolve(), chosen.only or list(WORKLOADS)
    if chosen.against and not set(workloads) <= set(WORKLOADS):
        parser.error(f"the workloads are {', '.join(WORKLOADS)}")
    with TemporaryDirectory() as name:
        if chosen.against:
            side_by_side(studies, Path(name), chosen.against.resolve(), workloads, chosen.repeats)
        else:
            every_command(studies, Path(name), chosen.only)


if __name__ == "__main__":
    main()
