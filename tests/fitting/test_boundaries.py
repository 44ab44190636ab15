"""Likelihoods whose maximum is at a limit, or that have none."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import gamlss_py as gp
from gamlss_py.engine import climb


def assert_reduces_to(rich, simple, meaning):
    assert rich.converged
    assert [boundary.meaning for boundary in rich.boundaries] == [meaning]
    assert meaning in rich.summary()
    assert rich.loglik == pytest.approx(simple.loglik, abs=1e-5)
    table, expected = rich.coefficients(), simple.coefficients()
    assert_allclose(table["std_error"][: len(expected)], expected["std_error"], rtol=1e-3)
    assert np.isinf(table["std_error"].iloc[-1])
    grid = rich.grid("x", points=5)
    assert_allclose(rich.centile_intervals(grid), simple.centile_intervals(grid), rtol=1e-3)


@pytest.mark.parametrize(
    ("rich", "simple", "meaning"),
    [
        ("NBI", "PO", "no overdispersion"),
        ("PIG", "PO", "no overdispersion"),
        ("ZIP", "PO", "no excess zeros"),
        ("TF", "NO", "normal tails"),
        ("BCT", "BCCG", "normal tails"),
    ],
)
def test_a_family_ends_at_the_one_it_contains(rng, rich, simple, meaning):
    x = rng.uniform(size=500)
    y = rng.binomial(6, 0.3 + 0.2 * x) if simple == "PO" else 10 + x + rng.beta(3, 3, 500)
    assert_reduces_to(*(gp.gamlss("y ~ x", {"x": x, "y": y}, f) for f in (rich, simple)), meaning)


NESTED = [
    ("NO", "TF PE SN1 SN2 SHASHo SHASHo2 SEP3 ST3 SST JSU GT exGAUS"),
    ("LO", "EGB2"),
    ("GA", "GG"),
    ("WEI", "GG"),
    ("LOGNO", "GG BCCGo"),
    ("BCCG", "BCT BCPE"),
]


@pytest.mark.parametrize(("simple", "richer"), NESTED)
@pytest.mark.parametrize("rows", [60, 400])
def test_richer_families_are_never_worse(rng, simple, richer, rows):
    x = rng.uniform(size=rows)
    data = {"x": x, "y": 10 + x + rng.normal(size=rows)}
    least = gp.gamlss("y ~ x", data, simple).loglik
    for family in richer.split():
        fit = gp.gamlss("y ~ x", data, family)
        assert fit.converged, family
        assert fit.loglik > least - 1e-3, family


def test_a_level_with_only_zeros(simulated):
    simulated.loc[simulated["g"] == "c", "count"] = 0
    fit = gp.gamlss("count ~ x + g", simulated, "NBI")
    rest = gp.gamlss("count ~ x + g", simulated.query("g != 'c'"), "NBI")
    (boundary,) = fit.boundaries
    assert (boundary.parameter, boundary.limit, boundary.rows) == (
        "mu",
        0,
        (simulated["g"] == "c").sum(),
    )
    errors = fit.coefficients().set_index("term")["std_error"]
    assert np.isinf(errors["g[T.c]"])
    assert_allclose(errors.drop("g[T.c]"), rest.coefficients()["std_error"], rtol=1e-4)


def test_a_rare_level_with_only_zeros(rng):
    data = pd.DataFrame({"y": rng.poisson(3, 50_000), "g": "common"})
    data.loc[:1] = 0, "rare"
    assert gp.gamlss("y ~ g", data, "PO").boundaries[0].rows == 2


def test_separation(rng):
    x = rng.normal(size=200)
    fit = gp.gamlss("y ~ x", {"x": x, "y": x > 0.3}, "BI")
    assert fit.converged
    assert fit.deviance < 1e-5
    assert {boundary.meaning for boundary in fit.boundaries} == {"no successes", "no failures"}


def test_a_far_covariate_is_not_taken_for_separation(rng):
    x = rng.normal(size=300)
    data = pd.DataFrame({"x": [*x, 1e5], "y": [*(x + rng.logistic(size=300) > 0), True]})
    fit, rest = (gp.gamlss("y ~ x", d, "BI") for d in (data, data[:-1]))
    assert not fit.boundaries
    assert_allclose(fit.coefficients()["std_error"], rest.coefficients()["std_error"], rtol=1e-3)


def test_an_identity_link_that_ends_on_its_edge(rng):
    x = np.linspace(0, 1, 200)
    y = rng.poisson(np.maximum(8 * x - 2, 0))
    fit = gp.gamlss("y ~ x", {"x": x, "y": y}, "PO", links={"mu": "identity"})
    # With the line held through the origin, the best slope has a closed form.
    assert fit.loglik == pytest.approx(
        scipy.stats.poisson.logpmf(y, x * y.sum() / x.sum()).sum(), abs=1e-3
    )
    assert (fit.boundaries[0].parameter, fit.boundaries[0].limit) == ("mu", 0)


def test_a_power_exponential_that_becomes_uniform(rng):
    y = rng.uniform(size=40)
    fit = gp.gamlss("y ~ 1", {"y": y}, "PE")
    assert fit.loglik == pytest.approx(-40 * np.log(np.ptp(y)), abs=0.01)
    assert "uniform" in fit.boundaries[0].meaning


def test_an_unbounded_likelihood_is_reported(simulated):
    simulated.loc[17, "g"] = "alone"
    with pytest.warns(gp.ConvergenceWarning, match="unbounded.*row 17"):
        fit = gp.gamlss("normal_by ~ g", simulated, sigma="g")
    assert not fit.converged


def test_a_fit_that_has_not_converged_shows_it_everywhere(kids, monkeypatch):
    monkeypatch.setitem(climb._MOST_ROUNDS, "mixed", 1)
    with pytest.warns(gp.ConvergenceWarning, match="still rising"):
        fit = gp.gamlss("bmi ~ age", kids, "BCT")
    assert "NOT CONVERGED" in repr(fit)
    assert "not converged" in fit.summary()
    assert "not converged" in fit.summary()._repr_html_()
    assert "not converged" in fit.plot_centiles().get_suptitle()
    assert fit.coefficients()["p_value"].isna().all()


def test_aliased_columns_are_reported_and_dropped(simulated):
    simulated["total"] = simulated["x"] + simulated["z"]
    with pytest.warns(gp.FitWarning, match="Dropped from mu.*total"):
        fit = gp.gamlss("normal_te ~ x + z + total + g", simulated)
    expected = smf.ols("normal_te ~ x + z + g", simulated).fit()
    assert fit.loglik == pytest.approx(expected.llf)
    assert fit.edf == 6
    assert "total" in fit.summary()


@pytest.mark.parametrize("link", ["identity", "log", "inverse", "sqrt"])
@pytest.mark.filterwarnings("ignore:The .* link function does not respect")
def test_gamma_links_match_a_glm(simulated, link):
    import statsmodels.api as sm

    links = sm.families.links
    theirs = {
        "identity": links.Identity,
        "log": links.Log,
        "inverse": links.InversePower,
        "sqrt": links.Sqrt,
    }
    expected = smf.glm(
        "gamma_by ~ g + x", simulated, family=sm.families.Gamma(theirs[link](), check_link=False)
    ).fit(tol=1e-12)
    fit = gp.gamlss("gamma_by ~ g + x", simulated, "GA", links={"mu": link})
    assert_allclose(fit.coefficients()["estimate"][:4], expected.params, atol=2e-5)


def test_the_mu_of_centile_curves_stays_their_median(kids):
    # This likelihood has a slightly higher peak at which half of the shape is cut off.
    fit = gp.gamlss("bmi ~ pb(age) + sex", kids, "BCT", sigma="pb(age)")
    assert_allclose(fit.predict()["mu"], fit.centiles(None, [50])["P50"], rtol=0.02)


def test_heavy_truncation_is_found_and_reported(rng):
    drawn = gp.distributions.family("BCCG")(mu=5, sigma=1.2, nu=1.5)
    y = drawn.rvs(5000, rng)
    with pytest.warns(gp.FitWarning, match="mu is not the median"):
        assert gp.gamlss("y ~ 1", {"y": y}, "BCCG").loglik > drawn.logpdf(y).sum()


def test_billions_of_observations_converge(kids):
    assert gp.gamlss("bmi ~ age", kids.assign(n=10**9), "BCT", freq_weights="n").converged


@pytest.mark.parametrize("family", ["NO", "TF", "BCT"])
def test_terms_that_reproduce_the_response_have_an_unbounded_likelihood(kids, family):
    with pytest.warns(gp.ConvergenceWarning, match="unbounded"):
        assert not gp.gamlss("I(2 * age) ~ age", kids, family).converged
