"""Each follow-up's model knows the whole course up to its scan, and nothing after it."""

import numpy as np
import pandas as pd
import pytest
from visit_studies import analysed, errors_of, lab_table, loaded, visit_tables

from deltarad.modelling.model import Model
from deltarad.modelling.preprocessing.aggregation import patient_values


@pytest.mark.parametrize("followups", [["T1"], ["T1", "T2", "T3"]])
def test_a_lesion_that_is_confirmed_later_is_dated_back_in_the_course_but_not_for_the_model(followups):
    people, features = visit_tables(40)
    targets = features[["patient", "date"]].assign(lesion="1", role="target", diameter_mm=40)
    new = targets[1:4].assign(lesion="n", role="new", diameter_mm=None, state=["equivocal"] * 2 + ["present"])
    study = loaded(
        people, features, {"visits": {"followup": followups}}, assessments=pd.concat([targets, new])
    )
    cohort = study.sound_cohort()
    known = [one.lesions.clinical["response_at_followup"][0] for one in (*cohort.earlier, cohort)]
    assert known == ["stable", "stable", "progression"][: len(followups)]
    assert cohort.response.courses[0].visits[0].irecist == "iUPD"


def test_sizes_and_laboratory_values_have_their_change_to_each_earlier_followup_and_to_the_nadir():
    people, features = visit_tables(40, lesions=2)
    features = features[~((features.patient == "P001") & (features.timepoint == "T1"))]
    features = features.assign(CEA=features.groupby(["patient", "timepoint"]).diameter.transform("max"))
    labs = lab_table(features, features.CEA)[features.lesion == "L0"]
    table = loaded(people, features.drop(columns="CEA"), labs=labs).sound_cohort().lesions
    for name in ("diameter", "CEA"):
        means = features.groupby(["patient", "timepoint"])[name].mean().unstack()
        changes = means.drop(columns="T0").div(means.T0, axis=0) - 1
        expected = {
            "to follow-up 1": changes.T1,
            "to follow-up 2": changes.T2,
            "to nadir": changes.min(axis=1),
        }
        for view, values in expected.items():
            found = patient_values(table[np.arange(40)[::-1]], [name], "delta", np.array([True]), view=view)
            np.testing.assert_allclose(found[::-1, 0], values, err_msg=view)


def test_an_early_change_in_size_earns_the_images_nothing_at_the_third_followup():
    people, features = visit_tables(120, seed=3)
    random, visit = np.random.default_rng(3), features.timepoint
    early = random.normal(size=120)
    people["outcome"] = (random.logistic(size=120) < 2 * early).astype(int)
    features.loc[visit == "T1", "diameter"] = features.diameter[visit == "T0"].to_numpy() * np.exp(early / 4)
    features["texture"] = random.normal(0, 0.3, 480) + early.repeat(4) * (visit != "T0")
    visits, model = analysed(people, features)
    last = visits["T3"]
    assert last.verdict == "no better than comparators" and last.added_information.p > 0.05
    assert last.comparators["size"].cross_validated.auc > 0.75
    assert "diameter (to follow-up 1)" in [one.name for one in model.formula.feature_inputs]
    stored = Model.model_validate_json(model.model_dump_json())
    trained = model.formula.score(loaded(people, features).sound_cohort().lesions).probability
    np.testing.assert_allclose(stored.predict(features, people.drop(columns="outcome")).probability, trained)


@pytest.mark.parametrize("followups", [["T1"], ["T1", "T2", "T3"]])
def test_a_feature_that_only_a_later_visit_has_is_not_in_an_earlier_table(followups):
    people, features = visit_tables(40)
    late = features.assign(late=features.texture.where(features.timepoint == "T3"))
    cohort = loaded(people, late, {"visits": {"followup": followups}}).sound_cohort()
    found = ["late" in [one.name for one in own.lesions.measures] for own in (*cohort.earlier, cohort)]
    assert found == [False, False, True][: len(followups)]


def test_later_words_do_not_silently_take_a_feature_from_an_earlier_model():
    people, features = visit_tables(40)
    features = pd.concat([features, features[features.timepoint == "T3"].assign(timepoint="T4")])
    worded = features.assign(texture=features.texture.where(features.timepoint < "T2", "failed"))
    assert (
        "is not a number" in errors_of(people, worded.drop(columns="date"), {"visits": {"followup": "T1"}})[0]
    )


def test_every_followup_has_the_horizon_of_the_first():
    people, features = visit_tables(90)
    people = people.assign(os_days=np.linspace(50, 400, 90).round(), os_event=[1, 1, 0] * 30)
    survival = {"survival": {"time": "os_days", "event": "os_event", "is_outcome": True}}
    cohort = loaded(people, features, survival).sound_cohort()
    alone = loaded(people, features, survival, {"visits": {"followup": "T3"}}).sound_cohort()
    horizons = [one.patients.outcome.survival.horizon for one in (*cohort.earlier, cohort, alone)]
    assert horizons == [200, 200, 200, 100]
