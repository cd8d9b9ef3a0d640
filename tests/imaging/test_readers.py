"""The streaming readers against SimpleITK and nibabel, and on damaged files."""

import gzip
import tracemalloc

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from imaging.builders import assert_identical, ball, lesion_of, nodule, volume, write
from scipy.spatial.transform import Rotation

from deltarad.errors import InputError
from deltarad.imaging.opening import open_image

IMAGE, MASK = nodule()
AFFINE = np.diag([-0.7, -0.8, 2.5, 1])
NRRD = "NRRD0004\ntype: short\ndimension: 3\nsizes: {size}\nspacings: 1 1 1\n{fields}\n\n"
META = "NDims = 3\nDimSize = {size}\nElementType = MET_SHORT\n{fields}\nElementDataFile = LOCAL\n"


def voxels(path):
    return np.concatenate([slab for _, slab in open_image(path, None).all_slabs()])


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "f4", "f8"])
def test_voxels_and_geometry_are_simpleitks(tmp_path, dtype, suffix, compress):
    array = np.random.default_rng(0).integers(0, 255, (3, 380, 370)).astype(dtype)
    image = volume(array, direction=Rotation.from_rotvec((0.3, 2, -1)).as_matrix())
    path = write(image, tmp_path / f"image{suffix}", compress=compress)
    assert np.array_equal(voxels(path), array)
    expected = image.TransformIndexToPhysicalPoint((300, 20, 2))
    assert open_image(path, None).grid.to_world((2, 20, 300)) == pytest.approx(expected, abs=1e-3)


def scaled(slope, intercept):
    nifti = nibabel.Nifti1Image(np.rint((IMAGE.T - intercept) / slope).astype(np.int16), AFFINE)
    nifti.header.set_slope_inter(slope, intercept)
    return nifti


def positioned_by(form):
    nifti = nibabel.Nifti1Image(IMAGE.T, None)
    nifti.header.set_zooms((0.7, 0.8, 2.5))
    if form == "qform in metres":
        nifti.header.set_qform(AFFINE * [[1e-3], [1e-3], [1e-3], [1]], code=1)
        nifti.header.set_xyzt_units("meter")
    return nifti


def with_extension():
    nifti = nibabel.Nifti1Image(IMAGE.T, AFFINE)
    nifti.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"x" * 5000))
    return nifti


NIFTI_KINDS = {
    "intercept": scaled(1, -1024),
    "slope": scaled(0.1, -1024),
    "big-endian": nibabel.Nifti1Image(IMAGE.T, AFFINE, nibabel.Nifti1Header(endianness=">"), dtype="i2"),
    "float": nibabel.Nifti1Image(IMAGE.T.astype(np.float64), AFFINE),
    "fourth axis": nibabel.Nifti1Image(IMAGE.T[..., None], AFFINE),
    "NIfTI-2": nibabel.Nifti2Image(IMAGE.T, AFFINE),
    "extension": with_extension(),
    "qform in metres": positioned_by("qform in metres"),
    "no position": positioned_by("spacing alone"),
}


@pytest.mark.parametrize("kind", NIFTI_KINDS)
def test_every_kind_of_nifti_gives_the_same_features(tmp_path, kind):
    nibabel.save(NIFTI_KINDS[kind], tmp_path / "image.nii.gz")
    mask = volume(MASK, origin=(0, 0, 0))
    assert_identical(lesion_of(tmp_path / "image.nii.gz", mask), lesion_of(volume(IMAGE), MASK))


def test_gzip_in_several_members_or_under_the_wrong_name(tmp_path):
    data = write(IMAGE, tmp_path / "plain.nii").read_bytes()
    members = b"".join(gzip.compress(data[start : start + 300]) for start in range(0, len(data), 300))
    for name, content in {
        "members.nii.gz": members,
        "packed.nii": gzip.compress(data),
        "raw.nii.gz": data,
    }.items():
        (tmp_path / name).write_bytes(content)
        assert np.array_equal(voxels(tmp_path / name), IMAGE)


@pytest.mark.parametrize(
    ("name", "header", "fields", "data"),
    [
        ("big.nrrd", NRRD, "endian: big\nencoding: raw\nencoding:=gzip", IMAGE.astype(">i2").tobytes()),
        ("text.nrrd", NRRD, "encoding: ascii", " ".join(map(str, IMAGE.ravel())).encode()),
        ("skip.nrrd", NRRD, "endian: little\nencoding: raw\nbyte skip: 3", b"abc" + IMAGE.tobytes()),
        ("big.mha", META, "BinaryData = True\nElementByteOrderMSB = True", IMAGE.astype(">i2").tobytes()),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_rare_layouts(tmp_path, name, header, fields, data):
    (tmp_path / name).write_bytes(header.format(size="41 36 17", fields=fields).encode() + data)
    assert np.array_equal(voxels(tmp_path / name), IMAGE)


DAMAGE = {
    "empty": lambda data: b"",
    "text": lambda data: b"not an image\n" * 99,
    "cut in the header": lambda data: data[:60],
    "cut in half": lambda data: data[: len(data) // 2],
    "cut in the checksum": lambda data: data[:-2],
    "one byte changed": lambda data: data[:-900] + bytes([data[-900] ^ 1]) + data[-899:],
    "wrong checksum": lambda data: data[:-8] + bytes(byte ^ 1 for byte in data[-8:-3]) + data[-3:],
}


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named_and_nothing_is_printed(tmp_path, capfd, damage, suffix):
    path = write(IMAGE, tmp_path / f"broken{suffix}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    with pytest.raises(InputError, match=f"broken{suffix}"):
        lesion_of(path, MASK)
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("error")
@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 347), st.binary(min_size=1, max_size=4))
def test_any_bytes_in_a_nifti_header_give_a_result_or_a_refusal(tmp_path, position, garbage):
    data = bytearray(nibabel.Nifti1Image(IMAGE.T, AFFINE).to_bytes())
    data[position : position + len(garbage)] = garbage
    (tmp_path / "image.nii").write_bytes(data)
    try:
        assert lesion_of(tmp_path / "image.nii", volume(MASK, origin=(0, 0, 0))).voxels == MASK.sum()
    except InputError as error:
        assert "image.nii" in str(error)


def test_a_header_that_claims_100_000_voxels_a_side(tmp_path):
    header = nibabel.Nifti2Header()
    header.set_data_shape((100_000,) * 3)
    size = "100000 100000 100000"
    contents = {
        "huge.nii": header.binaryblock + bytes(100),
        "huge.nrrd": NRRD.format(size=size, fields="endian: little\nencoding: raw").encode(),
        "huge.mha": META.format(size=size, fields="BinaryData = True").encode(),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name} claims 100000 × 100000 × 100000 voxels"):
            open_image(tmp_path / name, None)


def test_what_is_not_one_volume(tmp_path):
    nibabel.save(nibabel.Nifti1Image(np.zeros((4, 4, 4, 3), np.int16), AFFINE), tmp_path / "series.nii")
    (tmp_path / "slice.dcm").write_text("text")
    write(sitk.Image(4, 4, sitk.sitkInt16), tmp_path / "flat.mha")
    for name, words in {
        "series.nii": "3 volumes",
        "slice.dcm": "not a NIfTI",
        "flat.mha": "2 dimensions",
    }.items():
        with pytest.raises(InputError, match=words):
            open_image(tmp_path / name, None)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_neither_the_scan_nor_its_mask_is_held_whole(tmp_path, suffix):
    mask = np.pad(ball((9, 9, 9), (4, 4, 4), 4), ((30, 30), (250, 250), (250, 250))).astype(np.uint8)
    files = (
        write(mask * np.int16(900) - 850, tmp_path / f"image{suffix}"),
        write(mask, tmp_path / f"mask{suffix}"),
    )
    lesion_of(*files)
    tracemalloc.start()
    lesion_of(*files)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mask.nbytes / 4


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("seed", range(6))
def test_a_quaternion_places_voxels_as_nibabel_does(tmp_path, kind, seed):
    affine = np.eye(4)
    turn = Rotation.random(rng=seed) if seed > 1 else Rotation.from_euler("z", 180 * seed, degrees=True)
    affine[:3] = np.column_stack([turn.as_matrix() * (0.7, 0.9, (-1) ** seed * 2.5), (10, -20, 30)])
    image = kind(np.zeros((4, 5, 6), np.int16), None)
    image.set_qform(affine, code=1)
    image.set_sform(None, code=0)
    nibabel.save(image, tmp_path / "a.nii.gz")
    expected = (nibabel.load(tmp_path / "a.nii.gz").affine @ (3, 4, 5, 1))[:3] * (-1, -1, 1)
    assert open_image(tmp_path / "a.nii.gz", None).grid.to_world((5, 4, 3)) == pytest.approx(
        expected, abs=1e-5
    )


def test_a_gzip_file_of_many_members_is_read_whole(tmp_path):
    array = np.random.default_rng(0).integers(-900, 900, (9, 40, 40)).astype(np.int16)
    plain = write(array, tmp_path / "a.nii").read_bytes()
    parts = [gzip.compress(plain[start : start + 333]) for start in range(0, len(plain), 333)]
    (tmp_path / "a.nii.gz").write_bytes(b"".join(parts))
    assert np.array_equal(next(open_image(tmp_path / "a.nii.gz", None).all_slabs())[1], array)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz"])
@pytest.mark.parametrize("padding", [0, 1, 2])
def test_a_file_about_as_long_as_the_first_read_is_read_whole(tmp_path, suffix, padding):
    """Files of 65,535 to 65,537 bytes, of which the shortest is kept in memory with its header."""
    array = np.random.default_rng(0).integers(0, 255, (4, 120, 130), dtype=np.uint8)
    content = nibabel.Nifti1Image(array.T, AFFINE).to_bytes()
    content = gzip.compress(content, 0) if suffix == ".nii.gz" else content
    (path := tmp_path / f"image{suffix}").write_bytes(content.ljust(2**16 - 1 + padding, b"\0"))
    scan = open_image(path, None)
    for _ in range(2):
        assert np.array_equal(np.concatenate([slab for _, slab in scan.all_slabs()]), array)
