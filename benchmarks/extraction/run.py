"""Features from files, beside the peers, each on one thread in a process of its own.

    python benchmarks/extraction/run.py --pictologics PYTHON --flash-radiomics PYTHON --pyradiomics PYTHON

Each PYTHON is the interpreter of an environment that holds that peer; one that is not given is left out.
Times are CPU seconds, the best of several runs after a first one that loads or compiles.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scans import write_chest

from deltarad.settings.extraction import PAPER_EXTRACTION

PEERS = ("pictologics", "flash-radiomics", "pyradiomics")
THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "PICTOLOGICS")
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in THREADS} | {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}
CHESTS = {
    "nifti": ("512 x 512 x 300 .nii.gz, lesions of 15, 40 and 90 mm", ".nii.gz", {}),
    "nrrd": ("the same as .nrrd", ".nrrd", {}),
    "metaimage": ("the same as .mha", ".mha", {}),
    "float": ("the same as .nii.gz in float32", ".nii.gz", {"dtype": np.float32}),
    "thick": ("the same as .nii.gz in 75 slices of 5 mm", ".nii.gz", {"slice_mm": 5}),
}
# No peer is asked for Moran's I and Geary's C, or has the paper's set, so these are shown apart.
OURS = {
    "deltarad, the same work": {"moran_geary": False},
    "deltarad, with Moran and Geary": {"moran_geary": True},
    "deltarad, the paper's 402": PAPER_EXTRACTION,
}


def run_tool(python, tool, job, folder):
    """The tool's figures, or the last line of its error."""
    job_file = folder / "job.json"
    job_file.write_text(json.dumps(job))
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    command = [python, Path(__file__).with_name("tools.py"), tool, job_file]
    done = subprocess.run(command, env=environment | ONE_THREAD, capture_output=True, text=True, check=False)
    if done.returncode:
        return (done.stderr.strip() or f"exit {done.returncode}").splitlines()[-1][:80]
    return json.loads(done.stdout.splitlines()[-1])


def compare(title, job, peers, folder):
    rows = {name: run_tool(python, name, job, folder) for name, python in peers.items()}
    fastest = min((row["seconds"] for row in rows.values() if isinstance(row, dict)), default=np.nan)
    for name, settings in OURS.items():
        rows[name] = run_tool(sys.executable, "deltarad", job | {"settings": settings}, folder)
    print(f"\n{title}\n{'':30} lesions features  seconds  x fastest peer  first result, s  peak MB")
    for name, row in rows.items():
        if isinstance(row, str):
            print(f"{name:30} failed: {row}")
            continue
        print(
            f"{name:30} {row['lesions']:7} {row['features']:8} {row['seconds']:8.3f} "
            f"{fastest / row['seconds']:15.2f} {row['first_result']:16.2f} {row['megabytes']:8.0f}",
            flush=True,
        )


def workloads(options, folder):
    for key, (title, suffix, variant) in CHESTS.items():
        if key in options.only:
            cases = [write_chest(folder, suffix, **variant)]
            yield title, {"cases": cases, "labels": [1, 2, 3], "repeats": options.repeats}
    if options.lidc and "lidc" in options.only:
        images = sorted((options.lidc / "images").glob("*.nii.gz"))
        cases = [[str(image), str(options.lidc / "masks" / image.name)] for image in images]
        yield f"{len(cases)} LIDC-IDRI crops as one batch", {"cases": cases, "labels": [1], "repeats": 1}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for peer in PEERS:
        parser.add_argument(f"--{peer}", dest=peer, metavar="PYTHON")
    parser.add_argument("--lidc", type=Path, help="the folder of LIDC-IDRI crops, to time them as a batch")
    parser.add_argument("--only", nargs="+", choices=[*CHESTS, "lidc"], default=[*CHESTS, "lidc"])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder in which the scans are kept between runs")
    options = parser.parse_args()
    peers = {peer: vars(options)[peer] for peer in PEERS if vars(options)[peer]}
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for title, job in workloads(options, folder):
            compare(title, job, peers, folder)


if __name__ == "__main__":
    main()
