"""`predict`, on small synthetic studies."""

import html
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import model_schema
import numpy as np
import pandas as pd
import pytest
import SimpleITK
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score
from studies import QUICK, TWO_VISITS, two_visit_tables, wide_table, write_feature_study
from typer.testing import CliRunner

import deltarad
from deltarad import InputError
from deltarad.cli.commands import app
from deltarad.cohort.outcome import Survival
from deltarad.evaluation.statistics.decision_curves import net_benefit
from deltarad.evaluation.statistics.horizon import risk_by_horizon
from deltarad.evaluation.validation import validate
from deltarad.execution.cache import CACHE_FOLDER
from deltarad.execution.workers import InThisProcess
from deltarad.features import scan, selection
from deltarad.features.catalogue import catalogue
from deltarad.modelling.explanation import explain
from deltarad.modelling.nomogram import build_nomogram
from deltarad.modelling.regression.cox import covariance_at_horizon
from deltarad.modelling.regression.fitting import Block
from deltarad.modelling.regression.logistic import fit_logistic
from deltarad.modelling.scoring import requirements_of, scoring_settings
from deltarad.modelling.terms import RadscoreTerm
from deltarad.report.figures.nomogram import draw_nomogram
from deltarad.report.figures.nomogram_layout import lay_out
from deltarad.results.model_files import prediction_frame, stored_models
from deltarad.settings.loading import load_settings
from deltarad.study.folder import WIDE, StudyFiles, open_study
from deltarad.study.loading import load_study

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1"
HEADLINE = "delta-TL-combined"
FAST = {"validation": {"repeats": 1, "folds": 3}, "signature": {"mrmr_features": 8, "folds": 3}}


def fitted(cohort, settings):
    """The models of a run and their scores from `predictions.csv`, without drawing its report."""
    trials, results = validate(cohort, settings, InThisProcess())
    rows = prediction_frame(cohort, trials).set_index(["model", "patient"]).sort_index()
    rows = rows.assign(radscore=rows.saved_model_radscore, probability=rows.saved_model_probability)
    return stored_models(cohort, trials, results), rows


def trained(study, settings, preset=None):
    loaded = load_study(
        open_study(study, settings | FAST, preset),
    )
    return fitted(loaded.sound_cohort(), loaded.settings)


def scorable(features, people, model):
    files = StudyFiles(scoring_settings(model, None), {"features": features, "patients": people})
    return load_study(files, requirements_of(model, "none")).scorable


def scores(model, study, output):
    found = deltarad.predict(model, study, output, jobs=1)
    return found, found.predictions.set_index("patient")


def text_of(page):
    body = re.sub(r"<(style|svg).*?</\1>", "", page.read_text(encoding="utf-8"), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", body)).split())


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """Two balls in each of 24 patients. Those of the odd patients grow."""
    folder, random, rows = tmp_path_factory.mktemp("scans"), np.random.default_rng(0), []
    z, y, x = np.indices((12, 18, 50)) * np.array([2, 1.5, 1.5])[:, None, None, None]
    for number in range(24):
        radii = np.array([8, 6]) * random.uniform(0.9, 1.1)
        later = radii * random.normal(1.15 if number % 2 else 0.8, 0.12) * [1, number != 0]
        for visit, own in (("T0", radii), ("T1", later)):
            mask = sum(
                (n + 1) * ((z - 12) ** 2 + (y - 13) ** 2 + (x - 15 - 45 * n) ** 2 < r**2)
                for n, r in enumerate(own)
            ).astype(np.uint8)
            voxels = (np.where(mask, 30, -800) + random.normal(0, 30, mask.shape)).astype(np.int16)
            paths = {kind: str(folder / f"{number}{visit}{kind}.nrrd") for kind in ("image", "mask")}
            for path, array in zip(paths.values(), (voxels, mask), strict=True):
                image = SimpleITK.GetImageFromArray(array)
                image.SetSpacing((1.5, 1.5, 2))
                SimpleITK.WriteImage(image, path)
            rows.append({"patient": f"{number:03}", "timepoint": visit, **paths})
    rows.append({"patient": "000", "timepoint": "T1", "lesion": "2", "state": "vanished"})
    people = pd.DataFrame({"patient": [f"{n:03}" for n in range(24)], "outcome": np.arange(24) % 2})

    def write(target, patients=None, table=None):
        table = pd.DataFrame(rows) if table is None else table
        target.mkdir(exist_ok=True)
        table[table.patient.isin(patients or people.patient)].to_csv(target / "scans.csv", index=False)
        own = people if patients is None else people[people.patient.isin(patients)].assign(outcome="")
        own.to_csv(target / "patients.csv", index=False)
        return target

    write(folder)
    return write, cache(lambda preset: trained(folder, QUICK, preset)), pd.DataFrame(rows)


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    people, table = two_visit_tables(120)
    people["age"] += 9 * people.outcome
    table["bulk"] *= np.random.default_rng(0).lognormal(0, 0.2, len(table))
    return (
        people,
        table,
        *trained(write_feature_study(tmp_path_factory.mktemp("features"), people, table), TWO_VISITS),
    )


def unlabelled(folder, people, table):
    return write_feature_study(
        folder, people.drop(columns="outcome"), table[table.patient.isin(people.patient)]
    )


@pytest.mark.parametrize("preset", ["standard", "paper"])
def test_scans_give_the_studys_own_probabilities_alone_or_together(scans, tmp_path, preset):
    write, train, _ = scans
    models, rows = train(preset)
    for name in ("delta-TL-signature", "followup-LL-signature", "baseline-TL-signature", "size"):
        expected = rows.loc[name].query("set == 'test' or patient == '000'")
        models[name].save(tmp_path / "model.json")
        for ids in (list(expected.index), [expected.index[-1]]):
            study = write(tmp_path / "new", ids)
            (study / "study.toml").write_text("[extraction]\nspacing_mm = 3\ngrey_levels = 8\n")
            found = scores(tmp_path / "model.json", study, tmp_path / "out")[1]
            for column in ("radscore", "probability"):
                np.testing.assert_allclose(found[column], expected[column][ids], rtol=0, atol=1e-9)
    assert models["delta-TL-signature"].formula.feature_inputs
    assert [path.stem for path in tmp_path.glob("out/patients/*")] == ids


def test_only_what_the_model_needs_is_computed(scans, tmp_path, monkeypatch):
    write, train, _ = scans
    models, asked, extract = train("standard")[0], [], scan.extract_scan

    def watched(request, settings, **options):
        if isinstance(request.image, Path):
            asked.append(len(catalogue(settings)))
        return extract(request, settings, **options)

    monkeypatch.setattr(scan, "extract_scan", watched)
    scores(models["delta-TL-sparse"], write(tmp_path / "new", ["001"]), tmp_path / "out")
    assert len(asked) == 2 and asked[0] < len(catalogue(models["size"].extraction))
    asked.clear()
    scores(models["baseline-TL-signature"], tmp_path / "new", tmp_path / "out")
    assert len(asked) == 1


def test_scoring_again_reads_no_scan(scans, tmp_path, monkeypatch):
    model, study = scans[1]("standard")[0]["size"], scans[0](tmp_path / "new", ["001", "002"])
    first = deltarad.predict(model, study, tmp_path / "out", jobs=1, cache=False).predictions
    assert not (study / CACHE_FOLDER).exists()
    scores(model, study, tmp_path / "out")
    monkeypatch.setattr("deltarad.features.selection.open_request", lambda *_: pytest.fail("a scan was read"))
    pd.testing.assert_frame_equal(
        scores(model, study, tmp_path / "out")[0].predictions, first, check_exact=True
    )


def test_each_mask_is_read_once_and_the_cache_then_serves_each_step(scans, tmp_path, monkeypatch):
    model, study = scans[1]("standard")[0]["size"], scans[0](tmp_path / "new", ["001", "002"])
    opened, open_request = [], selection.open_request
    scores(model, study, tmp_path / "out")
    shutil.rmtree(study / CACHE_FOLDER)
    monkeypatch.setattr(selection, "open_request", lambda *one: opened.append(one[0]) or open_request(*one))
    scores(model, study, tmp_path / "out")
    assert len(opened) == len(set(opened)) == 4
    assert len(list((study / CACHE_FOLDER).iterdir())) == 8


def test_workers_write_the_same_pages(scans, tmp_path, monkeypatch):
    model, study = scans[1]("standard")[0]["size"], scans[0](tmp_path / "new", ["001", "002"])
    here = scores(model, study, tmp_path / "here")[0].pages
    monkeypatch.setattr("deltarad.commands.predict.steps.PAGES_WORTH_WORKERS", 1)
    there = deltarad.predict(model, study, tmp_path / "there", jobs=2).pages
    assert [page.read_bytes() for page in there.values()] == [page.read_bytes() for page in here.values()]


def test_the_reader_who_counts_is_trainings_whoever_else_is_scored(tmp_path):
    people, table = two_visit_tables(60)
    # Zoe read everyone in training, and Ann and Bo a few.
    others = table.copy()
    others.loc[others.timepoint == "T1", ["diameter", "volume"]] *= 1.1
    readings = {"Zoe": table, "Ann": others[others.patient < "020"], "Bo": table[table.patient < "020"]}
    rows = pd.concat([own.assign(reader=name) for name, own in readings.items()])
    models, expected = trained(write_feature_study(tmp_path / "study", people, rows), TWO_VISITS)
    without_zoe = rows[rows.reader != "Zoe"]

    def probability(own, busiest):
        crowd = table[table.patient > "040"].assign(reader=busiest)
        batch = pd.concat([own[own.patient == "001"], crowd])
        study = unlabelled(tmp_path / "new", people[people.patient.isin(batch.patient)], batch)
        found = scores(models["size"], study, tmp_path / "out")[1].probability["001"]
        assert models["size"].predict(batch).set_index("patient").probability["001"] == pytest.approx(found)
        return found

    assert probability(rows, "Ann") == pytest.approx(expected.probability["size", "001"])
    assert probability(without_zoe, "Ann") == probability(without_zoe, "Bo") != probability(rows, "Ann")


def test_a_bad_scan_refuses_only_its_patient(scans, tmp_path):
    write, train, table = scans
    (models, rows), table = train("standard"), table.copy()
    (tmp_path / "broken.nrrd").write_text("no mask")
    table.loc[2, "mask"], table.loc[4, "state"], table.loc[7, "timepoint"] = (
        str(tmp_path / "broken.nrrd"),
        "gone",
        "T2",
    )
    study = write(tmp_path / "new", [f"00{n}" for n in range(6)], table.drop(index=[8, 48]))
    found, table = scores(models["delta-TL-signature"], study, tmp_path / "out")
    reasons = [
        "lesion 2 is not at follow-up",
        "The mask is not a readable image",
        "state 'gone'",
        "no follow-up visit",
        "no baseline visit",
    ]
    for patient, reason in zip(table.index[:5], reasons, strict=True):
        assert reason in table.note[patient] and f"patient {patient}" in table.note[patient]
        assert np.isnan(table.probability[patient]) and reason in text_of(found.pages[patient])
    assert "broken.nrrd" in found.refused["001"][0] and "broken" not in table.note["001"]
    assert table.probability["005"] == pytest.approx(rows.probability["delta-TL-signature", "005"], abs=1e-9)


def test_threads_each_get_their_own_patient(scans, tmp_path):
    write, train, _ = scans
    (models, rows), ids = train("standard"), [f"00{n}" for n in range(10)]

    def score(patient):
        study = write(tmp_path / patient, [patient])
        return scores(models["delta-TL-signature"], study, study / "out")[1].probability[patient]

    with ThreadPoolExecutor(10) as pool:
        found = list(pool.map(score, ids))
    np.testing.assert_allclose(found, rows.probability["delta-TL-signature"][ids], rtol=0, atol=1e-9)


def test_the_page_shows_the_lesions_and_their_response(scans, tmp_path):
    write, train, table = scans
    table = table.assign(organ=np.where(table.patient == "002", "lymph node", ""))
    study = write(tmp_path / "new", ["000", "002"], table)
    found, rows = scores(train("standard")[0]["delta-TL-signature"], study, tmp_path / "out")
    lesions = deltarad.extract(study, jobs=1).set_index(["patient", "timepoint"]).sort_index()
    for patient, axis in (("000", "long_axis_mm"), ("002", "short_axis_mm")):
        before, after = (lesions[axis][patient, visit].round(1).sum() for visit in ("T0", "T1"))
        assert f"diameters {before:.1f} → {after:.1f} mm" in text_of(found.pages[patient])
    page = text_of(found.pages["000"])
    assert rows.target_response["000"] == "PR"
    assert all(
        words in page for words in ("partial response", "vanished", "Research use only", "cross-validation")
    )
    assert found.pages["000"].read_text(encoding="utf-8").count("data:image/jpeg") == 3


def test_every_model_of_a_feature_study_gives_its_own_probabilities(features, tmp_path):
    people, table, models, rows = features
    study = unlabelled(tmp_path / "new", people[:12], table)
    for name, model in models.items():
        found = scores(model, study, tmp_path / "out")[1]
        expected = rows.probability[name].reindex(found.index).dropna()
        np.testing.assert_allclose(found.probability[expected.index], expected, rtol=0, atol=1e-9)
        scored = found.dropna(subset="probability")
        assert ((scored.low < scored.probability) & (scored.probability < scored.high)).all()


def test_visits_go_by_the_models_names_or_by_the_plain_words(features, tmp_path):
    people, table, models, rows = features
    model = models[HEADLINE]
    visits = model.layout.visits.model_copy(update={"followup": "T3"})
    model = model.model_copy(update={"layout": model.layout.model_copy(update={"visits": visits})})
    names = {"000": "T3", "001": "Follow-up", "002": "T1"}
    table = table.assign(timepoint=table.timepoint.where(table.timepoint == "T0", table.patient.map(names)))
    for batch in (people[:1], people[1:2], people[2:3], people[1:3], people[:3]):
        found = scores(model, unlabelled(tmp_path / "new", batch, table), tmp_path / "out")[1].probability
        np.testing.assert_allclose(found, rows.probability[HEADLINE][found.index].where(found.index != "002"))


def test_another_patients_rows_change_no_score(features, tmp_path):
    people, table, models, rows = features
    unnamed = table.assign(lesion=table.lesion.where(table.patient != "000"))
    found = scores(models["size"], unlabelled(tmp_path / "new", people[:2], unnamed), tmp_path / "out")[1]
    assert found.probability["000"] == pytest.approx(rows.probability["size", "000"])

    lacking = table.query("not (patient == '001' and timepoint == 'T1' and lesion == 'L1')")
    study = unlabelled(tmp_path / "new", people[:2], lacking)
    (study / "study.toml").write_text("visits.absent_means_vanished = true")
    (study / "assessments.csv").write_text("patient,date,lesion,diameter_mm\n000,03/04/2019,L0,20\n")
    assert list(scores(models["size"], study, tmp_path / "out")[0].refused) == ["001"]


def test_missing_and_unknown_factors_are_refused_by_name(features, tmp_path):
    people, table, models, rows = features
    people = people[:10].astype({"age": object}).assign(excluded="")
    people.loc[0, "age"], people.loc[1, "age"], people.loc[2, "stage"] = "", "old", "II"
    people.loc[3, "excluded"], people.loc[8, "stage"] = "withdrew", f" {people.stage[8].lower()}"
    study = unlabelled(tmp_path / "new", people, table.query("patient != '004'"))
    people.drop(index=5, columns="outcome").to_csv(study / "patients.csv", index=False)
    found = scores(models[HEADLINE], study, tmp_path / "out")[1]
    reasons = [
        "age is missing",
        "'old' is not a number",
        "stage = 'II'",
        "withdrew",
        "not in features.csv",
        "not in patients.csv",
    ]
    for patient, reason in [*zip(people.patient, reasons, strict=False), ("007", "no follow-up")]:
        assert reason in found.note[patient] and np.isnan(found.probability[patient])
    kept = ["006", "008", "009"]
    np.testing.assert_allclose(found.probability[kept], rows.probability[HEADLINE][kept], atol=1e-9)
    people.drop(columns="age").to_csv(study / "patients.csv", index=False)
    with pytest.raises(InputError, match=r"patients\.csv has no column 'age'"):
        scores(models[HEADLINE], study, tmp_path / "out")


def test_a_patient_far_outside_training_is_told_so_beside_the_number(features, tmp_path):
    people, table, models, _ = features
    people, table = people[:3].copy(), table.copy()
    people.loc[0, "age"] = 8
    table.loc[(table.patient == "001") & (table.timepoint == "T1"), ["diameter", "volume", "bulk"]] *= 30
    found, _ = scores(models[HEADLINE], unlabelled(tmp_path / "new", people, table), tmp_path / "out")
    written = pd.read_csv(tmp_path / "out" / "predictions.csv")
    assert "Age is 8" in written.warning[0] and "relative change" in written.warning[1]
    assert written.warning.isna().tolist() == [False, False, True] and written.probability.notna().all()
    assert written.warning[0] in text_of(found.pages["000"])


def test_a_complete_response_is_scored_and_explained(features, tmp_path):
    people, models = features[0], features[2]
    table = two_visit_tables(120, vanished=["002"])[1]
    found, rows = scores(models[HEADLINE], unlabelled(tmp_path / "new", people[2:3], table), tmp_path / "out")
    assert rows.note["002"].startswith("vanished; imputed: noise") and rows.predicted["002"] == "0"
    assert "No lesion is left, so features take" in text_of(found.pages["002"])


def test_any_id_stays_text_and_gets_a_file_of_its_own(features, tmp_path):
    people, table, models, _ = features
    ids = ["<b>x</b>&", "../../up", "=1+1", "a", "A", "CON", "患者" * 200, "x): y"]
    names = dict(zip(people.patient, ids, strict=False))
    people, table = (
        one.assign(patient=one.patient.map(names)).dropna(subset="patient") for one in (people, table)
    )
    found, rows = scores(models[HEADLINE], unlabelled(tmp_path / "new", people, table), tmp_path / "out")
    assert list(found.refused) == ["x): y"] and rows.probability.notna().sum() == 7
    assert len({path.name.lower() for path in (tmp_path / "out" / "patients").iterdir()}) == len(ids)
    assert all(f"Patient {one}" in text_of(found.pages[one]) for one in ids)
    assert "<b>" not in found.pages[ids[0]].read_text(encoding="utf-8") and found.pages["CON"].stem != "CON"
    assert "\n'=1+1," in (tmp_path / "out" / "predictions.csv").read_text(encoding="utf-8")


def test_the_interval_is_statsmodels(features, tmp_path):
    people, table, *_ = features
    forced = TWO_VISITS | {"clinical": {"forced": ["age", "stage"]}}
    models, rows = trained(write_feature_study(tmp_path / "study", people, table), forced)
    design = pd.DataFrame({"one": 1.0, "age": people.age, "stage": 1.0 * (people.stage == "IV")}).set_index(
        people.patient
    )
    train = rows.loc["clinical"]
    fit = sm.GLM(train.outcome, design.loc[train.index], sm.families.Binomial()).fit(tol=1e-12)
    found = scores(models["clinical"], unlabelled(tmp_path / "new", people[:9], table), tmp_path / "out")[1]
    np.testing.assert_allclose(found[["low", "high"]], fit.get_prediction(design[:9]).conf_int(), atol=1e-6)


def test_the_pushes_and_the_points_add_up_to_the_probability(features):
    people, table, models, rows = features
    model, train = models[HEADLINE], rows.loc[HEADLINE]
    lesions = scorable(table[table.patient.isin(train.index)], people, model)
    nomogram, scores = model.card.nomogram, logit(train.probability)
    for score, one in zip(scores, explain(model.formula, model.card, lesions), strict=True):
        assert sum(term.push for term in one.terms) == pytest.approx(score - scores.mean())
        assert sum(feature.push for feature in one.features) == pytest.approx(one.terms[0].push)
        total = sum(term.points for term in one.terms)
        assert nomogram.log_odds_at_zero_points + total / nomogram.points_per_log_odds == pytest.approx(score)


def read_with_a_ruler(axes, values):
    """`axes` has each printed label's place in mm. The ruler is read to half a millimetre."""

    def scale(axis):
        return np.array(sorted((float(label.replace("−", "-")), place) for label, place in axis.items())).T

    def number_at(place, axis):
        return np.interp(round(2 * place) / 2, *scale(axis)[::-1])

    points, *terms, total, risk = axes
    places = [
        {label.lower(): at for label, at in axis.items()}[value.lower()]
        if isinstance(value, str)
        else straight(value, *scale(axis))
        for axis, value in zip(terms, values, strict=True)
    ]
    return number_at(np.interp(sum(number_at(place, points) for place in places), *scale(total)), risk)


def straight(value, numbers, places):
    return np.polyval(np.polyfit(numbers, places, 1), value)


def test_a_ruler_gets_the_probability_from_either_nomogram(features, tmp_path):
    people, table, models, rows = features
    model, expected = models[HEADLINE], rows.loc[HEADLINE].query("set == 'train'")
    found, _ = scores(model, unlabelled(tmp_path / "new", people[:1], table), tmp_path / "out")
    svg = ElementTree.fromstring(
        re.search(r'<svg id="nomogram".*?</svg>', found.pages["000"].read_text("utf-8"), re.S)[0]
    )
    on_page = [
        {text.text: float(text.get("x")) * 25.4 / 72 for text in axis.findall("text[@text-anchor='middle']")}
        for axis in svg.findall("g[@class='axis']")
    ]
    in_report = []
    for text in draw_nomogram(model.card.nomogram, model.card.term_titles, "event", "black").axes[0].texts:
        if text.get_horizontalalignment() == "left":
            in_report.append({})
        else:
            in_report[-1][text.get_text()] = 25.4 * text.get_position()[0]
    lesions = scorable(table[table.patient.isin(expected.index)], people, model)
    values = list(zip(*(column.tolist() for column in model.formula.term_values(lesions)), strict=True))
    for axes in (on_page, in_report):
        errors = [read_with_a_ruler(axes, own) for own in values] - expected.probability
        print(
            f"ruler: {len(errors)} patients, median {errors.abs().median():.4f}, most "
            f"{errors.abs().max():.4f}"
        )
        assert errors.abs().max() < 0.025
    marks = [float(mark.get("cx")) * 25.4 / 72 for mark in svg.findall("g/circle")]
    own = rows.loc[HEADLINE, "000"]
    ticks = np.array([(float(label.replace("−", "-")), at) for label, at in on_page[1].items()]).T
    assert marks[0] == pytest.approx(straight(own.radscore, *ticks), abs=0.05)
    risks = np.array([(logit(float(label)), at) for label, at in on_page[-1].items()]).T
    assert expit(straight(marks[-1], *risks[::-1])) == pytest.approx(own.probability, abs=1e-3)


def test_a_steep_models_probabilities_are_spread_out_for_the_ruler():
    """A Radscore from -40 to 40 would squeeze them all into an eighth of the axis."""
    nomogram = build_nomogram(0, [Block(RadscoreTerm(coefficient=1), np.array([[-40.0], [40]]))])
    rulers = lay_out(nomogram, ["Radscore"], "event", "black")[0]
    axes = [{text: 25.4 * place for place, text, _ in ruler.labels} for ruler in rulers]
    assert axes[-1]["0.99"] - axes[-1]["0.01"] > 90 and "0.5" in axes[-1]
    for radscore in np.linspace(-4, 4, 17):
        assert read_with_a_ruler(axes, [radscore]) == pytest.approx(expit(radscore), abs=0.05)


def test_outcomes_give_an_external_validation(features, tmp_path):
    models, (people, table) = features[2], two_visit_tables(60, seed=5)
    people["age"] += 25
    people = people.astype({"outcome": object})
    people.loc[0, "outcome"] = ""
    study = write_feature_study(tmp_path / "new", people, table)
    found, rows = scores(models[HEADLINE], study, tmp_path / "out")
    rows, validation = rows.dropna(subset="outcome").astype({"outcome": int}), found.validation
    assert (validation.patients, len(validation.left_out), validation.left_out[0].reason) == (
        53,
        7,
        "no outcome recorded",
    )
    own, *rivals = validation.models
    assert own.external.auc == pytest.approx(roc_auc_score(rows.outcome, rows.probability))
    assert own.calibration.brier == pytest.approx(brier_score_loss(rows.outcome, rows.probability))
    assert [rival.name for rival in rivals] == ["clinical", "size", "size-combined"]
    for rival in rivals:
        theirs = models[rival.name].predict(table, people).set_index("patient").probability[rows.index]
        assert own.external.auc - rival.lead.difference == pytest.approx(roc_auc_score(rows.outcome, theirs))
    page = text_of(found.report)
    assert f"expected the event in {rows.probability.mean():.0%}, against {rows.outcome.mean():.0%}" in page
    assert "differ much from the training set in: Age" in page
    assert all(words in page for words in ("Decision curves", "Size change", "Brier score"))
    assert json.loads((tmp_path / "out" / "validation.json").read_text("utf-8"))["patients"] == 53


def test_outcomes_too_few_to_validate_on_still_give_scores(features, tmp_path, caplog):
    people, table, models, _ = features
    for count in (2, 4):
        found, rows = scores(
            models[HEADLINE],
            write_feature_study(
                tmp_path / "new", people[:count], table[table.patient.isin(people.patient[:count])]
            ),
            tmp_path / "out",
        )
        assert found.report is None and rows.probability.notna().all()
    assert caplog.text.count("Not validated") == 2


def test_a_survival_ensemble_with_centres_scores_and_validates(tmp_path):
    table, random = wide_table(150, 5, effect=0), np.random.default_rng(1)
    table["months"] = random.exponential(10 * np.exp(-table.f0))
    table["outcome"], table["centre"] = random.random(150) < 0.8, random.choice(["A", "B"], 150)
    table.loc[table.centre == "B", "f0"] += 2
    chosen = FAST | {
        "survival": {"time": "months", "event": "outcome", "is_outcome": True, "horizon": 6},
        "clinical": {"centre": "centre"},
        "signature": {"learner": "ensemble"},
    }
    settings = load_settings(chosen).predicting_survival()
    models, rows = fitted(load_study(StudyFiles(settings, {WIDE: table})).sound_cohort(), settings)
    model = models["signature"]
    assert (
        model.formula.signature.centres and model.formula.signature.knots and model.formula.link == "cloglog"
    )
    table.loc[0, "centre"] = "C"
    table.to_csv(tmp_path / "new.csv", index=False)
    found, own = scores(model, tmp_path / "new.csv", tmp_path / "out")
    np.testing.assert_allclose(own.probability[1:], rows.probability["signature"][1:], rtol=0, atol=1e-9)
    assert "not harmonised" in own.note["000"] and "the event by 6 months" in text_of(found.pages["000"])
    assert found.validation.metric == "C-index" and found.validation.models[0].external.low > 0.5
    assert found.validation.observed.low < found.validation.expected < found.validation.observed.high
    assert set(own.predicted) == {"the event by 6 months", "not the event by 6 months"}
    assert "Kaplan–Meier" in text_of(found.report)


def test_the_interval_of_a_cox_model_is_rs():
    """The figures are R's `predict(coxph(..., ties = "breslow"), type = "expected")` at x = 2, time 8."""
    x = np.array([3, 1, 2, 4, 0, 2, 1, 3, 0, 1, 2, 0], dtype=float)
    survival = Survival(np.arange(1.0, 13), np.arange(12) % 4 != 2, 8)
    fit, new = fit_logistic(np.column_stack([np.ones(12), x]), survival), np.array([1, 2])
    covariance = covariance_at_horizon(x[:, None], fit.design @ fit.coefficients, survival)
    hazard = np.exp(new @ fit.coefficients)
    assert (hazard, hazard * np.sqrt(new @ covariance @ new)) == pytest.approx(
        (0.88779764, 0.38757668), rel=1e-5
    )


def test_without_censoring_the_horizons_figures_are_the_binary_ones():
    random = np.random.default_rng(0)
    survival, risk = Survival(random.exponential(size=40), np.ones(40, dtype=bool), 0.7), random.random(40)
    assert risk_by_horizon(survival).value == pytest.approx((survival.time <= 0.7).mean())
    assert net_benefit(survival, risk) == pytest.approx(net_benefit(survival.time <= 0.7, risk))


def test_assessments_give_the_outcome_and_explain_a_missing_lesion(tmp_path, undrawn):
    people, table = two_visit_tables(50)
    table = table.query("not (patient == '001' and timepoint == 'T1' and lesion == 'L1')")
    visits = [
        {"patient": patient, "date": date, "lesion": f"L{lesion}", "role": "target", "diameter_mm": size}
        for number, (patient, grows) in enumerate(zip(people.patient, people.outcome, strict=True))
        for date, size in [
            ("2020-01-01", 30),
            ("2020-02-20", 20 + 9 * (number % 3)),
            ("2020-05-01", 30 + 40 * grows - 15),
            ("2020-07-01", 15 + 70 * grows),
        ]
        for lesion in range(1 + number % 3)
    ]
    visits = pd.DataFrame(visits)
    visits.loc[
        (visits.patient == "001") & (visits.lesion == "L1") & (visits.date == "2020-02-20"), "diameter_mm"
    ] = 0
    study = write_feature_study(
        tmp_path / "study", people.drop(columns="outcome").assign(treatment_start="2020-01-02"), table
    )
    visits.to_csv(study / "assessments.csv", index=False)
    models, rows = trained(study, {"columns": TWO_VISITS["columns"]})
    found, own = scores(models["delta-TL-signature"], study, tmp_path / "out")
    expected = rows.loc["delta-TL-signature"]
    np.testing.assert_allclose(own.probability[expected.index], expected.probability, rtol=0, atol=1e-9)
    assert own.outcome.dropna().to_dict() == expected.outcome.to_dict() and "001" in expected.index
    assert "first-response" in [one.name for one in found.validation.models]


def test_a_model_without_a_card_scores_without_an_interval(tmp_path):
    shutil.copy(FORMAT_1 / "lesions.csv", tmp_path / "features.csv")
    expected = pd.read_csv(shutil.copy(FORMAT_1 / "patients.csv", tmp_path))
    found, rows = scores(FORMAT_1 / "model.json", tmp_path, tmp_path / "out")
    np.testing.assert_allclose(rows.probability, expected.probability, rtol=0, atol=1e-9)
    assert rows.low.isna().all() and "no interval" in text_of(found.pages["S001"])


def test_the_command_fails_only_if_nobody_is_scored(features, tmp_path):
    people, table, models, _ = features
    models[HEADLINE].save(tmp_path / "model.json")
    arguments = ["predict", str(tmp_path / "model.json"), str(tmp_path / "new"), "-j1", "-o"]
    unlabelled(tmp_path / "new", people[6:8], table)
    assert CliRunner().invoke(app, [*arguments, str(tmp_path / "out")]).output.endswith("predictions.csv\n")
    assert "holds a fitted model" in str(CliRunner().invoke(app, [*arguments, str(tmp_path)]).exception)
    unlabelled(tmp_path / "new", people[7:8], table)
    failure = CliRunner().invoke(app, [*arguments, str(tmp_path / "out")]).exception
    assert isinstance(failure, InputError) and "No patient could be scored" in str(failure)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda model: model.update(format=2), "from a later deltarad"),
        (lambda model: model["card"].update(novelty=1), "If a later deltarad wrote it"),
        (lambda model: model["card"]["covariance"].pop(), "must be square"),
        (lambda model: model["card"]["covariance"][-1].clear(), "must be square"),
        (lambda model: model["formula"]["terms"].pop(), "other terms than the formula"),
        (lambda model: model["card"]["nomogram"]["axes"][0]["points"].pop(), "other terms than the formula"),
        (lambda model: model.pop("threshold"), "threshold: Field required"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(features, tmp_path, damage, words):
    stored = features[2][HEADLINE].model_dump(mode="json")
    damage(stored)
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=words):
        deltarad.predict(tmp_path / "model.json", tmp_path, tmp_path / "out")


def test_the_card_names_no_patient(features):
    people, _, models, _ = features
    assert not set(re.findall(r'"([^"]*)"', models[HEADLINE].model_dump_json())) & set(people.patient)


def test_the_published_schema_is_current():
    """If not, run `python tools/model_schema.py`."""
    assert json.loads(model_schema.PATH.read_text(encoding="utf-8")) == model_schema.schema()


def test_a_negative_size_refuses_its_patient(features, tmp_path):
    people, table, models, _ = features
    table = table.assign(
        diameter=table.diameter.mask((table.patient == "001") & (table.timepoint == "T1"), -999)
    )
    found = scores(models[HEADLINE], unlabelled(tmp_path / "new", people[:3], table), tmp_path / "out")[0]
    assert list(found.refused) == ["001"] and "diameter is negative" in found.refused["001"][0]


def test_follow_up_short_of_the_horizon_still_gives_a_c_index(tmp_path):
    table = wide_table(150, 5, effect=0)
    table["months"], table["outcome"] = np.random.default_rng(1).exponential(10 * np.exp(-table.f0)), 1
    survival = {"time": "months", "event": "outcome", "is_outcome": True, "horizon": 12}
    settings = load_settings(FAST | {"survival": survival}).predicting_survival()
    model = fitted(load_study(StudyFiles(settings, {WIDE: table})).sound_cohort(), settings)[0]["signature"]
    table.assign(outcome=1 * (table.months < 4), months=table.months.clip(upper=4)).to_csv(
        tmp_path / "new.csv", index=False
    )
    found = scores(model, tmp_path / "new.csv", tmp_path / "out")[0]
    assert found.validation.models[0].external.low > 0.5
    page = text_of(found.report)
    assert "Nobody was followed to the model’s horizon" in page and "Decision curves" not in page
