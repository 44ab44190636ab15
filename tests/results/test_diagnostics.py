import io
import sys

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import gamlss_py as gp
from gamlss_py.diagnostics.checks import moment_scores
from gamlss_py.diagnostics.groups import Group

CUTS = [0.2, 0.4, 0.6, 0.8]


def test_q_statistics_match_r_on_its_residuals(simulated, peers):
    residuals, table = (np.array(peers["q_statistics"][key]) for key in ("residuals", "table"))
    for number, expected in enumerate(table[:5, :4]):
        own = np.sort(residuals[np.searchsorted(CUTS, simulated["x"]) == number])
        assert_allclose(moment_scores(Group("", own, np.ones(len(own)))), expected, atol=1e-6)


def test_q_statistics_match_r_on_the_same_model(simulated, peers):
    table = gp.gamlss("gamma_re ~ x", simulated, "BCT", sigma="z").q_statistics("x", CUTS)
    expected = np.array(peers["q_statistics"]["table"])
    assert_allclose(table.drop(columns="n"), expected[:, :4], atol=0.02, rtol=0.002)
    assert_allclose(table["n"][:5], expected[:5, 5])


def test_worms_and_coverage_show_a_missing_trend_in_the_spread(rng):
    x = rng.uniform(size=20_000)
    data = {"x": x, "y": rng.normal(x, np.exp(x))}
    wrong, right = gp.gamlss("y ~ x", data), gp.gamlss("y ~ x", data, sigma="x")
    assert wrong.worms("x")["linear"].iloc[0] < -0.1 < 0.1 < wrong.worms("x")["linear"].iloc[-1]
    assert (right.worms("x").drop(columns="n").abs() < 0.05).all(axis=None)
    assert_allclose(right.coverage(centiles=[3, 97]).drop(columns="n"), [[3, 97]] * 6, atol=0.8)
    below = data["y"] < wrong.centiles(data, [3])["P3"]
    assert wrong.coverage("x", [0.5], [3])["P3"].iloc[0] == pytest.approx(
        100 * below[x <= 0.5].mean()
    )


def test_the_residual_summary(kids):
    fit = gp.gamlss("bmi ~ age", kids)
    r = fit.residuals()
    expected = r.mean(), r.var(), scipy.stats.skew(r), scipy.stats.kurtosis(r, fisher=False)
    assert_allclose(fit.residual_summary()[:4], expected, atol=1e-12)


def test_effects_add_up_to_the_predictor(simulated):
    fit = gp.gamlss("normal_by ~ pb(x) + z + I(z^2) + g", simulated)
    effects = fit.effects("mu")
    assert list(effects["term"].unique()) == ["z + I(z^2)", "g", "pb(x)"]
    for term, column in (("pb(x)", "x"), ("z + I(z^2)", "z"), ("g", "g")):
        own = effects[effects["term"] == term]
        assert_allclose(
            np.diff(own["estimate"]), np.diff(fit.predict(fit.grid(column))["mu"]), atol=1e-10
        )
        assert (own["lower"] < own["estimate"]).all()
    assert np.average(
        effects.query("term == 'g'")["estimate"], weights=simulated.groupby("g").size()
    ) == pytest.approx(0, abs=1e-10)


def test_the_centile_chart_draws_the_centiles(kids):
    fit = gp.gamlss("bmi ~ pb(age) + sex", kids, "GA")
    figure = fit.plot_centiles(centiles=[3, 97], by="sex", level=0.95)
    points, low, high = figure.axes[1].lines
    assert len(points.get_xdata()) == (kids["sex"] == "Male").sum()
    expected = fit.centiles({"age": high.get_xdata(), "sex": "Male"}, [3, 97])
    assert_allclose(np.column_stack([low.get_ydata(), high.get_ydata()]), expected)
    assert fit.plot_centiles(by="sex", ax=figure.axes, points=False) is figure


@pytest.mark.parametrize(
    "chart", ["centiles", "effects", "residuals", "worms", "q_statistics", "coverage"]
)
def test_charts_render_with_awkward_text(simulated, chart):
    data = simulated.rename(columns={"x": r"$\cost$"}).assign(g=r"_$\bad" + simulated["g"] + "$")
    fit = gp.gamlss(
        r"normal_by ~ pb(`$\cost$`, by=g) + g + re(site)", data, sigma=r"te(`$\cost$`, z)"
    )
    figure = getattr(fit, f"plot_{chart}")()
    figure.savefig(buffer := io.BytesIO(), format="png")
    assert len(buffer.getvalue()) > 10_000
    assert (
        "matplotlib.pyplot" not in sys.modules or not sys.modules["matplotlib.pyplot"].get_fignums()
    )
