"""Scans, patients and columns that a study of several follow-ups does not use are named, with the reason."""

import numpy as np
import pandas as pd
import pytest
from figure_faults import faults
from scan_studies import balls, write_image
from studies import save_blank, write_feature_study
from visit_studies import SETTINGS, on_day, visit_tables

import deltarad
from deltarad.cohort.outcome import DERIVED_OUTCOME
from deltarad.modelling.scoring import open_new_study, requirements_of
from deltarad.study.loading import load_study

pytestmark = pytest.mark.usefixtures("undrawn")


def at(table, patient, *timepoints):
    return (table.patient == patient) & table.timepoint.isin(timepoints)


def not_evaluated(table, rows):
    table.loc[rows, ["diameter", "texture", "noise0", "noise1", "noise2"]] = np.nan
    table.loc[rows, "state"] = "not evaluated"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    people, features = visit_tables(60, planted=2)
    people = people.assign(os_days=300 + 5 * people.index, died=people.outcome)
    people.loc[[1, 2], "os_days"] = 60
    not_evaluated(features, at(features, "P004", "T2"))
    gone = at(features, "P000", "T1") | at(features, "P001", "T2", "T3") | at(features, "P002", "T2", "T3")
    folder = tmp_path_factory.mktemp("left-out")
    write_feature_study(folder, people, features[~(gone | at(features, "P003", "T3"))])
    settings = SETTINGS | {"survival": {"time": "os_days", "event": "died"}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deltarad.results.report_files.save_figure", save_blank)
        return deltarad.run(folder, folder / "results", settings=settings, jobs=1)


def test_each_visit_names_whom_it_leaves_out_and_why(trained):
    ended = {"P001": "died before the visit", "P002": "not followed as far as the visit"}
    visits = trained.results.by_visit
    assert {name: one.left_out for name, one in visits.items()} == {
        "T1": {"P000": "no scan at this visit"},
        "T2": ended | {"P004": "lesions not evaluated"},
        "T3": ended | {"P003": "no scan at this visit"},
    }
    assert {one.patients + len(one.left_out) for one in visits.values()} == {60}
    assert "at T1, no scan at this visit (1): P000." in trained.report.read_text(encoding="utf-8")
    flow = trained.figure_data["patient-flow"].set_index("box").text
    assert "Died before the visit: 1" in flow["No usable follow-up at T3 (n = 3)"]


@pytest.mark.parametrize("width_mm", [85, 170])
def test_accuracy_is_drawn_against_time_beside_size(trained, width_mm):
    figure, visits = trained.figure("visits", width_mm=width_mm), trained.results.by_visit.values()
    model, size = figure.axes[0].lines[:2]
    assert list(model.get_ydata()) == [one.cross_validated.auc for one in visits]
    assert list(size.get_ydata()) == [one.comparators["size"].cross_validated.auc for one in visits]
    assert list(model.get_xdata()) == pytest.approx([one.interval_days for one in visits], abs=3)
    assert not faults(figure)


def test_a_newer_scan_that_is_passed_over_is_named(trained, tmp_path):
    people, features = visit_tables(6, seed=1)
    features.loc[at(features, "P000", "T3"), "timepoint"] = "T4"
    features.loc[at(features, "P001", "T3"), "timepoint"] = "week 18"
    not_evaluated(features, at(features, "P002", "T3"))
    features.loc[at(features, "P003", "T1"), "timepoint"] = "week 6"
    later = features[at(features, "P004", "T3")].assign(timepoint="T4", date=on_day(170))
    features = pd.concat([features, later], ignore_index=True)
    write_feature_study(tmp_path, people.drop(columns="outcome"), features)
    found = deltarad.predict(trained.model, tmp_path, tmp_path / "out", jobs=1)
    rows, direct = found.predictions, trained.model.predict(features, people)
    assert rows.visit.tolist() == ["T2"] * 3 + ["T3"] * 3
    expected = {
        0: (rows.warning, "scan at T4 is not used, since the model takes only T1, T2"),
        1: (rows.warning, "newer scan at week 18 is not used"),
        2: (rows.warning, "scan at T3 is not used, since its lesions are not evaluated"),
        4: (rows.note, "newer scan at T4 is not used"),
    }
    for row, (column, words) in expected.items():
        page = found.pages[f"P00{row}"].read_text(encoding="utf-8")
        assert words in column[row] and words in direct.note[row] and words in page
        assert ("is an extrapolation" in page) == ("Far outside" in rows.warning[row])
    assert not (rows.note + rows.warning)[[3, 5]].str.contains("not used").any()


def test_a_model_that_goes_by_days_says_which_scan_or_date_it_lacks(trained):
    layout = trained.model.layout
    visits = layout.visits.model_copy(update={"days": (42, 84, 126)})
    model = trained.model.model_copy(update={"layout": layout.model_copy(update={"visits": visits})})
    people, features = visit_tables(4, seed=1)
    features["timepoint"] = features.timepoint.replace({"T1": "a", "T2": "b", "T3": "c"})
    features.loc[features.patient == "P000", "date"] = ""
    features.loc[at(features, "P001", "a", "b", "c") | at(features, "P002", "c"), "date"] = ""
    features.loc[at(features, "P003", "c"), "date"] = on_day(200)
    notes = model.predict(features, people).note
    assert notes[:2].str.contains("not scored: .*by their dates, and there is none at").all()
    assert "scan at c, which may be newer, is not used" in notes[2]
    assert "newer scan at c is not used" in notes[3] and "nearest to day" in notes[3]
    assert "'date' column" in trained.model.predict(visit_tables(4)[1].drop(columns="date"), people).note[0]


def test_a_column_of_deaths_withholds_no_score_but_only_labels_that_it_could_change(trained, tmp_path):
    people, features = visit_tables(4, seed=1)
    write_feature_study(tmp_path, people.assign(died=people.outcome), features)
    assessed = features[["patient", "timepoint", "lesion", "date"]].assign(diameter_mm=features.diameter)
    assessed.to_csv(tmp_path / "assessments.csv", index=False)
    outcome = trained.model.outcome.model_copy(update={"column": DERIVED_OUTCOME})
    for model in (trained.model, trained.model.model_copy(update={"outcome": outcome})):
        study = load_study(open_new_study(model, tmp_path), requirements_of(model, "none"))
        assert not study.problems.errors and len(study.scorable.patients) == 4
        asked = ["seems to tell who died" in one.message for one in study.outcome_problems]
        assert asked == [True] * (model is not trained.model)


def test_extract_passes_on_a_studys_dates_and_own_features(tmp_path, caplog):
    mask, days = balls(9, 6), {"T0": "03/01/2020", "T1": "25/02/2020"}
    write_image(tmp_path / "mask.nii.gz", mask)
    for seed, name in enumerate(days):
        noise = np.random.default_rng(seed).normal(30, 30, mask.shape)
        write_image(tmp_path / f"{name}.nii.gz", noise.astype(np.int16))
    scans = pd.DataFrame({"patient": "007", "timepoint": list(days), "date": list(days.values())})
    scans.assign(image=scans.timepoint + ".nii.gz", mask="mask.nii.gz").to_csv(
        tmp_path / "scans.csv", index=False
    )
    own = pd.DataFrame(
        {"patient": 7, "timepoint": ["T1", "T1", "T0"], "lesion": [2, 1, 1], "deep": [3, 2, 1]}
    )
    own.to_csv(tmp_path / "features.csv", index=False)
    found = deltarad.extract(tmp_path, jobs=1).sort_values(["timepoint", "lesion"])
    np.testing.assert_array_equal(found.deep, [1, np.nan, 2, 3])
    assert found.date.tolist() == ["2020-01-03"] * 2 + ["2020-02-25"] * 2
    own.assign(lesion=[5, 1, 1]).to_csv(tmp_path / "features.csv", index=False)
    assert "deep" not in deltarad.extract(tmp_path, jobs=1) and "no lesion of this name" in caplog.text
