"""Censored, truncated and binomial responses."""

import numpy as np
import pytest
import scipy.stats
import statsmodels.api as sm
from numpy.testing import assert_allclose

import gamlss_py as gp


@pytest.mark.parametrize(
    ("case", "response", "family"),
    [
        ("right", "Surv(pmin(time, limit), time <= limit)", "WEI"),
        ("right", "censored(time, right=limit)", "WEI"),
        ("left", "censored(time, left=1.5)", "LOGNO"),
        ("left", "interval(ifelse(time > 1.5, time, 0), pmax(time, 1.5))", "LOGNO"),
        ("interval", "interval(floor(normal_by), floor(normal_by) + 1)", "NO"),
        ("mixed", "censored(normal_by, left=2.5, right=3.5)", "LO"),
    ],
)
def test_censored_fits_match_survreg(simulated, peers, case, response, family):
    fit, expected = gp.gamlss(f"{response} ~ x + g", simulated, family), peers["survreg"][case]
    table = fit.coefficients()
    # The Weibull's sigma is one over survreg's scale.
    signs = [1, 1, 1, 1, -1 if family == "WEI" else 1]
    assert fit.loglik == pytest.approx(expected["loglik"], abs=1e-5)
    assert_allclose(table["estimate"] * signs, expected["estimate"], atol=2e-5)
    assert_allclose(table["std_error"], expected["std_error"], rtol=1e-4)


def test_censored_residuals_are_standard_normal(rng):
    x = rng.uniform(size=4000)
    y = gp.distributions.family("BCT")(mu=2 + x, sigma=0.3, nu=0.3, tau=6).rvs(random_state=rng)
    data = {
        "x": x,
        "lo": np.where(y < 2, np.nan, np.floor(2 * y) / 2),
        "hi": np.maximum(np.ceil(2 * y) / 2, 2),
    }
    fit = gp.gamlss("interval(lo, hi) ~ pb(x)", data, "BCT")
    assert fit.nobs == 4000
    assert scipy.stats.kstest(fit.residuals(), "norm").pvalue > 0.05
    each = fit.distribution()
    middle = (np.nan_to_num(each.cdf(data["lo"])) + each.cdf(data["hi"])) / 2
    assert_allclose(fit.zscores(data), scipy.stats.norm.ppf(middle), atol=1e-8)


@pytest.mark.parametrize("family", ["GA", "TF"])
def test_truncated_families_recover_the_whole_distribution(rng, family):
    values = {"mu": 3, "sigma": 0.6, **({"nu": 6} if family == "TF" else {})}
    y = gp.distributions.family(family)(**values).rvs(5000, rng)
    fit = gp.gamlss("y ~ 1", {"y": y[y > 2]}, gp.distributions.truncated(family, lower=2))
    intervals = fit.parameter_intervals({"any": [0]}, level=0.999)
    assert (intervals["lower"] < list(values.values())).all()
    assert (intervals["upper"] > list(values.values())).all()
    assert intervals["upper"][0] - intervals["lower"][0] < 0.6


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_binomial_responses_match_a_glm(rng, link):
    x, trials = rng.normal(size=300), rng.integers(1, 9, 300)
    data = {"x": x, "n": trials, "y": rng.binomial(trials, 1 / (1 + np.exp(-x)))}
    theirs = {
        "logit": sm.families.links.Logit,
        "probit": sm.families.links.Probit,
        "cloglog": sm.families.links.CLogLog,
    }
    pairs = np.column_stack([data["y"], trials - data["y"]])
    expected = sm.GLM(pairs, sm.add_constant(x), sm.families.Binomial(theirs[link]())).fit()
    for formula, column in (("y ~ x", "n"), ("cbind(y, n - y) ~ x", None)):
        fit = gp.gamlss(formula, data, "BI", trials=column, links={"mu": link})
        assert fit.loglik == pytest.approx(expected.llf)
        assert_allclose(fit.distribution(data).mean(), trials * expected.mu, rtol=1e-4)


def test_yes_or_no_responses_agree(kids):
    heavy = kids["bmi"] > 25
    fits = [
        gp.gamlss("y ~ age", kids.assign(y=y), "BI")
        for y in (
            heavy,
            heavy.astype(int),
            heavy.map({True: "yes", False: "no"}),
            heavy.astype("boolean"),
        )
    ]
    for fit in [*fits, gp.gamlss("bmi > 25 ~ age", kids, "BI")]:
        assert_allclose(fit.coefficients()["estimate"], fits[1].coefficients()["estimate"])
    assert "a success is 'yes'" in fits[2].summary()
    assert fits[2].zscores({"age": 10, "y": "yes"}).item() > 0


def test_trials_are_read_from_the_new_rows(rng):
    fit = gp.gamlss("y ~ 1", {"y": rng.binomial(10, 0.3, 200), "n": 10}, "BB", trials="n")
    means = fit.distribution({"n": [10, 100]}).mean()
    assert means[1] == pytest.approx(10 * means[0])
    with pytest.raises(gp.DataError, match="no column 'n'"):
        fit.centiles({"x": [1]})


def test_the_summary_says_which_zero_probability_is_modelled(simulated):
    assert "nu: probability of a zero" in gp.gamlss("count ~ x", simulated, "hurdle_nb").summary()
    assert (
        "nu: probability of a structural zero"
        in gp.gamlss("count ~ x", simulated, "ZINB").summary()
    )
