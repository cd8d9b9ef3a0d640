"""A patient's score is their own: whoever else is scored, and whichever function scores them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import QUICK, TWO_VISITS, cohort_of, two_visit_tables, wide_table, write_feature_study

import deltarad
from deltarad.evaluation.validation import validate
from deltarad.execution.workers import InThisProcess
from deltarad.results.model_files import stored_models

CELLS = ["2", "2.5", "2,5", "2,500", "2.500", "1.234,5", "", "x", "#DIV/0!"]


def model_of(*tables, settings=QUICK):
    cohort, chosen = cohort_of(*tables, settings=settings)
    trials, results = validate(cohort, chosen, InThisProcess())
    return stored_models(cohort, trials, results)[results.headline]


@pytest.fixture(scope="module")
def wide():
    return model_of(wide_table(features=2))


@given(
    st.lists(st.tuples(st.sampled_from(CELLS), st.sampled_from(CELLS)), min_size=2, max_size=4),
    st.sampled_from(";\t"),
)
def test_no_row_bears_on_another(wide, tmp_path_factory, rows, separator):
    def scores(lines):
        path = tmp_path_factory.mktemp("rows") / "t.csv"
        path.write_text("\n".join(map(separator.join, [("patient", "f0", "f1"), *lines])) + "\n")
        return wide.predict(path).probability.tolist()

    lines = [(f"P{number}", *row) for number, row in enumerate(rows)]
    np.testing.assert_array_equal(scores(lines), [scores([line])[0] for line in lines])


def test_both_functions_score_and_refuse_the_same_patients(tmp_path):
    people, features = two_visit_tables()
    model = model_of(people, features, settings=TWO_VISITS | {"clinical": {"forced": ["age", "stage"]}})
    people, features = (table[table.patient < "009"].copy() for table in two_visit_tables(seed=1))
    people = people.drop(columns="outcome").assign(excluded=[""] * 8 + ["withdrew"])
    people.loc[0, "age"], people.loc[1, "stage"] = np.nan, "II"
    features.loc[(features.patient == "002") & (features.timepoint == "T1"), "diameter":] = np.nan
    features.loc[features.patient == "003", "volume"] = -1
    study = write_feature_study(tmp_path / "new", people, features)
    found = deltarad.predict(model, study, tmp_path / "out", jobs=1).predictions
    direct = model.predict(study / "features.csv", study / "patients.csv")
    pd.testing.assert_frame_equal(found[list(direct)], direct)
    assert found.patient[found.probability.notna()].tolist() == ["004", "005", "006"]


def test_a_patient_with_none_of_the_models_features_is_refused(wide):
    table = pd.DataFrame({"patient": ["A", "B"], "f0": ["#DIV/0!", 1], "f1": ["", 1], "other": [3, 3]})
    assert wide.predict(table).note.str.startswith("not scored: no feature values").tolist() == [True, False]


def test_training_patients_are_not_called_new(tmp_path, undrawn):
    table = wide_table(120)
    model, others = model_of(table), wide_table(300, seed=1).assign(patient=range(1000, 1300))
    for number, (rows, expected) in enumerate(
        [(table, True), (pd.concat([table[:60], others]), True), (others, False)]
    ):
        rows.to_csv(tmp_path / "Wang Fang.csv", index=False)
        found = deltarad.predict(model, tmp_path / "Wang Fang.csv", tmp_path / str(number), jobs=1)
        assert found.validation.holds_training_patients == expected
        assert ("own training patients" in found.report.read_text(encoding="utf-8")) == expected


def test_a_files_name_reaches_no_result(wide, tmp_path):
    (tmp_path / "Wang Fang.csv").write_text("patient,f0,f1\nA,oops,1\nB,1,1\n")
    found = deltarad.predict(wide, tmp_path / "Wang Fang.csv", tmp_path / "out", jobs=1)
    assert "Wang Fang.csv, row 2" in found.refused["A"][0]
    assert not [path for path in (tmp_path / "out").rglob("*.*") if b"Wang" in path.read_bytes()]


def test_two_notes_are_parted_by_a_full_stop(wide):
    table = wide_table(2).assign(f0=1000.0, f1=[np.nan, 0])
    both, one = wide.predict(table).note
    assert one.startswith("Far outside the training data: ")
    assert both == f"missing or unseen in training, so imputed: f1. {one}"
