"""How exact and how fast registration is, and whether it knows when it has failed. Times are CPU seconds.

python benchmarks/tracking/registration.py [PYTHON_WITH_ITK_ELASTIX]
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import permutations
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from sources import DATA, host, landmarks, sites

from deltarad.commands.register import register
from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import WholeScan, itk_image, load_scan
from deltarad.tracking.registration.registering import register_roughly, register_scans

OTHER_PEOPLE = ("images/lung1_003_three_lesions/dicom.zip", "images/rider_seg_rtstruct/dicom.zip")


def timed(function, *scans):
    start = time.process_time()
    return function(*scans), time.process_time() - start


def scan_of(values, origin_mm, steps_mm):
    grid = Grid(values.shape, origin_mm, steps_mm)
    return WholeScan(grid, values, grid)


def coarse(scan):
    """One slice in about every 6 mm, averaged to pixels of about 6 mm."""
    z, y, x = np.maximum(np.round(6 / np.array(scan.grid.spacing_mm)).astype(int), 1).tolist()
    values = sitk.GetArrayFromImage(sitk.BinShrink(sitk.GetImageFromArray(scan.values[::z]), [x, y, 1]))
    origin = scan.grid.to_world([0, (y - 1) / 2, (x - 1) / 2])
    return scan_of(values, origin, scan.grid.steps_mm * np.array([[z], [y], [x]]))


def part(scan, start, stop):
    first, last = int(start * len(scan.values)), int(stop * len(scan.values))
    return scan_of(scan.values[first:last], scan.grid.to_world([first, 0, 0]), scan.grid.steps_mm)


def enlarged(scan, stacks):
    """The abdomen in 512 x 512 slices of 1.25 mm. For timing a long scan, mirror images are stacked on it."""
    values = scan.values[:81]
    values = np.concatenate([values, values[::-1, :, ::-1], values[:, ::-1]][:stacks])
    return scan_of(values.repeat(2, 0).repeat(2, 1).repeat(2, 2), scan.grid.origin_mm, scan.grid.steps_mm / 2)


def show(name, errors, seconds):
    print(f"{name}: mean {np.mean(errors):.2f} mm, median {np.median(errors):.2f} mm, in {seconds:.2f} s")


def lung(peer):
    scans, (starts, ends) = (host("lung"), host("lung later")), landmarks()
    register_scans(*scans)
    for function, given in ((register_scans, scans), (register_roughly, map(coarse, scans))):
        registration, seconds = timed(function, *given)
        show(function.__name__, np.linalg.norm(registration.map_points(starts) - ends, axis=1), seconds)
    if peer:
        command = [peer, Path(__file__).with_name("elastix_peer.py"), DATA / "pairs/lung"]
        show(**json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1]))


def liver():
    points, depths = sites("abdomen")
    points = points[depths > 5][::20]
    for name in ("abdomen later", "abdomen arterial"):
        there, seconds = timed(register_scans, host("abdomen"), host(name))
        back = register_scans(host(name), host("abdomen"))
        errors = np.linalg.norm(back.map_points(there.map_points(points)) - points, axis=1)
        show(f"liver to {name}, and back by a second registration", errors, seconds)


def full_scans():
    for stacks in (1, 3):
        scans = [enlarged(host(name), stacks) for name in ("abdomen", "abdomen arterial")]
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/{index}.nii" for index in range(2)]
            for scan, path in zip(scans, paths, strict=True):
                sitk.WriteImage(itk_image(scan.values, scan.grid), path)
            registration, seconds = timed(register, *paths)
        rough = timed(register_roughly, *map(coarse, scans))[1]
        print(
            f"{scans[0].grid.shape}: {seconds:.2f} s with reading, {rough:.2f} s roughly",
            registration.failure or "",
        )


def failures():
    people = [
        *map(host, ("lung", "abdomen", "chest 1", "chest 2")),
        *(load_scan(DATA / one) for one in OTHER_PEOPLE),
    ]
    names = [("lung", "lung later"), ("abdomen", "abdomen later"), ("abdomen", "abdomen arterial")]
    real = [(host(first), host(second))[::order] for first, second in names for order in (1, -1)]
    groups = {
        "two people": list(permutations(people, 2)),
        "one person, no overlap": [(part(a, 0, 0.35), part(b, 0.55, 1)) for a, b in real],
        "one person, 40% overlap": [(part(a, 0, 0.7), part(b, 0.3, 1)) for a, b in real],
    }
    for name, pairs in groups.items():
        full = sum(bool(register_scans(*pair).failure) for pair in pairs)
        rough = sum(bool(register_roughly(*map(coarse, pair)).failure) for pair in pairs)
        print(f"{name}: of {len(pairs)} pairs, {full} fail in full and {rough} roughly")


if __name__ == "__main__":
    lung(sys.argv[1] if sys.argv[1:] else None)
    liver()
    full_scans()
    failures()
