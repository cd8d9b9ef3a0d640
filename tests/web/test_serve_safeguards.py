"""`serve` gives no false response, scores no two people as one, and says what to do on its own page."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from imaging.dicom_builders import BIRTH_DATE, RECORD_NUMBER, ct_slices, save_series
from pydicom import uid
from web.sending import as_dicom, in_process, post, problems, relabelled, upload, with_formula, zipped

from deltarad.modelling.terms import Centres
from deltarad.study.checks import pairing
from deltarad.study.checks.identity import Finding

VANISHED = {"absent_lesions": "vanished"}


def stated(*lesions):
    return {"lesion_list": json.dumps(lesions)}


@pytest.mark.parametrize(
    ("changes", "data", "expected"),
    [
        ({}, {"followup_label": "l"}, "has no label l, only 1, 2. Correct or clear “Follow-up label”"),
        ({}, {"followup_label": "1"}, "“Follow-up label” leaves out 2"),
        ({1: 3, 2: 4}, {}, "Lesion 1 has no outline of that name at follow-up, which has 3, 4"),
        ({1: 3, 2: 4}, {"baseline_label": "1", "followup_label": "1"}, "leaves out 3, 4"),
        ({}, stated({"baseline": "1", "state": "vanished"}), "Lesion 1 is outlined at follow-up"),
    ],
)
@pytest.mark.parametrize("reason", [{}, VANISHED])
def test_an_outlined_lesion_is_never_taken_for_gone(
    server, patients, tmp_path, changes, data, expected, reason
):
    person = patients[1]
    files = {"followup_mask": upload(relabelled(person.files["followup_mask"], tmp_path, changes))}
    assert expected in problems(post(server, person, data=data | reason, files=files))


def test_an_empty_follow_up_mask_is_a_complete_response_once_it_is_said(server, patients, tmp_path):
    files = {"followup_mask": upload(relabelled(patients[1].files["followup_mask"], tmp_path, {1: 0, 2: 0}))}
    assert post(server, patients[1], data=VANISHED, files=files).json()["target_response"] == "CR"


def test_a_lesion_under_another_name_can_be_paired_or_is_doubted(server, patients, tmp_path):
    person = patients[1]
    files = {"followup_mask": upload(relabelled(person.files["followup_mask"], tmp_path, {2: 7}))}
    paired = post(server, person, data=stated({"baseline": "2", "followup": "7"}), files=files).json()
    assert paired["probability"] == pytest.approx(person.probability, abs=1e-9)
    apart = stated({"baseline": "2", "state": "vanished"}, {"followup": "7"})
    assert (
        "check that they are not one lesion"
        in post(server, person, data=apart, files=files).json()["warning"]
    )


def blocks(folder, **sides):
    """By visit, a scan of 1.5 mm voxels with one box whose axial sides have so many."""
    files = {}
    for seed, (visit, (rows, columns)) in enumerate(sides.items()):
        mask = np.zeros((14, 30, 30), np.uint8)
        mask[3:11, 4 : 4 + rows, 4 : 4 + columns] = 1
        image = np.where(mask, 30, -800) + np.random.default_rng(seed).normal(0, 30, mask.shape)
        for kind, array in (("image", image), ("mask", mask)):
            volume = sitk.GetImageFromArray(array)
            volume.SetSpacing((1.5, 1.5, 1.5))
            sitk.WriteImage(volume, str(folder / "file.mha"))
            files[f"{visit}_{kind}"] = upload(folder / "file.mha")
    return files


def test_a_lymph_node_is_judged_by_its_short_axis(server, patients, tmp_path):
    """It keeps its length, and thins from 18 mm to 6, which in a node is back to normal."""
    files = blocks(tmp_path, baseline=(12, 20), followup=(4, 20))
    assert post(server, patients[0], files=files).json()["target_response"] == "SD"
    node = stated({"baseline": "1", "node": True})
    assert post(server, patients[0], data=node, files=files).json()["target_response"] == "CR"


def test_a_non_target_enters_no_model(server, patients):
    only_one = post(server, patients[0], data={"baseline_label": "1", "followup_label": "1"}).json()
    reply = post(server, patients[0], data=stated({"baseline": "2", "role": "non-target"})).json()
    assert reply["probability"] == only_one["probability"] != pytest.approx(patients[0].probability)


def dicom_pair(person, folder, **later):
    headers = {"baseline": {}, "followup": {"StudyDate": "20200301"} | later}
    return {
        f"{visit}_image": zipped(as_dicom(person.files[f"{visit}_image"], folder / visit, **header))
        for visit, header in headers.items()
    }


@pytest.mark.parametrize(
    ("header", "difference"),
    [
        ({"PatientID": "MRN990022"}, "patient id"),
        ({"PatientBirthDate": "19510101"}, "birth date"),
        ({"PatientSex": "F"}, "sex"),
        ({"PatientName": "Zebedee^Xanthe"}, "name"),
    ],
)
def test_two_peoples_scans_are_refused_and_then_warned_of(server, patients, tmp_path, header, difference):
    files = dicom_pair(patients[0], tmp_path, **header)
    text = problems(post(server, patients[0], files=files))
    assert f"their headers differ in {difference}." in text
    assert not any(secret in text for secret in ("Zebedee", "MRN", BIRTH_DATE, RECORD_NUMBER))
    reply = post(server, patients[0], data={"same_person": "yes"}, files=files).json()
    assert "check that they are of one person" in reply["warning"]
    assert "check that they are of one person" in reply["doubts"][0]


def test_what_the_studys_checks_doubt_stands_beside_the_probability(model, patients, monkeypatch):
    doubt = Finding((), "the two scans look like different people", False)
    monkeypatch.setattr(pairing, "judge_identity", lambda *_, **__: doubt)
    files = {field: upload(path) for field, path in patients[0].files.items()}
    reply = in_process(model)("POST", "/predict", data=patients[0].data, files=files).json()
    assert "The two scans look like different people." in reply["warning"]


def test_dates_reach_the_screen_and_no_file(server, patients, tmp_path):
    files = dicom_pair(patients[0], tmp_path, PatientName="QUINTUS^ZEBEDEE^A", PatientBirthDate="")
    pages = post(server, patients[0], files=files, to="/result").json()
    assert all(day in pages["dated_page"] for day in ("2020-01-01", "2020-03-01"))
    assert "2020-0" not in pages["page"]
    assert "in 60 days" in pages["page"]


def test_the_page_names_the_centre(model, patients):
    signature = model.formula.signature
    lines = {"Leeds": ((0.0,) * len(signature.inputs), (1.0,) * len(signature.inputs))}
    centres = Centres(column="hospital", lines=lines)
    ask = in_process(with_formula(model, signature=signature.model_copy(update={"centres": centres})))
    files = {field: upload(path) for field, path in patients[0].files.items()}
    for typed, shown in (("leeds", "Leeds"), ("", "none of those in training")):
        page = ask("POST", "/page", data=patients[0].data | {"hospital": typed}, files=files).text
        assert f"<dt>Centre</dt><dd>{shown}</dd>" in page


def test_a_follow_up_dated_first_is_mended_with_the_pages_dates(server, patients, tmp_path):
    files = dicom_pair(patients[0], tmp_path, StudyDate="20190101")
    assert "under “Baseline date” and “Follow-up date”" in problems(post(server, patients[0], files=files))
    dates = {"baseline_date": "2020-01-01", "followup_date": "2020-02-20"}
    assert "in 50 days" in post(server, patients[0], data=dates, files=files, to="/page").text
    assert "Only one visit" in problems(post(server, patients[0], data={"baseline_date": "2020-01-01"}))


def test_a_scan_without_its_voxel_size_is_mended_with_the_pages_box(server, patients, tmp_path):
    files = {}
    for field in ("followup_image", "followup_mask"):
        volume = sitk.ReadImage(str(patients[0].files[field]))
        volume.SetSpacing((1, 1, 1))
        sitk.WriteImage(volume, str(tmp_path / "file.nii"))
        files[field] = upload(tmp_path / "file.nii")
    assert "tick “A scan really has voxels of 1 mm”" in problems(post(server, patients[0], files=files))
    assert post(server, patients[0], data={"spacing_checked": "yes"}, files=files).is_success


def test_one_of_two_phases_is_chosen_with_the_pages_field(server, patients, tmp_path):
    image, series = (
        sitk.GetArrayFromImage(sitk.ReadImage(patients[0].files["followup_image"])),
        uid.generate_uid(),
    )
    for number in (1, 2):
        header = {"SeriesInstanceUID": series, "AcquisitionNumber": number}
        slices = ct_slices(image + 40 * (2 - number), spacing=(1.5, 1.5, 1.5), origin=(0, 0, 0), **header)
        save_series(slices, tmp_path / "ct", prefix=f"A{number}")
    files = {"followup_image": zipped(tmp_path / "ct")}
    assert "in the visit’s “acquisition”" in problems(post(server, patients[0], files=files))
    reply = post(server, patients[0], data={"followup_acquisition": "2"}, files=files).json()
    assert reply["probability"] == pytest.approx(patients[0].probability, abs=1e-9)


def test_a_scan_of_another_kind_is_refused_without_a_setting(server, patients, tmp_path):
    folder = as_dicom(patients[0].files["baseline_image"], tmp_path / "pet", Modality="PT")
    text = problems(post(server, patients[0], files={"baseline_image": zipped(folder)}))
    assert "pet.zip is not a CT scan" in text
    offset = sitk.Clamp(sitk.ReadImage(patients[0].files["baseline_image"]) + 1024, lowerBound=0)
    sitk.WriteImage(offset, str(tmp_path / "offset.nii"))
    text = problems(post(server, patients[0], files={"baseline_image": upload(tmp_path / "offset.nii")}))
    assert "Save a CT in HU, with its rescale intercept applied. The model was trained on CT" in text
    assert text.endswith("needs a model that was trained on that kind.") and "check_hu" not in text


@pytest.mark.parametrize(
    ("lesions", "expected"),
    [
        ("2", "Give a JSON list"),
        ('[{"baseline": "1", "nod": true}]', "(nod)"),
        ('[{"baseline": "9"}]', "has no lesion '9', only 1, 2"),
        (
            '[{"baseline": "1", "followup": "2"}, {"baseline": "2", "followup": "2"}]',
            "is given to two lesions",
        ),
        (
            '[{"baseline": "1", "role": "ignored"}, {"baseline": "2", "role": "ignored"}]',
            "No lesion is a target",
        ),
    ],
)
def test_a_wrong_list_of_lesions_is_refused(server, patients, lesions, expected):
    assert expected in problems(post(server, patients[0], data={"lesion_list": lesions}))
