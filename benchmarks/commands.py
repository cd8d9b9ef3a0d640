"""Whole commands as a user runs them, in wall-clock seconds on every core.

python benchmarks/commands.py
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

RUNS = 3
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


def main(folder: Path) -> None:
    def report(label: str, *arguments: str, cache: str = "warm", runs: int = RUNS) -> None:
        seconds = [python("-m", "deltarad", *arguments, folder=folder, cache=cache)[0] for _ in range(runs)]
        print(f"| {label} | {statistics.median(seconds):.2f} |", flush=True)

    print("| command | seconds |\n|---|---|")
    compiling = float(python("-c", COMPILE_EVERYTHING, folder=folder, cache="warm")[1])
    print(f"| compiling every kernel, once | {compiling:.2f} |")
    report("`demo` on first use, compiling included", "demo", cache="cold", runs=1)
    report("`demo`", "demo")
    report(
        "`run --preset paper` on the demo's study", "run", "deltarad-demo", "-o", "paper", "--preset", "paper"
    )
    report("`response` on the demo's study", "response", "deltarad-demo", "-o", "response")
    for patients in (200, 2000):
        write_wide_table(folder / "wide.csv", patients, 1000)
        report(
            f"`fit` on {patients:,} x 1,000",
            "fit",
            "wide.csv",
            "--id",
            "id",
            "--outcome",
            "outcome",
            "-o",
            "fit",
        )
    report("`--help`", "--help")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
