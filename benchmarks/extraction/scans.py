"""Seeded synthetic chest CT for the extraction benchmark."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

PIXEL_MM = 0.7
LENGTH_MM = 375
# Diameter, and centre as z, y, x from the middle of the scan, all in mm.
LESIONS = ((15, (90, -20, 70)), (40, (-60, 10, 75)), (90, (10, 0, -75)))


def chest(slice_mm):
    """A body with two lungs, a spine, noise and three textured lesions; and its label map."""
    random = np.random.default_rng(0)
    depth = round(LENGTH_MM / slice_mm)
    y, x = (np.indices((512, 512)) - 255.5) * PIXEL_MM
    anatomy = np.full((512, 512), -1000.0)
    anatomy[(x / 165) ** 2 + (y / 120) ** 2 < 1] = 30
    anatomy[((np.abs(x) - 75) / 60) ** 2 + (y / 85) ** 2 < 1] = -830
    anatomy[x**2 + (y - 85) ** 2 < 18**2] = 450
    image, labels = np.empty((depth, 512, 512), np.int16), np.zeros((depth, 512, 512), np.uint8)
    for index in range(depth):
        z, values = (index - (depth - 1) / 2) * slice_mm, anatomy.copy()
        for label, (diameter, (cz, cy, cx)) in enumerate(LESIONS, start=1):
            inside = (z - cz) ** 2 + (y - cy) ** 2 + (x - cx) ** 2 <= (diameter / 2) ** 2
            values[inside] = 35 + 40 * np.sin(x[inside] / 4) * np.sin(y[inside] / 5) * np.sin(z / 6)
            labels[index][inside] = label
        values += random.normal(0, 20, values.shape)
        values[x**2 + y**2 > (256 * PIXEL_MM) ** 2] = -1024  # outside the field of view
        image[index] = np.rint(values).clip(-1024)
    return image, labels


def write_chest(folder: Path, suffix: str, *, slice_mm=1.25, dtype=np.int16):
    """The paths of an image and its mask, written unless they are there."""
    stem = f"{slice_mm}mm-{np.dtype(dtype).name}"
    paths = [folder / f"{kind}-{stem}{suffix}" for kind in ("image", "mask")]
    if not all(path.exists() for path in paths):
        image, labels = chest(slice_mm)
        for path, array in zip(paths, (image.astype(dtype), labels), strict=True):
            volume = sitk.GetImageFromArray(array)
            volume.SetSpacing((PIXEL_MM, PIXEL_MM, slice_mm))
            sitk.WriteImage(volume, str(path), useCompression=True)
    return [str(path) for path in paths]
