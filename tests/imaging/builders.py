"""Small scans and short ways to extract them, shared by the imaging and feature tests."""

import numpy as np
import SimpleITK as sitk
from scipy.ndimage import gaussian_filter

from deltarad.features.catalogue import catalogue
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.scan import extract_scan
from deltarad.settings.extraction import PAPER_EXTRACTION, ExtractionSettings

STANDARD = ExtractionSettings()
PAPER = ExtractionSettings(**PAPER_EXTRACTION)


def ball(shape, centre, radius):
    return (
        sum((index - middle) ** 2 for index, middle in zip(np.indices(shape), centre, strict=True))
        <= radius**2
    )


def nodule(seed=0):
    """A lumpy, textured lesion off the centre of a noisy lung."""
    random, shape = np.random.default_rng(seed), (17, 36, 41)
    mask = ball(shape, (7, 16, 22), 6) & (gaussian_filter(random.normal(size=shape), 1.5) > -0.05)
    mask |= ball(shape, (7, 16, 22), 4) | ball(shape, (8, 20, 17), 4)
    image = np.where(mask, 30, -800) + random.normal(0, 60, shape)
    return image.astype(np.int16), mask.astype(np.uint8)


def volume(array, spacing=(0.7, 0.8, 2.5), origin=(-171.3, -140.9, -310.25), direction=None):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing([float(step) for step in spacing])
    image.SetOrigin(origin)
    if direction is not None:
        image.SetDirection(np.ravel(direction).tolist())
    return image


def write(image, path, *, compress=True):
    sitk.WriteImage(volume(image) if isinstance(image, np.ndarray) else image, str(path), compress)
    return path


def request(image, mask, *, spacing_mm=None, **choice):
    return ScanRequest(image, (MaskRequest(mask, **choice),), spacing_mm)


def lesion_of(image, mask, settings=STANDARD, **options):
    (lesion,) = extract_scan(request(image, mask, **options), settings).lesions
    return lesion


def features_of(image, mask, settings=STANDARD, **options):
    values = lesion_of(image, mask, settings, **options).features
    return dict(zip([feature.name for feature in catalogue(settings)], values.tolist(), strict=True))


def assert_identical(lesion, expected):
    """To the last bit."""
    np.testing.assert_array_equal(lesion.features, expected.features)
    for measure in ("voxels", "volume_mm3", "mean_hu", "long_axis_mm", "short_axis_mm"):
        assert getattr(lesion, measure) == getattr(expected, measure), measure
