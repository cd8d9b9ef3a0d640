"""ComBat against R's sva, and validation by centre."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from studies import QUICK, cohort_of, results_of, trials_of, two_visit_tables, wide_table

import deltarad
from deltarad.evaluation.centres import pooled_within
from deltarad.modelling.preprocessing.harmonisation import ComBat
from deltarad.report.answer import answer

BY_SITE = QUICK | {"clinical": {"centre": "site"}}
LASSO = {"signature": {"learner": "lasso"}}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("parametric", {}),
        ("reference_HarvardRT", {"reference": "harvardrt"}),
        ("mean_only", {"mean_only": True}),
    ],
)
def test_combat_agrees_with_sva(reference_data, name, options):
    given, expected = (
        pd.read_csv(reference_data / "reference" / "nsclc_multicentre" / f"combat_{stem}.csv.gz")
        for stem in ("input", name)
    )
    values, sites = given.iloc[:, 3:].to_numpy(), given.site.to_numpy(str)
    found = ComBat(**options).fit(values, sites).transform(values, sites)
    assert np.abs((found - expected.iloc[:, 3:].to_numpy()) / values.std(axis=0)).max() < 1e-6


def test_with_a_covariate_each_centres_mean_is_svas(reference_data):
    """sva also needs the outcome to scale a patient's values. A line that does without it keeps the mean."""
    given, expected = (
        pd.read_csv(reference_data / "reference" / "nsclc_multicentre" / f"combat_{stem}.csv.gz")
        for stem in ("input", "outcome_covariate")
    )
    values, sites = given.iloc[:, 3:].to_numpy(), given.site.to_numpy(str)
    combat = ComBat().fit(values, sites, covariates=given[["outcome"]].to_numpy(float))
    gaps = (combat.transform(values, sites) - expected.iloc[:, 3:]) / values.std(axis=0)
    assert gaps.groupby(sites).mean().abs().max().max() < 1e-6


def unequal_centres(seed, *, scanner=0.0, sicker=False):
    """200 patients to train on. Centre B has more events; with `sicker`, because its f0 is higher."""
    table, random = wide_table(1700, effect=0, seed=seed), np.random.default_rng([seed, 1])
    is_b = random.random(len(table)) < 0.5
    if sicker:
        table["f0"] += 2 * is_b - 1
        table["outcome"] = 1 * (random.random(len(table)) < expit(1.5 * table.f0))
    else:
        table["outcome"] = 1 * (random.random(len(table)) < np.where(is_b, 0.75, 0.15))
        table.loc[:, "f0":"f2"] += table[["outcome"]].to_numpy()
    table.loc[is_b, "f0":"f2"] -= scanner
    return table.assign(site=np.where(is_b, "B", "A"), set=np.where(table.index < 200, "train", "test"))


def auc_on_new_patients(method, **design):
    settings = BY_SITE | {"split": {"column": "set"}, "harmonisation": {"method": method}}
    trials = [trials_of(unequal_centres(seed, **design), settings=settings)["signature"] for seed in range(4)]
    return np.mean(
        [roc_auc_score(one.outcome[one.test], one.saved.scores.probability[one.test]) for one in trials]
    )


@pytest.mark.parametrize("sicker", [False, True])
def test_harmonising_leaves_case_mix_alone(sicker):
    assert auc_on_new_patients("combat", sicker=sicker) > auc_on_new_patients("none", sicker=sicker) - 0.01


def test_harmonising_recovers_what_a_scanner_effect_costs():
    clean, spoilt = auc_on_new_patients("none"), auc_on_new_patients("none", scanner=1.2)
    assert spoilt < clean - 0.1
    assert auc_on_new_patients("combat", scanner=1.2) > clean - 0.2 * (clean - spoilt)


def test_centres_that_do_not_differ_are_rarely_harmonised():
    random, sites = np.random.default_rng(0), np.resize(["A", "B", "C", "D"], 90)

    def is_harmonised(shift):
        values = np.repeat(random.normal(size=(90, 6)), 5, axis=1) + 0.4 * random.normal(size=(90, 30))
        skewed = np.exp(values + shift * (sites == "A")[:, None])
        return bool(ComBat(significance=0.05).fit(skewed, sites).lines)

    assert np.mean([is_harmonised(0) for _ in range(400)]) < 0.08
    assert all(is_harmonised(1) for _ in range(20))


def three_sites(patients=120):
    table = wide_table(patients, effect=1.5)
    table["site"] = np.resize(["A", "B", "C"], patients)
    table.loc[table.site == "B", "f0":"f11"] += 3
    return table


def test_an_unseen_or_tiny_centre_is_used_as_measured_and_the_note_says_so(tmp_path):
    table = three_sites()
    table.loc[:2, "site"] = "tiny"
    finished = deltarad.fit(table, tmp_path / "out", settings=BY_SITE | LASSO, jobs=1)
    signature = finished.model.formula.signature
    assert set(signature.centres.lines) == {"A", "B", "C"}

    own = finished.predictions.query("model == 'signature'")
    model = deltarad.load_model(tmp_path / "out" / "model.json")
    np.testing.assert_allclose(model.predict(table).probability, own.saved_model_probability, atol=1e-12)
    unseen = model.predict(table.assign(site="elsewhere"))
    names = [given.feature for given in signature.inputs]
    clipped = table[names].clip([one.low for one in signature.inputs], [one.high for one in signature.inputs])
    np.testing.assert_allclose(
        unseen.radscore, signature.intercept + clipped @ np.array(signature.coefficients)
    )
    assert unseen.note.str.contains("not harmonised").all()
    page = finished.report.read_text(encoding="utf-8")
    assert "figure-centres" in page
    assert "ComBat [1]" in page


def test_an_imputed_value_is_the_same_in_every_centre():
    table = three_sites()
    table.loc[:2, "f0":"f10"] = np.nan
    table.loc[:2, "f11"] = 0
    trial = trials_of(table, settings=BY_SITE | {"signature": {"learner": "lasso", "mrmr_features": 1}})[
        "signature"
    ]
    assert table.site[:3].nunique() == 3
    radscores = trial.saved.scores.radscore
    assert np.ptp(radscores[:3]) == 0 < np.ptp(radscores)
    np.testing.assert_allclose(trial.saved.fitted.signature.radscores, radscores)


def test_combat_is_learnt_from_training_patients_alone():
    table = three_sites().assign(set=np.where(np.arange(120) % 4, "train", "test"))
    settings = BY_SITE | {"split": {"column": "set"}}
    changed = table.assign(outcome=table.outcome.mask(table.set == "test", 1 - table.outcome))
    changed.loc[changed.set == "test", "f0":"f11"] *= 9
    before, after = (
        trials_of(one, settings=settings)["signature"].saved.fitted.signature.features.combat.lines
        for one in (table, changed)
    )
    assert len(before) == 3
    np.testing.assert_equal(before, after)


def test_a_centre_left_out_scores_as_it_does_when_named_the_test_set():
    left_out = {one.name: one.auc for one in results_of(three_sites(), settings=BY_SITE).centres.held_out}
    external = results_of(three_sites(), settings=BY_SITE | {"split": {"test_centres": ["b"]}})
    assert external.analyses[0].test.patients == 40
    assert external.models["signature"].test.auc == pytest.approx(left_out["B"].auc)
    assert "external test set" in answer(external).sentence


def test_the_within_centre_auc_counts_every_pair_that_shares_a_centre():
    random = np.random.default_rng(0)
    groups = [
        (np.arange(size) % 3 == 0, random.normal(shift, size=size)) for size, shift in ((20, 0), (45, 5))
    ]
    pairs = [(scores[event, None] > scores[~event]).ravel() for event, scores in groups]
    assert pooled_within(groups).auc == pytest.approx(np.concatenate(pairs).mean())
    assert pooled_within(groups[:1]).auc == pytest.approx(roc_auc_score(*groups[0]))


@pytest.mark.parametrize("method", ["combat", "none"])
def test_where_the_only_signal_is_the_centre_the_report_says_the_signature_adds_nothing(method):
    table = wide_table(150, effect=0)
    table["site"] = np.where(np.random.default_rng(0).random(150) < 0.15 + 0.7 * table.outcome, "A", "B")
    table["f0"] += 4 * (table.site == "A")
    settings = BY_SITE | {"validation": {"repeats": 10}, "harmonisation": {"method": method}}
    results = results_of(table, settings=settings)
    assert results.verdict == ("no signal" if method == "combat" else "no better than comparators")
    assert "so the signature adds nothing" in " ".join(answer(results).comparisons)


def test_one_centre_is_no_comparator_and_patients_without_one_are_counted():
    results = results_of(three_sites().assign(site=["A"] * 110 + [""] * 10), settings=BY_SITE)
    assert (results.verdict, results.centres) == ("not compared", None)
    assert any(note.endswith("in no centre's figures: 10.") for note in results.notes)


def test_a_reference_that_is_not_trained_on_is_refused():
    settings = BY_SITE | {"split": {"test_centres": ["B"]}, "harmonisation": {"reference": "B"}}
    with pytest.raises(deltarad.InputError, match="outside the test set"):
        results_of(three_sites(), settings=settings)


@pytest.mark.parametrize(
    ("column", "values", "settings", "is_taken"),
    [
        ("Hospital", ["Leeds", "York"], {}, True),
        ("center", [1, 2, 3], {}, True),
        ("hospital", ["Leeds", "York"], {"columns": {"ignore": ["hospital"]}}, False),
        ("hospital", ["Leeds"], {"columns": {"ignore": []}}, False),
        ("hospital", ["yes", "no"], {}, False),
        ("site", ["lung", "liver"], {}, False),
    ],
)
def test_a_column_of_hospitals_is_the_centre_without_being_named(column, values, settings, is_taken):
    people, features = two_visit_tables(40)
    people[column] = np.resize(values, 40)
    cohort, chosen = cohort_of(people, features, QUICK | settings)
    assert chosen.clinical.centre == (column if is_taken else None)
    assert any("taken for each patient's centre" in note for note in cohort.notes) == is_taken


def test_a_column_of_centres_that_is_found_acts_as_one_that_is_named():
    table = wide_table().assign(centre=np.resize([1, 2, 3], 60))
    found, named = (
        results_of(table, settings=QUICK | own) for own in ({}, {"clinical": {"centre": "centre"}})
    )
    assert "centre" in found.added_information.given
    assert (found.added_information, found.models) == (named.added_information, named.models)


@pytest.mark.parametrize("clinical", [{}, {"centre": "hospital"}])
def test_a_trial_of_forty_centres(clinical):
    table = wide_table(240).assign(hospital=np.arange(240) // 6)
    found = results_of(table, settings=QUICK | {"clinical": clinical})
    assert [one.patients for one in found.centres.held_out] == [6] * 40


@pytest.mark.parametrize(
    ("levels", "clinical", "words"),
    [
        (201, {"centre": "x7"}, "limit is 200. Check that it names hospitals"),
        (31, {"centre": "x7", "subgroups": ["x7"]}, r"limit is 30. Take it out of \[clinical\] factors and"),
        (31, {"factors": ["x7"], "categorical": ["x7"]}, r"limit is 30. .* out of \[clinical\] categorical"),
    ],
)
def test_too_many_levels_are_refused_with_a_remedy_that_fits(levels, clinical, words):
    table = wide_table(240).assign(x7=np.arange(240) % levels)
    with pytest.raises(deltarad.InputError, match=words):
        cohort_of(table, settings=QUICK | {"clinical": clinical})
