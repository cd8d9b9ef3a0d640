"""ComBat against R's sva, and validation by centre."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from studies import QUICK, results_of, trials_of, wide_table

import deltarad
from deltarad.evaluation.centres import pooled_within
from deltarad.modelling.harmonisation import ComBat
from deltarad.report.answer import answer

BY_SITE = QUICK | {"clinical": {"centre": "site"}}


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


def three_sites(patients=120):
    table = wide_table(patients, effect=1.5)
    table["site"] = np.resize(["A", "B", "C"], patients)
    table.loc[table.site == "B", "f0":"f11"] += 3
    return table


def test_an_unseen_or_tiny_centre_is_used_as_measured_and_the_note_says_so(tmp_path):
    table = three_sites()
    table.loc[:2, "site"] = "tiny"
    finished = deltarad.fit(table, tmp_path / "out", settings=BY_SITE, jobs=1)
    signature = finished.model.formula.signature
    assert set(signature.centres.lines) == {"A", "B", "C"}

    own = finished.predictions.query("model == 'signature'")
    model = deltarad.load_model(tmp_path / "out" / "model.json")
    np.testing.assert_allclose(model.predict(table).probability, own.probability, atol=1e-12)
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
    trial = trials_of(table, settings=BY_SITE | {"signature": {"mrmr_features": 1}})["signature"]
    assert table.site[:3].nunique() == 3
    assert np.ptp(trial.scores.radscore[:3]) == 0 < np.ptp(trial.scores.radscore)
    np.testing.assert_allclose(trial.fitted.signature.radscores, trial.scores.radscore[trial.train])


def test_combat_is_learnt_from_training_features_alone():
    table = three_sites().assign(set=np.where(np.arange(120) % 4, "train", "test"))
    settings = BY_SITE | {"split": {"column": "set"}}
    changed = table.assign(outcome=table.outcome.sample(frac=1, random_state=0).to_numpy())
    changed.loc[changed.set == "test", "f0":"f11"] *= 9
    before, after = (
        trials_of(one, settings=settings)["signature"].fitted.signature.preparation.combat_.lines_
        for one in (table, changed)
    )
    assert len(before) == 3
    np.testing.assert_equal(before, after)


def test_a_centre_left_out_scores_as_it_does_when_named_the_test_set():
    left_out = {one.name: one.auc for one in results_of(three_sites(), settings=BY_SITE).centres.held_out}
    external = results_of(three_sites(), settings=BY_SITE | {"split": {"test_centres": ["b"]}})
    assert external.analyses[0].test.patients == 40
    assert external.models["signature"].test.auc == pytest.approx(left_out["B"].auc)
    assert "external test set" in answer(external).explanation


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
