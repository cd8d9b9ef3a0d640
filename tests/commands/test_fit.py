"""`fit`, its model file and its results folder."""

import json
import re
import shutil

import docx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from studies import QUICK, cohort_of, wide_table

import deltarad
from deltarad import InputError

HOSTILE = ["=1+1", "../x", "<b>$\\frac{$"]
SETTINGS = QUICK | {"clinical": {"factors": ["arm"], "subgroups": ["arm"]}, "report": {"title": "<script>"}}


def table():
    rows = wide_table(80).rename(columns={"f0": "<i>f0"})
    rows.loc[:2, "patient"] = HOSTILE
    rows["excluded"] = ["", "", "<img src=x>"] + [""] * 77
    rows["arm"] = np.where(np.random.default_rng(0).random(80) < 0.15 + 0.7 * rows.outcome, "=A1", HOSTILE[2])
    return rows


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return deltarad.fit(table(), tmp_path_factory.mktemp("results"), settings=SETTINGS, jobs=1)


def test_users_text_stays_text(finished):
    folder = finished.report.parent
    page = finished.report.read_text(encoding="utf-8")
    assert not re.search("<script>(?!.use strict)|<b>|<i>|<img src=x", page)
    assert "&lt;b&gt;" in page
    assert "&lt;i&gt;f0" in page
    for path in folder.rglob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).to_numpy().ravel()
        assert not [cell for cell in cells if str(cell).startswith(("=", "+", "@"))], path
    assert "'=1+1," in (folder / "predictions.csv").read_text()


def test_the_report_is_one_offline_file_that_opens_with_the_answer(finished):
    page, folder = finished.report.read_text(encoding="utf-8"), finished.report.parent
    assert not re.search(r'src="(?!data:)|href="(/|\w+:)', page)
    assert all((folder / link).is_file() for link in re.findall(r'href="(models/.*?)"', page))
    auc = finished.results.models["combined"].cross_validated
    assert (
        f"(AUC {auc.auc:.2f}, 95% CI {auc.low:.2f} to {auc.high:.2f})" in re.search("<h2>(.*?)</h2>", page)[1]
    )
    assert page.count("<img") == len(list(folder.glob("figures/*.png"))) == 12
    assert (
        page.count("<table")
        == len(docx.Document(folder / "tables" / "tables.docx").tables)
        == len(list(folder.glob("tables/*.csv")))
    )
    assert Image.open(folder / "figures" / "nomogram-combined.png").info["dpi"] == pytest.approx(
        (300, 300), abs=0.1
    )


def test_the_printed_formula_gives_the_radscore(finished):
    printed = pd.read_csv(finished.report.parent / "tables" / "features-sparse.csv", dtype=str).set_index(
        "Feature"
    )
    coefficients = printed.Coefficient.str.replace("−", "-").astype(float)
    expected = finished.predictions.query("model == 'sparse'").set_index("patient").saved_model_radscore
    rows = table().set_index("patient").assign(Intercept=1).loc[expected.index]
    np.testing.assert_allclose(rows[coefficients.index] @ coefficients, expected, atol=1e-5)


def test_a_loaded_model_scores_new_rows_alone_or_together(finished):
    model = deltarad.load_model(finished.report.parent / "model.json")
    expected = finished.predictions.query("model == 'combined'").set_index("patient").saved_model_probability
    rows = table().set_index("patient").loc[expected.index[::-1]]
    assert model.predict(rows).probability.tolist() == expected[::-1].tolist()
    assert model.predict(rows[:1].reset_index(drop=True)).probability.tolist() == [expected.iloc[-1]]
    assert not set(expected.index[2:]) & set(re.findall(r'"(.*?)"', model.model_dump_json()))


def test_a_factor_that_is_lacking_or_unknown_is_refused(finished):
    rows = table()[3:6].assign(arm=["never seen", None, " =a1"])
    found = finished.model.predict(rows)
    assert found.note.str.contains("arm").tolist() == found.probability.isna().tolist() == [True, True, False]
    with pytest.raises(InputError) as refusal:
        finished.model.predict(rows.drop(columns=["arm", "<i>f0"]))
    assert len(refusal.value.problems) == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "is not JSON"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "later deltarad"),
        (lambda text: text.replace('"threshold"', '"thresh"'), "not a whole model"),
        (lambda text: "[]", "not a whole model"),
    ],
)
def test_a_damaged_model_is_refused(finished, tmp_path, damage, message):
    (tmp_path / "model.json").write_text(damage((finished.report.parent / "model.json").read_text()))
    with pytest.raises(InputError, match=message):
        deltarad.load_model(tmp_path / "model.json")


def test_no_signature_is_a_result_and_a_rerun_replaces_only_our_own_files(tmp_path, caplog):
    deltarad.fit(wide_table(), tmp_path, settings=QUICK, jobs=1)
    (tmp_path / "figures" / "mine.png").write_text("mine")
    assert (tmp_path / "figures" / "nomogram-signature.png").exists()
    with pytest.raises(InputError):
        deltarad.fit(wide_table()[:9], tmp_path, settings=QUICK, jobs=1)
    assert (tmp_path / "figures" / "nomogram-signature.png").exists()

    flat = deltarad.fit(
        wide_table(features=1).assign(f0=np.arange(60) // 5 % 2),
        tmp_path,
        settings=QUICK,
        preset="paper",
        jobs=1,
    )
    assert json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))["verdict"] == "no signal"
    assert "no signature" in flat.report.read_text(encoding="utf-8")
    assert flat.model.predict(wide_table()).probability.nunique() == 1
    assert not (tmp_path / "figures" / "nomogram-signature.png").exists()
    assert (tmp_path / "figures" / "mine.png").read_text() == "mine"
    assert not [record for record in caplog.records if not record.name.startswith("deltarad")]


def test_an_edited_result_and_the_runs_own_input_are_not_replaced(finished, tmp_path):
    folder = shutil.copytree(finished.report.parent, tmp_path / "copy")
    with pytest.raises(InputError, match="their own input"):
        deltarad.fit(folder / "predictions.csv", folder, settings=QUICK)
    (folder / "tables" / "tables.docx").write_text("my edits")
    with pytest.raises(InputError, match=r"tables/tables\.docx.*edited"):
        deltarad.fit(wide_table(), folder, settings=QUICK)


def test_a_row_with_no_features_gets_no_score(finished):
    rows = table()[3:5].drop(columns="outcome")
    rows.loc[3, rows.select_dtypes("number").columns] = np.nan
    assert finished.model.predict(rows).probability.isna().tolist() == [True, False]


def test_a_file_that_we_did_not_write_is_not_overwritten(tmp_path):
    (tmp_path / "predictions.csv").write_text("mine")
    with pytest.raises(InputError, match=r"predictions\.csv, which no earlier run wrote"):
        deltarad.fit(wide_table(), tmp_path, settings=QUICK)
    assert [path.name for path in tmp_path.iterdir()] == ["predictions.csv"]


def test_a_blood_test_among_the_features_stops_the_fit_until_it_is_settled(tmp_path):
    rows = wide_table().rename(columns={"f1": "CEA (ng/mL)", "f2": "serum_LDH", "f3": "NSE"})
    with pytest.raises(
        InputError, match=r"blood tests: CEA \(ng/mL\), serum_LDH, NSE\. .*\[clinical\] factors"
    ):
        deltarad.fit(rows, tmp_path / "results", outcome="outcome", jobs=1)
    settled = {
        "clinical": {"factors": ["CEA (ng/mL)"]},
        "columns": {"ignore": ["serum_LDH"], "trusted": ["NSE"]},
    }
    names = {measure.name for measure in cohort_of(rows, settings=QUICK | settled)[0].lesions.measures}
    assert names & {"CEA (ng/mL)", "serum_LDH", "NSE"} == {"NSE"}
