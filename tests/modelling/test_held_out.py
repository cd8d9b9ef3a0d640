"""Cross-validation scores patients as the stored model would."""

import numpy as np
import pytest
from studies import TWO_VISITS, cohort_of, two_visit_tables

from deltarad.evaluation.model_evaluation import choose_design
from deltarad.modelling.held_out import HeldOut
from deltarad.modelling.regression.fitting import factor_block, fit_regression
from deltarad.modelling.training import fit_models, patients_of

SURVIVAL = {"survival": {"time": "months", "event": "outcome", "is_outcome": True}}


@pytest.mark.parametrize("preset", ["standard", "paper"])
@pytest.mark.parametrize("outcome", [{}, SURVIVAL])
def test_a_folds_scores_are_those_of_the_stored_formula(preset, outcome):
    people, features = two_visit_tables(120, vanished=["002", "013", "020"])
    random = np.random.default_rng(0)
    people["site"] = np.where(random.random(120) < 0.25 + 0.5 * people.outcome, "A", "B")
    people["months"] = random.integers(1, 30, 120)
    people.loc[[0, 4], "site"], people.loc[0, "stage"], people.loc[[1, 8], "age"] = "C", "II", np.nan
    theirs = people.set_index("patient").loc[features.patient].reset_index()
    for number in range(4):
        features[f"noise{number}"] += 3 * (theirs.site == "A") + 1.2 * theirs.outcome
    features.loc[::17, "noise1"] = np.nan
    clinical = {
        "clinical": {"factors": ["age", "stage"], "centre": "site"},
        "harmonisation": {"method": "combat"},
    }
    cohort, settings = cohort_of(people, features, TWO_VISITS | clinical | outcome, preset)
    table, training = cohort.lesions, np.arange(120) % 4 > 0
    plans = choose_design(cohort, settings).plans
    models = fit_models(plans, table[training], cohort.patients.outcome[training], settings)
    assert any(model.formula.signature and model.formula.signature.centres for model in models.values())
    others = HeldOut(table[~training])
    for model in models.values():
        eligible, expected = patients_of(model.timing, table), model.formula.score(table)
        seen = eligible & training
        for found, rows in (
            (model.training_scores(seen.sum()), seen),
            (others.score(model), eligible & ~training),
        ):
            np.testing.assert_allclose(found.probability, expected.probability[rows], atol=1e-12)
            np.testing.assert_allclose(found.radscore, expected.radscore[rows], atol=1e-11)


def test_levels_with_the_same_event_rate_tie():
    for size in range(3, 20):
        levels = np.repeat(["a", "b", "c", "d"], [3 * size, 6, 9, 10])
        outcome = np.append(np.arange(3 * size + 15) % 3 == 0, np.arange(10) < 7)
        found = fit_regression([factor_block("site", levels)], outcome, None).blocks[0].term.coefficients
        assert found["a"] == found["b"] == found["c"] < found["d"]
