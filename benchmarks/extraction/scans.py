"""Seeded synthetic chest CT for the extraction benchmark."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

PIXEL_MM = 0.7
LENGTH_MM = 375
# Diameter, and centre as z, y, x from the middle of the scan, all in mm.
LESIONS = ((15, (90, -20, 70)), (40, (-60, 10, 75)), (90, (10, 0, -75)))
FIVE_LESIONS = (*LESIONS[:2], (8, (140, 30, -60)), (25, (-130, -30, -80)), (60, (0, 0, -75)))


def chest(slice_mm=1.25, lesions=LESIONS):
    """A body with two lungs, a spine, noise and textured lesions; and its label map."""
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
        for label, (diameter, (cz, cy, cx)) in enumerate(lesions, start=1):
            inside = (z - cz) ** 2 + (y - cy) ** 2 + (x - cx) ** 2 <= (diameter / 2) ** 2
            values[inside] = 35 + 40 * np.sin(x[inside] / 4) * np.sin(y[inside] / 5) * np.sin(z / 6)
            labels[index][inside] = label
        values += random.normal(0, 20, values.shape)
        values[x**2 + y**2 > (256 * PIXEL_MM) ** 2] = -1024  # outside the field of view
        image[index] = np.rint(values).clip(-1024)
    return image, labels


def write_chest(folder: Path, suffix=".nii.gz", *, slice_mm=1.25, dtype=np.int16, lesions=LESIONS):
    """The paths of an image and its mask, written unless they are there."""
    stem = f"{slice_mm}mm-{np.dtype(dtype).name}-{'-'.join(str(size) for size, _ in lesions)}"
    paths = [folder / f"{kind}-{stem}{suffix}" for kind in ("image", "mask")]
    if not all(path.exists() for path in paths):
        image, labels = chest(slice_mm, lesions)
        for path, array in zip(paths, (image.astype(dtype), labels), strict=True):
            volume = sitk.GetImageFromArray(array)
            volume.SetSpacing((PIXEL_MM, PIXEL_MM, slice_mm))
            sitk.WriteImage(volume, str(path), useCompression=True)
    return [str(path) for path in paths]


def write_crop(folder: Path, label: int):
    """One lesion and five voxels around it, as two NumPy files."""
    paths = [folder / f"{kind}-{label}.npy" for kind in ("image", "mask")]
    if not all(path.exists() for path in paths):
        image, labels = (sitk.GetArrayFromImage(sitk.ReadImage(path)) for path in write_chest(folder))
        box = tuple(slice(index.min() - 5, index.max() + 6) for index in np.nonzero(labels == label))
        np.save(paths[0], image[box])
        np.save(paths[1], (labels[box] == label).astype(np.uint8))
    return [str(path) for path in paths]


def add_scanner_elements(dataset):
    """A scanner's header has about a hundred elements."""
    block = dataset.private_block(0x0019, "ACME", create=True)
    for element in range(70):
        block.add_new(element, "DS", "1.5")


def write_dicom(folder: Path, name="dicom"):
    """The chest as a series of single slices, and an RTSTRUCT of its lesions. `name` is the compression."""
    from imaging.dicom_builders import contours_of, ct_slices, save, save_series, structure_set
    from pydicom import uid

    syntax = {"dicom": None, "jpeg": uid.JPEGLosslessSV1, "jpeg2000": uid.JPEG2000Lossless}[name]
    paths = [folder / name, folder / (f"rtstruct-{name}.dcm" if syntax else "rtstruct.dcm")]
    if not all(path.exists() for path in paths):
        (image, labels), place = chest(), {"spacing": (PIXEL_MM, PIXEL_MM, 1.25), "origin": (0, 0, 0)}
        slices = ct_slices(image, intercept=-1024, syntax=syntax, **place)
        for dataset in slices:
            add_scanner_elements(dataset)
        save_series(slices, paths[0])
        regions = {f"GTV-{label}": contours_of(labels == label, **place) for label in (1, 2, 3)}
        save(structure_set(regions, slices[0]), paths[1])
    return [str(path) for path in paths]
