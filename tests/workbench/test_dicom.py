"""A drafted DICOM export: choosing another series, and matching a sheet by the headers' ids."""

import pytest
from imaging.dicom_builders import ct_slices, save_series
from pydicom.uid import generate_uid
from scan_studies import balls

import deltarad
from deltarad.study.editing.sheets.taking import SheetChoices, preview_sheet
from deltarad.study.overview.roster import read_roster


@pytest.fixture
def folder(tmp_path):
    hu = balls(9).astype("int16") * 830 - 800
    for name, record in [("case1", "AB-77"), ("case2", "AB-78")]:
        shared = {"PatientID": record, "PatientName": name, "StudyInstanceUID": generate_uid()}
        for number, kernel in [(2, "B30f"), (3, "B70f")]:
            slices = ct_slices(hu, SeriesNumber=number, ConvolutionKernel=kernel, **shared)
            save_series(slices, tmp_path / "export" / name / f"SE{number}")
    deltarad.init(tmp_path / "export")
    return tmp_path / "export"


def test_another_series_of_the_visit_can_be_chosen_and_no_other(folder, client_of):
    client, entry = client_of(folder), next(iter(read_roster(folder).entries.values()))
    seen = {"patient": entry.patient, "version": entry.version, "row": 0}
    choices = client.get("/patients/series", params=seen).json()
    assert [(one["image"], one["is_current"]) for one in choices] == [
        ("case1/SE2", True),
        ("case1/SE3", False),
    ]
    for image, status in [("case2/SE2", 422), ("case1/SE3", 200)]:
        assert (
            client.post("/patients/series", json=seen | {"image": image, "acquisition": ""}).status_code
            == status
        )
    assert read_roster(folder).entries[entry.patient].rows[0]["image"] == "case1/SE3"


def test_a_sheet_is_matched_by_the_ids_in_the_headers(folder, tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("age,record\n61,AB-78\n72,AB-77\n")
    first, second = read_roster(folder).entries
    matched = preview_sheet(folder, sheet, SheetChoices()).ids
    assert [(one.typed, one.patient) for one in matched] == [("AB-78", second), ("AB-77", first)]
