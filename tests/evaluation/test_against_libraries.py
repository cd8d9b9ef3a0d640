"""The statistics that are ours only because their libraries are slow to import."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff
from statsmodels.nonparametric.smoothers_lowess import lowess as their_lowess

from deltarad.cohort.outcome import Survival
from deltarad.cohort.rank_statistics import log_rank_z, midranks
from deltarad.evaluation.statistics import group_tests
from deltarad.evaluation.statistics.classification import mcnemar_p, proportion
from deltarad.evaluation.statistics.efron import efron_regression
from deltarad.evaluation.statistics.smoothing import lowess

SEEDS = range(12)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_tests_between_groups_are_scipys(seed):
    random = np.random.default_rng(seed)
    groups = [random.normal(size=random.integers(3, 40)).round(seed % 3) for _ in range(3)]
    pair, counts = groups[:2], random.integers(1, 30, (2, 2 + seed % 3))
    assert group_tests.welch_p(*pair) == pytest.approx(stats.ttest_ind(*pair, equal_var=False).pvalue)
    expected = stats.mannwhitneyu(*pair, method="asymptotic").pvalue
    assert group_tests.mann_whitney_p(*pair) == pytest.approx(expected)
    assert group_tests.kruskal_wallis_p(groups) == pytest.approx(stats.kruskal(*groups).pvalue)
    for table, yates in ((counts, False), (counts[:, :2], True)):
        expected = stats.chi2_contingency(table, correction=yates).pvalue
        assert group_tests.chi_square_p(table, yates=yates) == pytest.approx(expected)


@pytest.mark.parametrize("count", [3, 4, 5, 6, 11, 12, 13, 50, 600, 5000])
def test_shapiro_wilk_is_scipys(count):
    random = np.random.default_rng(count)
    for values in (random.normal(size=count), random.exponential(size=count), np.arange(count) % 3.0):
        assert group_tests.shapiro_wilk_p(values) == pytest.approx(stats.shapiro(values).pvalue, abs=1e-5)


def test_exact_binomial_intervals_and_tests_are_scipys():
    for count, total in [(0, 1), (0, 9), (1, 9), (5, 10), (7, 10), (9, 9), (130, 300)]:
        hits, expected = np.arange(total) < count, stats.binomtest(count, total)
        assert (proportion(hits).low, proportion(hits).high) == pytest.approx(expected.proportion_ci())
        assert mcnemar_p(hits, ~hits) == pytest.approx(expected.pvalue)
        assert mcnemar_p(hits, hits) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_midranks_are_scipys(seed):
    random = np.random.default_rng(seed)
    values = np.where(
        random.random((1 + 3 * seed, 5)) < 0.2, np.nan, random.integers(6, size=(1 + 3 * seed, 5))
    )
    np.testing.assert_array_equal(midranks(values), stats.rankdata(values, axis=0, nan_policy="omit"))


@pytest.mark.parametrize("seed", SEEDS)
def test_lowess_is_statsmodels(seed):
    random = np.random.default_rng(seed)
    x = random.beta(1 + seed % 3, 2, 15 + 30 * seed).round(2 if seed % 2 else 9)
    y = (random.random(len(x)) < x) * 1.0
    expected = their_lowess(y, x, frac=2 / 3, it=0, delta=0.01 * np.ptp(x))
    np.testing.assert_allclose(lowess(x, y), expected.T, atol=1e-9)


def test_where_most_patients_share_a_probability_the_curve_has_their_event_rate():
    x, y = np.append(np.full(80, 0.2), np.linspace(0.3, 0.9, 20)), (np.arange(100) % 4 == 0) * 1.0
    np.testing.assert_allclose(lowess(x, y)[1][:80], 0.25)


@pytest.mark.parametrize("seed", SEEDS)
def test_efrons_regression_and_the_log_rank_test_are_statsmodels(seed):
    random = np.random.default_rng(seed)
    design = random.standard_t(3, size=(60, 1 + seed % 2))
    time, event = (
        np.ceil(random.exponential(5, 60) * np.exp(-design[:, 0] * seed / 4)),
        random.random(60) < 0.7,
    )
    expected = PHReg(time, design, event.astype(int), ties="efron").fit()
    found = efron_regression(design, Survival(time, event))
    np.testing.assert_allclose(found, [expected.params, expected.bse**2], rtol=1e-6)
    high = design[:, 0] > 0
    z = log_rank_z(Survival(time, event), high)
    assert z**2 == pytest.approx(survdiff(time, event.astype(int), high)[0])
    assert z > 0 or seed < 3


def test_a_group_without_events_has_no_hazard_ratio_and_one_group_no_test():
    survival = Survival(np.arange(1.0, 21), np.arange(20) % 2 == 0)
    assert efron_regression(survival.happened[:, None] * 1.0, survival) is None
    assert log_rank_z(survival, np.ones(20, dtype=bool)) is None


def test_validating_a_study_imports_none_of_those_libraries():
    program = "import sys, deltarad.evaluation.validation; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert {"scipy.stats", "scipy.optimize", "sklearn", "statsmodels"}.isdisjoint(loaded.stdout.split())
