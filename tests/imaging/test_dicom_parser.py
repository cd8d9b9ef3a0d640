"""Our DICOM parser against pydicom, on the files that come with pydicom and on ones that it writes."""

import re
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from imaging.builders import nodule
from imaging.dicom_builders import (
    ENCODERS,
    contours_of,
    ct_slices,
    instance,
    item,
    save,
    save_series,
    structure_set,
)
from pydicom import uid
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.encaps import encapsulate
from pydicom.multival import MultiValue

import deltarad
from deltarad.imaging.dicom.dictionary import TAGS, VRS
from deltarad.imaging.dicom.files import read_dataset, read_header
from deltarad.imaging.dicom.index import Frame
from deltarad.imaging.dicom.pixels import decode_frame
from deltarad.imaging.readers.archive import Opener, list_members
from deltarad.imaging.whole_scan import load_scan

SAMPLES = Path(pydicom.__file__).parent / "data"
# Cut short or malformed on purpose.
BROKEN = re.compile(r"rtplan_truncated|no_meta\.|badVR")
HU = np.random.default_rng(0).integers(-1000, 2000, (3, 9, 11)).astype(np.int16)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def ours(path, **options):
    with Opener() as opener:
        return read_dataset(opener, list_members(path)[0], **options)


def frames(path, count):
    dataset = ours(path)
    return np.array([decode_frame(dataset, Frame(path, at, "", *[None] * 3)) for at in range(count)])


def count_agreeing(found, expected):
    """Compares every attribute that we read, at every depth."""
    count = 0
    for keyword in TAGS.keys() - {"PixelData", "FloatPixelData", "DoubleFloatPixelData"}:
        assert (keyword in found) == (keyword in expected), keyword
        if keyword not in expected:
            continue
        element, count = expected[keyword], count + 1
        values = element.value if isinstance(element.value, MultiValue) else [element.value] * element.VM
        if element.VR == "SQ":
            pairs = zip(found.items(keyword), element.value, strict=True)
            count += sum(count_agreeing(*pair) for pair in pairs)
        elif keyword.startswith("PixelPadding"):
            assert found.integer(keyword) % 2**16 == element.value % 2**16
        elif element.VR in ("DS", "IS", "US", "UL", "FD"):
            assert found.numbers(keyword).tolist() == list(values), keyword
        else:
            assert [text.rstrip("=") for text in found.texts(keyword)] == [str(one).strip() for one in values]
    return count


def test_the_dictionary_is_the_standards_and_holds_every_keyword_in_the_source():
    assert {key: (tag, VRS[tag].decode()) for key, tag in TAGS.items()} == {
        key: (keyword_dict[key], dictionary_VR(key)[:2]) for key in TAGS
    }
    sources = (path.read_text(encoding="utf-8") for path in Path(deltarad.__file__).parent.rglob("*.py"))
    readers = "".join(text for text in sources if "imaging.dicom" in text)
    quoted = {word for text in re.findall(r"""["']([A-Z][A-Za-z ]+)["']""", readers) for word in text.split()}
    assert {word for word in quoted & keyword_dict.keys() if re.search("[a-z][A-Z]", word)} <= TAGS.keys()


@pytest.mark.parametrize(("folder", "least"), [("test_files", 1500), ("charset_files", 150)])
def test_headers_in_every_encoding_and_character_set(folder, least):
    paths = [path for path in sorted((SAMPLES / folder).glob("*.dcm")) if not BROKEN.match(path.name)]
    counts = [count_agreeing(ours(path, pixels=False), pydicom.dcmread(path, force=True)) for path in paths]
    assert sum(counts) > least


@pytest.mark.parametrize(
    "name",
    "CT_small MR_small_implicit MR_small_bigendian MR_small_RLE MR_small_padded image_dfl rtdose rtdose_rle "  # noqa: SIM905
    "rtdose_expb liver_1frame liver_expb_1frame MR_small_jp2klossless".split(),
)
def test_pixels_of_real_files(name):
    expected = pydicom.dcmread(path := SAMPLES / "test_files" / f"{name}.dcm").pixel_array
    expected = expected.reshape(-1, *expected.shape[-2:])
    assert np.array_equal(frames(path, len(expected)), expected)


@pytest.mark.parametrize("fragments", [1, 3])
@pytest.mark.parametrize("syntax", ENCODERS)
def test_frames_in_several_fragments_without_a_table_of_offsets(tmp_path, syntax, fragments):
    dataset = ct_slices(HU, syntax=syntax, NumberOfFrames=3)[0]
    dataset.NumberOfFrames = 3
    dataset.PixelData = encapsulate([bytes(ENCODERS[syntax](one)) for one in HU], fragments, has_bot=False)
    assert np.array_equal(frames(save(dataset, tmp_path / "a"), 3), HU)


@pytest.mark.parametrize("syntax", [None, uid.RLELossless])
@pytest.mark.parametrize("is_signed", [0, 1])
def test_bits_above_the_stored_ones_are_ignored(tmp_path, syntax, is_signed):
    dataset = ct_slices(HU * 13, syntax=syntax)[0]
    dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 12, 11, is_signed
    expected = (HU[:1] * 13 + 2048 * is_signed) % 4096 - 2048 * is_signed
    assert np.array_equal(frames(save(dataset, tmp_path / "a"), 1), expected)


@pytest.mark.parametrize("syntax", [None, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_a_long_header_with_an_icon_is_read_without_its_pixels(tmp_path, syntax):
    random = np.random.default_rng(0)
    dataset = ct_slices(random.integers(0, 2000, (1, 700, 700)), syntax=syntax)[0]
    dataset.SourceImageSequence = [item(ReferencedSOPInstanceUID=uid.generate_uid()) for _ in range(300)]
    dataset.IconImageSequence = [item(Rows=2, BitsAllocated=8, PixelData=b"\xfe\xff\xdd\xe0\0\0\0\0")]
    for keyword in ("SourceImageSequence", "IconImageSequence"):
        dataset[keyword].is_undefined_length = True
        for one in dataset[keyword]:
            one.is_undefined_length_sequence_item = True
    file = BytesIO(save(dataset, tmp_path / "a").read_bytes())
    assert count_agreeing(read_header(file), dataset) > 300
    assert file.tell() < len(file.getvalue()) / 4


def test_a_last_slice_that_ends_within_its_header_is_not_passed_over(tmp_path):
    slices = ct_slices(HU)
    data = save(slices[2], save_series(slices[:2], tmp_path) / "last").read_bytes()
    (tmp_path / "last").write_bytes(data[: data.index(b"Zebedee")])
    with pytest.raises(deltarad.InputError, match="last is a damaged or incomplete"):
        load_scan(tmp_path)


@pytest.mark.parametrize("syntax", [None, uid.ImplicitVRLittleEndian])
def test_a_last_slice_is_refused_wherever_its_header_is_cut(tmp_path, syntax):
    slices = ct_slices(HU, syntax=syntax)
    data = save(slices[2], save_series(slices[:2], tmp_path) / "last.dcm").read_bytes()
    for length in (0, 100, *range(128, data.index(b"\xe0\x7f\x10\x00") + 8)):
        (tmp_path / "last.dcm").write_bytes(data[:length])
        with pytest.raises(deltarad.InputError, match=r"last\.dcm is .*(incomplete|empty) DICOM"):
            load_scan(tmp_path)


@pytest.mark.parametrize("pattern", ["IM{:04}", "{}", "1.2.840.1{}", "CT.{}.IMA", "7F{}A09C"])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_what_a_failed_copy_left_of_a_last_slice_is_refused_under_any_name(tmp_path, pattern, is_zipped):
    *_, last = (save(one, tmp_path / "ct" / pattern.format(at)) for at, one in enumerate(ct_slices(HU)))
    data = last.read_bytes()
    for left in (b"", data[:60], data[:131], b"II*\0" + data[4:100], bytes(len(data))):
        last.write_bytes(left)
        scan = shutil.make_archive(tmp_path / "scan", "zip", last.parent) if is_zipped else last.parent
        with pytest.raises(deltarad.InputError, match=f"{last.name} is an empty or incomplete DICOM"):
            load_scan(Path(scan))


def test_big_endian_slices_without_meta_information_are_read(tmp_path):
    for at, dataset in enumerate(ct_slices(HU)):
        del dataset.file_meta
        dataset.PixelData = HU[at].astype(">i2").tobytes()
        pydicom.dcmwrite(tmp_path / f"IM{at}", dataset, implicit_vr=False, little_endian=False)
    assert (tmp_path / "IM0").read_bytes()[:2] == b"\x00\x08"
    assert np.array_equal(load_scan(tmp_path).values, HU)


def test_files_without_pixels_that_are_no_slices_of_the_series_do_not_stop_it(tmp_path):
    slices, other = ct_slices(HU), ct_slices(HU)[0]
    del other.PixelData
    save(other, save_series(slices, tmp_path) / "other")
    for name, kind in {
        "raw": uid.RawDataStorage,
        "spectrum": uid.MRSpectroscopyStorage,
        "own": "1.2.3",
    }.items():
        save(instance(kind, "MR", SeriesInstanceUID=slices[0].SeriesInstanceUID), tmp_path / name)
    (tmp_path / "DICOMDIR").write_bytes((SAMPLES / "test_files/dicomdirtests/DICOMDIR").read_bytes())
    for name in ("LOCKFILE", "log1.txt"):
        (tmp_path / name).touch()
    for name in ("README1", "0001", "SHA256SUMS"):
        (tmp_path / name).write_bytes("geprüft\r\n".encode())
    (tmp_path / "MD5SUMS").write_text("0123456789abcdef0123456789abcdef  IM0000\n" * 4)
    assert np.array_equal(load_scan(tmp_path).values, HU)


def test_values_that_are_not_in_the_lowest_bits_are_refused(tmp_path):
    slices = ct_slices(HU << 4)
    for dataset in slices:
        dataset.BitsStored = 12
    with pytest.raises(deltarad.InputError, match="HighBit 15 with BitsStored 12"):
        load_scan(save_series(slices, tmp_path))


def test_a_high_bit_need_not_be_stated(tmp_path):
    slices = ct_slices(HU)
    del slices[0].HighBit
    slices[1].HighBit = None
    assert np.array_equal(load_scan(save_series(slices, tmp_path)).values, HU)


@pytest.mark.parametrize(
    ("keyword", "value"),
    [("PixelSpacing", b"0.8\\0.7"), ("SliceThickness", b"2.5 "), ("RescaleSlope", b"1.0 ")],
)
def test_a_decimal_comma_is_named(tmp_path, keyword, value):
    for path in save_series(ct_slices(HU), tmp_path).iterdir():
        path.write_bytes(path.read_bytes().replace(value, value.replace(b".", b",")))
    with pytest.raises(deltarad.InputError, match=f"decimal comma in {keyword}"):
        load_scan(tmp_path)


@pytest.mark.parametrize("filler", [b"\0", b"\xff", b" "])
def test_stray_bytes_after_a_file_without_pixels(tmp_path, filler):
    (tmp_path / "a").write_bytes((SAMPLES / "test_files" / "rtstruct.dcm").read_bytes() + filler * 101)
    assert len(ours(tmp_path / "a").items("ROIContourSequence")) == 3


@pytest.mark.parametrize(
    ("highest", "slope", "dtype"),
    [(33791, 1, np.int16), (33792, 1, np.float32), (2001, 0.5, np.float32)],
)
def test_a_whole_scan_takes_16_bits_where_they_are_enough(tmp_path, highest, slope, dtype):
    stored = (HU + 1000).astype(np.uint16)
    stored[1, 0, 0] = highest
    slices = ct_slices(HU, syntax=uid.JPEGLSLossless, RescaleIntercept=-1024, RescaleSlope=slope)
    for dataset, plane in zip(slices, stored, strict=True):
        dataset.PixelRepresentation = 0
        dataset.PixelData = encapsulate([bytes(imagecodecs.jpegls_encode(plane))])
    values = load_scan(save_series(slices, tmp_path)).values
    assert values.dtype == dtype
    assert np.array_equal(values, stored.astype(float) * slope - 1024)


def test_the_command_for_one_plain_series_imports_neither_pydicom_nor_linear_algebra(tmp_path):
    image, mask = nodule()
    slices = ct_slices(image)
    files = (
        save_series(slices, tmp_path / "ct"),
        save(structure_set({"GTV": contours_of(mask)}), tmp_path / "rs"),
    )
    script = (
        "import sys; from deltarad.cli.commands import app; app(standalone_mode=False);"
        "assert not {'pydicom', 'scipy.linalg'} & sys.modules.keys(); import scipy.linalg.cython_blas"
    )
    command = [sys.executable, "-c", script, "extract", *files, "-o", tmp_path / "features.csv"]
    subprocess.run(command, check=True)
    assert ",baseline,GTV," in (tmp_path / "features.csv").read_text()
