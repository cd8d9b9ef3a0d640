"""`init` on a synthetic hospital export of DICOM files.

    python benchmarks/extraction/export.py FOLDER [--files 100000] [--earlier SRC]

Each patient has two visits, each with a thin and a thick series and an RTSTRUCT: 500 files in all. Headers
have about a hundred elements. Slices are 64 x 64, since `init` reads no pixels; 100,000 take 1.2 GB, and
are kept in FOLDER. Times are CPU seconds of the whole command, with the files in the system's cache.
SRC is the `src` folder of an earlier release, to run beside this one.
"""

import argparse
import csv
import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np
from new_process import cpu_seconds
from scans import add_scanner_elements

VISITS = {"baseline": "20200101", "followup": "20200401"}
SERIES = {"thin": (199, 1.25), "thick": (50, 5.0)}
FILES_A_PATIENT = len(VISITS) * (1 + sum(count for count, _ in SERIES.values()))
# Stand-ins in one written slice, which are replaced for each file: pydicom would take minutes to write all.
HEIGHT, INSTANCE = b"1234.567", b"1.2.3.99999999"


def write_series(folder, count, slice_mm, **attributes):
    """Returns one of its slices."""
    from imaging.dicom_builders import ct_slices

    (dataset,) = ct_slices(
        np.zeros((1, 64, 64)), spacing=(0.7, 0.7, slice_mm), origin=(0, 0, 0), **attributes
    )
    add_scanner_elements(dataset)
    dataset.ImagePositionPatient[2], dataset.SOPInstanceUID = HEIGHT.decode(), INSTANCE.decode()
    dataset.save_as(written := BytesIO(), enforce_file_format=True)
    folder.mkdir(parents=True)
    for index in range(count):
        data = written.getvalue().replace(HEIGHT, b"%8.2f" % (index * slice_mm))
        (folder / f"IM{index:04}").write_bytes(data.replace(INSTANCE, b"1.2.3.%d" % (10**7 + index)))
    return dataset


def write_patient(folder, number):
    from imaging.dicom_builders import rectangle, save, structure_set
    from pydicom.uid import generate_uid

    for visit, date in VISITS.items():
        shared = {"PatientID": f"ID{number:06}", "StudyDate": date, "StudyInstanceUID": generate_uid()}
        thin, _ = (
            write_series(folder / visit / name, *size, SeriesDescription=f"Chest {name}", **shared)
            for name, size in SERIES.items()
        )
        place = {"spacing": (0.7, 0.7, 1.25), "origin": (0, 0, 0)}
        contours = [rectangle(index, (20, 40), (20, 40), **place) for index in range(90, 110)]
        save(structure_set({"GTV": contours}, thin), folder / visit / "rtstruct.dcm")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--earlier", type=Path, metavar="SRC")
    options = parser.parse_args()
    patients = options.files // FILES_A_PATIENT
    export = options.folder / f"export-{patients * FILES_A_PATIENT}"
    for number in range(patients):
        if not (folder := export / f"P{number + 1:03}").exists():
            write_patient(folder, number)
    sources = {"now": Path(__file__).parents[2] / "src", "earlier": options.earlier}
    for name, source in sources.items():
        if source:
            with tempfile.TemporaryDirectory() as study:
                seconds = cpu_seconds(["-m", "deltarad", "init", str(export), "-o", study], source)
                with Path(study, "scans.csv").open(encoding="utf-8") as file:
                    masked = sum(bool(row["mask"]) for row in csv.DictReader(file))
            print(f"{name:8} {seconds:6.1f} s, {masked} of {patients * len(VISITS)} scans paired with masks")


if __name__ == "__main__":
    main()
