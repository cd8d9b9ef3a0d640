"""`init` on synthetic scans with no mask yet: which visits it lists, and which series of each."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from imaging.builders import nodule, write
from imaging.dicom_builders import NAME, contours_of, ct_slices, save, save_series, structure_set
from pydicom import uid

import deltarad
from deltarad.commands.init.series import other_series
from deltarad.imaging.dicom import index
from deltarad.imaging.opening import open_image
from deltarad.imaging.readers.volume import ImageChoice

IMAGE, MASK = nodule()
JAN, MAR, MAY, JUL = "20200110", "20200310", "20200510", "20200710"


def series(folder, date, *, mm=2.5, length_mm=10, outlined=False, prefix="IM", patient="X1", **header):
    spacing, count = (0.7, 0.8, mm), round(length_mm / mm)
    header = {
        "StudyInstanceUID": uid.generate_uid(entropy_srcs=[patient, date]),
        "PatientID": patient,
    } | header
    slices = ct_slices(np.full((count, 8, 8), -500), spacing=spacing, StudyDate=date, **header)
    if "ImageOrientationPatient" in header:
        for number, one in enumerate(slices):
            one.ImagePositionPatient = [0, number * mm, 0]
    save_series(slices, folder, prefix=prefix)
    if outlined:
        mask = np.zeros((count, 8, 8), dtype=bool)
        mask[1, 2:6, 2:6] = True
        save(structure_set({"GTV": contours_of(mask, spacing=spacing)}, slices[0]), Path(f"{folder}.dcm"))


def listed(draft):
    return [(row.timepoint, row.image, bool(row.mask)) for row in draft.scans.itertuples()]


def examination(folder, date):
    """As a PACS exports it. The series that are no volumes to measure would win on kernel and thickness."""
    series(folder / "1", date, mm=1, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    series(folder / "2", date, mm=1, ImageOrientationPatient=[1, 0, 0, 0, 0, -1])
    series(folder / "3", date, mm=1, ImageType=["DERIVED", "SECONDARY", "AXIAL", "MIP"])
    series(folder / "4", date, mm=1, SOPClassUID=uid.SecondaryCaptureImageStorage)
    series(folder / "5", date, mm=1, ImageType=["DERIVED", "SECONDARY", "REFORMATTED"])
    series(folder / "sharp", date, mm=1, ConvolutionKernel="B70f")
    series(folder / "thick", date, mm=3, length_mm=12)
    series(folder / "thin", date, mm=1.25)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    examination(folder / "case01" / "B", JAN)
    examination(folder / "case01" / "A", MAR)
    series(folder / "case02" / "A" / "2", JAN, patient="X2")
    return folder


def test_an_export_without_masks_gets_the_soft_thin_axial_series_of_each_visit(export, tmp_path):
    draft = deltarad.init(export, tmp_path)
    assert draft.scans[["patient", "timepoint", "mask", "date"]].to_numpy().tolist() == [
        ["case01", "baseline", "", "2020-01-10"],
        ["case01", "followup", "", "2020-03-10"],
        ["case02", "baseline", "", "2020-01-10"],
    ]
    assert [image[-6:] for image in draft.scans.image[:2]] == ["B/thin", "A/thin"]
    assert draft.unplaced == []


@pytest.mark.parametrize(
    ("outlined", "decoy", "alike"),
    [
        ({"ConvolutionKernel": "B70f"}, {}, {"ConvolutionKernel": "LUNG"}),
        ({"ConvolutionKernel": "STANDARD"}, {"ConvolutionKernel": "FC52"}, {"ConvolutionKernel": "FC08"}),
        ({"mm": 3}, {"mm": 1}, {"mm": 2.5}),
        ({"SeriesDescription": "Liver art"}, {"SeriesDescription": "PV"}, {"SeriesDescription": "ARTERIAL"}),
        ({}, {"ContrastBolusAgent": "Iomeron"}, {"mm": 1}),
        (
            {"SeriesDescription": "portal venous"},
            {"ContrastBolusAgent": "I", "ContrastBolusStartTime": "100000", "AcquisitionTime": "100030"},
            {"ContrastBolusAgent": "I", "ContrastBolusStartTime": "100000", "AcquisitionTime": "100110.5"},
        ),
        ({"SeriesDescription": "", "BodyPartExamined": "ABDOMEN"}, {}, {"SeriesDescription": "Abd", "mm": 1}),
        ({"length_mm": 30}, {}, {"length_mm": 30, "mm": 3}),
        (
            {"Modality": "MR", "SeriesDescription": "t2_tse_tra"},
            {"Modality": "MR", "EchoTime": 10, "RepetitionTime": 500},
            {"Modality": "MR", "EchoTime": 90, "RepetitionTime": 4000},
        ),
        (
            {"Modality": "PT"},
            {"Modality": "PT", "CorrectedImage": ["DECY"]},
            {"Modality": "PT", "CorrectedImage": ["DECY", "ATTN"]},
        ),
    ],
)
def test_the_follow_up_is_the_series_most_like_the_outlined_one(tmp_path, outlined, decoy, alike):
    series(tmp_path / "p1/A/drawn", JAN, outlined=True, **outlined)
    series(tmp_path / "p1/A/extra", JAN, **decoy)
    series(tmp_path / "p1/B/decoy", MAR, **decoy)
    series(tmp_path / "p1/B/like", MAR, **alike)
    draft = deltarad.init(tmp_path)
    assert listed(draft) == [("baseline", "p1/A/drawn", True), ("followup", "p1/B/like", False)]


@pytest.mark.parametrize(
    ("masks", "expected"),
    [
        ("----", "baseline followup T2 T3"),
        ("x---", "baseline followup T2 T3"),
        ("xx--", "baseline followup T2 T3"),
        ("x-x-", "baseline . followup T2"),
        ("-xx-", ". baseline followup T2"),
        ("-x--", ". baseline followup T2"),
        ("---x", ". . baseline followup"),
    ],
)
def test_two_outlined_visits_stay_the_baseline_and_the_follow_up(tmp_path, masks, expected):
    for name, date, mask in zip("dcba", (JAN, MAR, MAY, JUL), masks, strict=True):
        series(tmp_path / "p1" / name, date, outlined=mask == "x")
    draft = deltarad.init(tmp_path)
    found = dict(zip(draft.scans.image, draft.scans.timepoint, strict=True))
    assert " ".join(found.get(f"p1/{name}", ".") for name in "dcba") == expected
    assert len(draft.unplaced) == expected.count(".")


def test_unoutlined_visits_beside_two_outlined_ones_hold_nothing_up(tmp_path):
    for name, date, mask in zip("dcba", (JAN, MAR, MAY, JUL), "x-x-", strict=True):
        series(tmp_path / "p1" / name, date, outlined=mask == "x")
    series(tmp_path / "p2/a", JAN, patient="X2", outlined=True)
    series(tmp_path / "p2/b", MAR, patient="X2")
    deltarad.init(tmp_path)
    (tmp_path / "patients.csv").write_text("patient,response\np1,responder\np2,non-responder\n")
    with pytest.raises(deltarad.InputError) as raised:
        deltarad.check(tmp_path, jobs=1)
    assert [one.patient for one in raised.value.found if one.code == "no-outline"] == ["p2"]


@pytest.mark.parametrize("outlined", [True, False])
def test_a_head_scan_or_one_two_days_later_is_no_follow_up(tmp_path, outlined):
    series(tmp_path / "p1/a", JAN, outlined=outlined)
    series(tmp_path / "p1/b", "20200112", SeriesDescription="Abdomen")
    series(tmp_path / "p1/c", MAR, SeriesDescription="Brain")
    series(tmp_path / "p1/d", MAY)
    draft = deltarad.init(tmp_path)
    assert listed(draft) == [("baseline", "p1/a", outlined), ("followup", "p1/d", False)]
    assert ["of the head, not the chest" in line for line in draft.unplaced] == [True]


def test_the_cells_open_the_chosen_phase_in_a_flat_folder(tmp_path):
    shared = {"SeriesInstanceUID": uid.generate_uid(), "ContrastBolusStartTime": "100000"}
    for number, time in enumerate(("100030", "100110", "100400"), start=1):
        phase = {"AcquisitionNumber": number, "AcquisitionTime": time, "ContrastBolusAgent": "I"}
        series(tmp_path, JAN, prefix=f"A{number}", **shared, **phase)
    series(tmp_path, JAN, prefix="B", ConvolutionKernel="B70f", length_mm=15)
    (row,) = deltarad.init(tmp_path).scans.itertuples()
    assert row.acquisition == "2"
    assert open_image(tmp_path / row.image, None, ImageChoice(acquisition="2")).grid.shape[0] == 4
    choices = other_series(Path(row.image), study=tmp_path, acquisition="2")
    assert [(one.acquisition, one.is_current) for one in choices] == [
        ("2", True),
        ("1", False),
        ("3", False),
        ("", False),
    ]


def files(folder, *stems):
    for stem in stems:
        (folder / stem).parent.mkdir(parents=True, exist_ok=True)
        write(MASK if "mask" in stem else IMAGE, folder / f"{stem}.nii")


@pytest.mark.parametrize(
    ("stems", "expected"),
    [
        ("p1/pre/ct p1/post/ct p2/pre/ct", "baseline:p1/pre/ct followup:p1/post/ct baseline:p2/pre/ct"),
        ("p1_T0 p1_T0_mask p1_T1 p2_T1", "baseline:p1_T0 followup:p1_T1 followup:p2_T1"),
        (
            "p1/pre/arterial p1/pre/arterial_mask p1/pre/venous p1/post/a_venous p1/post/b_arterial",
            "baseline:p1/pre/arterial followup:p1/post/b_arterial",
        ),
        ("p1/01/arterial p1/01/venous p1/02/mip p1/02/native", "baseline:p1/01/venous followup:p1/02/native"),
        ("p1/arterial p1/venous", "baseline:p1/venous"),
        ("p1/ct p1/ct_mask p1/pet p2/old/ct p2/new/ct", "baseline:p1/ct"),
        ("p1/old/ct p1/new/ct", ":p1/new/ct :p1/old/ct"),
        ("p1/T0/ct p1/T1/ct p1/T2/ct p1/T2/mask", "baseline:p1/T0/ct followup:p1/T2/ct"),
    ],
)
def test_image_files_without_masks(tmp_path, stems, expected):
    files(tmp_path, *stems.split())
    rows = listed(deltarad.init(tmp_path))
    assert " ".join(f"{visit}:{image.removesuffix('.nii')}" for visit, image, _ in rows) == expected


def test_patients_without_masks_change_nobodys_number(tmp_path):
    files(tmp_path, "Ames_Ann/pre/ct", "Best_Bob/pre/ct", "Best_Bob/pre/mask")
    scans = deltarad.init(tmp_path).scans
    assert dict(zip(scans.patient, scans.image, strict=True))["P001"] == "Best_Bob/pre/ct.nii"


@pytest.mark.parametrize("is_zipped", [False, True])
def test_other_series_says_why_each_is_not_preferred_and_names_nobody(export, tmp_path, is_zipped):
    study, home = export, "case01"
    if is_zipped:
        study, home = tmp_path, Path(shutil.make_archive(tmp_path / "one", "zip", export / "case01")).name
    choices = other_series(Path(f"{home}/A/thick"), study=study)
    assert [(one.image.removeprefix(f"{home}/A/"), one.reason, one.is_usable) for one in choices] == [
        ("thin", "Preferred.", True),
        ("thick", "Its slices are thicker.", True),
        ("sharp", "Its kernel is sharp, which adds noise.", True),
        ("5", "It is a reformat, and not the original.", True),
        ("2", "It is a coronal or sagittal reformat.", False),
        ("4", "It is a secondary capture.", False),
        ("3", "It is a projection, such as a MIP.", False),
    ]
    assert [one.is_current for one in choices] == [False, True, *[False] * 5]
    assert choices[0].description == "CT, 1.25 mm, 8 slices, kernel B30f, chest"
    assert NAME.split("^")[0] not in str(choices)
    assert other_series(Path(f"{home}/A/thin"), study=study, like=Path(f"{home}/B/sharp"))[0].image.endswith(
        "sharp"
    )


def test_other_series_reads_one_header_of_a_strangers_folder(tmp_path, monkeypatch):
    for number in range(6):
        series(tmp_path / f"s{number}", JAN, patient=f"X{number // 2}")
    read, real = [], index.read_dataset
    monkeypatch.setattr(
        index, "read_dataset", lambda *given, **more: read.append(given[1]) or real(*given, **more)
    )
    assert [one.image for one in other_series(Path("s3"), study=tmp_path)] == ["s2", "s3"]
    assert sum(member.path.parent.name not in ("s2", "s3") for member in read) == 4


def test_other_series_finds_a_second_examination_of_the_same_day(tmp_path):
    for name in ("ST1/SE1", "ST1/SE2"):
        series(tmp_path / "p1" / name, JAN)
    series(tmp_path / "p1/ST2/SE1", JAN, StudyInstanceUID=uid.generate_uid())
    series(tmp_path / "p1/ST3/SE1", MAR)
    choices = other_series(Path("p1/ST1/SE1"), study=tmp_path)
    assert [one.image for one in choices] == ["p1/ST1/SE1", "p1/ST1/SE2", "p1/ST2/SE1"]


def test_in_a_folder_of_several_patients_the_mask_says_whose_series_are_meant(tmp_path):
    series(tmp_path / "all", JAN, prefix="A", patient="X2", length_mm=20)
    series(tmp_path / "all", JAN, prefix="B", outlined=True)
    series(tmp_path / "all", JAN, prefix="C", ConvolutionKernel="B70f")
    choices = other_series(Path("all"), study=tmp_path, mask=Path("all.dcm"))
    assert [(one.image, one.is_current) for one in choices] == [("all", True), ("all/C0000", False)]
    with pytest.raises(deltarad.InputError, match="several visits or patients"):
        other_series(Path("all"), study=tmp_path)


def test_other_series_of_an_image_file_are_its_own_visits(tmp_path):
    files(tmp_path, "p1_pre_arterial", "p1_pre_venous", "p1_pre_mask", "p1_post_venous", "p2_pre_venous")
    choices = other_series(Path("p1_pre_arterial.nii"), study=tmp_path)
    assert [one.image for one in choices] == ["p1_pre_venous.nii", "p1_pre_arterial.nii"]
