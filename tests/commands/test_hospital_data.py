"""From a DICOM export to a report, by `init`, `check` and `run`."""

import base64
import json
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pydicom
import pytest
from imaging.builders import ball
from imaging.dicom_builders import (
    BIRTH_DATE,
    NAME,
    RECORD_NUMBER,
    contours_of,
    ct_slices,
    rectangle,
    save,
    save_series,
    segmentation,
    structure_set,
)

import deltarad
from deltarad import InputError

SHAPE, SPACING = (12, 28, 64), (1.5, 1.5, 2.0)


def write_visit(folder, number, later, random):
    radii = np.array([5, 3.5]) * (random.normal(0.95 if number % 2 else 0.75, 0.05) if later else 1)
    masks = [ball(SHAPE, (6, 14, x), radius) for x, radius in zip((12, 50), radii, strict=True)]
    place = {"spacing": SPACING, "origin": (-40, -20, float(random.integers(-300, 300)))}
    slices = ct_slices(
        np.where(masks[0] | masks[1], 30, -800) + random.normal(0, 30, SHAPE),
        **place,
        StudyDate="20200301" if later else "20200101",
        PatientID=f"{RECORD_NUMBER}{number}",
        ConvolutionKernel="B70f" if later and number == 3 else "B30f",
        ContrastBolusAgent="" if later and number == 4 else f"given to {NAME}",
    )
    save_series(slices, folder / "CT")
    if number % 4 == 1:
        save(segmentation(masks, ["lung", "node"], slices), folder / "seg.dcm")
    else:
        regions = {f"GTV-{n}": contours_of(mask, **place) for n, mask in enumerate(masks, start=1)}
        regions["Heart"] = [rectangle(3, (2, 9), (25, 35), **place)]
        save(structure_set(regions, slices[0]), folder / "RS" / "1.dcm")


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("export"), np.random.default_rng(0)
    for number in range(22):
        home = folder / ("ZEBEDEE_QUINTUS" if number == 21 else f"case{number:02}")
        for later, name in enumerate(("Thorax", "Chest")):  # the names' order is not the dates'
            write_visit(home / name, number, later, random)
    shutil.make_archive(folder / "case20", "zip", folder / "case20")
    shutil.rmtree(folder / "case20")
    draft = deltarad.init(folder)
    people = pd.read_csv(folder / "patients.csv")
    people["response"] = ["non-responder" if name[-1] in "13579" else "responder" for name in people.patient]
    people.to_csv(folder / "patients.csv", index=False)
    return folder, draft


@pytest.fixture
def study(drafted, tmp_path):
    return shutil.copytree(drafted[0], tmp_path / "study")


@pytest.fixture(scope="module")
def results(drafted, tmp_path_factory):
    output = tmp_path_factory.mktemp("results")
    deltarad.run(drafted[0], output, settings={"validation": {"repeats": 1}}, jobs=1)
    return output


def test_init_pairs_and_orders_and_lists_the_rest(drafted):
    _, draft = drafted
    assert draft.scans.query("patient == 'case00'").drop(columns="patient").to_numpy().tolist() == [
        [visit, f"case00/{name}/CT", f"case00/{name}/RS/1.dcm", label, "", "", date]
        for visit, name, date in [("baseline", "Thorax", "2020-01-01"), ("followup", "Chest", "2020-03-01")]
        for label in ("GTV-1", "GTV-2")
    ]
    assert set(draft.scans.patient) == {"P001", *(f"case{number:02}" for number in range(21))}
    assert "case00/Chest/RS/1.dcm: not taken for lesions: Heart." in draft.unplaced


def test_init_overwrites_nothing(study):
    before = (study / "patients.csv").read_bytes()
    with pytest.raises(InputError, match="already has"):
        deltarad.init(study)
    (study / "scans.csv").unlink()
    assert deltarad.init(study).written == [study / "scans.csv"]
    assert (study / "patients.csv").read_bytes() == before


def test_changes_of_protocol_are_counted_and_shown(results):
    found = {item["name"]: item for item in json.loads((results / "results.json").read_text())["acquisition"]}
    assert found["Kernel"]["changed"] == {"case03": "B30f to B70f"}
    assert list(found["Contrast"]["changed"]) == ["case04"]
    assert found["Slice thickness"]["baseline"] == {"2 mm": 22}
    assert "Kernel,,,1 of 22" in (results / "tables" / "acquisition.csv").read_text(encoding="utf-8")
    review = (results / "review.html").read_text(encoding="utf-8")
    assert review.count("<svg") == 22 * 2 * 2 * 3
    assert re.search(r"Patient case03 .*</h2>\s*<p[^\n]*Kernel: B30f to B70f", review)


def test_no_identifier_reaches_any_output(results, drafted):
    for path in [*filter(lambda path: path.is_file(), results.rglob("*")), drafted[0] / "patients.csv"]:
        content = path.read_bytes()
        if path.suffix == ".docx":
            content = b"".join(map(zipfile.ZipFile(path).read, zipfile.ZipFile(path).namelist()))
        content = re.sub(rb'base64,([^"]*)', lambda found: base64.b64decode(found[1]), content).lower()
        for secret in (*NAME.split("^"), BIRTH_DATE, "1947-09-23", RECORD_NUMBER, "1.2.826.0.1"):
            assert secret.lower().encode() not in content, (path.name, secret)


def rewrite(paths, change):
    for path in paths:
        dataset = pydicom.dcmread(path)
        change(dataset)
        dataset.save_as(path)


def swap_names(dataset):
    first, second, _ = dataset.StructureSetROISequence
    first.ROIName, second.ROIName = second.ROIName, first.ROIName


def test_check_and_run_name_every_problem_and_excluding_mends_them(study):
    scans = pd.read_csv(study / "scans.csv", dtype=str)
    rewrite([study / "case00/Chest/RS/1.dcm"], swap_names)
    heights = {
        pydicom.dcmread(path).ImagePositionPatient[2]: path for path in study.glob("case02/Chest/CT/*")
    }
    heights[sorted(heights)[5]].unlink()
    scans.loc[(scans.patient == "case03") & (scans.timepoint == "followup"), "date"] = "2019-01-01"
    rewrite((study / "case04/Chest/CT").iterdir(), lambda one: setattr(one, "StudyDate", "20190101"))
    scans.loc[scans.patient == "case04", "date"] = ""
    shutil.rmtree(study / "case06")
    shutil.copytree(study / "case07", study / "case06")
    rewrite((study / "case08/Thorax/CT").iterdir(), lambda one: setattr(one, "PixelData", b"\0\0"))
    scans.loc[scans.patient == "case10", "label"] = ""
    scans.drop_duplicates().to_csv(study / "scans.csv", index=False)
    with pytest.raises(InputError) as refusal:
        deltarad.check(study, study / "review", jobs=1)
    for patient, fault in [
        ("case00", "GTV-2 at follow-up is GTV-1 at baseline"),
        ("case02", "uneven slice spacing"),
        ("case03", "not dated after"),
        ("case04", "made before the baseline"),
        ("case07", "same scan as on .*case06"),
        ("case08", "damaged or incomplete"),
        ("case10", "more than lesions"),
    ]:
        assert re.search(f"Patient {patient}\n(- .*\n)*- .*{fault}", str(refusal.value)), patient
    review = (study / "review" / "review.html").read_text(encoding="utf-8")
    assert re.findall(r"<h2>Patient (\S*) ", review)[0] == "case00"
    with pytest.raises(InputError) as same:
        deltarad.run(study, study / "out", jobs=1)
    assert same.value.problems == refusal.value.problems


def test_a_wrong_pairing_is_mended_by_renaming_confirming_or_excluding(study):
    rewrite([study / "case00/Chest/RS/1.dcm"], swap_names)
    assert (
        len(deltarad.check(study, settings={"visits": {"confirmed_pairing": ["case00"]}}, jobs=1).patients)
        == 22
    )
    scans, people = (pd.read_csv(study / name, dtype=str) for name in ("scans.csv", "patients.csv"))
    people.loc[people.patient == "case00", "excluded"] = "labels in doubt"
    people.to_csv(study / "patients.csv", index=False)
    assert deltarad.check(study, jobs=1).excluded == {"case00": "labels in doubt"}
    people.assign(excluded="").to_csv(study / "patients.csv", index=False)
    scans.loc[(scans.patient == "case00") & (scans.timepoint == "followup"), "lesion"] = ["GTV-2", "GTV-1"]
    scans.to_csv(study / "scans.csv", index=False)
    assert len(deltarad.check(study, jobs=1).patients) == 22


def test_scans_are_checked_before_the_outcomes_are_filled_in(study):
    pd.read_csv(study / "patients.csv").assign(response="").to_csv(study / "patients.csv", index=False)
    rewrite([study / "case00/Chest/RS/1.dcm"], swap_names)
    with pytest.raises(InputError, match=r"(?s)'response' is empty.*paired wrongly"):
        deltarad.check(study, jobs=1)


def test_exchanged_follow_ups_a_repeated_scan_and_unclear_dates_are_refused(study):
    scans = pd.read_csv(study / "scans.csv", dtype=str)
    files = ["image", "mask"]
    first, second, third = (
        (scans.patient == name) & (scans.timepoint == "followup") for name in ("case00", "case02", "case04")
    )
    scans.loc[first, files], scans.loc[second, files] = (
        scans.loc[second, files].values,
        scans.loc[first, files].values,
    )
    scans.loc[third, files] = scans.loc[third, files].replace("Chest", "Thorax", regex=True)
    scans["date"] = scans.timepoint.map({"baseline": "03/04/2019", "followup": "05/06/2019"})
    scans.to_csv(study / "scans.csv", index=False)
    faults = "day or the month first", "case00.*is of patient case02", "case04.*same scan as on .*case04"
    with pytest.raises(InputError) as refusal:
        deltarad.check(study, jobs=1)
    assert [fault for fault in faults if not re.search(fault, str(refusal.value))] == []


def test_a_mask_of_the_other_visit_or_a_lesion_outlined_twice_is_refused(study):
    baseline = pydicom.dcmread(study / "case00/Thorax/CT/IM0000").SeriesInstanceUID

    def refer_to_baseline(dataset):
        study = dataset.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
        study.RTReferencedSeriesSequence[0].SeriesInstanceUID = baseline

    def outline_twice(dataset):
        dataset.ROIContourSequence[1].ContourSequence = dataset.ROIContourSequence[0].ContourSequence[1:]

    rewrite([study / "case00/Chest/RS/1.dcm"], refer_to_baseline)
    rewrite(study.glob("case02/*/RS/1.dcm"), outline_twice)
    with pytest.raises(InputError, match=r"(?s)case00.*drawn on the scan of.*case02.*outlined twice"):
        deltarad.check(study, jobs=1)


def test_visits_with_two_patient_ids_are_a_doubt(study, tmp_path):
    rewrite((study / "case06/Chest/CT").iterdir(), lambda one: setattr(one, "PatientID", "someone else"))
    review = deltarad.check(study, tmp_path / "review", jobs=1).review.read_text(encoding="utf-8")
    assert review.count("different patient ids") == 1
