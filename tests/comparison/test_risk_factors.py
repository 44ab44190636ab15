"""Centiles, means and densities by risk factor."""

import numpy as np
import pytest
from scipy import stats

import gamlss_py as gp


@pytest.fixture(scope="module")
def children():
    return gp.datasets.simulated_school_entry(1500)


@pytest.fixture(scope="module")
def models(children):
    return {
        "GAMLSS": gp.gamlss("bmi ~ meals + weight_gain", children, "GA", sigma="sex"),
        "QR": gp.quantreg("1 / bmi ~ meals + weight_gain + age", children, [0.03, 0.1]),
    }


def test_the_others_are_at_their_mean_or_mode(children, models):
    table = gp.centile_table(models, "meals", at={"sex": "girl"})
    new = {"meals": ["1-3", "4", "5+"], "sex": "girl", **children[["age", "weight_gain"]].mean()}
    assert list(table.index) == new["meals"]
    np.testing.assert_allclose(table["P97", "GAMLSS"], models["GAMLSS"].centiles(new, [97])["P97"])
    np.testing.assert_allclose(table["P90", "QR"], 1 / models["QR"].centiles(new, [10])["P10"])
    assert list(gp.centile_table(models, "age", at={"age": [60, 70]}).index) == [60, 70]


@pytest.mark.parametrize("x", ["meals", "weight_gain"])
def test_the_chart_draws_the_table(models, x):
    (axes,) = gp.plot_centiles(models, x, points=False).axes
    drawn = np.transpose([line.get_ydata() for line in axes.lines])
    np.testing.assert_allclose(drawn, gp.centile_table(models, x, points=200))


def test_means(children):
    fit = gp.lm("bmi ~ age", children, "log")
    x, y = gp.plot_means(fit, "age").axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, fit.predict({"age": x})["mean"])


def test_densities_against_scipy(children):
    figure = gp.plot_densities("bmi ~ sex + I(weight_gain >= 10) + age", children)
    assert [len(axes.lines) for axes in figure.axes] == [2, 2, 2]
    (x, height), girls = figure.axes[0].lines[1].get_data(), children.query("sex == 'girl'")["bmi"]
    width = 0.9 * stats.iqr(girls) / 1.34 * len(girls) ** -0.2
    np.testing.assert_allclose(height, stats.gaussian_kde(girls, width / girls.std())(x), atol=1e-3)


def test_simulated_responses_follow_the_model(children):
    fit = gp.lm("log(bmi) ~ 1", children)
    shares, edges, _ = gp.plot_simulated(fit).axes[0].patches[1].get_data()
    normal = stats.norm(*stats.norm.fit(np.log(children["bmi"])))
    np.testing.assert_allclose(shares, np.diff(normal.cdf(np.log(edges))), atol=0.006)


def test_bad_requests_are_refused(children, models):
    for job, message in (
        (lambda: gp.centile_table(models, "meal"), "meals"),
        (lambda: gp.centile_table(models, "age", at={"sex": ["boy", "girl"]}), "one value"),
        (
            lambda: gp.centile_table([models["QR"], gp.lm("age ~ sex", children)], "sex"),
            "responses",
        ),
        (lambda: gp.plot_simulated(models), "no distribution"),
        (lambda: gp.plot_means(gp.lm("log(bmi) ~ age", children), "age"), "transform="),
        (lambda: gp.plot_densities("bmi ~ 1", children), "risk factors"),
    ):
        with pytest.raises(gp.FormulaError, match=message):
            job()
