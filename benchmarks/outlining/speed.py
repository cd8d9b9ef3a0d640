"""How long a proposal takes on a full scan of 512 x 512 x 300 voxels, with a synthetic round lesion.

python benchmarks/outlining/speed.py
"""

import time

import numpy as np

from deltarad.commands.outline import outline
from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import WholeScan, itk_image
from deltarad.tracking.outlining.prompt import Prompt
from deltarad.tracking.outlining.proposing import propose_outline

SHAPE = (300, 512, 512)


def scan_with_ball(diameter_mm, slice_mm):
    grid = Grid(SHAPE, np.zeros(3), np.array([[0, 0, slice_mm], [0, 0.7, 0], [0.7, 0, 0]]))
    values = np.resize(np.random.default_rng(0).normal(-820, 25, 1_000_003).astype(np.int16), SHAPE)
    z, y, x = np.ogrid[-150:150, -256:256, -256:256]
    radii = (y[0] ** 2 + x[0] ** 2) * 0.7**2
    for plane, height in zip(values, z.ravel() * slice_mm, strict=True):
        plane[radii <= diameter_mm**2 / 4 - height**2] += 860
    return WholeScan(grid, values, grid), grid.to_world((150, 256, 256))


def timed(function, *arguments, **options):
    cpu, wall = time.process_time(), time.perf_counter()
    function(*arguments, **options)
    return f"{time.process_time() - cpu:.2f} ({time.perf_counter() - wall:.2f})"


def main():
    print("CPU seconds, and wall seconds in brackets. The first figure is this process's first call.\n")
    print("| lesion, mm | slices, mm | line | click | line, by `deltarad.outline` | click, by it |")
    print("|---|---|---|---|---|---|")
    for diameter, slice_mm in ((30, 1.0), (4, 1.0), (100, 1.0), (200, 1.0), (30, 5.0), (200, 5.0)):
        scan, centre = scan_with_ball(diameter, slice_mm)
        image, half = itk_image(scan.values, scan.grid), np.array([diameter / 2, 0, 0])
        prompts = {"line": (centre - half, centre + half)}, {"point": centre}
        times = [timed(propose_outline, scan, Prompt(**prompt)) for prompt in prompts]
        times += [timed(outline, image, **prompt) for prompt in prompts]
        print(f"| {diameter} | {slice_mm:g} | {' | '.join(times)} |")


if __name__ == "__main__":
    main()
