"""Sensitivity analyses, the split by date, and numeric subgroups, on synthetic studies."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from studies import (
    QUICK,
    TWO_VISITS,
    cohort_of,
    results_of,
    two_visit_tables,
    wide_table,
    write_feature_study,
)

from deltarad import InputError
from deltarad.cohort.outcome import Survival
from deltarad.evaluation.statistics.interaction import interaction_p
from deltarad.evaluation.validation import validate
from deltarad.evaluation.variants import validate_variants
from deltarad.execution.workers import InThisProcess
from deltarad.report.export import figure_numbers
from deltarad.report.sections.variants import variant_section
from deltarad.report.words import Words
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study

VARIANTS = {
    "lasso": {"signature": {"learner": "LASSO"}},
    "paper": {"preset": "paper"},
    "younger": {"columns": {"excluded": "old"}},
    "reseeded": {"seed": 5},
    "same models": {"harmonisation": {"least_patients": 6}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    people, features = two_visit_tables()
    people["old"] = np.where(people.age > 78, "over the age limit", "")
    return write_feature_study(tmp_path_factory.mktemp("variants"), people, features)


def analysed(folder, settings):
    study, executor = load_study(open_study(folder, settings)), InThisProcess()
    trials, results = validate(study.sound_cohort(), study.settings, executor)
    found = validate_variants(
        study.variants, study.cohort, trials[results.headline], study.settings, executor
    )
    return results.model_copy(update={"variants": found})


@pytest.fixture(scope="module")
def results(folder):
    return analysed(folder, TWO_VISITS | {"variants": VARIANTS})


@pytest.mark.parametrize("name", ["lasso", "paper", "younger", "reseeded"])
def test_a_variant_equals_its_own_run(folder, results, name):
    changes = dict(VARIANTS[name])
    changes["columns"] = TWO_VISITS["columns"] | changes.get("columns", {})
    alone = analysed(folder, TWO_VISITS | changes)
    own, variant = alone.models[alone.headline], results.variants[name]
    assert (variant.cross_validated, variant.test, variant.patients) == (
        own.cross_validated,
        own.test,
        own.patients,
    )
    assert variant.over_base == alone.leads[alone.base_model]


def test_variants_leave_the_headline_alone(folder, results):
    plain = analysed(folder, TWO_VISITS)
    assert plain.model_dump(exclude={"settings", "variants"}) == results.model_dump(
        exclude={"settings", "variants"}
    )


def test_differences_are_paired_on_the_headlines_folds(results):
    headline, variants = results.models[results.headline], results.variants
    gap = np.mean(variants["lasso"].fold_aucs) - np.mean(headline.fold_aucs)
    assert variants["lasso"].difference.difference == pytest.approx(gap, abs=1e-12)
    assert variants["same models"].difference.difference == 0
    assert variants["younger"].shared_patients == variants["younger"].patients < headline.patients
    # Another seed deals other folds. On the headline's, the same procedure predicts all but the same.
    assert variants["reseeded"].fold_aucs != headline.fold_aucs
    assert abs(variants["reseeded"].difference.difference) < 0.005
    table, figure = variant_section(results, Words(results)).blocks
    assert table.rows[1].cells[:2] == ["lasso", 'signature.learner = "LASSO"']
    assert list(figure_numbers(figure)["name"]) == list(VARIANTS)


def test_bad_variants_are_listed_with_the_other_problems(folder):
    bad = {"typo": {"signature": {"lerner": "lasso"}}, "column": {"split": {"column": "set"}}, "empty": {}}
    settings = TWO_VISITS | {"biomarker": {"column": "pd_l1"}, "variants": bad}
    texts = [str(one) for one in load_study(open_study(folder, settings)).problems.errors]
    assert len(texts) == 4
    for words in ("[variants.typo]", "in the variant column", "[variants.empty] changes nothing", "'pd_l1'"):
        assert any(words in text for text in texts), words


def dated_table():
    days = pd.date_range("2018-01-01", periods=80, freq="7D")[np.random.default_rng(0).permutation(80)]
    return wide_table(80).assign(enrolled=days.strftime("%d.%m.%Y")), days


@pytest.mark.parametrize("split", [{"test_from": "2019-02-04"}, {"test_share": 0.25}])
def test_a_split_by_date_tests_on_the_later_patients(split):
    table, days = dated_table()
    cohort, _ = cohort_of(table, settings=QUICK | {"split": {"date": "enrolled"} | split})
    first = pd.Timestamp(split.get("test_from", days.sort_values()[60]))
    np.testing.assert_array_equal(cohort.patients.training, days < first)


def test_a_split_by_date_needs_everyones_date():
    table, _ = dated_table()
    table.loc[3, "enrolled"] = ""
    with pytest.raises(InputError, match=r"patient 003.*no calendar date"):
        cohort_of(table, settings=QUICK | {"split": {"date": "enrolled"}})


def test_numeric_subgroups_are_cut_and_stay_numbers_in_the_model():
    table = wide_table(90).assign(age=np.arange(90) % 45 + 40, ldh=np.arange(90) * 3.0 + 100)
    clinical = {"forced": ["age"], "subgroups": ["ldh"], "cutpoints": {"Age": [70, 55]}}
    results = results_of(table, settings=QUICK | {"clinical": clinical})
    groups = [{one.level: one.patients for one in found.groups} for found in results.subgroups]
    assert groups == [{"< 233.5": 45, "≥ 233.5": 45}, {"< 55": 30, "55 to < 70": 30, "≥ 70": 30}]
    assert results.models[results.headline].formula.factor_terms[0].coefficient != 0
    assert 0 < results.subgroups[1].interaction_p[results.headline] <= 1
    with pytest.raises(InputError, match=r"a cut at 6\.5 parts nobody"):
        cohort_of(table, settings=QUICK | {"clinical": {"cutpoints": {"age": 6.5}}})


@pytest.mark.parametrize("seed", range(3))
def test_the_test_of_interaction_equals_statsmodels(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"score": random.normal(size=150), "group": random.integers(3, size=150)})
    risk = data.score * (0.3 + 0.4 * data.group)
    data["event"] = (random.logistic(size=150) < risk).astype(int)
    data["time"] = random.exponential(np.exp(-risk))
    event, terms = data.event.to_numpy(bool), ("score + C(group)", "score * C(group)")
    logistic = [smf.logit(f"event ~ {one}", data).fit(disp=0).llf for one in terms]
    cox = [smf.phreg(f"time ~ {one}", data, status=event).fit().llf for one in terms]
    for target, (without, full) in ((event, logistic), (Survival(data.time.to_numpy(), event, 1.0), cox)):
        found = interaction_p(target, data.score.to_numpy(), data.group.to_numpy())
        assert found == pytest.approx(stats.chi2.sf(2 * (full - without), 2), rel=1e-5)
