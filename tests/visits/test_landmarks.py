"""A model at each follow-up, from what was known by then."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from visit_studies import analysed, errors_of, lab_table, loaded, on_day, visit_tables

from deltarad.evaluation.added_information import added_information
from deltarad.modelling.preprocessing.aggregation import patient_values
from deltarad.modelling.preprocessing.preparation import prepare_features
from deltarad.modelling.terms import limited_values, measured_values
from deltarad.settings.loading import load_settings

TWO = {"visits": {"followup": ["T1", "T2"]}}


def test_a_signal_planted_at_the_second_followup_shows_there_and_not_at_the_first():
    visits, _ = analysed(*visit_tables(140, planted=2.5), TWO, {"validation": {"repeats": 2}})
    first, second = visits["T1"], visits["T2"]
    assert first.verdict == "no signal" and first.added_information.p > 0.05
    assert second.verdict == "adds value" and second.cross_validated.auc > 0.8
    assert second.comparators["size"].cross_validated.low < 0.5 and second.gain.low > 0


def test_later_visits_and_later_laboratory_values_change_no_earlier_model():
    people, features = visit_tables(60, planted=1)
    random = np.random.default_rng(1)
    labs = lab_table(
        features, random.lognormal(size=len(features)) + features.patient.str[1:].astype(int) % 2
    )
    visits, model = analysed(people, features, labs=labs)
    # The last visit gets other values, loses patients and lesions, and a test that only it has.
    is_last = features.timepoint == "T3"
    altered = features.assign(texture=features.texture.mask(is_last, random.normal(size=len(features))))
    altered.loc[is_last & (altered.patient < "P020"), "diameter"] = 0
    altered = altered[~(is_last & (altered.patient > "P048"))]
    later = labs.assign(CEA=labs.CEA.mask(is_last, 50 * labs.CEA), LDH=labs.CEA.where(is_last))
    day_after = lab_table(features, 500.5).assign(date=pd.to_datetime(features.date) + pd.Timedelta(days=1))
    day_after = day_after[features.timepoint == "T2"].astype({"date": str})
    changed, other = analysed(
        people, altered, labs=pd.concat([later, day_after]).sample(frac=1, random_state=0)
    )
    assert other.earlier == model.earlier and other.formula != model.formula
    assert [changed[name] == visits[name] for name in visits] == [True, True, False]
    assert "CEA" in model.earlier[1].formula.labs
    alone, own = analysed(people, features, {"visits": {"followup": "T1"}}, labs=labs)
    assert (alone["T1"], own) == (visits["T1"], model.earlier[0])


def test_history_is_of_each_patients_own_last_visit():
    people, features = visit_tables(40, lesions=2)
    features = features[~((features.patient == "P001") & (features.timepoint == "T2"))]
    gone = (features.patient == "P002") & (features.lesion == "L0")
    features.loc[gone & (features.timepoint == "T1"), "diameter"] = 0
    features = features[~(gone & (features.timepoint > "T1"))]
    table = loaded(people, features).sound_cohort().lesions
    sizes = features.groupby(["patient", "timepoint"]).diameter.sum().unstack()
    days = (
        features.assign(day=pd.to_datetime(features.date))
        .groupby(["patient", "timepoint"])
        .day.min()
        .unstack()
    )
    last, then = sizes.T2.fillna(sizes.T1), days.T2.fillna(days.T1)
    expected = {
        "usual": sizes.T3 / sizes.T0 - 1,
        "since last visit": sizes.T3 / last - 1,
        "per day": (sizes.T3 / sizes.T0 - 1) / (days.T3 - days.T0).dt.days,
        "per day since last visit": (sizes.T3 / last - 1) / (days.T3 - then).dt.days,
        "at baseline": sizes.T0 / 2,
    }
    for view, values in expected.items():
        found = patient_values(table, ["diameter"], "delta", np.array([True]), view=view)
        np.testing.assert_allclose(found[:, 0], values, err_msg=view)
    ratios = patient_values(table, ["diameter"], "delta", np.array([True]), as_log_ratio=True)
    np.testing.assert_allclose(ratios[:, 0], np.log2(sizes.T3 / sizes.T0))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ["usual", "since last visit", "per day"]),
        ({"per_day": True}, ["per day", "per day since last visit"]),
        (
            {"with_baseline": True, "kind": "log ratio"},
            ["usual", "since last visit", "per day", "at baseline"],
        ),
    ],
)
def test_the_stored_inputs_give_the_values_that_were_learnt_from(change, expected):
    study = loaded(*visit_tables(40, lesions=2), {"change": change})
    table = study.sound_cohort().lesions
    prepared = prepare_features(table, "delta", study.settings, means_only=False, unreliable=())
    inputs = prepared.stored_inputs(range(len(prepared.names)))
    assert list(dict.fromkeys(prepared.views)) == expected and len({one.name for one in inputs}) == len(
        inputs
    )
    np.testing.assert_array_equal(
        limited_values(measured_values(inputs, table, "delta"), inputs, table), prepared.values
    )


def driven_by(cause, seed):
    """The outcome follows one thing that is no texture, and the features do nothing but reveal it."""
    people, features = visit_tables(150, seed=seed)
    random = np.random.default_rng(seed)
    sizes = np.log(features.pivot(index="patient", columns="timepoint", values="diameter"))
    days = pd.to_datetime(features[features.timepoint == "T2"].date).astype("int64").to_numpy()
    risk = {
        "recent": sizes.T2 - sizes.T1,
        "earlier": sizes.T1 - sizes.T0,
        "baseline": sizes.T0,
        "days": days,
    }[cause]
    people["outcome"] = (random.logistic(size=150) < 2 * np.array((risk - risk.mean()) / risk.std())).astype(
        int
    )
    visit = features.timepoint.str[1].astype(int)
    features["bulk"] = features.diameter**2 * random.lognormal(0, 0.03, len(features))
    features["drift"] = 1 + visit + random.normal(0, 0.01, len(features))
    return people, features


@pytest.mark.parametrize("cause", ["recent", "earlier", "baseline", "days"])
def test_neither_the_history_of_size_nor_the_timing_of_scans_counts_as_added_information(cause):
    found = []
    for seed in range(3):
        study = loaded(
            *driven_by(cause, seed),
            TWO,
            {"change": {"with_baseline": cause == "baseline"}},
            {"columns": {"trusted": "bulk"}},
        )
        cohort = study.sound_cohort()
        found.append(
            added_information(cohort.lesions, "delta", cohort.patients.outcome.happened, study.settings).p
        )
    assert np.median(found) > 0.05


def test_the_size_comparator_has_the_change_since_the_last_visit():
    people, features = driven_by("recent", 0)
    sizes = features.pivot(index="patient", columns="timepoint", values="diameter")
    true, from_baseline = (
        roc_auc_score(people.outcome, sizes.T2 / earlier) for earlier in (sizes.T1, sizes.T0)
    )
    found = analysed(people, features, TWO)[0]["T2"].comparators["size"].cross_validated.auc
    assert found == pytest.approx(true, abs=0.02) and found > from_baseline + 0.05


def test_survival_counts_from_each_scan_among_those_still_at_risk():
    people, features = visit_tables(90)
    people = people.assign(os_days=np.random.default_rng(5).integers(20, 500, 90), os_event=[1, 1, 0] * 30)
    survival = {"survival": {"time": "os_days", "event": "os_event", "is_outcome": True}}
    cohort = loaded(people, features, survival).sound_cohort()
    dates = features.assign(day=pd.to_datetime(features.date)).pivot(
        index="patient", columns="timepoint", values="day"
    )
    for name, own in zip(["T1", "T2", "T3"], [*cohort.earlier, cohort], strict=True):
        left = people.os_days.to_numpy() - (dates[name] - dates.T0).dt.days.to_numpy()
        assert own.lesions.has_followup.tolist() == (left > 0).tolist()
        np.testing.assert_allclose(own.patients.outcome.target(from_followup=True).time, left)
    undated = features.drop(columns="date")
    assert "one time for each follow-up" in errors_of(people, undated, survival)[0]
    stated = loaded(people, undated, survival, {"survival": {"followup_time": [40, 80, 120]}}).sound_cohort()
    assert [one.lesions.has_followup.sum() for one in (*stated.earlier, stated)] == [
        (people.os_days > day).sum() for day in (40, 80, 120)
    ]


def test_a_scan_that_gave_the_label_predicts_nothing_and_each_visit_has_its_own_response():
    people, features = visit_tables(60)
    number = features.patient.str[1:].astype(int)
    # A third progress at T2 and a third at T3. The rest stay stable until the landmark.
    grows_at = number.mod(3).map({0: "T2", 1: "T3", 2: "never"})
    rows = features.assign(
        diameter_mm=np.where(features.timepoint >= grows_at, 60, np.where(features.timepoint > "T0", 10, 30))
    )
    last = rows[rows.timepoint == "T3"].assign(date=on_day(183))
    assessments = pd.concat([rows, last])[["patient", "date", "lesion", "diameter_mm"]]
    derived = {"outcome": {"column": None}, "response": {"label": "recist"}}
    people = people.drop(columns="outcome")
    cohort = loaded(people, features, derived, TWO, assessments=assessments).sound_cohort()
    assert cohort.earlier[0].lesions.has_followup.all()
    assert cohort.lesions.has_followup.tolist() == [n % 3 != 0 for n in range(60)]
    responses = [one.lesions.clinical["response_at_followup"][0] for one in (*cohort.earlier, cohort)]
    assert responses == ["response", "progression"]
    (error,) = errors_of(people, features, derived, assessments=assessments)
    assert error.startswith("At T3: Too few patients have this scan before their outcome is known")


def test_visits_are_chosen_by_their_days_from_the_start_of_treatment():
    people, features = visit_tables(40)
    people["treatment_start"] = on_day(0)
    for patient, days in {"P000": [20, 45, 90], "P001": [39, 45, 120], "P002": [60, 70, 98]}.items():
        features.loc[features.patient == patient, "date"] = list(map(on_day, [-3, *days]))
    chosen = {"visits": {"followup": ["week 6", "week 12"], "days": [42, 84]}}
    cohort = loaded(people, features, chosen).sound_cohort()
    days = [[one.followup_day for one in own.intervals[:3]] for own in (*cohort.earlier, cohort)]
    assert days == [[45, 39, None], [90, None, 70]]
    sizes = features[features.patient == "P000"].diameter.tolist()
    assert (cohort.lesions.previous[0, 0], cohort.lesions.values[1, 0, 0]) == (sizes[2], sizes[3])
    assert load_settings({"visits": {"days": 42}}).visits.followup == "day 42"


@pytest.mark.parametrize(
    ("visits", "message"),
    [
        ({"followup": ["T1", "T9"]}, "no row at timepoint 'T9'"),
        ({"followup": ["T5", "T6"]}, "no row at timepoint 'T5'"),
        ({"followup": ["T2", "T1"]}, "in order of time"),
        ({"followup": ["T1", "followup"]}, "each visit once"),
        ({"followup": ["T0", "T1"]}, "followup names 'T0', which is the baseline"),
        ({"followup": ["a", "b"], "days": [42, 400]}, "Nobody has a scan within 14 days of day 400"),
    ],
)
def test_a_bad_list_of_visits_is_reported_with_the_other_problems(visits, message):
    people, features = visit_tables(40)
    errors = errors_of(people.drop(columns="age"), features, {"visits": visits})
    assert any(message in error for error in errors) and any("no column 'age'" in error for error in errors)


def test_a_fault_names_its_visit():
    people, features = visit_tables(40, lesions=2)
    features = features[
        ~((features.patient == "P003") & (features.timepoint == "T2") & (features.lesion == "L1"))
    ]
    features.loc[(features.patient == "P004") & (features.timepoint == "T3"), "date"] = on_day(50)
    missing, order = sorted(errors_of(people, features), key=lambda text: "P004" in text)
    assert "(patient P003): At T2: lesion L1 is not at follow-up" in missing
    assert "P004: At T3: this scan is not dated after the one at T2" in order


def test_the_list_of_followups_survives_being_stored():
    settings = load_settings(TWO)
    assert (settings.visits.followup, settings.visits.followups) == ("T2", ("T1", "T2"))
    assert type(settings).model_validate_json(settings.model_dump_json()) == settings
    assert (
        settings
        != load_settings({"visits": {"followup": "T2"}})
        == load_settings(TWO, {"visits": {"followup": ["T2"]}})
    )
