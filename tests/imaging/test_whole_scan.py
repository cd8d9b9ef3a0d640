import numpy as np
import pytest
import SimpleITK as sitk

from deltarad.imaging.box import Box
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import load_scan


@pytest.mark.parametrize("orientation", ["LPS", "RAI", "ASL", "IRP"])
def test_a_mask_comes_back_on_the_grid_of_its_file(orientation):
    image = sitk.GetImageFromArray(np.random.default_rng(0).integers(-1000, 1000, (5, 6, 7), dtype=np.int16))
    image.SetSpacing((0.7, 0.8, 2.5))
    image.SetOrigin((10, -20, 30))
    stored = sitk.DICOMOrient(image, orientation)

    scan = load_scan(stored)
    mask = scan.mask_image(Outline(scan.grid, Box.whole(scan.grid.shape), scan.values > 0))

    np.testing.assert_array_equal(scan.values, sitk.GetArrayFromImage(image))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(mask), sitk.GetArrayFromImage(stored) > 0)
    for part in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(mask, part)() == pytest.approx(getattr(stored, part)())
