"""`deltarad report` against the command that made the results, each as a whole process.

python benchmarks/redrawing.py STUDY|TABLE [OPTIONS of run or fit]

A run's features are extracted afresh. Run it twice if the kernels have not been compiled yet.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

CASES = {"another title": 'report.title = "Another"', "every figure anew, at 85 mm": "figures.width_mm = 85"}


def timed(*arguments: object) -> tuple[float, float]:
    """Wall-clock seconds, and the CPU seconds of the command's own process: all of them, with `-j 1`."""
    before, start = os.times(), time.perf_counter()
    subprocess.run([sys.executable, "-m", "deltarad", *map(str, arguments)], check=True, capture_output=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, cpu


def main(given: Path, options: list[str], folder: Path) -> None:
    jobs = options[options.index("-j") :][:2] if "-j" in options else []
    if given.is_dir():
        given = Path(shutil.copytree(given, folder / "study", ignore=shutil.ignore_patterns(".*", "results")))
    made = timed("run" if given.is_dir() else "fit", given, "-o", folder / "results", *options)
    print(f"making the results: {made[0]:.1f} s wall-clock, {made[1]:.1f} s CPU")
    for case, settings in CASES.items():
        (folder / "changes.toml").write_text(settings, encoding="utf-8")
        wall, cpu = timed("report", folder / "results", "--settings", folder / "changes.toml", *jobs)
        print(
            f"{case}: {wall:.1f} s wall-clock ({wall / made[0]:.0%}), {cpu:.1f} s CPU ({cpu / made[1]:.0%})"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(sys.argv[1]), sys.argv[2:], Path(name))
