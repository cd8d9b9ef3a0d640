"""How extraction grows with workers and with a lesion's size: `python benchmarks/extraction/scaling.py`."""

import shutil
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scans import write_chest
from threadpoolctl import threadpool_limits

import deltarad
from deltarad.execution.cache import CACHE_FOLDER

SCANS = 120


def seconds(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def sizes():
    print("diameter, mm   voxels  ns a voxel  bytes a voxel")
    for diameter in (50, 100, 200):
        axes = [np.arange(-diameter / 2 - 5, diameter / 2 + 5, step) for step in (1.25, 0.7, 0.7)]
        mask = sum(axis**2 for axis in np.ix_(*axes)) <= (diameter / 2) ** 2
        image = np.random.default_rng(0).normal(40, 30, mask.shape).astype(np.int16)

        def job(image=image, mask=mask):
            deltarad.extract(image, mask, spacing_mm=(0.7, 0.7, 1.25))

        took, voxels = seconds(job, 3), mask.sum()
        tracemalloc.start()
        job()
        peak_bytes = tracemalloc.get_traced_memory()[1]
        print(f"{diameter:12} {voxels:8} {took / voxels * 1e9:11.0f} {peak_bytes / voxels:14.0f}")
        tracemalloc.stop()


def workers(folder):
    image, mask = write_chest(folder)
    # Each under a name of its own, since a file that several rows name is read only once.
    images = [folder / f"{number}.nii.gz" for number in range(SCANS)]
    for link in images:
        link.hardlink_to(image)
    rows = [f"{number},baseline,{link},{mask}" for number, link in enumerate(images)]
    (folder / "scans.csv").write_text("\n".join(["patient,timepoint,image,mask", *rows]))

    def afresh(jobs):
        shutil.rmtree(folder / CACHE_FOLDER, ignore_errors=True)
        return seconds(lambda: deltarad.extract(folder, jobs=jobs), 1)

    one, two = map(afresh, (1, 2))
    print(f"{SCANS} full scans: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f}x")


if __name__ == "__main__":
    with threadpool_limits(1):
        sizes()
    with tempfile.TemporaryDirectory() as temporary:
        workers(Path(temporary))
