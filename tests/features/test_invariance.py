"""Under the standard settings a lesion's features do not depend on how its scan is stored."""

from itertools import permutations, product

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from imaging.builders import PAPER, assert_identical, lesion_of, nodule, request, volume, write
from scipy.spatial.transform import Rotation

from deltarad.features.scan import extract_scan, hash_scan
from deltarad.settings.extraction import ExtractionSettings

FORMATS = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
# Binary fractions, ties of rounding to 1e-4, and spacings that put new voxels exactly between old ones.
PIXELS_MM = (0.703125, 0.68359375, 0.78125, 0.65625, 0.5703125, 0.70315, 0.9765625, 0.75, 1.0)
OBLIQUE = Rotation.from_euler("xyz", (12, -21, 33), degrees=True).as_matrix()
HALF_WAY = Rotation.from_euler("z", 45, degrees=True).as_matrix()


def turned(image, order, flips):
    return sitk.Flip(sitk.PermuteAxes(image, order), flips)


def lengthened(image, mask):
    """Beyond its old edge the scan repeats that edge, as extraction assumes, and then holds noise."""
    image = sitk.ZeroFluxNeumannPad(image, (1, 1, 1), (1, 1, 1))
    return sitk.ConstantPad(image, (0, 3, 6), (2, 0, 11), 333), mask


def assert_invariant(image, mask, folder, suffixes=FORMATS):
    expected = lesion_of(image, mask)
    assert_identical(lesion_of(*lengthened(image, mask)), expected)
    layouts = [
        ((0, 1, 2), (False, False, False)),
        ((0, 1, 2), (True, False, True)),
        ((2, 0, 1), (True, True, False)),
    ]
    for index, suffix in enumerate(suffixes):
        for layout in (layouts[index % 3], layouts[(index + 1) % 3]):
            image_file = write(turned(image, *layout), folder / f"image{suffix}", compress=index % 2 == 0)
            assert_identical(lesion_of(image_file, write(mask, folder / "mask.nii.gz")), expected)


@pytest.mark.parametrize("direction", [None, OBLIQUE, HALF_WAY], ids=["upright", "oblique", "45 degrees"])
@pytest.mark.parametrize("pixel_mm", PIXELS_MM)
def test_flipping_lengthening_and_the_format_change_nothing(tmp_path, pixel_mm, direction):
    spacing = (pixel_mm, pixel_mm, 3 if pixel_mm == 1 else 1.25)
    assert_invariant(*(volume(array, spacing, direction=direction) for array in nodule()), tmp_path)


@pytest.mark.parametrize("direction", [None, OBLIQUE, HALF_WAY], ids=["upright", "oblique", "45 degrees"])
def test_all_48_orders_of_the_image_or_of_the_mask(direction):
    image, mask = (volume(array, direction=direction) for array in nodule())
    expected = lesion_of(image, mask)
    for layout in product(permutations(range(3)), product((False, True), repeat=3)):
        assert_identical(lesion_of(image, turned(mask, *layout)), expected)
        assert_identical(lesion_of(turned(image, *layout), mask), expected)


@pytest.mark.parametrize("settings", [PAPER, ExtractionSettings(grid="image", interpolation="cubic")])
def test_other_settings_do_not_depend_on_the_axis_order_either(settings):
    image, mask = map(volume, nodule())
    flipped = turned(image, (1, 2, 0), (True, False, True))
    assert_identical(lesion_of(flipped, mask, settings), lesion_of(image, mask, settings))


def test_an_oblique_scan_has_its_upright_twins_features_and_its_own_centroid():
    image, mask = nodule()
    tilted = volume(mask, direction=OBLIQUE)
    lesion = lesion_of(volume(image, direction=OBLIQUE), tilted)
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(tilted)
    assert_identical(lesion, lesion_of(image, mask, spacing_mm=(0.7, 0.8, 2.5)))
    assert lesion.centroid_mm == pytest.approx(shapes.GetCentroid(1))


def test_a_mask_that_is_cropped_a_slice_short_or_larger_than_its_scan():
    image, mask = map(volume, nodule())
    for stored in (mask[10:33, 5:30, 1:15], mask[:, :, 1:], sitk.ConstantPad(mask, (3, 0, 9), (0, 1, 2))):
        assert_identical(lesion_of(image, stored), lesion_of(image, mask))


@pytest.mark.parametrize("padding", [-2000, -3024, np.nan])
def test_the_padding_value_changes_nothing(padding):
    image, mask = nodule()
    beside = np.indices(mask.shape)[2] > np.argwhere(mask)[:, 2].max()
    for settings in (ExtractionSettings(), PAPER):
        padded, plain = (volume(np.where(beside, value, image.astype(float))) for value in (padding, -1024))
        assert_identical(lesion_of(padded, mask, settings), lesion_of(plain, mask, settings))


def test_an_affine_off_orthonormal_by_1e_4_is_accepted(tmp_path):
    image, mask = nodule()
    affine = np.diag([0.7, 0.8, 2.5, 1])
    nibabel.save(nibabel.Nifti1Image(mask.T, affine), tmp_path / "mask.nii")
    nibabel.save(nibabel.Nifti1Image(image.T, affine), tmp_path / "square.nii")
    affine[0, 1] = affine[1, 2] = 1e-4
    nibabel.save(nibabel.Nifti1Image(image.T, affine), tmp_path / "askew.nii")
    assert_identical(
        *(lesion_of(tmp_path / name, tmp_path / "mask.nii") for name in ("askew.nii", "square.nii"))
    )


def test_the_content_hash_follows_the_voxels_and_not_the_file(tmp_path):
    image, mask = nodule()
    files = [write(image, tmp_path / "a.nii.gz"), write(image.astype(np.float32), tmp_path / "b.nrrd")]
    files[1] = write(sitk.Flip(sitk.ReadImage(files[1]), (True, False, True)), tmp_path / "c.nrrd")
    assert (
        len({extract_scan(request(file, volume(mask)), ExtractionSettings()).fingerprint for file in files})
        == 1
    )
    image[0, 0, 0] += 1
    first, second, other = (hash_scan(request(source, volume(mask))) for source in (*files, volume(image)))
    assert first == second != other


@pytest.mark.parametrize("case", ["lung1", "lung2"])
def test_real_lung_tumours(reference_data, tmp_path, case):
    files = [
        reference_data / "images" / "pyradiomics_lung" / f"{case}_{kind}.nrrd" for kind in ("image", "label")
    ]
    image, mask = (sitk.ReadImage(str(file)) for file in files)
    assert_identical(lesion_of(*files), lesion_of(image, mask))
    assert_invariant(image, mask, tmp_path, suffixes=(".nii",))


def test_real_nodules(reference_data, tmp_path):
    folder = reference_data / "images" / "lidc_nodules"
    for file in sorted((folder / "images").iterdir())[::30]:
        image, mask = sitk.ReadImage(str(file)), sitk.ReadImage(str(folder / "masks" / file.name))
        assert_identical(lesion_of(file, folder / "masks" / file.name), lesion_of(image, mask))
        assert_invariant(image, mask, tmp_path, suffixes=(".nii.gz", ".nrrd", ".mha"))
