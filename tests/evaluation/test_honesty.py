"""No leak, no signal from noise, and the right verdict."""

import os

import numpy as np
import pandas as pd
import pytest
from studies import (
    QUICK,
    TWO_VISITS,
    auc_of_noise,
    cohort_of,
    results_of,
    trials_of,
    two_visit_tables,
    wide_table,
)

from deltarad.evaluation.model_evaluation import choose_design
from deltarad.evaluation.resampling import validate_on_folds
from deltarad.execution.workers import worker_pool

TEN_REPEATS = {"validation": {"repeats": 10}}


def tampered(people, features, patients, *, outcomes):
    random = np.random.default_rng(9)
    people, features = people.copy(), features.copy()
    theirs, numbers = features.patient.isin(patients), features.select_dtypes("number").columns
    features.loc[theirs, numbers] *= random.uniform(-50, 50, (theirs.sum(), len(numbers)))
    features.loc[theirs, ["diameter", "volume"]] = features.loc[theirs, ["diameter", "volume"]].abs()
    features.loc[theirs, "noise1"] = np.nan
    rows = people.patient.isin(patients)
    people.loc[rows, ["age", "stage"]] = [200, "unheard of"]
    if outcomes:
        people.loc[rows, "outcome"] = 1 - people.outcome
    return people, features


@pytest.mark.parametrize("preset", ["standard", "paper"])
@pytest.mark.parametrize("own_split", [False, True])
def test_changing_the_test_patients_changes_no_fitted_value(preset, own_split):
    people, features = two_visit_tables(vanished=["002", "013"])
    people["set"] = np.where(np.arange(80) % 7 < 2, "test", "train")
    settings = TWO_VISITS | ({"split": {"column": "set"}} if own_split else {})
    before = trials_of(people, features, settings, preset)
    test_patients = people.patient[before["baseline-TL-combined"].test]
    after = trials_of(*tampered(people, features, test_patients, outcomes=own_split), settings, preset)
    assert len(before) == 15 + (preset == "standard")
    for name, trial in before.items():
        assert after[name].split.fitted.formula == trial.split.fitted.formula
        assert after[name].split.threshold == trial.split.threshold
        is_held_out = own_split or preset == "paper"
        assert (
            after[name].saved.fitted.formula == trial.saved.fitted.formula
        ) == is_held_out or name == "clinical"
    assert not np.allclose(after["size"].split.scores.probability, before["size"].split.scores.probability)


def test_a_patients_out_of_fold_score_owes_nothing_to_their_own_fold():
    people, features = two_visit_tables()
    folds = np.arange(80) // 16
    results = []
    for tables in ((people, features), tampered(people, features, people.patient[1:16], outcomes=True)):
        cohort, settings = cohort_of(*tables, TWO_VISITS)
        plans = choose_design(cohort, settings).plans
        results.append(validate_on_folds(plans, cohort.lesions, cohort.patients.outcome, settings, folds))
    for name, before in results[0].items():
        assert results[1][name].probability[0] == before.probability[0]
        assert results[1][name].margins[0, 0] == before.margins[0, 0]


def test_pure_noise_scores_one_half_with_an_honest_interval():
    with worker_pool(None) as executor:
        aucs = list(executor.map(auc_of_noise, range(int(os.environ.get("DELTARAD_NOISE_COHORTS", 80)))))
    mean, covered = np.mean([auc.auc for auc in aucs]), np.mean([auc.low <= 0.5 <= auc.high for auc in aucs])
    print(f"mean AUC {mean:.3f}; the interval holds 0.5 in {covered:.1%}")
    assert mean == pytest.approx(0.5, abs=0.02)
    assert covered >= 0.9


@pytest.mark.parametrize(
    ("effect", "columns", "verdict"),
    [
        (0, {}, "no signal"),
        (1.5, {}, "not compared"),
        (1.5, {"volume": "f0"}, "no better than comparators"),
        (1.5, {"volume": "f1"}, "adds value"),
    ],
)
def test_the_verdict(effect, columns, verdict):
    table = wide_table(150, effect=effect)
    table[["f0", "f1"]] += 10
    assert results_of(table, settings=QUICK | TEN_REPEATS | {"columns": columns}).verdict == verdict


def test_subsets_are_judged_out_of_fold():
    """A signature of noise fits its training rows well, and must get no credit for that."""
    trained, in_subsets = [], []
    for seed in range(8):
        random = np.random.default_rng(seed)
        table = wide_table(80, 300, effect=0, seed=seed)
        table = pd.concat(
            [
                table,
                pd.DataFrame({"marker": random.choice([0, 50], 80), "arm": random.choice(["a", "b"], 80)}),
            ],
            axis=1,
        )
        marker = {"column": "marker", "positive_predicts_event": False}
        results = results_of(table, settings=QUICK | {"biomarker": marker, "clinical": {"subgroups": "arm"}})
        trained.append(results.models["signature"].train.auc)
        subgroups = [group.aucs["signature"].auc for group in results.subgroups[0].groups]
        in_subsets.append([results.biomarker.models["signature"].auc.auc, *subgroups])
    assert np.mean(trained) > 0.9
    assert np.mean(in_subsets, axis=0) == pytest.approx([0.5] * 3, abs=0.1)


def test_a_model_whose_radscore_was_eliminated_needs_no_features():
    table = wide_table(200, effect=0)
    table["stage"] = table.outcome + np.random.default_rng(1).normal(0, 0.6, 200)
    table["f0"] += table.stage
    models = results_of(
        table, settings=QUICK | {"clinical": {"factors": "stage"}, "combined": {"elimination": "bic"}}
    ).models
    assert models["signature"].features
    assert (models["combined"].features, models["combined"].factors) == ([], ["stage"])


def test_a_positive_marker_predicts_response():
    table = wide_table()
    table["pd_l1"] = np.where(table.outcome == 1, "<1%", "50%")
    table.loc[40:, "pd_l1"] = "n/a"
    outcome = {"column": "outcome", "event_is_good": False}
    found = results_of(
        table, settings=QUICK | {"outcome": outcome, "biomarker": {"column": "pd_l1"}}
    ).biomarker
    assert (found.patients, found.positive, found.marker.at_threshold.accuracy.value) == (40, 24, 1)


def test_the_order_of_rows_changes_nothing():
    people, features = two_visit_tables(50)
    shuffled = people.sample(frac=1, random_state=1), features.sample(frac=1, random_state=2)
    assert (
        results_of(*shuffled, TWO_VISITS).model_dump_json()
        == results_of(people, features, TWO_VISITS).model_dump_json()
    )


def test_comparators_share_the_headlines_patients_and_few_follow_ups_leave_a_baseline_study():
    people, features = two_visit_tables()
    results = results_of(people, features, TWO_VISITS)
    assert results.headline == "delta-TL-combined"
    assert {
        results.models[name].patients for name in ("clinical", "size", "size-combined", results.headline)
    } == {72}
    assert results.models["baseline-LL-signature"].patients == 80
    few = results_of(people, features[(features.timepoint == "T0") | (features.patient < "010")], TWO_VISITS)
    assert few.headline == "baseline-TL-combined"
    assert "too few patients have a follow-up" in few.unavailable["delta"]


def test_a_small_study_that_is_perfect_in_every_fold_still_has_an_interval():
    table = wide_table(30, 4).assign(size=lambda one: 10 + 5 * one.outcome + one.f1 / 10)
    results = results_of(table, settings=QUICK | {"columns": {"diameter": "size", "trusted": ["size"]}})
    found = results.models["size"].cross_validated
    assert found.auc == 1 and 0.8 < found.low < 0.99
