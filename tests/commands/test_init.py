"""`init` on trees of files, as teams lay them out."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from imaging.builders import nodule, volume, write
from imaging.dicom_builders import contours_of, ct_slices, save, save_series, structure_set

import deltarad
from deltarad import InputError
from deltarad.commands.init.numbers import NUMBERS_FILE
from deltarad.imaging.readers.sources import image_suffix
from deltarad.settings.loading import load_settings

IMAGE, MASK = nodule()


def put(folder, name, array):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    # On Windows, SimpleITK writes only to plain paths.
    write(array, folder / f"plain{image_suffix(Path(name))}").rename(folder / name)


def placed(draft, *columns):
    return draft.scans[["patient", "timepoint", *columns]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("image", "mask", "visits"),
    [
        ("{p}/{v}/ct.nii.gz", "{p}/{v}/mask.nii.gz", ("baseline", "follow-up")),
        ("{p}/{v}/chest_{v}x.nrrd", "{p}/{v}/masks/Segmentation.nrrd", ("pre", "post")),
        ("{p}_{v}.nii.gz", "{p}_{v}_seg.nii.gz", ("T0", "T1")),
        ("data/images/{p}-{v}_0000.nii", "data/labelsTr/{p}-{v}.nii", ("visit1", "visit2")),
        ("all/{v}/{p}.nrrd", "all/{v}/{p}_label.nrrd", ("before", "after")),
        ("centre A/{p}/{v}/image.nii", "centre A/{p}/{v}/tumour.nii", ("2019-12-30", "20200301")),
        ("{p}/{v}/image.nii", "{p}/{v}/roi.nii", ("scan9", "scan10")),
        ("{p}_{v}_image.nii", "{p}_{v}_mask.nii", ("1", "2")),
        ("{p}/ct{v}.nii", "{p}/mask{v}.nii", ("0", "1")),
        ("pre-processed/{p}/{v}/ct_post_contrast.nii", "pre-processed/{p}/{v}/mask_v2.nii", ("T1", "T2")),
        ("{p}/{v}/ct.nii", "{p}/{v}/mask_20230105.nii", ("PreTreat", "PostTreat")),
        ("{p}/{v}/ct.nii", "{p}/{v}/mask_20230105.nii", ("2019-01-01", "2019-03-01")),
        ("{p}/{v}/ct.nii", "{p}/{v}/mask.nii", ("screening", "C3D1")),
        ("{p}/{v}/ct.nii", "{p}/{v}/mask.nii", ("baseline", "6weeks")),
        ("{p}/{v}/ct.nii", "{p}/{v}/mask.nii", ("pre_cycle1", "pre_cycle3")),
        ("{p}{v}.nii", "{p}{v}_seg.nii", ("pre", "post")),
        ("{p}/{v}.nii", "{p}/{v}_mask.nii", ("治疗前", "治疗后")),
    ],
)
def test_usual_layouts(tmp_path, image, mask, visits):
    expected = []
    for patient in ("007", "P2", "患者 01"):
        for visit, timepoint in zip(visits, ("baseline", "followup"), strict=True):
            paths = [pattern.format(p=patient, v=visit) for pattern in (image, mask)]
            put(tmp_path, paths[0], IMAGE)
            put(tmp_path, paths[1], MASK)
            expected.append([patient, timepoint, *paths])
    draft = deltarad.init(tmp_path)
    assert (placed(draft, "image", "mask"), draft.unplaced) == (expected, [])


def tree(folder, *stems):
    for stem in stems:
        put(folder, f"{stem}.nii", IMAGE)
        put(folder, f"{stem}_seg.nii", MASK)
    return placed(deltarad.init(folder))


@pytest.mark.parametrize(
    ("stems", "expected"),
    [
        (
            "A/pre/A1 A/post/A1 A/pre/A2 A/post/A2 B/pre/B1",
            "A1 baseline, A1 followup, A2 baseline, A2 followup, B1 baseline",
        ),
        ("s/A01 s/A02 t/B01 t/B02", "A01 baseline, A02 baseline, B01 baseline, B02 baseline"),
        ("01-02_pre 02-01_pre T01_pre", "01-02 baseline, 02-01 baseline, T01 baseline"),
        ("a/baseline a/fu1 b/fu1 b/fu2", "a baseline, a followup, b followup, b T2"),
        (
            "a/chest_20200301093000_3 a/lung_20200101120301_2 b/chest_20200101120301_3",
            "a baseline, a followup, b baseline",
        ),
        (
            "20190101/pre 20190101/post 20190102/pre",
            "P001 baseline, P001 followup, P002 baseline",
        ),
        ("a/old a/new b/old b/new", "a , a , b , b "),
        ("a/15-11-2019 a/02-02-2020 b/01-01-2020", "a , a , b baseline"),
    ],
)
def test_a_visit_is_never_guessed_nor_taken_for_a_patient(tmp_path, stems, expected):
    assert ", ".join(map(" ".join, tree(tmp_path, *stems.split()))) == expected


def dicom_visit(folder, **header):
    slices = ct_slices(IMAGE[3:12], **header)
    save_series(slices, folder / "CT")
    save(structure_set({"GTV": contours_of(MASK[3:12])}, slices[0]), folder / "rs.dcm")


def test_an_id_that_two_hospitals_use_is_two_patients_and_one_other_file_changes_nothing(tmp_path):
    for home in ("Leeds/001", "York/001"):
        for visit, date in (("baseline", "20200101"), ("followup", "20200301")):
            dicom_visit(tmp_path / home / visit, PatientID="001", StudyDate=date)
    for number, date in enumerate(("20200301", "20200101")):
        dicom_visit(tmp_path / f"export{number}", PatientID="77", StudyDate=date)
    put(tmp_path, "test.nii", IMAGE)
    names = ("P001", "P002", "P003")
    draft = deltarad.init(tmp_path)
    assert placed(draft) == [[name, visit] for name in names for visit in ("baseline", "followup")]
    assert any("One DICOM id" in note and "Leeds" in note and "York" in note for note in draft.notes), (
        draft.notes
    )


def test_dates_that_contradict_the_folders_stop_the_check(tmp_path):
    for visit, date in (("baseline", "20200301"), ("followup", "20200101")):
        dicom_visit(tmp_path / "a" / visit, StudyDate=date)
    deltarad.init(tmp_path)
    with pytest.raises(InputError, match="not dated after"):
        deltarad.check(tmp_path, jobs=1)


def test_no_spelling_of_a_name_or_birth_date_becomes_an_id(tmp_path):
    people = {"Mueller_Joerg": "Müller^Jörg", "pt_23.09.1947": "Doe^Jane", "Smith_Al": "Smith^Al"}
    for folder, name in people.items():
        dicom_visit(tmp_path / folder, PatientName=name, PatientID=name, SpecificCharacterSet="ISO_IR 192")
    assert deltarad.init(tmp_path).scans.patient.tolist() == ["P001", "P002", "P003"]


def test_one_file_a_lesion_and_what_cannot_be_placed(tmp_path):
    for name in ("a/T0/ct", "a/T1/ct", "b/T0/ct", "b/T1/ct"):
        put(tmp_path / "in", f"{name}.nii", IMAGE)
    for name in ("a/T0/liver_mask", "a/T0/lung_mask", "a/T1/lung_mask", "b/T1/mask", "c/T0/mask"):
        put(tmp_path / "in", f"{name}.nii", MASK)
    put(tmp_path / "in", "b/T0/odds.nii", np.random.default_rng(0).random(MASK.shape))
    draft = deltarad.init(tmp_path / "in", tmp_path / "study")
    assert placed(draft, "lesion") == [
        ["a", "baseline", "liver"],
        ["a", "baseline", "lung"],
        ["a", "followup", "lung"],
        ["b", "baseline", ""],
        ["b", "followup", ""],
    ]
    assert draft.scans.image[0] == "../in/a/T0/ct.nii"
    for words in (
        "odds.nii looks like a probability map",
        "c/T0/mask.nii: this mask has no",
    ):
        assert any(words in line for line in draft.unplaced), words


def test_a_flat_dicom_export_is_sorted_by_its_headers(tmp_path):
    for number, (patient, date) in enumerate([("X1", "20200505"), ("X1", "20200101"), ("X2", "20200101")]):
        slices = ct_slices(IMAGE + number, PatientID=patient, StudyDate=date)
        save_series(slices, tmp_path / "in", prefix=f"I{number}")
        save(structure_set({"GTV": contours_of(MASK)}, slices[0]), tmp_path / "in" / f"R{number}")
    draft = deltarad.init(tmp_path / "in", tmp_path / "a")
    assert placed(draft) == [["P001", "baseline"], ["P001", "followup"], ["P002", "baseline"]]
    deltarad.init(tmp_path / "in", tmp_path / "b", dicom_ids=True)
    features = deltarad.extract(tmp_path / "b", jobs=1)
    assert features.patient.tolist() == ["X1", "X1", "X2"]
    assert (features.mean_hu - IMAGE[MASK > 0].mean()).round(6).tolist() == [1, 0, 2]


def test_a_nifti_mask_beside_a_dicom_series(tmp_path):
    for patient in ("p1", "p2"):
        for visit in ("pre", "post"):
            save_series(ct_slices(IMAGE, PatientID="anonymous"), tmp_path / patient / visit / "SE3")
            write(volume(MASK), tmp_path / patient / visit / "seg.nii.gz")
    assert placed(deltarad.init(tmp_path), "image")[:2] == [
        ["p1", "baseline", "p1/pre/SE3"],
        ["p1", "followup", "p1/post/SE3"],
    ]


def test_a_folder_without_scans_is_refused_and_left_alone(tmp_path):
    with pytest.raises(InputError, match="no scan to measure"):
        deltarad.init(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("again", ["in place", "in its own folder", "elsewhere", "from scans.csv alone"])
def test_drafting_again_keeps_each_patients_number(tmp_path, again):
    export = tmp_path / "export"
    study = tmp_path / "study" if again == "in its own folder" else export

    def numbers(study):
        scans = deltarad.init(export, study).scans
        return {
            Path(image).parent.name: patient
            for patient, image in zip(scans.patient, scans.image, strict=True)
        }

    for name in ("Bell_Ann", "Hill_Tom", "Moss_Eve"):
        put(export, f"{name}/ct.nii", IMAGE)
    put(export, "Moss_Eve/mask.nii", MASK)
    assert numbers(study) == {"Moss_Eve": "P001", "Bell_Ann": "P002", "Hill_Tom": "P003"}
    assert "Bell" not in (study / NUMBERS_FILE).read_text()
    shutil.rmtree(export / "Bell_Ann")
    put(export, "Hill_Tom/mask.nii", MASK)
    put(export, "Adams_Joe/ct.nii", IMAGE)
    if again in ("elsewhere", "from scans.csv alone"):
        study = tmp_path / "other"
    if again != "elsewhere":
        (export / NUMBERS_FILE if study.name == "other" else study / "scans.csv").unlink()
    assert numbers(study) == {"Moss_Eve": "P001", "Hill_Tom": "P003", "Adams_Joe": "P004"}


@pytest.mark.parametrize(("name", "is_map"), [("P1/adc", True), ("P1_ADC_map", True), ("ADC_01", False)])
def test_a_file_that_is_named_as_an_adc_map_keeps_its_values(tmp_path, name, is_map):
    tree(tmp_path, name)
    extraction = load_settings(tmp_path / "study.toml").extraction
    assert (extraction.modality, extraction.intensities) == (("mr", "native") if is_map else ("ct", "hu"))
