"""Whole commands as a user runs them, in wall-clock seconds on every core.

python benchmarks/commands.py FOLDER

Synthetic studies are written to FOLDER, unless it holds them already.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scale import demo_study

# The function is loaded first, so that what follows is the time of its call from Python.
COMMAND = """
import sys, time, deltarad, deltarad.cli
getattr(deltarad, sys.argv[1], None)
start = time.perf_counter()
try:
    deltarad.cli.main()
finally:
    print(time.perf_counter() - start)
"""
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


def main(studies: Path, folder: Path) -> None:
    def timed(*arguments: object, cache: str = "warm") -> str:
        seconds, printed = python("-c", COMMAND, *map(str, arguments), folder=folder, cache=cache)
        return f"{seconds:.1f} ({float(printed.split()[-1]):.1f})"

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
            "fit": ["fit", "wide.csv", "--id", "id", "--outcome", "outcome", "-o", "fit"],
        }.items():
            demo_study(studies, size)  # which empties the cache
            print(f"{label}, {size} patients: {timed(*arguments)}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve(), Path(name))
