"""`lm` against NIST, statsmodels, SciPy and closed forms."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import gamlss_py as gp

NIST = {
    "Norris": "x",
    "Pontius": "x + I(x^2)",
    "Longley": ".",
    "Wampler1": "poly(x, 5, raw=True)",
    "Wampler3": "poly(x, 5, raw=True)",
    "Filip": "poly(x, 10, raw=True)",
}
NUMBERS = ["estimate", "std_error", "p_value", "lower", "upper"]


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(name, outside):
    certified = outside("nist/certified").query("dataset == @name").set_index("parameter")
    wanted = certified[certified.index.str.startswith("B")]
    fit, digits = gp.lm(f"y ~ {NIST[name]}", outside(f"nist/{name}")), 6 if name == "Filip" else 7
    table = fit.coefficients()
    np.testing.assert_allclose(table["estimate"], wanted["value"], rtol=10.0**-digits)
    assert fit.r_squared == pytest.approx(certified.loc["r_squared", "value"], rel=1e-7)
    if name == "Wampler1":
        assert "exactly" in fit.no_likelihood
        assert table["std_error"].max() < 1e-8
    else:
        np.testing.assert_allclose(table["std_error"], wanted["std_dev"], rtol=10.0**-digits)


def test_tables_and_tests_equal_ordinary_least_squares(kids):
    kids = kids.head(60).dropna(subset="bmi")
    formula = "bmi ~ race_ethnicity + age"
    fit, theirs = gp.lm(formula, kids), smf.ols(formula, kids).fit()
    expected = np.column_stack([theirs.params, theirs.bse, theirs.pvalues, theirs.conf_int()])
    np.testing.assert_allclose(fit.coefficients()[NUMBERS], expected, rtol=1e-8)
    np.testing.assert_allclose(fit.covariance(), theirs.cov_params(), rtol=1e-8)
    np.testing.assert_allclose(
        fit.wald_tests()["p_value"], theirs.wald_test_terms(scalar=True).pvalues[1:]
    )
    np.testing.assert_allclose(fit.coefficients(se="robust")["std_error"], theirs.HC0_se)
    np.testing.assert_allclose(fit.residuals(kind="response"), theirs.resid, atol=1e-10)
    bands = theirs.get_prediction().conf_int()
    np.testing.assert_allclose(fit.mean_intervals()[["lower", "upper"]], bands, rtol=1e-7)
    assert fit.aic == pytest.approx(theirs.aic + 2)


def test_box_cox_has_scipys_power_and_counts_it(kids):
    y = kids["bmi"].dropna()
    fit, (transformed, power) = gp.lm("bmi ~ 1", kids, "boxcox"), stats.boxcox(y)
    assert fit.power == pytest.approx(power, abs=1e-5)
    assert fit.edf == 3
    normal = stats.norm(transformed.mean(), transformed.std())
    assert fit.loglik == pytest.approx(np.sum(normal.logpdf(transformed) + (power - 1) * np.log(y)))


@pytest.mark.parametrize("transform", [None, "log", "sqrt", "boxcox"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(kids, transform, unit):
    plain = gp.lm("bmi ~ age + sex", kids, transform)
    scaled = gp.lm("bmi ~ age + sex", kids.assign(bmi=kids["bmi"] * unit), transform)
    new = plain.grid("age", points=3)
    np.testing.assert_allclose(scaled.centiles(new), plain.centiles(new) * unit, rtol=1e-5)
    ends = ["lower", "upper"]
    np.testing.assert_allclose(
        scaled.centile_intervals(new)[ends], plain.centile_intervals(new)[ends] * unit, rtol=1e-5
    )
    assert scaled.loglik == pytest.approx(plain.loglik - plain.nobs * np.log(unit))


@pytest.mark.parametrize(
    ("transform", "back"),
    [("log", np.exp), ("sqrt", np.square), ("boxcox", lambda z: z**3), ("boxcox", lambda z: 1 / z)],
)
def test_the_mean_is_free_of_transformation_bias(rng, transform, back):
    x = rng.integers(0, 2, 40_000)
    data = pd.DataFrame({"x": x, "y": back(rng.normal(3 + x, 0.35))})
    fit, new = gp.lm("y ~ x", data, transform), {"x": [0, 1]}
    means, medians = data.groupby("x")["y"].mean(), back(np.array([3.0, 4.0]))
    np.testing.assert_allclose(fit.predict(new)["mean"], means, rtol=2e-3)
    np.testing.assert_allclose(fit.centiles(new, [50])["P50"], medians, rtol=0.01)
    assert (means / medians > 1.005).all()
    np.testing.assert_allclose(fit.distribution(new).std(), data.groupby("x")["y"].std(), rtol=0.06)


def test_a_square_root_takes_zeros_but_then_has_no_likelihood(rng):
    data = pd.DataFrame({"y": rng.poisson(2, 200), "x": rng.normal(size=200)})
    fit = gp.lm("y ~ x", data, "sqrt")
    np.testing.assert_allclose(
        fit.coefficients()["estimate"], np.polyfit(data.x, data.y**0.5, 1)[::-1]
    )
    assert np.isnan(fit.aic)
    assert "Jacobian is infinite" in fit.summary()
    with pytest.raises(gp.DataError, match="y is outside"):
        gp.lm("y ~ x", data, "log")


@pytest.mark.parametrize("transform", [None, "boxcox"])
def test_frequency_weights_equal_repeated_rows(kids, rng, transform):
    kids = kids.head(200).assign(n=rng.integers(1, 4, 200))
    counted = gp.lm("bmi ~ age", kids, transform, freq_weights="n")
    repeated = gp.lm("bmi ~ age", kids.loc[kids.index.repeat(kids["n"])], transform)
    np.testing.assert_allclose(
        counted.coefficients()[NUMBERS[:2]], repeated.coefficients()[NUMBERS[:2]], rtol=1e-5
    )
    assert counted.bic == pytest.approx(repeated.bic)


@pytest.mark.parametrize("transform", [None, "sqrt", "boxcox"])
def test_bootstraps_agree_with_their_formulas(kids, transform):
    fit = gp.lm("bmi ~ age", kids.head(300), transform)
    drawn = gp.bootstrap(fit, replicates=150, kind="parametric", n_jobs=1).intervals()
    np.testing.assert_allclose(drawn["std_error"], fit.coefficients()["std_error"], rtol=0.2)
    resampled, robust = fit.coefficients(se="boot", replicates=150), fit.coefficients(se="robust")
    np.testing.assert_allclose(resampled["std_error"], robust["std_error"], rtol=0.2)


def test_a_fit_holds_nothing_of_statsmodels(kids):
    assert b"statsmodels" not in pickle.dumps(gp.lm("bmi ~ age", kids, "boxcox"))


def test_statsmodels_loads_late_and_leaves_the_warning_filters_alone():
    code = (
        "import sys, warnings, gamlss_py as gp; assert 'statsmodels' not in sys.modules;"
        "gp.lm('bmi ~ 1', gp.datasets.nhanes_children());"
        "assert 'statsmodels' not in str(warnings.filters) and 'jax' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("bmi ~ pb(age)", {}, "rcs"),
        ("bmi ~ age", {"transform": "cube"}, "boxcox"),
        ("bmi ~ age", {"weights": "age"}, "freq_weights"),
        ("bmi ~ age", {"sigma": "age"}, "gamlss"),
        ("bmi ~ 0 + age", {"transform": "boxcox"}, "intercept"),
        ("bmi ~ offset(age)", {"transform": "boxcox"}, "offset"),
        ("censored(bmi, left=15) ~ age", {}, "censored"),
    ],
)
def test_bad_models_are_refused(kids, formula, options, message):
    with pytest.raises(gp.FormulaError, match=message):
        gp.lm(formula, kids, **options)
