"""No patient's name, record number or date stays in a lesion's name or a table's patient id."""

import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from imaging.builders import STANDARD, request, volume, write
from imaging.dicom_builders import contours_of, ct_slices, save, save_series, segmentation, structure_set

from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.scan import inspect_scan
from deltarad.imaging.opening import open_mask
from deltarad.imaging.privacy.identifiers import header_identifiers, path_identifiers, without_identifiers
from deltarad.imaging.privacy.pseudonyms import pseudonym_or_none

IMAGE = np.zeros((4, 8, 20), np.int16)
KINDS = ["rtstruct", "seg", "slicer", "snap"]
SLICES = ct_slices(IMAGE)


def write_mask(kind, folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    labels = np.zeros(IMAGE.shape, np.uint8)
    for at in range(len(names)):
        labels[1:3, 2:5, 4 * at + 1 : 4 * at + 4] = at + 1
    each = [labels == at + 1 for at in range(len(names))]
    if kind == "rtstruct":
        return save(structure_set(dict(zip(names, map(contours_of, each), strict=True))), folder / "rs")
    if kind == "seg":
        return save(segmentation(each, names, SLICES), folder / "seg")
    if kind == "snap":
        lines = [f'{at + 1} 255 0 0 1 1 1 "{name}"' for at, name in enumerate(names)]
        (folder / "labels.txt").write_text("\n".join(lines), encoding="utf-8")
        return write(labels, folder / "mask.nii.gz")
    image = volume(labels)
    for at, name in enumerate(names):
        image.SetMetaData(f"Segment{at}_Name", name)
        image.SetMetaData(f"Segment{at}_LabelValue", str(at + 1))
    sitk.WriteImage(image, str(folder / "mask.seg.nrrd"))
    return folder / "mask.seg.nrrd"


def names_in(mask, image=None, **choice):
    found = inspect_scan(request(image or volume(IMAGE), mask, **choice), STANDARD)
    return [lesion.name for lesion in found.lesions]


@pytest.mark.parametrize(
    ("written", "clean"),
    [
        ("GTV 553311", "GTV"),
        ("GTV553311", "GTV"),
        ("GTV Mueller", "GTV"),
        ("MRN 553311 - GTV", "GTV"),
        ("GTV-1-553311", "GTV-1"),
        ("GTV 553-311 left", "GTV left"),
        ("GTV (553 311)", "GTV"),
        ("GTV_01_2020-01-01", "GTV_01"),
        ("node 2 3.1.2020", "node 2"),
        ("node 23Sep1947", "node"),
        ("node 9/23/47", "node"),
        ("肺 2020年1月3日", "肺"),
        ("GTV ab1234", "GTV"),
        ("Wang Fang GTV", "GTV"),
        ("WangFangGTV_2", "GTV_2"),
        ("wangfang node", "node"),
        ("GTV Muller, Massimo", "GTV"),
        ("王芳肿瘤", "肿瘤"),
        ("GTV 55331", "GTV"),
    ],
)
def test_what_is_taken_out(written, clean):
    known = header_identifiers("Müller^Massimo", ["AB-1234"])
    known |= path_identifiers("/Wang_Fang_55331/王芳/mask.nrrd", is_mask=True)
    assert without_identifiers(written, known) == clean


@pytest.mark.parametrize(
    "name",
    [
        *("lesion 1", "GTV-1", "L2", "liver", "nodule_00012", "nodule_001_002", "Th12", "RUL apex", "_x_"),
        *("non-target 2", "new lesion", "PTV 50.4", "GTV+5mm", "Segment_1", "Neoplasm, Primary", "肺 1"),
        "Rundherd 1",
    ],
)
def test_ordinary_names_stay_even_if_the_path_or_header_repeats_them(name):
    known = header_identifiers("Liver^L", ["1", "2", "00012", "lesion 1"])
    known |= path_identifiers(f"/data/{name.replace('Rundherd', '')}/{name}.seg.nrrd", is_mask=True)
    assert without_identifiers(name, known) == name


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_gives_clean_names_and_is_picked_by_the_written_ones(tmp_path, kind):
    written = ["Zebedee GTV MRN553311", "node 1947-09-23", "heart Quintus"]
    mask = write_mask(kind, tmp_path, written)
    image = save_series(SLICES, tmp_path / "ct")
    for label, name in zip(written, ["GTV", "node", "heart"], strict=True):
        assert names_in(mask, image, label=label) == names_in(mask, image, label=name) == [name]
    assert names_in(mask, image, label="Zeb*") == ["GTV"]
    found = inspect_scan(request(image, mask, label=None if kind != "rtstruct" else "*"), STANDARD)
    assert found.mask_labels == (("GTV", "node", "heart"),)
    assert found.strays == ((() if kind == "rtstruct" else ("heart",)),)


@pytest.mark.parametrize("kind", ["slicer", "snap"])
def test_a_mask_without_a_header_loses_the_words_of_its_path_and_its_scans(tmp_path, kind):
    for visit in ("Wang_Fang_553312/baseline", "Wang_Fang_553312/follow-up/2020/left"):
        assert names_in(write_mask(kind, tmp_path / visit, ["Wang Fang GTV left"])) == ["GTV left"]
    mask = write_mask(kind, tmp_path / "masks", ["Wang Fang GTV", "Fang"])
    assert names_in(mask, write(IMAGE, tmp_path / "WangFang.nii")) == ["GTV", "outline"]


@pytest.mark.parametrize("kind", KINDS)
def test_names_that_differ_only_in_a_number_stay_apart_in_any_order(tmp_path, kind):
    written = ["GTV 100002", "GTV", "GTV 100001"]
    clean = ["GTV (3 of 3)", "GTV", "GTV (2 of 3)"]
    assert names_in(write_mask(kind, tmp_path / "a", written)) == clean
    assert names_in(write_mask(kind, tmp_path / "b", written[::-1])) == clean[::-1]
    assert names_in(write_mask(kind, tmp_path / "c", written[:2])) == ["GTV (2 of 2)", "GTV"]
    apart = [write_mask(kind, tmp_path / str(at), [name]) for at, name in enumerate(written)]
    # As `init` writes them, which sees one mask at a time.
    masks = tuple(MaskRequest(path, open_mask(path).names[0]) for path in apart)
    assert [one.name for one in inspect_scan(ScanRequest(volume(IMAGE), masks), STANDARD).lesions] == clean


@pytest.mark.parametrize(
    ("stem", "is_safe"),
    [
        *((stem, True) for stem in ("ct", "LUNG1-001", "S001_baseline_image", "LIDC-IDRI-0001", "R01-001")),
        *((stem, False) for stem in ("553311", "ct_553-311", "ct_2020-01-01", "Wang_Fang_ct", "王芳")),
    ],
)
def test_a_file_stem_as_a_patient_id(tmp_path, stem, is_safe):
    (path := tmp_path / f"{stem}.nii.gz").touch()
    assert pseudonym_or_none(path) == (stem if is_safe else None)


def test_a_dicom_folder_is_no_pseudonym_if_it_repeats_a_real_header(tmp_path):
    def pseudonym(folder, **header):
        return pseudonym_or_none(save_series(ct_slices(IMAGE, **header), tmp_path / folder))

    assert (pseudonym("zebedee_ct"), pseudonym("A17", PatientID="A17"), pseudonym("ct")) == (None, None, "ct")
    assert pseudonym("LUNG1-001", PatientName="LUNG1-001", PatientID="LUNG1-001") == "LUNG1-001"
    assert pseudonym_or_none(tmp_path / "missing") is None


def test_a_nifti_file_is_judged_without_the_dicom_reader(tmp_path):
    script = (
        "import sys, deltarad.features.refusals.messages, deltarad.features.scan\n"
        "from deltarad.imaging.privacy.pseudonyms import pseudonym_or_none\n"
        "assert pseudonym_or_none(sys.argv[1]) == 'ct' and 'deltarad.imaging.dicom.files' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, write(IMAGE, tmp_path / "ct.nii")], check=True)
