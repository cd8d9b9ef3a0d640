"""Extraction beside the peers, each on one thread in a process of its own, and whether their values agree.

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
from functools import partial
from pathlib import Path

import numpy as np
from scans import FIVE_LESIONS, write_chest, write_crop, write_dicom

# For the writer of DICOM files, and the names of pyradiomics' features.
sys.path += [str(Path(__file__).parents[2] / name) for name in ("tests", "tools")]

PEERS = ("pictologics", "flash-radiomics", "pyradiomics")
THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "PICTOLOGICS")
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in THREADS} | {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}
# On import pictologics would compile or load all its kernels, and not only those that the job needs.
NO_WARM_UP = {"PICTOLOGICS_DISABLE_WARMUP": "1"}
USUAL = {
    "spacing_mm": 1.5,
    "bins": 32,
    "filters": False,
    "moran_geary": False,
    "dicom": False,
    "labels": [1, 2, 3],
    "repeats": 5,
}
IN_MEMORY = {"spacing_mm": None, "labels": [1], "repeats": 30}
WORKLOADS = {
    "files": ("512 x 512 x 300 .nii.gz, lesions of 15, 40 and 90 mm", write_chest, {}),
    "filters": ("the same with 3 LoG and 8 wavelet images", write_chest, {"filters": True, "repeats": 3}),
    "dicom": ("the same scan as DICOM with an RTSTRUCT", write_dicom, {"dicom": True}),
    "jpeg": ("the same in lossless JPEG", partial(write_dicom, name="jpeg"), {"dicom": True, "repeats": 3}),
    "jpeg2000": (
        "the same in lossless JPEG 2000",
        partial(write_dicom, name="jpeg2000"),
        {"dicom": True, "repeats": 2},
    ),
    "15mm": ("in memory, not resampled: 15 mm", partial(write_crop, label=1), IN_MEMORY | {"repeats": 200}),
    "40mm": ("in memory, not resampled: 40 mm", partial(write_crop, label=2), IN_MEMORY),
    "90mm": ("in memory, not resampled: 90 mm", partial(write_crop, label=3), IN_MEMORY | {"repeats": 5}),
    "nrrd": ("the scan as .nrrd", partial(write_chest, suffix=".nrrd"), {}),
    "float": ("the scan in float32", partial(write_chest, dtype=np.float32), {}),
    "thick": ("the scan in 75 slices of 5 mm", partial(write_chest, slice_mm=5), {}),
    "five": (
        "five lesions of 8 to 60 mm",
        partial(write_chest, lesions=FIVE_LESIONS),
        {"labels": [1, 2, 3, 4, 5]},
    ),
    "levels": ("the scan with 256 grey levels", write_chest, {"bins": 256}),
}
for size in ("15mm", "40mm", "90mm"):
    plain_title, write_lesion, plain = WORKLOADS[size]
    WORKLOADS[f"{size}-moran"] = (
        f"{plain_title}, with Moran's I and Geary's C in every tool",
        write_lesion,
        plain | {"moran_geary": True},
    )
# These do more than the peers are asked for, so they are shown apart.
MORAN = {"  with Moran and Geary": {"moran_geary": True}}
PAPER = {"  the paper's 402": {"features": "paper", "intensities": "z-score"}}
AGREEMENT = 1e-4


def run_tool(python, tool, job, folder):
    """The tool's figures, or the last line of its error."""
    job_file = folder / "job.json"
    job_file.write_text(json.dumps(job))
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    command = [python, Path(__file__).with_name("tools.py"), tool, job_file]
    environment |= ONE_THREAD | NO_WARM_UP
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        return (done.stderr.strip() or f"exit {done.returncode}").splitlines()[-1][:80]
    return json.loads(done.stdout.splitlines()[-1])


def compare(key, title, job, peers, folder):
    """Prints the table, and returns whether the values that should agree do."""
    rows = {name: run_tool(python, name, job, folder) for name, python in peers.items()}
    fastest = min((row["seconds"] for row in rows.values() if isinstance(row, dict)), default=np.nan)
    ours = {"deltarad": {"moran_geary": job["moran_geary"]}}
    ours |= (MORAN if job["spacing_mm"] else {}) | (PAPER if key == "levels" else {})
    for name, settings in ours.items():
        rows[name] = run_tool(sys.executable, "deltarad", job | {"settings": settings}, folder)
    if key == "files":
        rows["only decompressing"] = run_tool(sys.executable, "decompression", job, folder)
    print(f"\n{title}\n{'':24} lesions features       ms  x fastest peer  first result, s  peak MB")
    for name, row in rows.items():
        if isinstance(row, str):
            print(f"{name:24} {row}")
            continue
        print(
            f"{name:24} {row['lesions']:7} {len(row['values']):8} {1000 * row['seconds']:8.2f} "
            f"{fastest / row['seconds']:15.2f} {row['first_result']:16.2f} {row['megabytes']:8.0f}",
            flush=True,
        )
    # Each tool centres its resampling grid elsewhere, so only values without resampling are comparable.
    comparable = [] if job["spacing_mm"] else [name for name in peers if isinstance(rows[name], dict)]
    return all([agree(name, rows[name]["values"], rows["deltarad"]["values"]) for name in comparable])  # noqa: C419


def agree(peer, theirs, ours):
    from agreement import paired_values

    pairs = paired_values(peer, theirs, ours)
    differing = [name for name, pair in pairs.items() if not np.isclose(*pair, rtol=AGREEMENT, atol=1e-9)]
    print(
        f"{peer}: {len(pairs) - len(differing)} of {len(pairs)} values agree",
        *(f"{name} {pairs[name]}" for name in differing),
        sep="\n  ",
    )
    return len(pairs) > 0 and not differing


def lidc_job(crops, folder):
    images = sorted((crops / "images").resolve().glob("*.nii.gz"))
    cases = [[str(image), str(image.parents[1] / "masks" / image.name)] for image in images]
    (folder / "lidc").mkdir(exist_ok=True)
    rows = [f"{number},baseline,{image},{mask}" for number, (image, mask) in enumerate(cases)]
    (folder / "lidc" / "scans.csv").write_text("\n".join(["patient,timepoint,image,mask", *rows]))
    return USUAL | {"cases": cases, "study": str(folder / "lidc"), "labels": [1], "repeats": 3}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for peer in PEERS:
        parser.add_argument(f"--{peer}", dest=peer, metavar="PYTHON")
    parser.add_argument("--lidc", type=Path, help="the folder of LIDC-IDRI crops, to time them as a batch")
    parser.add_argument("--only", nargs="+", choices=[*WORKLOADS, "lidc"], default=[*WORKLOADS, "lidc"])
    parser.add_argument("--keep", type=Path, help="a folder in which the scans are kept between runs")
    parser.add_argument("--repeats", type=int, help="the timed runs of each workload that reads files")
    options = parser.parse_args()
    repeats = {"repeats": options.repeats} if options.repeats else {}
    peers = {peer: vars(options)[peer] for peer in PEERS if vars(options)[peer]}
    agreed = True
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for key, (title, write, variant) in WORKLOADS.items():
            if key in options.only:
                job = USUAL | variant | {"cases": [write(folder)]}
                agreed &= compare(key, title, job | repeats if job["spacing_mm"] else job, peers, folder)
        if options.lidc and "lidc" in options.only:
            job = lidc_job(options.lidc, folder) | repeats
            compare("lidc", "the LIDC-IDRI crops as one batch", job, peers, folder)
    sys.exit(not agreed)


if __name__ == "__main__":
    main()
