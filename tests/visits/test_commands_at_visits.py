"""Several follow-ups, further features and laboratory values, from files to results and new scores."""

import json
import runpy
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scan_studies import PATIENTS, balls, write_image, write_scan_study
from sklearn.metrics import roc_auc_score
from studies import save_blank, write_feature_study
from visit_studies import SETTINGS, lab_table, visit_tables

import deltarad
from deltarad.execution import scan_reading
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study

pytestmark = pytest.mark.usefixtures("undrawn")
TWO = {"visits": {"followup": ["T1", "T2"]}}


def write_tables(folder, seed):
    people, features = visit_tables(80, seed=seed, planted=2)
    rises = (features.timepoint != "T0") * (features.patient.str[1:].astype(int) % 2)
    labs = lab_table(features, np.exp(rises + np.random.default_rng(seed).normal(0, 0.7, len(features))))
    write_feature_study(folder, people, features)
    labs.to_csv(folder / "labs.csv", index=False)
    return people, features, labs


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    write_tables(folder, 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deltarad.results.report_files.save_figure", save_blank)
        return deltarad.run(folder, folder / "results", settings=SETTINGS, jobs=1)


def test_the_results_have_every_followup(trained):
    folder = trained.report.parent
    stored = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    assert list(stored["by_visit"]) == stored["settings"]["visits"]["followup"] == ["T1", "T2", "T3"]
    assert (
        stored["by_visit"]["T3"]["cross_validated"] == stored["models"][stored["headline"]]["cross_validated"]
    )
    table = pd.read_csv(folder / "tables" / "visits.csv")
    assert table["Follow-up"].tolist() == ["T1", "T2", "T3"] and "Size change" in table
    model = deltarad.load_model(folder / "model.json")
    assert model == trained.model and [one.visit for one in model.by_visit] == ["T1", "T2", "T3"]
    assert deltarad.load_model(folder / "models" / "followup-2.json").earlier == model.earlier[:1]
    assert "texture (since last visit)" in pd.read_csv(folder / "deltas.csv")
    assert len(set(model.card.input_titles)) == len(model.card.input_titles) > 0


def test_scoring_the_training_study_gives_the_saved_models_probabilities(trained, tmp_path):
    scored = deltarad.predict(trained.model, trained.report.parents[1], tmp_path, jobs=1).predictions
    own = trained.predictions[trained.predictions.model == trained.results.headline]
    np.testing.assert_allclose(scored.probability, own.saved_model_probability, atol=1e-12)


def test_each_new_patient_is_scored_at_the_last_visit_that_they_have_reached(trained, tmp_path):
    people, features, labs = write_tables(tmp_path / "new", 1)
    last = features.patient.str[1:].astype(int).floordiv(2).mod(4)
    seen = features[features.timepoint.str[1].astype(int) <= last]
    seen = seen[~((seen.patient == "P006") & (seen.timepoint == "T1"))]
    seen.loc[(seen.patient == "P014") & (seen.timepoint == "T3"), "state"] = "not evaluated"
    seen.loc[(seen.patient == "P015") & (seen.timepoint == "T2"), "diameter"] = -1
    write_feature_study(tmp_path / "new", people, seen)
    labs[labs.patient != "P022"].to_csv(tmp_path / "new" / "labs.csv", index=False)
    found = deltarad.predict(trained.model, tmp_path / "new", tmp_path / "out", jobs=1)
    rows = found.predictions.set_index("patient")
    assert (
        rows.visit[:8].tolist() == ["", "", "T1", "T1", "T2", "T2", "T3", "T3"] and rows.visit["P014"] == "T2"
    )
    assert "no follow-up visit" in rows.note["P000"] and "diameter is negative" in rows.note["P015"]
    assert "CEA is not given" in rows.note["P022"]
    assert "Scored at" in found.pages["P002"].read_text(encoding="utf-8")
    for count in (1, 2):
        own = deltarad.load_model(trained.report.parent / "models" / f"followup-{count}.json")
        # With all their later visits and values at hand, an earlier model gives the same scores.
        alone = own.predict(features, people, labs=labs).set_index("patient").probability
        mine = rows[rows.visit == f"T{count}"]
        assert mine.probability.tolist() == alone[mine.index].tolist()
        validated = found.validation.by_visit[f"T{count}"]
        if count == 1:
            ids = sorted(set(seen.patient[seen.timepoint == "T1"]) - {"P022"})
            expected = roc_auc_score(people.set_index("patient").outcome[ids], alone[ids])
            assert (validated.patients, validated.models[0].external.auc) == (
                len(ids),
                pytest.approx(expected),
            )
    direct = trained.model.predict(seen, people, labs=labs[labs.patient != "P022"]).set_index("patient")
    pd.testing.assert_frame_equal(direct[["probability", "visit"]], rows[["probability", "visit"]])


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """With a second follow-up, and a deep feature that tells the outcome there."""
    folder, random = write_scan_study(tmp_path_factory.mktemp("scans")), np.random.default_rng(1)
    table, rows = pd.read_csv(folder / "scans.csv", dtype=str), []
    for patient in PATIENTS:
        mask = balls(*np.array([9, 6 * (patient != "000")]) * random.uniform(0.7, 1.2))
        paths = {kind: f"{patient}T2{kind}.nii.gz" for kind in ("image", "mask")}
        write_image(
            folder / paths["image"],
            (np.where(mask, 30, -800) + random.normal(0, 30, mask.shape)).astype(np.int16),
        )
        write_image(folder / paths["mask"], mask)
        rows.append({"patient": patient, "timepoint": "T2", **paths})
    table = pd.concat([table, pd.DataFrame(rows)])
    table.to_csv(folder / "scans.csv", index=False)
    deep = table.dropna(subset="image")[["patient", "timepoint"]].merge(
        pd.DataFrame({"lesion": [1, 2]}), how="cross"
    )
    deep["deep"] = random.normal(size=len(deep)) + 3 * (deep.timepoint == "T2") * (
        deep.patient.astype(int) % 2
    )
    deep.to_csv(folder / "features.csv", index=False)
    return folder


def test_each_scan_is_read_once_and_joined_by_the_teams_own_features(scans, monkeypatch):
    reads, attempt = Counter(), scan_reading.attempt

    def counted(read, request):
        reads[read.func.__name__, request.image] += 1
        return attempt(read, request)

    monkeypatch.setattr(scan_reading, "attempt", counted)
    study = load_study(open_study(scans, TWO), cache=False)
    table = study.sound_cohort().lesions
    assert set(reads.values()) == {1} and Counter(name for name, _ in reads)["extract_scan"] == 77
    deep = (
        pd.read_csv(scans / "features.csv", dtype={"patient": str})
        .set_index(["patient", "timepoint", "lesion"])
        .deep
    )
    (column,), first = table.positions(["deep"]), table.first_lesions[3]
    found = [table.values[0, first, column], table.previous[first, column], table.values[1, first, column]]
    assert found == pytest.approx([deep["003", visit, 1] for visit in ("T0", "T1", "T2")])
    names = {one.patient: sorted(lesion.name for lesion in one.lesions) for one in study.review}
    assert names["001"] == ["1 at T1", "1 at T2", "2 at T1", "2 at T2"] and names["025"] == [
        "1 at T2",
        "2 at T2",
    ]


def test_a_study_of_scans_and_further_features_is_run_and_scored(scans, tmp_path):
    finished = deltarad.run(scans, tmp_path / "out", settings=TWO, jobs=1)
    assert "deep" in finished.model.formula.features
    lesions = pd.read_csv(tmp_path / "out" / "lesions.csv")
    assert set(lesions.timepoint) == {"T0", "T1", "T2"} and lesions.deep.notna().sum() == 152
    scored = deltarad.predict(finished.model, scans, tmp_path / "scored", jobs=1).predictions
    own = finished.predictions[finished.predictions.model == finished.results.headline]
    np.testing.assert_allclose(scored.probability, own.saved_model_probability, atol=1e-12)
    lacking = shutil.copytree(scans, tmp_path / "lacking", ignore=shutil.ignore_patterns("features.csv"))
    with pytest.raises(deltarad.InputError, match=r"features\.csv beside scans\.csv"):
        deltarad.predict(finished.model, lacking, tmp_path / "refused", jobs=1)


def test_the_faults_of_every_followup_are_found_before_any_feature_is_extracted(scans, tmp_path, caplog):
    study = shutil.copytree(scans, tmp_path / "study")
    write_image(study / "004T1mask.nii.gz", balls(9))
    write_image(study / "005T2mask.nii.gz", balls(9))
    for kind in ("image", "mask"):
        shutil.copy(study / f"006T1{kind}.nii.gz", study / f"006T2{kind}.nii.gz")
    deep = pd.read_csv(study / "features.csv", dtype=str)
    deep = deep[~deep.patient.isin(["004", "005"])]
    deep.loc[deep.index[-1], "lesion"] = "7"
    deep.to_csv(study / "features.csv", index=False)
    with caplog.at_level("INFO", "deltarad"):
        errors = load_study(open_study(study, TWO), cache=False).problems.errors
    assert {(one.patient, one.code, one.message[:5]) for one in errors} == {
        ("004", "lesion-missing", "At T1"),
        ("005", "lesion-missing", "At T2"),
        ("006", "copied", "At T2"),
        ("025", "unknown-lesion", "At T2"),
    }
    assert "Checking the voxels" in caplog.text and "Extracting features" not in caplog.text


def test_ispy2_runs_as_one_study_of_four_visits(reference_data, tmp_path):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "ispy2_study.py")
    example["lay_out"](reference_data / "tables", tmp_path / "ispy2")
    results = deltarad.run(
        tmp_path / "ispy2", tmp_path / "out", settings={"validation": {"repeats": 1}}, jobs=1
    ).results
    assert [(name, one.patients) for name, one in results.by_visit.items()] == [
        ("T1", 384),
        ("T2", 384),
        ("T3", 384),
    ]
    assert all(
        one.cross_validated.auc > one.comparators["size"].cross_validated.auc > 0.65
        for one in results.by_visit.values()
    )
    deltas = pd.read_csv(tmp_path / "out" / "deltas.csv").query("approach == 'TL'").set_index("patient")
    published = pd.read_csv(reference_data / "tables" / "ispy2_wide.csv.gz").set_index("id").loc[deltas.index]
    np.testing.assert_allclose(100 * deltas.FTV, published.FTV_pch_T0_T3, atol=1e-8)
    since = (100 + published.FTV_pch_T0_T3) / (100 + published.FTV_pch_T0_T2) - 1
    np.testing.assert_allclose(
        deltas["FTV (since last visit)"], since.replace(np.inf, np.nan), rtol=1e-6, atol=1e-8
    )
