"""Follow the real liver lesions into both phases of the follow-up, measure them and draw them.

python benchmarks/tracking/liver.py PICTURE.png
"""

import sys

import numpy as np
import SimpleITK as sitk
from matplotlib.figure import Figure
from sources import DATA, host

from deltarad.features.diameters import measure_diameters
from deltarad.imaging.whole_scan import itk_image
from deltarad.tracking.following import follow_outlines
from deltarad.tracking.places import outline_of, to_indices, volume_mm3
from deltarad.tracking.registration.registering import register_scans

READERS = "The three readers' RECIST sizes: 70.2, 67.0 and 73.3 mm at baseline, then 62.1, 62.0 and 68.2 mm."


def drawn(number, scan):
    mask = sitk.ReadImage(DATA / f"pairs/liver/baseline_lesion_{number}.nii.gz", sitk.sitkFloat32)
    shares = sitk.GetArrayFromImage(sitk.Resample(mask, itk_image(scan.values, scan.grid)))
    return outline_of(np.argwhere(shares >= 0.5 * shares.max()), scan.grid)


def draw(row, scan, outline, centre_mm, title):
    """Three axial slices 10 mm apart, and a coronal one."""
    mask = np.zeros(scan.grid.shape)
    if outline:
        mask[outline.box.slices] = outline.inside
        title += f": {measure_diameters(outline).long_mm:.0f} mm, {volume_mm3(outline) / 1000:.1f} ml"
    print(title)
    z, y, x = np.rint(to_indices(scan.grid, np.array(centre_mm))).astype(int)
    across, level = slice(x - 45, x + 45), np.median(scan.values[z, y - 10 : y + 10, x - 10 : x + 10])
    views = [(min(z + step, len(mask) - 1), slice(max(y - 45, 0), y + 45), across) for step in (-4, 0, 4)]
    for axes, view in zip(row, [*views, (slice(z + 30, z - 30, -1), y, across)], strict=True):
        aspect = 1 if view in views else scan.grid.spacing_mm[0] / scan.grid.spacing_mm[2]
        axes.imshow(scan.values[view], cmap="gray", vmin=level - 80, vmax=level + 80, aspect=aspect)
        axes.contour(mask[view], [0.5], colors="red", linewidths=0.6)
        axes.set_axis_off()
    row[0].set_title(title, loc="left", fontsize=9)


if __name__ == "__main__":
    baseline, figure = host("abdomen"), Figure(figsize=(20, 8.5), layout="constrained")
    earlier = [drawn(number, baseline) for number in (1, 2)]
    rows = figure.subplots(3, 8).reshape(3, 2, 4)
    for index, outline in enumerate(earlier):
        draw(rows[0, index], baseline, outline, outline.centroid_mm, f"baseline, lesion {index + 1}")
    for row, name in zip(rows[1:], ("abdomen later", "abdomen arterial"), strict=True):
        followed = follow_outlines(register_scans(baseline, host(name)), baseline, earlier, host(name))
        for index, one in enumerate(followed):
            draw(row[index], host(name), one.outline, one.centre_mm, f"{name}, lesion {index + 1}")
            print(f"  {one.finding}, doubt {one.doubt:.2f}. {one.reason}")
    print(READERS)
    figure.savefig(sys.argv[1], dpi=90)
