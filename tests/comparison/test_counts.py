"""Tests between count models, and of their fit, against published figures and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gamlss_py as gp

SIX = ["PO", "NBI", "ZIP", "ZINBI", "ZAP", "ZANBI"]


@pytest.fixture(scope="module")
def falls(outside):
    table = outside("falls_synthetic_tail")
    return {name: gp.gamlss("falls ~ 1", table, name, freq_weights="n_women") for name in SIX}


@pytest.fixture
def rows(rng):
    x = rng.uniform(size=300)
    return pd.DataFrame({"x": x, "z": rng.normal(size=300), "y": rng.poisson(np.exp(x))})


def test_physician_visits(outside):
    """Zeileis, Kleiber and Jackman, Regression Models for Count Data in R, Table 2."""
    data = outside("nmes1988")
    formula = "visits ~ hospital + health + chronic + gender + school + insurance"
    zeros = "hospital + chronic + insurance + school + gender"
    models = {name: gp.glm(formula, data, name) for name in ("PO", "NBI")}
    models |= {name: gp.gamlss(formula, data, name, nu=zeros) for name in ("ZANBI", "ZINBI")}
    table = gp.compare(models).loc[list(models)]
    np.testing.assert_allclose(table["edf"], [8, 9, 15, 15])
    np.testing.assert_allclose(table["loglik"], [-17971.6, -12170.6, -12090.1, -12090.7], atol=0.05)
    np.testing.assert_allclose(table["aic"], [35959.2, 24359.1, 24210.1, 24211.4], atol=0.05)
    np.testing.assert_allclose(table["bic"], [36010.4, 24416.6, 24306.0, 24307.3], atol=0.05)
    assert list(gp.frequencies(models).loc[0].round()) == [683, 47, 608, 683, 709]
    # Estimates, then errors. The article's hurdle models P(y > 0), so those signs are reversed.
    published = {
        "ZANBI": "1.198 .212 -.332 .316 .126 -.068 .021 .100 -.016 -.318 -.548 -.746 -.057 .419 "
        ".059 .021 .066 .048 .012 .032 .005 .043 .138 .091 .044 .100 .012 .088",
        "ZINBI": "1.194 .201 -.319 .285 .129 -.080 .021 .126 -.047 -.800 -1.248 -1.176 -.084 .648 "
        ".057 .020 .060 .045 .012 .031 .004 .042 .269 .421 .178 .220 .026 .200",
    }
    for name, text in published.items():
        found = models[name].coefficients().query("parameter != 'sigma'")[["estimate", "std_error"]]
        np.testing.assert_allclose(
            found.T.to_numpy().ravel(), np.array(text.split(), float), atol=5e-4
        )


def test_falls(falls):
    expected = [-614.63506, -471.77837, -521.23587, -471.77837, -521.23587, -469.55196]
    np.testing.assert_allclose(gp.compare(falls).loc[SIX, "loglik"], expected, atol=1e-3)
    assert gp.lr_test(falls["NBI"], falls["PO"])["statistic"] == pytest.approx(285.71, abs=0.005)
    tests = gp.overdispersion_test(falls["PO"])["statistic"]
    assert tests["Cameron-Trivedi"] == pytest.approx(2.418245, abs=1e-5)
    y = np.repeat(falls["PO"].sample.outcome.y, falls["PO"].sample.weights.astype(int))
    exact = gp.overdispersion_test(gp.glm("y ~ 1", {"y": y}, "poisson"))["statistic"]
    assert exact["Lagrange multiplier"] == pytest.approx(len(y) / 2 * (y.var() / y.mean() - 1) ** 2)


def test_vuong_refuses_a_model_that_has_collapsed(falls):
    with pytest.raises(gp.DataError, match=r"no excess zeros.*collapsed"):
        gp.vuong_test(falls["NBI"], falls["ZINBI"])
    with pytest.raises(gp.DataError, match="collapsed"):
        gp.vuong_test(falls["ZIP"], falls["ZAP"])
    assert gp.lr_test(falls["NBI"], falls["ZINBI"])["p_value"] == 1
    assert gp.vuong_test(falls["ZANBI"], falls["NBI"]).loc["none", "statistic"] > 0


def test_vuong_by_hand(rng):
    y = rng.lognormal(0, 0.8, 300)
    gaps = stats.lognorm.logpdf(y, *stats.lognorm.fit(y, floc=0)) - stats.expon.logpdf(
        y, 0, y.mean()
    )
    table = gp.vuong_test(gp.lm("log(y) ~ 1", {"y": y}), gp.gamlss("y ~ 1", {"y": y}, "EXP"))
    expected = (gaps.sum() - np.array([0, 1, np.log(300) / 2])) / (gaps.std(ddof=1) * 300**0.5)
    np.testing.assert_allclose(table["statistic"], expected, rtol=1e-4)


def test_a_boundary_halves_the_p_value(rows, rng):
    rows["y"] = rng.negative_binomial(6, 6 / (6 + np.exp(rows["x"])))
    small, large = gp.glm("y ~ x", rows, "poisson"), gp.glm("y ~ x", rows, "NB")
    ratio = 2 * (large.loglik - small.loglik)
    assert list(gp.lr_test(small, large)) == pytest.approx(
        [ratio, 1, 1, stats.chi2.sf(ratio, 1) / 2]
    )
    both = gp.lr_test(small, gp.gamlss("y ~ x + z", rows, "NBI"))
    assert both["p_value"] == pytest.approx(stats.chi2.sf(both["statistic"], [1, 2]).mean())
    inside = gp.lr_test(small, gp.gamlss("y ~ rcs(x, 4)", rows, "PO"))
    assert inside["p_value"] == pytest.approx(stats.chi2.sf(inside["statistic"], 2))


def test_the_size_of_the_tests_under_a_poisson(rng):
    p_values = []
    for _ in range(200):
        data = {"y": rng.poisson(3, 300)}
        small = gp.glm("y ~ 1", data, "poisson")
        ratio = gp.lr_test(small, gp.glm("y ~ 1", data, "NB"))["p_value"]
        p_values.append([ratio, *gp.overdispersion_test(small)["p_value"]])
    np.testing.assert_allclose(np.mean(np.less(p_values, 0.2), axis=0), 0.2, atol=0.07)


def test_models_that_are_not_nested_are_refused(rows):
    small = gp.glm("y ~ x", rows, "poisson")
    for other, message in (
        (gp.glm("y ~ rcs(z, 4)", rows, "poisson"), "lacks x"),
        (gp.glm("y ~ I(x^2) + z", rows, "poisson"), "cannot give"),
        (gp.glm("y ~ x + z", rows, "poisson", "sqrt"), "cannot give"),
        (gp.lm("y ~ x", rows), "not known to contain"),
        (gp.glm("y ~ z", rows, "poisson"), "more degrees"),
        (gp.glm("y ~ x + z", rows, "quasipoisson"), "quasi"),
        (gp.glm("y ~ x + z", rows, "poisson", cluster="z"), "clusters"),
    ):
        with pytest.raises(gp.FormulaError, match=message):
            gp.lr_test(small, other)


def test_excess_zeros_against_the_score_test(rng):
    y = rng.poisson(1.5, 400) * (rng.random(400) < 0.85)
    zero, n = np.exp(-y.mean()), len(y)
    score = (np.sum(y == 0) - n * zero) / np.sqrt(n * zero * (1 - zero) - n * y.mean() * zero**2)
    result = gp.excess_zeros_test(gp.glm("y ~ 1", {"y": y}, "poisson"), 299, n_jobs=1)
    assert result["expected"] == pytest.approx(n * zero)
    assert result["statistic"] == pytest.approx(score, rel=0.12)
    assert result["p_value"] == pytest.approx(stats.norm.sf(score), abs=0.02)
    with pytest.raises(gp.FormulaError, match="hurdle"):
        gp.excess_zeros_test(gp.gamlss("y ~ 1", {"y": y}, "ZAP"))


def test_frequencies_and_their_errors(rows):
    fit = gp.glm("y ~ x", rows, "poisson")
    expected = stats.poisson.pmf(np.arange(4)[:, None], fit.predict()["mu"]).sum(axis=1)
    expected, observed = (
        np.append(expected, 300 - expected.sum()),
        np.bincount(rows["y"].clip(0, 4)),
    )
    np.testing.assert_allclose(gp.frequencies(fit, 4), np.column_stack([observed, expected]))
    gaps = np.abs(observed - expected)
    errors = [
        np.mean(gaps**2),
        np.mean(gaps**2) ** 0.5,
        gaps.mean(),
        100 * np.mean(gaps / observed),
    ]
    np.testing.assert_allclose(gp.frequency_errors(fit, 4).loc["PO"], errors)


def test_monte_carlo_meets_chi_square_where_cells_are_large(rng):
    y = rng.poisson(2, 500)
    fit = gp.glm("y ~ 1", {"y": y}, "poisson")
    row, cells = gp.goodness_of_fit(fit, 6, 399, n_jobs=1).loc["PO"], gp.frequencies(fit, 6)
    for name, power in (("pearson", 1), ("lr", 0)):
        truth = stats.power_divergence(cells["observed"], cells["PO"], ddof=1, lambda_=power)
        assert row[name] == pytest.approx(truth.statistic)
        assert row[f"{name}_p"] == pytest.approx(truth.pvalue, abs=0.07)


def test_only_the_negative_binomial_fits_the_falls(falls):
    table = gp.goodness_of_fit({name: falls[name] for name in SIX[:3]}, replicates=99)
    assert list(table["lr_p"] > 0.01) == [False, True, False]


def test_charts_draw_the_frequencies(rows):
    models = {"_$a$": gp.glm("y ~ x", rows, "poisson"), "b": gp.glm("y ~ 1", rows, "poisson")}
    table = gp.frequencies(models)
    bars = gp.plot_rootogram(models).axes[1].containers[0]
    np.testing.assert_allclose(
        [bar.get_y() + bar.get_height() for bar in bars],
        table["b"] ** 0.5 - table["observed"] ** 0.5,
    )
    (axes,) = gp.plot_frequency_errors(models).axes
    np.testing.assert_allclose(axes.lines[-1].get_ydata(), (table["observed"] - table["b"]) / 300)
    assert axes.get_legend().get_texts()[0].get_text() == r"_\$a\$"
    with pytest.raises(gp.FormulaError, match="not a distribution of counts"):
        gp.frequencies(gp.lm("y ~ x", rows))
