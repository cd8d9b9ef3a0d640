"""Laboratory values: how they are read, joined to the visits, and kept from the images' credit."""

import numpy as np
import pandas as pd
import pytest
from visit_studies import analysed, errors_of, lab_table, loaded, on_day, visit_tables

ONE = {"visits": {"followup": "T1"}}


def cea_of(study):
    table = study.sound_cohort().lesions
    return table.values[:, :, table.positions(["CEA"])[0]]


@pytest.fixture
def tables():
    people, features = visit_tables(40)
    return people, features, lab_table(features, np.random.default_rng(0).lognormal(size=160).round(3))


def test_each_visit_takes_the_latest_value_known_by_its_scan(tables):
    people, features, _ = tables
    random = np.random.default_rng(3)
    labs = pd.DataFrame(
        {"patient": random.choice(people.patient, 500), "day": random.integers(-60, 100, 500)}
    )
    labs["CEA"] = random.lognormal(size=500)
    scans = (pd.to_datetime(features.date) - pd.Timestamp(on_day(0))).dt.days.to_numpy().reshape(40, 4)
    dated = labs.assign(date=labs.day.map(on_day)).drop(columns="day")
    found = cea_of(loaded(people, features, ONE, {"labs": {"max_age_days": 30}}, labs=dated))
    for row, patient in enumerate(people.patient):
        for visit in (0, 1):
            own = labs[
                (labs.patient == patient) & labs.day.between(scans[row, visit] - 30, scans[row, visit])
            ]
            assert found[visit, row] == pytest.approx(own.CEA[own.day == own.day.max()].mean(), nan_ok=True)


def test_a_followup_takes_no_value_from_before_the_baseline(tables):
    people, features, labs = tables
    found = cea_of(loaded(people, features, ONE, labs=labs[features.timepoint == "T0"]))
    assert not np.isnan(found[0]).any() and np.isnan(found[1]).all()


def test_every_layout_gives_the_same_values(tables):
    people, features, labs = tables
    expected = cea_of(loaded(people, features, ONE, labs=labs))
    typed = labs.CEA.astype(str).mask(labs.index == 0, f"< {labs.CEA[0]}")
    by_rows = labs.drop(columns="CEA").assign(Test=["CEA", "cea."] * 80, Result=typed, Unit="ng/mL")
    by_visit = labs.drop(columns="date").assign(timepoint=features.timepoint)
    for table in (by_rows, by_visit):
        np.testing.assert_array_equal(cea_of(loaded(people, features, ONE, labs=table)), expected)
    in_features = loaded(people, features.assign(CEA=labs.CEA), ONE, {"labs": {"tests": "CEA"}})
    np.testing.assert_array_equal(cea_of(in_features), expected)
    assert [one.is_candidate for one in in_features.cohort.lesions.measures if one.name == "CEA"] == [False]


def test_a_blood_test_among_the_features_stops_the_study_until_it_is_settled(tables):
    people, features, labs = tables
    names = ["CEA", "CEA (ng/mL)", "serum_CEA", "logCA19-9", "baselineLDH", "NSE", "marker [U/L]"]
    others = ["scc_probability", "pancreas_mean", "psoas_area", "plasma_volume", "iodine (mg/mL)", "ocean"]
    features = features.assign(**dict.fromkeys([*names, *others], labs.CEA), PSA="raised")
    (error,) = errors_of(people, features, ONE)
    assert f"named like blood tests: {', '.join(names)}. List them in [labs] tests" in error
    settled = {"labs": {"tests": names[:3]}, "columns": {"trusted": names[3:5], "ignore": names[5:]}}
    assert loaded(people, features, ONE, settled).sound_cohort().lesions.lab_names == tuple(names[:3])


@pytest.mark.parametrize(("visit", "word"), [("T0", "baseline"), ("T1", "follow-up")])
def test_blood_that_is_drawn_just_after_a_scan_stops_the_study_until_it_is_settled(tables, visit, word):
    people, features, labs = tables
    is_late = features.timepoint == visit
    late = labs.assign(date=(pd.to_datetime(features.date) + pd.to_timedelta(is_late * 1, "D")).astype(str))
    (error,) = errors_of(people, features, ONE, labs=late)
    assert f"no CEA at {word}, because their blood was drawn just after" in error
    by_visit = late.drop(columns="date").assign(timepoint=features.timepoint)
    assert not np.isnan(cea_of(loaded(people, features, ONE, labs=by_visit))).any()
    assert np.isnan(cea_of(loaded(people, features, ONE, labs=late[~is_late]))[int(visit[1])]).all()
    ignoring = {"columns": {"ignore": "CEA"}}
    others = pd.concat([late, labs.rename(columns={"CEA": "LDH"})])
    assert loaded(people, features, ONE, ignoring, labs=others).sound_cohort().lesions.lab_names == ("LDH",)


def test_a_scan_dated_by_its_month_takes_no_sample_from_later_in_that_month(tables):
    people, features, _ = tables
    features = features[features.timepoint.isin(["T0", "T1"])]
    features = features.assign(date=np.where(features.timepoint == "T0", "2020-01", "2020-03"))
    days = {"2019-12-20": 1.5, "2020-01-01": 2.5, "2020-02-28": 3.5, "2020-03-10": 4.5}
    labs = pd.DataFrame(
        [{"patient": one, "date": day, "CEA": value} for one in people.patient for day, value in days.items()]
    )
    assert cea_of(loaded(people, features, ONE, labs=labs)).tolist() == [[2.5] * 40, [3.5] * 40]


def test_a_samples_number_and_a_reference_range_are_no_tests(tables):
    people, features, labs = tables
    labs = labs.assign(sample_number=labs.index * 7, CEA_upper_limit=5.0, unit="ng/mL")
    cohort = loaded(people, features, ONE, labs=labs).sound_cohort()
    assert cohort.lesions.lab_names == ("CEA",)
    assert "Labs. These columns are not used: sample_number, CEA_upper_limit." in cohort.notes
    faulty = loaded(people, features, ONE, labs=labs.assign(unit=["ng/mL", "pg/mL"] * 80)).problems
    assert "CEA is in more than one unit" in str(faulty.errors[0])
    assert "Labs. These columns are not used: sample_number, CEA_upper_limit." in faulty.remarks


def test_a_blood_marker_earns_the_images_nothing():
    people, features = visit_tables(140)
    random = np.random.default_rng(0)
    rises = (features.timepoint != "T0") * (features.patient.str[1:].astype(int) % 2)
    marker = np.exp(1.5 * rises + random.normal(0, 0.5, len(features)) + random.normal(size=140).repeat(4))
    features["texture"] = np.log(marker) + random.normal(0, 0.1, len(features))
    chosen = ONE | {"validation": {"repeats": 2}}
    without = analysed(people, features, chosen)[0]["T1"]
    visits, model = analysed(people, features, chosen, labs=lab_table(features, marker))
    found = visits["T1"]
    assert (without.verdict, found.verdict) == ("adds value", "no better than comparators")
    assert found.added_information.p > 0.05 and "laboratory" in found.added_information.given
    assert found.comparators[found.base_model].cross_validated.auc > 0.9 and model.formula.labs == ["CEA"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda labs: labs.drop(columns="date"), "no column says when"),
        (lambda labs: labs.assign(date=labs.date.mask(labs.index == 5, "soon")), "'soon' is no date"),
        (lambda labs: labs.assign(date=labs.date.mask(labs.index == 5, "")), "a value has no date"),
        (lambda labs: labs.assign(date=labs.index), "one has dates and the other counts of days"),
        (lambda labs: labs.assign(CEA=labs.CEA.astype(str) + " ng/mL"), "is not a number"),
        (lambda labs: labs.assign(CEA=labs.CEA.mask(labs.index < 4, -999)), "a code for a missing value"),
        (lambda labs: labs.assign(patient=labs.patient.replace("P001", "Q1")), "not among the patients"),
        (lambda labs: labs.assign(pfs_months=labs.CEA), "named like an outcome"),
        (lambda labs: labs.assign(texture=labs.CEA), "also a column of the scans or features"),
        (lambda labs: labs.assign(LDH=200).melt(["patient", "date"], None, "Code", "Wert"), "several tests"),
        (lambda labs: labs.assign(CEA_unit=["ng/mL", "pg/mL"] * 80), "more than one unit"),
        (lambda labs: labs.assign(Probe=1_000_003 + 40_001 * labs.index), "the samples' numbers"),
        (
            lambda labs: labs.assign(LDH=labs.CEA.where(labs.index % 4 == 0, "not detected")),
            "is not a number",
        ),
        (lambda labs: labs.assign(CEA="high"), "there is no laboratory value"),
        (
            lambda labs: labs.rename(columns={"CEA": "value"}).assign(test="CEA", unit=["ng/mL", "U/L"] * 80),
            "more than one unit",
        ),
    ],
)
def test_a_bad_table_is_reported_with_the_other_problems(tables, spoil, message):
    people, features, labs = tables
    errors = errors_of(people.drop(columns="age"), features, labs=spoil(labs))
    assert len(errors) == 2 and message in errors[0] and "no column 'age'" in errors[1]


def test_dated_values_need_dated_scans_and_a_named_test_must_be_there(tables):
    people, features, labs = tables
    assert "no scan is dated" in errors_of(people, features.drop(columns="date"), labs=labs)[0]
    assert "Did you mean 'CEA'" in errors_of(people, features, {"labs": {"tests": ["CEAA"]}}, labs=labs)[0]
