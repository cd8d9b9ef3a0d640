"""New patients whose laboratory values are in another unit than the model's. The study is synthetic."""

from collections import defaultdict
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from studies import save_blank, write_feature_study
from visit_studies import SETTINGS, lab_table, visit_tables

import deltarad
from deltarad.study.labs.units import unit_key
from deltarad.web.serve.form import Entries, form_fields
from deltarad.web.serve.study_files import write_study

PEOPLE, FEATURES = visit_tables(60, seed=0, planted=2)
FEATURES = FEATURES[FEATURES.timepoint.isin(["T0", "T1"])]
_HAS_EVENT = FEATURES.patient.map(PEOPLE.set_index("patient").outcome)
LABS = lab_table(FEATURES, np.exp(2 + 1.5 * _HAS_EVENT + np.random.default_rng(0).normal(0, 0.7, 120)))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_feature_study(tmp_path_factory.mktemp("units"), PEOPLE, FEATURES)
    LABS.assign(unit="ng/mL").to_csv(folder / "labs.csv", index=False)
    with patch("deltarad.results.report_files.save_figure", save_blank):
        deltarad.run(folder, folder / "results", settings=SETTINGS | {"visits": {"followup": "T1"}}, jobs=1)
    return deltarad.load_model(folder / "results" / "model.json")


def scored(model, labs, **options):
    return model.predict(FEATURES, PEOPLE, labs=labs, **options)


def with_scales(model, scales):
    return model.model_copy(update={"card": model.card.model_copy(update={"labs": scales})})


def test_the_model_keeps_the_unit_and_the_median_at_baseline(model):
    median = LABS.CEA[FEATURES.timepoint == "T0"].median()
    assert model.formula.labs == ["CEA"] and model.card.labs["CEA"].unit == "ng/mL"
    assert model.card.labs["CEA"].baseline_median == pytest.approx(median, rel=5e-4)


def test_only_the_patient_with_another_unit_is_refused(model, tmp_path):
    expected = scored(model, LABS.assign(unit="ng/mL"))
    assert set(expected.note) == {""}
    labs = LABS.assign(unit=["µg/l"] * 3 + ["ng/dL"] + ["µg/l"] * 116)
    found = scored(model, labs)
    pd.testing.assert_frame_equal(found.drop(index=1), expected.drop(index=1))
    assert np.isnan(found.probability[1])
    labs.to_csv(write_feature_study(tmp_path, PEOPLE, FEATURES) / "labs.csv", index=False)
    note = deltarad.predict(model, tmp_path, tmp_path / "out", jobs=1).predictions.note[1]
    assert "labs.csv, row 5 (patient P001): CEA is in ng/dL, but the model takes it in ng/mL" in note


def test_a_value_without_a_unit_is_scored_with_a_warning_unless_the_settings_give_it(model):
    expected, found = scored(model, LABS.assign(unit="ng/mL")), scored(model, LABS)
    assert found.probability.equals(expected.probability)
    assert set(found.note) == {"CEA has no unit, and is taken to be in ng/mL, as in training."}
    assert scored(model, LABS, settings={"columns": {"units": {"CEA": "ng/mL"}}}).equals(expected)
    assert scored(model, LABS, settings={"columns": {"units": {"CEA": "pg/mL"}}}).probability.isna().all()


def test_a_tenfold_median_is_doubted_whatever_is_stated(model):
    misstated = LABS.assign(CEA=LABS.CEA * 10, unit="ng/mL")
    assert scored(model, misstated).note.str.contains("its unit may differ").all()
    unstated = with_scales(model, {"CEA": model.card.labs["CEA"].model_copy(update={"unit": ""})})
    assert set(scored(unstated, LABS).note) == {""}
    assert scored(unstated, LABS.assign(CEA=LABS.CEA / 10)).note.str.contains("its unit may differ").all()


def test_a_model_file_without_units_scores_as_before(model, tmp_path):
    (path := tmp_path / "model.json").write_text(model.model_dump_json(exclude={"card": {"labs"}}))
    labs = LABS.assign(unit="ng/mL")
    found = scored(deltarad.load_model(path), labs)
    assert found.probability.equals(scored(model, labs).probability)
    assert set(found.note) == {"CEA is in ng/mL, but the model does not record its unit in training."}


def test_the_form_names_the_unit_and_passes_it_on(model, tmp_path):
    assert "CEA at baseline (ng/mL)" in {field.title for field in form_fields(model)}
    write_study(model, Entries(defaultdict(str), {}), [], defaultdict(lambda: tmp_path / "scan"), tmp_path)
    assert scored(model, LABS, settings=tmp_path / "study.toml").equals(
        scored(model, LABS.assign(unit="ng/mL"))
    )


def test_equal_units_in_any_spelling():
    groups = [
        ["ng/mL", "µg/L", "μg/l", "ug/L", "mcg/L", "NG / ML"],
        ["g/L", "mg/mL"],
        ["g/dL"],
        ["mg/dL"],
        ["U/L", "IU/l", "mU/mL"],
        ["U/mL", "kU/L"],
        ["mmol/L"],
        ["mol/L"],
        ["10^9/L", "×10⁹/L", "10*3/uL", "10³/mm³"],
        ["%"],
    ]
    keys = [set(map(unit_key, group)) for group in groups]
    assert list(map(len, keys)) == [1] * len(groups) and len(set().union(*keys)) == len(groups)
