"""New patients whose laboratory values are in another unit than the model's. The study is synthetic."""

import json
from collections import defaultdict
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from studies import save_blank, write_feature_study
from visit_studies import SETTINGS, lab_table, loaded, visit_tables

import deltarad
from deltarad.evaluation.results import Results
from deltarad.modelling.case_mix import departures, describe
from deltarad.report.sections.visits import history_methods
from deltarad.report.words import Words
from deltarad.study.labs.spellings import likeness, split_unit
from deltarad.web.serve.form import Entries, form_fields
from deltarad.web.serve.study_files import write_study

PEOPLE, FEATURES = visit_tables(60, seed=0, planted=2)
FEATURES = FEATURES[FEATURES.timepoint.isin(["T0", "T1"])]
_HAS_EVENT = FEATURES.patient.map(PEOPLE.set_index("patient").outcome)
LABS = lab_table(FEATURES, np.exp(2 + 1.5 * _HAS_EVENT + np.random.default_rng(0).normal(0, 0.7, 120)))


@pytest.fixture(scope="module")
def results_folder(tmp_path_factory):
    folder = write_feature_study(tmp_path_factory.mktemp("units"), PEOPLE, FEATURES)
    LABS.assign(unit="ng/mL").to_csv(folder / "labs.csv", index=False)
    with patch("deltarad.results.report_files.save_figure", save_blank):
        deltarad.run(folder, folder / "results", settings=SETTINGS | {"visits": {"followup": "T1"}}, jobs=1)
    return folder / "results"


@pytest.fixture(scope="module")
def model(results_folder):
    return deltarad.load_model(results_folder / "model.json")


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
        ["ng/mL", "µg/L", "μg/l", "ug/L", "mcg/L", "NG / ML", "(ng/mL)", "ng·mL-1"],
        ["g/L", "mg/mL"],
        ["g/dL", "g%", "g/100 mL"],
        ["mg/dL"],
        ["U/L", "IU/l", "mU/mL", "UI/L", "IE/l", "[IU]/L", "units/L"],
        ["U/mL", "kU/L"],
        ["µkat/L"],
        ["mmol/L"],
        ["mol/L"],
        [
            "10^9/L",
            "×10⁹/L",
            "10*3/uL",
            "10³/mm³",
            "K/uL",
            "Thousand/uL",
            "/nL",
            "Giga/L",
            "Gpt/l",
            "Tsd/µl",
            "10^9 cells/L",
            "1000/µL",
        ],
        ["/µL", "cells/mm3", "10^6/L"],
        ["T/L", "10^12/L", "M/uL"],
        ["%"],
    ]
    for ours, theirs in product(groups, repeat=2):
        for pair in product(ours, theirs):
            assert likeness("Marker", *pair) == ("same" if ours is theirs else "different"), pair


@pytest.mark.parametrize(
    ("test", "first", "second", "expected"),
    [
        ("WBC", "G/L", "10^9/L", "same"),
        ("WBC", "G/L", "mg/mL", "different"),
        ("WBC", "G/L", "/µL", "different"),
        ("WBC", "G/L", "g/L", "unknown"),
        ("Albumin", "G/L", "g/L", "same"),
        ("Haemoglobin", "G/L", "10^9/L", "different"),
        ("Haemoglobin", "G/L", "g/dL", "different"),
        ("PNN", "G/L", "10^9/L", "same"),
        ("IgG", "G/L", "g/L", "same"),
        ("Calcium", "mEq/L", "mmol/L", "unknown"),
        ("Calcium", "mEq/L", "mg/dL", "different"),
        ("WBC", "T/µL", "10^9/L", "unknown"),
        ("LDH", "U/L 37°C", "U/L", "unknown"),
        ("LDH", "U/L 37°C", "u/l 37°c", "same"),
    ],
)
def test_units_that_can_be_read_in_two_ways_or_in_none(test, first, second, expected):
    assert likeness(test, first, second) == likeness(test, second, first) == expected


def test_a_unit_that_is_not_understood_is_scored_with_a_warning(model):
    found = scored(model, LABS.assign(unit="нг/мл"))
    assert found.probability.equals(scored(model, LABS).probability)
    assert set(found.note) == {"CEA is in нг/мл, which could not be compared with the model's ng/mL."}


@pytest.mark.parametrize(("other", "kept", "doubts"), [("G/L", "G/L", 0), ("10 S9/L", "K/uL", 1)])
def test_two_spellings_do_not_stop_a_training_study(other, kept, doubts):
    labs = LABS.rename(columns={"CEA": "WBC"}).assign(unit=[other, "K/uL"] * 60)
    study = loaded(PEOPLE, FEATURES, {"visits": {"followup": "T1"}}, labs=labs)
    assert study.sound_cohort().lab_units == {"WBC": kept}
    assert sum(one.code == "lab-unit" for one in study.problems.found) == doubts


def test_the_settings_keep_the_capital_of_giga():
    settings = {"visits": {"followup": "T1"}, "columns": {"units": {"WBC": "G/L"}}}
    study = loaded(PEOPLE, FEATURES, settings, labs=LABS.rename(columns={"CEA": "WBC"}))
    assert study.sound_cohort().lab_units == {"WBC": "G/L"}


def test_a_name_is_split_only_at_a_unit():
    for name in ("LDH (U/L)", "LDH[U/L]", "LDH, U/L", "LDH_U/L"):
        assert split_unit(name) == ("LDH", "U/L")
    assert split_unit("Lp(a) (mg/dL)") == ("Lp(a)", "mg/dL")
    assert split_unit("Ig M (g/L)") == ("Ig M", "g/L")
    assert split_unit("LDH (U/L 37°C)") == ("LDH", "U/L 37°C")
    for name in ("Albumin (U)", "CEA (serum)", "Ratio (AST/ALT)", "CA 19-9"):
        assert split_unit(name) == (name, "")


def test_a_column_with_a_unit_in_its_name_is_found_and_compared(model):
    expected = scored(model, LABS.assign(unit="ng/mL"))
    named = LABS.rename(columns={"CEA": "CEA (µg/L)"})
    by_rows = LABS.rename(columns={"CEA": "value"}).assign(test="CEA (µg/L)")
    for labs in (named, by_rows, named.assign(**{"CEA (pg/mL)": LABS.CEA * 1000})):
        assert scored(model, labs).equals(expected)
    assert model.predict(FEATURES.assign(**{"CEA (µg/L)": LABS.CEA}), PEOPLE).equals(expected)
    refused = scored(model, LABS.rename(columns={"CEA": "CEA (pg/mL)"}))
    assert refused.note.str.contains("CEA is in pg/mL, but the model takes it in ng/mL").all()


def test_a_stored_model_whose_only_unit_is_in_the_tests_name(model, tmp_path):
    text = model.model_dump_json(exclude={"card": {"labs"}}).replace('"CEA', '"CEA (ng/mL)')
    (path := tmp_path / "model.json").write_text(text)
    stored, expected = deltarad.load_model(path), scored(model, LABS.assign(unit="ng/mL"))
    for labs in (LABS.rename(columns={"CEA": "CEA (µg/L)"}), LABS.assign(unit="ng/mL")):
        assert scored(stored, labs).equals(expected)
    assert scored(stored, LABS.rename(columns={"CEA": "CEA (pg/mL)"})).probability.isna().all()


def test_a_share_does_not_stand_in_for_a_test_of_unknown_unit(model):
    found = scored(with_scales(model, {}), LABS.rename(columns={"CEA": "CEA (%)"}))
    assert found.note.str.contains("CEA is not given, and the model needs it").all()


def test_a_missing_value_is_explained_by_days_only_where_values_go_by_date(model):
    by_visit = LABS.drop(columns="date").assign(timepoint=FEATURES.timepoint.map({"T0": "T2", "T1": "T3"}))
    assert scored(model, by_visit).note.str.contains("CEA is not given for the time point of a scan").all()
    too_old = LABS.assign(date=FEATURES.timepoint.map({"T0": "2001-01-01", "T1": "2001-03-01"}))
    assert scored(model, too_old).note.str.contains("CEA was not measured in the 90 days").all()


def test_one_patients_value_that_is_far_too_low_is_warned_of(model):
    labs = LABS.assign(unit="ng/mL", CEA=LABS.CEA.mask(LABS.patient == "P001", LABS.CEA / 1000))
    notes = scored(model, labs).note
    assert notes[1].startswith("Far outside the training data: CEA") and set(notes.drop(index=1)) == {""}


@pytest.mark.parametrize("kind", ["size", "laboratory"])
def test_the_lower_limit_of_a_logged_term_is_a_quarter_of_its_doublings_below(model, kind):
    term = next(one for one in model.formula.terms if getattr(one, "log2", False))

    def far(values, training, log2=True):
        formula = model.formula.model_copy(
            update={"terms": (term.model_copy(update={"kind": kind, "log2": log2}),)}
        )
        variable = describe("feature", term.input.name, "Title", np.array(training))
        observed = {("feature", term.input.name): np.array(values)}
        return [
            one.value for row in range(len(values)) for one in departures(formula, [variable], observed, row)
        ]

    values = [0, 4.9, 5.1, 197, 199, np.nan]
    assert far(values, [10.0, 160.0]) == [0, 4.9, 199]
    assert far(values, [10.0, 160.0], log2=False) == [199]
    assert far(values, [0.0, 160.0]) == []


@pytest.mark.parametrize(("dated", "matching"), [(["T0", "T1"], "date"), ([], "timepoint"), (["T0"], "both")])
def test_a_study_records_how_its_values_were_matched(dated, matching):
    labs = LABS.assign(timepoint=FEATURES.timepoint, date=LABS.date.where(FEATURES.timepoint.isin(dated)))
    settings = {"visits": {"followup": "T1"}}
    assert loaded(PEOPLE, FEATURES, settings, labs=labs).sound_cohort().lab_matching == matching
    undated_scans = loaded(PEOPLE, FEATURES.drop(columns="date"), settings, labs=labs)
    assert undated_scans.sound_cohort().lab_matching == "timepoint"


def test_the_methods_say_how_the_values_were_matched(results_folder):
    stored = json.loads((results_folder / "results.json").read_text())
    assert stored.pop("lab_matching") == "date"

    def methods(**recorded):
        results = Results.model_validate(stored | recorded)
        return " ".join(history_methods(results, Words(results)))

    by_date, by_visit, mixed = (methods(lab_matching=one) for one in ("date", "timepoint", "both"))
    assert "at most 90 days old" in by_date and "time point" not in by_date
    assert "recorded for its time point" in by_visit and "day" not in by_visit
    assert "at most 90 days old" in mixed and "time point" in mixed
    assert methods() == mixed
