"""Standard errors, tests and intervals, against R, closed forms and simulation."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import gamlss_py as gp

SURVEY = {"survey_weights": "WTMEC2YR", "strata": "SDMVSTRA", "cluster": "SDMVPSU"}


def assert_matches(fit, expected, rtol):
    table = fit.coefficients().query("parameter == 'mu'")
    assert_allclose(table["estimate"], expected["estimate"], rtol=1e-4)
    assert_allclose(table["std_error"], expected["std_error"], rtol=rtol)


@pytest.mark.parametrize(
    ("case", "options"), [("robust", {"robust": True}), ("cluster", {"cluster": "site"})]
)
def test_sandwiches_match_r(simulated, peers, case, options):
    expected = peers["sandwich"][case]
    assert_matches(gp.gamlss("count ~ x + g", simulated, "PO", **options), expected, 1e-4)
    table = simulated.assign(x=simulated["x"].round(1))
    counted = table.groupby(["count", "x", "site"]).size().reset_index(name="n")
    expanded = gp.gamlss("count ~ x", table, "PO", **options).coefficients()
    assert_matches(
        gp.gamlss("count ~ x", counted, "PO", freq_weights="n", **options), expanded, 1e-6
    )


@pytest.mark.parametrize(
    ("family", "response"), [("NO", "BMI"), ("BI", "I(BMI > 30)"), ("PO", "AlcoholYear")]
)
def test_survey_errors_match_svyglm(outside, peers, family, response):
    fit = gp.gamlss(
        f"{response} ~ Age + Sex + Poverty", outside("nhanesraw_2009_2012"), family, **SURVEY
    )
    assert_matches(fit, peers["survey"][family], 1e-3)


def test_the_scale_of_survey_weights_does_not_matter(simulated):
    first, second = (
        gp.gamlss(
            "gamma_re ~ pb(x)", simulated.assign(w=k * simulated["limit"]), "GA", survey_weights="w"
        )
        for k in (1e-3, 5e4)
    )
    assert_allclose([first.edf, first.aic, first.bic], [second.edf, second.aic, second.bic])
    assert_allclose(first.centile_intervals(), second.centile_intervals())


def test_a_stratum_with_one_cluster_is_named(simulated):
    with pytest.raises(gp.DataError, match=r"Stratum '[abc]' has a single cluster.*Merge"):
        gp.gamlss("time ~ x", simulated.assign(psu=1), strata="g", cluster="psu")


def test_wald_tests_and_contrasts_match_statsmodels(simulated):
    fit = gp.gamlss("count ~ g + x", simulated, "PO")
    theirs = smf.poisson("count ~ g + x", simulated).fit(disp=False)
    expected = theirs.wald_test_terms(scalar=True).table[1:]
    assert_allclose(
        fit.wald_tests()[["statistic", "p_value", "df"]], expected.astype(float), rtol=2e-3
    )
    assert_allclose(fit.covariance(), theirs.cov_params(), rtol=1e-4)
    row = fit.contrast({"g[T.b]": 1, ("mu", "g[T.c]"): -1}, exponentiate=True).iloc[0]
    assert_allclose(
        row[["lower", "upper"]].astype(float),
        np.exp(theirs.t_test([0, 1, -1, 0]).conf_int()[0]),
        rtol=1e-5,
    )
    with pytest.raises(gp.FormulaError, match=r"Did you mean 'g\[T"):
        fit.contrast({"g[b]": 1})


@pytest.mark.parametrize("term", ["pb(x)", "pbz(x)", "re(few)", "re(many)"])
def test_tests_of_smooth_terms_hold_their_level_and_have_power(rng, term):
    data = pd.DataFrame(
        {"x": rng.uniform(size=900), "few": np.arange(900) % 10, "many": np.arange(900) % 60}
    )
    p_values = [
        gp.gamlss(f"y ~ {term}", data.assign(y=rng.normal(size=900))).smooths()["p_value"].item()
        for _ in range(200)
    ]
    assert 0.01 <= np.mean(np.less(p_values, 0.05)) <= 0.1
    signal = np.sin(7 * data["x"]) + np.sin(data["few"])
    assert (
        gp.gamlss(f"y ~ {term}", data.assign(y=rng.normal(signal))).smooths()["p_value"].item()
        < 1e-6
    )


def test_profile_intervals_match_r(simulated, peers):
    table = gp.gamlss("count > 3 ~ x + g", simulated[:60], "BI").profile_intervals()
    assert_allclose(table[["lower", "upper"]], peers["profile"], atol=1e-3)


def test_a_profile_interval_at_a_boundary_has_one_finite_end():
    fit = gp.gamlss("y ~ 0 + g", {"y": [0] * 10 + [1, 2, 3], "g": ["a"] * 10 + ["b"] * 3}, "PO")
    row = fit.profile_intervals("g[a]").iloc[0]
    assert row["lower"] == -np.inf
    assert row["upper"] == pytest.approx(np.log(scipy.stats.chi2.ppf(0.95, 1) / 20), abs=1e-3)


def test_intervals_for_a_normal_centile_and_mean_have_their_closed_forms(rng):
    y, z = rng.normal(size=500), scipy.stats.norm.ppf(0.97)
    fit, new = gp.gamlss("y ~ 1", {"y": y}), pd.DataFrame(index=["only"])
    row = fit.centile_intervals(new, [97]).iloc[0]
    assert (row["row"], row["centile"]) == ("only", 97)
    reach = 1.959964 * y.std() * np.sqrt((1 + z**2 / 2) / 500)
    assert_allclose(
        [row["lower"], row["upper"]], y.mean() + z * y.std() + np.array([-reach, reach]), rtol=1e-4
    )
    assert fit.mean_intervals(new)["upper"].item() == pytest.approx(
        y.mean() + 1.959964 * y.std() / np.sqrt(500), rel=1e-4
    )


def test_the_interval_for_a_log_normal_mean_is_coxs(rng):
    logs = rng.normal(size=500)
    row = gp.gamlss("y ~ 1", {"y": np.exp(logs)}, "LOGNO").mean_intervals().iloc[0]
    centre, error = logs.mean() + logs.var() / 2, np.sqrt((logs.var() + logs.var() ** 2 / 2) / 500)
    assert_allclose(np.log(row), centre + 1.959964 * error * np.array([0, -1, 1]), atol=1e-4)


def test_a_simultaneous_band_for_independent_groups_is_sidaks(rng):
    fit = gp.gamlss("y ~ factor(g)", {"y": rng.normal(size=800), "g": np.arange(800) % 8})
    single, joint = (
        fit.centile_intervals(fit.grid("g"), [50], simultaneous=s) for s in (False, True)
    )
    ratio = (joint["upper"] - joint["lower"]) / (single["upper"] - single["lower"])
    assert_allclose(ratio, scipy.stats.norm.ppf((1 + 0.95 ** (1 / 8)) / 2) / 1.96, rtol=0.02)


def test_intervals_for_count_centiles_are_counts(simulated):
    fit = gp.gamlss("count ~ x", simulated[:100], "NBI")
    table = fit.centile_intervals(fit.grid("x"), [97])[["lower", "estimate", "upper"]]
    assert (table % 1 == 0).all(axis=None)
    assert (np.diff(table, axis=1) >= 1).all()


def test_a_line_beside_a_correlated_smooth_is_covered(rng):
    covered = []
    for _ in range(300):
        x = rng.uniform(size=500)
        wave = np.sin(2 * np.pi * x)
        z = rng.normal(wave, 0.3)
        fit = gp.gamlss("y ~ z + pb(x)", {"x": x, "z": z, "y": rng.normal(z + wave, 0.5)})
        row = fit.coefficients().iloc[1]
        covered.append(row["lower"] < 1 < row["upper"])
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("family", ["NO", "TF", "JSU"])
def test_bands_round_curves_that_are_straight_stay_narrow(rng, family):
    for _ in range(15):
        x = rng.uniform(size=1000)
        data = {"x": x, "y": x + rng.standard_t(5, 1000)}
        curves = dict.fromkeys(gp.distributions.family(family).parameter_names[1:3], "pb(x)")
        fit = gp.gamlss("y ~ pb(x)", data, family, **curves)
        band = fit.centile_intervals(fit.grid("x"), [50], simultaneous=True)
        assert (band["upper"] - band["lower"]).median() < 0.6
