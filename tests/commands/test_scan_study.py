"""`run` and `extract` on a small study of image files."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import SimpleITK
from scan_studies import balls, write_image, write_scan_study
from studies import cohort_of

import deltarad
from deltarad import InputError
from deltarad.features import lesion
from deltarad.study.lesions.readers import reader_code

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_scan_study(tmp_path_factory.mktemp("study"))


@pytest.fixture
def study(original, tmp_path):
    return shutil.copytree(original, tmp_path / "患者 01")


@pytest.fixture(scope="module")
def finished(original, tmp_path_factory):
    return deltarad.run(original, tmp_path_factory.mktemp("results"), jobs=2)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_results_folder_keeps_the_contract(finished):
    folder = finished.report.parent
    results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    signatures = {
        f"{t}-{a}-{k}"
        for t in ("baseline", "followup", "delta")
        for a in ("LL", "TL")
        for k in ("signature", "combined")
    }
    assert set(results["models"]) == signatures | {"delta-TL-sparse", "clinical", "size", "size-combined"}
    assert (results["format"], results["headline"], results["without_followup"]) == (
        1,
        "delta-TL-combined",
        ["025"],
    )
    for name, model in results["models"].items():
        assert model["patients"] == (26 if name.startswith("baseline") else 25)
        assert all(
            model[part]["low"] <= model[part]["auc"] <= model[part]["high"]
            for part in ("train", "test", "cross_validated")
        )
    assert results["models"]["size"]["cross_validated"]["auc"] > 0.85
    assert (
        (folder / "predictions.csv").read_text().startswith("patient,model,set,radscore,probability,outcome,")
    )
    assert (folder / "model.json").read_text() == (folder / "models" / "delta-TL-combined.json").read_text()
    assert {path.stem for path in folder.glob("figures/*.pdf")} == {
        path.stem for path in folder.glob("figures/*.png")
    }
    assert finished.predictions.groupby("patient").set.nunique().max() == 1


def test_a_vanished_lesion_has_a_row_of_size_zero(finished):
    lesions = pd.read_csv(finished.report.parent / "lesions.csv", dtype={"patient": str})
    gone = lesions.query("patient == '000' and timepoint == 'T1' and lesion == 2").iloc[0]
    assert (gone.voxels, gone.long_axis_mm, gone.morph_volume) == (0, 0, 0)
    assert np.isnan([gone.mean_hu, gone.stat_mean]).all()


def test_every_saved_model_reproduces_its_predictions(finished, original):
    folder = finished.report.parent
    for name, expected in finished.predictions.groupby("model"):
        scored = deltarad.load_model(folder / "models" / f"{name}.json").predict(
            folder / "lesions.csv", original / "patients.csv"
        )
        scored = scored.set_index("patient").loc[expected.patient]
        np.testing.assert_allclose(
            scored[["radscore", "probability"]],
            expected[["saved_model_radscore", "saved_model_probability"]],
            atol=1e-12,
        )
    scored = finished.model.predict(folder / "lesions.csv", original / "patients.csv").set_index("patient")
    assert np.isnan(scored.probability["025"])
    assert "no follow-up" in scored.note["025"]


def test_extracted_features_serve_as_a_study_of_features(finished, study):
    features = deltarad.extract(study, jobs=1)
    written = pd.read_csv(finished.report.parent / "lesions.csv", dtype={"patient": str, "lesion": str})
    pd.testing.assert_frame_equal(features, written, check_dtype=False)
    features.to_csv(study / "features.csv", index=False)
    with pytest.raises(InputError, match="would also be extracted from the scans"):
        deltarad.run(study, study / "out")
    (study / "scans.csv").unlink()
    pd.testing.assert_frame_equal(
        deltarad.run(study, study / "out", jobs=1).predictions, finished.predictions
    )


def test_bad_input_is_all_reported_before_any_feature_is_computed(study, monkeypatch):
    monkeypatch.setattr("deltarad.features.scan.warm_up", lambda _: None)
    monkeypatch.setattr(lesion, "compute_features", lambda *_: pytest.fail("the long work was started"))
    (study / "001T0image.nii.gz").unlink()
    write_image(study / "002T0mask.nii.gz", balls(9, 6), origin=(900, 0, 0))
    write_image(study / "003T1mask.nii.gz", balls(9))
    write_image(study / "004T0mask.nii.gz", np.minimum(balls(9, 8), 1))
    write_image(study / "005T0mask.nii.gz", balls(0))
    cut_short = study / "010T1image.nii.gz"
    cut_short.write_bytes(cut_short.read_bytes()[:-500])
    edit(study / "scans.csv", "006T1image", "007T1image")
    edit(study / "scans.csv", "008T1mask.nii.gz", "")
    edit(study / "patients.csv", "009,", "9,")
    edit(study / "patients.csv", ",1,", ",0,")
    with pytest.raises(InputError) as refusal:
        deltarad.run(study, study / "out", jobs=1)
    for place, fault in [
        ("row 4 (patient 001)", "001T0image.nii.gz"),
        ("patient 002", "002T0mask.nii.gz"),
        ("patient 003", "lesion 2 is not at follow-up"),
        ("patient 004", "Give each lesion its own label"),
        ("patient 005", "is empty"),
        ("patient 007", "is the same scan as on scans.csv, row 15 (patient 006)"),
        ("patient 008", "no mask"),
        ("patient 009", "not in patients.csv. Is it '9'?"),
        ("patient 010", "is truncated"),
        ("patients.csv", "exactly two values, but has '0' (26)"),
    ]:
        assert any(place in problem and fault in problem for problem in refusal.value.problems), (
            place,
            fault,
        )
    assert not (study / "out").exists()


def test_a_copy_of_a_scan_under_another_patient_is_refused(study):
    shutil.copy(study / "001T0image.nii.gz", study / "002T0image.nii.gz")
    with pytest.raises(InputError, match=r"patient 002.*same scan as.*patient 001"):
        deltarad.run(study, study / "out", jobs=1)


def test_states_and_roles_survive_the_lesion_table(study):
    scans = pd.read_csv(study / "scans.csv", dtype=str)
    scans.loc[scans.state == "vanished", "state"] = "merged"
    own = scans.patient == "001"
    parts = [
        scans[own].assign(label="1", lesion="lung"),
        scans[own].assign(label="2", lesion="node", role="Non-target"),
    ]
    pd.concat([scans[~own], *parts]).to_csv(study / "scans.csv", index=False)
    features = deltarad.extract(study, jobs=1)
    assert features.query("state != ''")[["patient", "lesion", "state"]].to_numpy().tolist() == [
        ["000", "2", "merged"]
    ]
    cohort, _ = cohort_of(study / "patients.csv", features)
    assert cohort.lesions.lesion_counts[:3].tolist() == [2, 1, 2]


def test_a_state_does_not_hide_the_mask_on_its_row(study):
    edit(study / "scans.csv", "000T1mask.nii.gz,,", "000T1mask.nii.gz,2,vanished")
    with pytest.raises(InputError, match="the mask on this row outlines 1"):
        deltarad.run(study, study / "out", jobs=1)


def test_extract_keeps_vanished_lesions_of_later_visits(study):
    edit(study / "scans.csv", ",T1,", ",T2,")
    features = deltarad.extract(study, jobs=1).query("patient == '000' and timepoint == 'T2'")
    assert (features.voxels > 0).tolist() == [True, False]


def test_extract_takes_files_images_and_arrays_alike(original):
    paths = original / "001T0image.nii.gz", original / "001T0mask.nii.gz"
    images = [SimpleITK.ReadImage(path) for path in paths]
    from_files = deltarad.extract(*paths)
    assert (
        from_files.voxels.tolist() == np.bincount(SimpleITK.GetArrayFromImage(images[1]).ravel())[1:].tolist()
    )
    for other in (
        deltarad.extract(*images),
        deltarad.extract(*map(SimpleITK.GetArrayFromImage, images), spacing_mm=(1.5, 1.5, 2)),
    ):
        pd.testing.assert_frame_equal(other.iloc[:, 1:], from_files.iloc[:, 1:])
    assert deltarad.extract(*paths, labels=[2], preset="paper").shape == (1, 8 + 402)
    with pytest.raises(InputError, match="has no label 3, only 1, 2"):
        deltarad.extract(*paths, labels=[3])


def with_dates(study):
    scans = pd.read_csv(study / "scans.csv", dtype=str)
    scans["date"] = scans.timepoint.map({"T0": "2020-01-01", "T1": "2020-07-01"})
    scans.to_csv(study / "scans.csv", index=False)


def test_masks_alone_need_the_setting_and_are_never_called_irecist(study):
    with_dates(study)
    with pytest.raises(InputError, match="targets_only"):
        deltarad.response(study, study / "out", jobs=1)
    found = deltarad.response(study, study / "out", settings={"response": {"targets_only": True}}, jobs=1)
    sums = deltarad.extract(study, jobs=1).query("timepoint == 'T1'").groupby("patient").long_axis_mm.sum()
    np.testing.assert_allclose(found.visits.target_sum_mm, sums, atol=0.1)
    assert "iRECIST" not in re.sub('src=".*?"', "", found.report.read_text(encoding="utf-8"))


def test_the_table_rules_and_masks_fill_its_gaps(study):
    with_dates(study)
    drawn = deltarad.extract(study, jobs=1).set_index(["patient", "timepoint", "lesion"]).long_axis_mm
    rows = ["001,2020-01-02,1,target,50,", "001,2020-01-02,2,target,,", "001,2020-07-01,1,target,20,"]
    rows += ["002,2020-01-01,spine,non-target,,present", "002,2020-07-01,spine,non-target,,progression"]
    (study / "assessments.csv").write_text("\n".join(["patient,date,lesion,role,diameter_mm,state", *rows]))
    found = deltarad.response(study, study / "out", jobs=1)
    visits, labels = found.visits.set_index("patient"), found.labels.set_index("patient")
    assert visits.target_sum_mm["001"] == pytest.approx(20 + drawn["001", "T1", "2"], abs=0.05)
    assert (visits.irecist["001"], visits.irecist["002"]) == ("iPR", "iUPD")
    assert "lesion 1 is 50 mm, but" in found.report.read_text(encoding="utf-8")
    assert "masks alone" in labels.reason["003"]
    assert "set [response] targets_only = true" in found.report.read_text(encoding="utf-8")


def test_a_table_of_the_baseline_alone_does_not_make_masks_irecist(study):
    with_dates(study)
    (study / "assessments.csv").write_text("patient,date,lesion,diameter_mm\n001,2020-01-01,1,18\n")
    assert (
        "masks alone"
        in deltarad.response(study, study / "out", jobs=1).labels.set_index("patient").reason["001"]
    )


def test_a_lesion_in_two_masks_of_one_visit_is_a_fault(study):
    with_dates(study)
    scans = pd.read_csv(study / "scans.csv", dtype=str)
    pd.concat([scans, scans[3:4]]).to_csv(study / "scans.csv", index=False)
    with pytest.raises(InputError, match=r"patient 001.*already recorded at this visit"):
        deltarad.response(study, study / "out", settings={"response": {"targets_only": True}}, jobs=1)


def test_a_non_target_first_outlined_at_follow_up_is_not_new(study):
    with_dates(study)
    scans = pd.read_csv(study / "scans.csv", dtype=str).assign(label="1").dropna(subset="mask")
    extra = scans.query("patient == '002' and timepoint == 'T1'").assign(label="2", role="non-target")
    pd.concat([scans, extra]).to_csv(study / "scans.csv", index=False)
    found = deltarad.response(study, study / "out", settings={"response": {"targets_only": True}}, jobs=1)
    assert not found.visits.reason.str.contains("new lesion").any()


def test_filters_rings_readers_and_copies_flow_to_the_model_file(study):
    scans = pd.read_csv(study / "scans.csv", dtype=str).assign(reader="Ann")
    second = scans.query("timepoint == 'T0' and patient < '005'").assign(reader="Bo", mask="second.nii.gz")
    write_image(study / "second.nii.gz", balls(8, 5))
    pd.concat([second, scans]).to_csv(study / "scans.csv", index=False)
    extraction = {"families": "statistics", "rings_mm": [[0, 3]], "filters": [{"type": "log", "sigma_mm": 2}]}
    settings = {"extraction": extraction, "perturbation": {"copies": 2}}
    finished = deltarad.run(study, study / "out", settings=settings, jobs=1)
    lesions = pd.read_csv(study / "out" / "lesions.csv", dtype={"patient": str})
    own = lesions.query("patient == '001' and timepoint == 'T0' and lesion == 1")
    assert sorted(own.reader) == ["Ann", "Bo", "perturbed 1", "perturbed 2"]
    assert own["ring0to3mm_log-2mm_stat_mean"].nunique() == 4
    assert "ring0to3mm_log-2mm_stat_mean" in pd.read_csv(study / "out" / "deltas.csv")
    model = deltarad.load_model(study / "out" / "model.json")
    assert model.layout.visits.reader == reader_code("Ann") and '"ann"' not in model.model_dump_json().lower()
    again = deltarad.extract(study, settings={"extraction": model.extraction.model_dump()}, jobs=1)
    expected = finished.predictions.query("model == @model.name").set_index("patient").saved_model_probability
    for rows in (lesions, again, again.query("reader != 'Bo'")):
        scored = model.predict(rows, study / "patients.csv").set_index("patient").probability
        np.testing.assert_allclose(scored[expected.index], expected, atol=1e-12)
    with pytest.raises(InputError, match=r"no reading by 'Cy'.*Ann, Bo"):
        deltarad.check(study, settings={"visits": {"reader": "Cy"}}, jobs=1)


def test_a_second_reader_changes_nothing_that_the_chosen_one_says(study):
    with_dates(study)
    settings = {"response": {"targets_only": True}, "visits": {"reader": "Ann"}}
    scans = pd.read_csv(study / "scans.csv", dtype=str).assign(reader="Ann")
    scans.to_csv(study / "scans.csv", index=False)
    alone = deltarad.response(study, study / "alone", settings=settings, jobs=1)
    # Bo still sees the lesion that Ann calls vanished.
    second = scans.query("patient == '000'").dropna(subset="mask").assign(reader="Bo", mask="second.nii.gz")
    write_image(study / "second.nii.gz", balls(8, 5))
    pd.concat([second, scans]).to_csv(study / "scans.csv", index=False)
    both = deltarad.response(study, study / "both", settings=settings, jobs=1)
    pd.testing.assert_frame_equal(both.visits, alone.visits)

    settings["visits"]["reader"] = "An"
    with pytest.raises(InputError, match=r"no reading by 'An'.*Ann, Bo"):
        deltarad.response(study, study / "out", settings=settings, jobs=1)
    with pytest.raises(InputError, match=r"no reading by 'An'.*Ann, Bo"):
        deltarad.extract(study, settings=settings, jobs=1)
