"""Where NIfTI and NRRD files put their voxels: two forms, pairs of files, units and spaces."""

import bz2

import nibabel
import numpy as np
import pytest
from imaging.builders import assert_identical, lesion_of, nodule, request, volume, write
from scipy.spatial.transform import Rotation

from deltarad.errors import InputError
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.request import open_request
from deltarad.imaging.opening import open_image
from deltarad.imaging.readers.nifti import nifti_readings
from deltarad.imaging.readers.nifti_forms import scan_reading
from deltarad.imaging.readers.volume import MaskHints

IMAGE, MASK = nodule()
QFORM = np.diag([-0.7, -0.8, 2.5, 1])


def moved(x, flip=1):
    return QFORM @ [[flip, 0, 0, x], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


SFORMS = {"whole voxels": moved(6), "part of a voxel": moved(5.5), "mirrored in place": moved(40, -1)}


def nifti(path, array, sform, qform=None, kind=nibabel.Nifti1Image):
    image = kind(array.T, None)
    image.set_qform(sform if qform is None else qform, code=1)
    image.set_sform(sform, code=2)
    nibabel.save(image, path)
    return path


def voxels(path):
    return np.concatenate([slab for _, slab in open_image(path, None).all_slabs()])


@pytest.mark.parametrize("sform", SFORMS.values(), ids=SFORMS)
@pytest.mark.parametrize("drawn_by", ["sform", "qform", "both"])
def test_the_mask_settles_forms_that_disagree(tmp_path, sform, drawn_by):
    forms = {"sform": [sform], "qform": [QFORM], "both": [sform, QFORM]}[drawn_by]
    lesion = lesion_of(
        nifti(tmp_path / "a.nii", IMAGE, sform, QFORM), nifti(tmp_path / "b.nii", MASK, *forms)
    )
    plain = lesion_of(nifti(tmp_path / "c.nii", IMAGE, forms[0]), nifti(tmp_path / "d.nii", MASK, forms[0]))
    assert_identical(lesion, plain)
    form = "qform" if drawn_by == "qform" else "sform"
    assert f"placed by the {form} of two NIfTI forms that disagree" in lesion.steps
    assert plain.steps == ()


def test_a_cropped_mask_settles_them_only_by_its_lattice(tmp_path):
    mask = nifti(tmp_path / "mask.nii", MASK[:, :, 8:32], moved(8))
    lesion = lesion_of(nifti(tmp_path / "a.nii", IMAGE, SFORMS["part of a voxel"], QFORM), mask)
    assert_identical(lesion, lesion_of(volume(IMAGE), MASK))
    with pytest.raises(InputError, match=r"b.nii has two positions.* 4.2 mm apart"):
        lesion_of(nifti(tmp_path / "b.nii", IMAGE, moved(6), QFORM), mask)


def test_no_mask_or_masks_that_differ_settle_nothing(tmp_path):
    scan = nifti(tmp_path / "scan.nii", IMAGE, moved(6), QFORM)
    masks = [nifti(tmp_path / f"{n}.nii", MASK, form) for n, form in enumerate((moved(6), QFORM))]
    for given in ([], masks):
        with pytest.raises(InputError, match=r"scan\.nii has two positions"):
            open_request(ScanRequest(scan, tuple(map(MaskRequest, given))))


@pytest.mark.parametrize("forms", [(moved(6), QFORM), (QFORM, moved(6))])
def test_the_scan_settles_a_masks_forms(tmp_path, forms):
    lesion = lesion_of(nifti(tmp_path / "a.nii", IMAGE, QFORM), nifti(tmp_path / "b.nii", MASK, *forms))
    assert_identical(lesion, lesion_of(volume(IMAGE), MASK))


@pytest.mark.parametrize("forms", [(moved(40, -1), QFORM), (moved(2), moved(4))])
def test_a_mask_whose_forms_fit_alike_is_refused(tmp_path, forms):
    with pytest.raises(InputError, match=r"mask\.nii has two positions"):
        lesion_of(nifti(tmp_path / "a.nii", IMAGE, QFORM), nifti(tmp_path / "mask.nii", MASK, *forms))


def test_a_qform_that_only_lacks_the_shear_is_no_rival(tmp_path):
    sheared = QFORM @ [[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    readings = nifti_readings(nifti(tmp_path / "a.nii", IMAGE, sheared))
    assert scan_reading(readings, MaskHints).grid.steps_mm[0] == pytest.approx((0, 0.8, 2.5))
    with pytest.raises(InputError, match="two positions"):
        scan_reading(readings, lambda: MaskHints(grids=(readings[1].grid,)))


def test_a_form_that_is_not_valid_is_no_rival(tmp_path):
    scan = nifti(tmp_path / "a.nii", IMAGE, np.diag([0, 0, 0, 1]), QFORM)
    assert open_image(scan, None).grid.spacing_mm == (2.5, 0.8, 0.7)


@pytest.mark.parametrize("degrees", [179, 179.9, 179.96, 179.99, 180])
def test_a_quaternions_rounding_is_no_disagreement(tmp_path, degrees):
    form = np.eye(4)
    form[:3, :3] = Rotation.from_rotvec(np.array([0.1, 0.2, 0.9747]) * degrees, degrees=True).as_matrix()
    assert len(nifti_readings(nifti(tmp_path / "a.nii", IMAGE, form))) == 1


@pytest.mark.parametrize("kind", [nibabel.Nifti1Pair, nibabel.Nifti2Pair])
def test_a_pair_is_read_as_one_file_is(tmp_path, kind):
    array = np.where(IMAGE < -900, np.nan, IMAGE).astype(np.float32)
    pair = nifti(tmp_path / "a.hdr", array, moved(6), QFORM, kind)
    scan, _ = open_request(request(pair, nifti(tmp_path / "mask.nii", MASK, moved(6))))
    assert scan.grid.origin_mm == pytest.approx((4.2, 0, 0))
    np.testing.assert_array_equal(np.concatenate([slab for _, slab in scan.all_slabs()]), array)
    (tmp_path / "a.img").unlink()
    with pytest.raises(InputError, match=r"\.img file beside .*a\.hdr is missing"):
        open_image(pair, None)


def test_analyze_is_still_read(tmp_path):
    nibabel.save(nibabel.AnalyzeImage(IMAGE.T, QFORM), tmp_path / "a.hdr")
    assert np.array_equal(voxels(tmp_path / "a.hdr"), IMAGE)


def nrrd(path, fields, *, encoding="raw", sizes="41 36 17", data=None):
    header = (
        f"type: short\ndimension: {len(sizes.split())}\nsizes: {sizes}\nendian: little\nencoding: {encoding}"
    )
    path.write_bytes(f"NRRD0005\n{header}\n{fields}\n\n".encode() + (data or IMAGE.tobytes()))
    return path


AXES = "space directions: (1,0,0) (0,2,0) (0,0,3)\nspace origin: (5,6,7)"
WITH_TIME = "space directions: (1,0,0,0) (0,2,0,0) (0,0,3,0) (0,0,0,1)\nspace origin: (5,6,7,0)"
IN_CM = f'space: LPS\n{AXES}\nspace units: "cm" "cm" "cm"'


@pytest.mark.parametrize(
    ("fields", "scales"),
    [
        (f"space: right-anterior-superior\n{AXES}", (-1, -1, 1)),
        (f"space: left-anterior-superior\n{AXES}", (1, -1, 1)),
        (f"space: scanner-xyz\n{AXES}", (1, 1, 1)),
        (f"space: 3D-right-handed\n{AXES}", (1, 1, 1)),
        (f"space: right-anterior-superior-time\n{WITH_TIME}", (-1, -1, 1)),
        (f'space: LAST\n{WITH_TIME}\nspace units: "mm" "mm" "mm" "s"', (1, -1, 1)),
        (IN_CM, (10, 10, 10)),
        (f'space: RAS\n{AXES}\nspace units: "mm" "Centimeters" ""', (-1, -10, 1)),
        ('spacings: 1 2 3\naxis mins: 5 6 7\ncenters: node node node\nunits: "cm" "cm" "mm"', (10, 10, 1)),
    ],
)
def test_nrrds_spaces_and_units(tmp_path, fields, scales):
    path = nrrd(tmp_path / "a.nrrd", fields, sizes="41 36 17 1" if WITH_TIME in fields else "41 36 17")
    assert open_image(path, None).grid.to_world((1, 1, 1)) == pytest.approx(np.multiply((6, 8, 10), scales))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (IN_CM.replace("cm", "pixel"), "a unit that is not mm"),
        ("axis mins: 0 0 0\naxis maxs: 9 9 9", "axis maxs"),
        ("space: RAS\nspacings: 1 2 3", "which three of its axes"),
    ],
)
def test_an_nrrd_that_cannot_be_placed(tmp_path, fields, words):
    with pytest.raises(InputError, match=f"a.nrrd .*{words}"):
        open_image(nrrd(tmp_path / "a.nrrd", fields), None)


def test_a_mask_that_ignored_its_scans_units_is_refused(tmp_path):
    mask = write(volume(MASK, (1, 2, 3), (5, 6, 7)), tmp_path / "mask.nii")
    with pytest.raises(InputError, match="wrote its mask ignored"):
        lesion_of(nrrd(tmp_path / "a.nrrd", IN_CM), mask)


def test_an_assumed_voxel_size_is_a_doubt(tmp_path):
    assert "1 mm is assumed" in open_image(nrrd(tmp_path / "a.nrrd", "content: scan"), None).doubts[0]
    assert open_image(nrrd(tmp_path / "b.nrrd", IN_CM), None).doubts == ()


def test_bzip2(tmp_path):
    data = bz2.compress(IMAGE.tobytes())
    assert np.array_equal(voxels(nrrd(tmp_path / "a.nrrd", IN_CM, encoding="bzip2", data=data)), IMAGE)
    for damaged, words in ((data[:-99], "truncated"), (data[:99] + bytes(9) + data[108:], "corrupt")):
        with pytest.raises(InputError, match=f"a.nrrd is {words}"):
            voxels(nrrd(tmp_path / "a.nrrd", IN_CM, encoding="bz2", data=damaged))
