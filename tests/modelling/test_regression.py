import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit

from deltarad.cohort.outcome import Survival
from deltarad.evaluation.statistics.coefficients import coefficient_table, profile_inference
from deltarad.modelling.nomogram import build_nomogram, pretty
from deltarad.modelling.regression.cox import slope_and_curvature
from deltarad.modelling.regression.elimination import eliminate, with_intercept
from deltarad.modelling.regression.fitting import factor_block, fit_regression
from deltarad.modelling.regression.logistic import LogisticFit, firth, fit_logistic, weak_penalty
from deltarad.modelling.uncertainty import wald_covariance

TERMS = ["radscore", "age", "HR", "HER2", "MP", "race", "LD_T0", "pembrolizumab"]


def regression_on(rows, names, criterion):
    columns = {
        name: rows[name].to_numpy(float if pd.api.types.is_numeric_dtype(rows[name]) else str)
        for name in names
    }
    blocks = [factor_block(name, np.array(column.tolist())) for name, column in columns.items()]
    return fit_regression(blocks, rows.outcome.to_numpy(float), criterion)


@pytest.mark.parametrize(
    ("criterion", "answer", "key"),
    [("aic", "backward_aic", "terms"), ("bic", "backward_bic", "terms"), ("p", "backward_lrt_0.05", "kept")],
)
def test_elimination_keeps_the_terms_that_r_keeps(ispy2, criterion, answer, key):
    kept = [block.term.factor for block in regression_on(ispy2["train"], TERMS, criterion).blocks]
    assert kept == ispy2["glm"][answer][key]


@pytest.mark.parametrize(("criterion", "answer"), [(None, "full"), ("aic", "backward_aic")])
def test_coefficients_intervals_and_p_values_match_glm(ispy2, criterion, answer):
    ours = coefficient_table(regression_on(ispy2["train"], TERMS, criterion))
    for row, expected in zip(ours, ispy2["glm"][answer]["coefficients"], strict=True):
        assert [row.estimate, row.low, row.high, row.p] == pytest.approx(
            [expected[key] for key in ("estimate", "wald_low", "wald_high", "p")], rel=1e-6
        )


def searched_upper_limit(design, outcome, peak):
    def penalised(coefficients):
        risk = expit(design @ coefficients)
        information = design.T * (risk * (1 - risk)) @ design
        return stats.bernoulli.logpmf(outcome, risk).sum() + np.linalg.slogdet(information)[1] / 2

    def excess(slope):
        fits = [
            optimize.minimize(lambda free: -penalised([free[0], slope, free[1]]), [start, 0])
            for start in (-21, -17)
        ]
        return 2 * (peak + min(fit.fun for fit in fits)) - stats.chi2.ppf(0.95, 1)

    return optimize.brentq(excess, 2.9, 3.2)


@pytest.mark.parametrize("case", ["train", "pembrolizumab_arm", "separated"])
def test_firth_matches_logistf(ispy2, case):
    expected = ispy2["logistf"][case]
    everyone = pd.concat([ispy2["train"], ispy2["test"]])
    rows = {"train": ispy2["train"], "pembrolizumab_arm": everyone[everyone.pembrolizumab == 1]}.get(case)
    rows = pd.DataFrame(expected["data"]) if rows is None else rows
    names = [row["term"] for row in expected["coefficients"][1:]]
    design, outcome = with_intercept([rows[names].to_numpy(float)], len(rows)), rows.outcome.to_numpy(float)
    best = firth(design, outcome)
    assert best.log_likelihood == pytest.approx(expected["penalised_loglik"], abs=1e-8)
    fit = LogisticFit(design, outcome, best.coefficients, is_firth=True)
    errors = np.sqrt(np.diag(wald_covariance(design, fit.scores, outcome, is_ridged=False)))
    for position, row in enumerate(expected["coefficients"]):
        if row["term"] == "x":
            # Here logistf stops on a saddle between two maxima, at 3.0255. A search finds the true limit.
            row = row | {"profile_high": searched_upper_limit(design, outcome, best.log_likelihood)}
        inference = profile_inference(fit, position, errors[position], best.log_likelihood)
        assert [best.coefficients[position], *inference] == pytest.approx(
            [row[key] for key in ("estimate", "profile_low", "profile_high", "p")], abs=1e-5
        )
    assert fit_logistic(design, outcome).is_firth == (case == "separated")


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 30))
def test_an_empty_cell_gets_firths_closed_form(exposed_events, events, others):
    """For a 2 x 2 table, Firth's fit adds a half to each cell."""
    exposed = np.repeat([1.0, 0, 0], [exposed_events, events, others])
    outcome = np.repeat([1.0, 1, 0], [exposed_events, events, others])
    fit = fit_logistic(with_intercept([exposed], len(outcome)), outcome)
    assert fit.is_firth
    assert fit.coefficients[1] == pytest.approx(
        np.log((exposed_events + 0.5) / 0.5 / ((events + 0.5) / (others + 0.5)))
    )


@given(st.integers(0, 10**6))
def test_maximum_likelihood_agrees_with_statsmodels_on_any_scale(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(120, 3))
    outcome = (random.random(120) < expit(values[:, 0])).astype(float)
    expected = sm.Logit(outcome, sm.add_constant(values)).fit(disp=False).predict()
    design = with_intercept([values * [1e5, 1e-4, 1] + [3e5, 0, 2000]], 120)
    fit = fit_logistic(design, outcome)
    assert not fit.is_firth
    np.testing.assert_allclose(expit(design @ fit.coefficients), expected, atol=1e-7)


def test_a_repeated_or_constant_factor_leaves_and_noise_is_eliminated():
    random = np.random.default_rng(3)
    rows = pd.DataFrame({"signal": random.normal(size=200), "same": "x"})
    rows["outcome"] = random.random(200) < expit(2 * rows.signal)
    rows["copy"] = rows.signal * 2
    doubled = pd.concat([rows.assign(noise=0.0), rows.assign(noise=1.0)])
    kept = regression_on(doubled, ["same", "signal", "copy", "noise"], "aic").blocks
    assert [block.term.factor for block in kept] == ["signal"]


@given(st.integers(0, 10**6))
def test_elimination_agrees_with_a_search_by_statsmodels(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(90, 5)) @ random.normal(size=(5, 5))
    outcome = (random.random(90) < expit(values[:, 0] - values[:, 1] / 2)).astype(float)
    values = values * [1, 50, 1e-3, 1, 1] + [0, 2000, 0, 60, 0]

    def aic(columns):
        return sm.GLM(outcome, with_intercept([values[:, columns]], 90), sm.families.Binomial()).fit().aic

    kept = list(range(5))
    while (best := min([kept, *([j for j in kept if j != k] for k in kept)], key=aic)) != kept:
        kept = best
    assert eliminate([values[:, [j]] for j in range(5)], outcome, "aic") == kept


def test_nomogram_points_match_rms(ispy2):
    expected, regression = ispy2["nomogram"], regression_on(ispy2["train"], TERMS, "aic")
    nomogram = build_nomogram(regression.intercept, regression.blocks)
    assert nomogram.points_per_log_odds == pytest.approx(expected["points_per_unit_linear_predictor"])
    assert nomogram.log_odds_at_zero_points == pytest.approx(expected["linear_predictor_at_zero_points"])
    for axis in nomogram.axes:
        assert axis.ticks == expected["axes"][axis.name]["value"]
        assert axis.points == pytest.approx(expected["axes"][axis.name]["points"], abs=1e-5)
    ours = dict(zip(nomogram.risks, nomogram.risk_points, strict=True))
    # rms finds these by interpolating on a grid.
    risks = expected["risk_axis"]
    assert [ours[round(risk, 2)] for risk in risks["risk"]] == pytest.approx(risks["total_points"], abs=1e-3)


def test_reading_the_nomogram_gives_the_models_probability():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"age": random.uniform(30, 80, 150), "site": random.choice(["a", "b", "c"], 150)})
    rows["outcome"] = random.random(150) < expit(3 - 0.06 * rows.age + (rows.site == "b"))
    regression = regression_on(rows, ["age", "site"], None)
    nomogram = build_nomogram(regression.intercept, regression.blocks)
    age, site = nomogram.axes
    total = np.interp(rows.age, age.ticks, age.points) + rows.site.map(
        dict(zip(site.ticks, site.points, strict=True))
    )
    expected = sm.formula.logit("I(outcome * 1) ~ age + site", rows).fit(disp=False).predict()
    np.testing.assert_allclose(np.interp(total, nomogram.risk_points, nomogram.risks), expected, atol=0.01)
    assert max(age.points) == pytest.approx(100)


@pytest.mark.parametrize(
    ("low", "high", "first", "step", "last"),
    [(25, 77, 25, 5, 80), (0.8, 13.2, 0, 1, 14), (-0.31, 1.17, -0.4, 0.2, 1.2), (0, 158, 0, 20, 160)],
)
def test_ticks_are_those_of_rs_pretty(low, high, first, step, last):
    assert pretty(low, high) == pytest.approx(np.arange(first, last + step / 2, step).tolist())


@pytest.mark.parametrize("seed", [4, 5, 22])
def test_a_cox_fit_to_many_small_centres_reaches_its_penalised_optimum(seed):
    random = np.random.default_rng(seed)
    shares = random.lognormal(0, 0.8, 60)
    centres = random.choice(60, 240, p=shares / shares.sum()).astype(str)
    survival = Survival(random.exponential(10, 240), random.random(240) < 0.7, 5.0)
    fit = fit_regression([factor_block("centre", centres)], survival, None).fit
    slope, _ = slope_and_curvature(fit.design[:, 1:], fit.scores, survival)
    assert slope == pytest.approx((weak_penalty(fit.design) * fit.coefficients)[1:], abs=1e-6)
