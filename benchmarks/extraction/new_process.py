"""`extract` of one DICOM lesion from a new process, beside an earlier release. It takes about 30 s.

    python benchmarks/extraction/new_process.py --earlier SRC [--keep FOLDER]

SRC is the `src` folder of the earlier release, which runs in this same interpreter. The lesion is the 40 mm
one of the synthetic chest CT. Times are CPU seconds from start to exit, the best of several runs by turns,
after a first one that compiles.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from run import ONE_THREAD
from scans import write_dicom

FROM_PYTHON = "import sys, deltarad; deltarad.extract(sys.argv[1], sys.argv[2], labels=['GTV-2'])"


def cpu_seconds(arguments, source):
    """Of one run of Python with deltarad taken from the folder `source`."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    environment |= ONE_THREAD | {"PYTHONPATH": str(source)}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--earlier", type=Path, required=True, metavar="SRC")
    parser.add_argument("--keep", type=Path, help="a folder in which the scan is kept between runs")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    sources = options.earlier, Path(__file__).parents[2] / "src"
    with tempfile.TemporaryDirectory() as temporary:
        files = write_dicom(options.keep or Path(temporary))
        output = ["--label", "GTV-2", "-o", f"{temporary}/features.csv"]
        ways = {
            "command": ["-m", "deltarad", "extract", *files, *output],
            "Python": ["-c", FROM_PYTHON, *files],
        }
        print(f"{'':8} earlier, s  now, s  ratio")
        for way, arguments in ways.items():
            runs = [[cpu_seconds(arguments, one) for one in sources] for _ in range(options.repeats + 1)]
            earlier, now = map(min, zip(*runs[1:], strict=True))
            print(f"{way:8} {earlier:10.2f} {now:7.2f} {earlier / now:6.2f}", flush=True)


if __name__ == "__main__":
    main()
