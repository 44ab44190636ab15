import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import gamlss_py as gp
from gamlss_py.formulas import building


def sites(rng, count, size):
    site = np.repeat(np.arange(count), size)
    x, shifts, slopes = (
        rng.normal(size=len(site)),
        rng.normal(size=count),
        rng.normal(0, 0.5, count),
    )
    y = x + shifts[site] + rng.normal(size=len(site))
    return pd.DataFrame({"site": site, "x": x, "y": y, "sloped": y + slopes[site] * x})


@pytest.fixture(params=["dense", "level by level"])
def algebra(request, monkeypatch):
    monkeypatch.setattr(building, "_MANY_LEVELS", 10**9 if request.param == "dense" else 0)


def test_the_intercepts_error_allows_for_the_groups(rng, algebra):
    data = sites(rng, 10, 20)
    row = gp.gamlss("y ~ re(site)", data).coefficients().iloc[0]
    # In a balanced design this is the t interval of the ten group means.
    error = data.groupby("site")["y"].mean().sem()
    assert row["std_error"] == pytest.approx(error, rel=0.01)
    assert row["upper"] - row["estimate"] == pytest.approx(2.262 * error, rel=0.03)


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("count", "size"), [(30, 40), (400, 3)])
def test_intercepts_and_slopes_match_a_mixed_model(rng, count, size):
    data = sites(rng, count, size)
    fit = gp.gamlss("sloped ~ x + re(site) + re(site, x)", data)
    mixed = smf.mixedlm(
        "sloped ~ x", data, groups="site", re_formula="1", vc_formula={"x": "0 + x"}
    ).fit()
    assert_allclose(fit.coefficients()["estimate"][:2], mixed.fe_params, atol=2e-3)
    assert_allclose(fit.coefficients()["std_error"][:2], mixed.bse_fe, rtol=0.02)
    assert_allclose(
        fit.smooths()["sd"], np.sqrt([mixed.cov_re.iloc[0, 0], mixed.vcomp[0]]), rtol=0.02
    )
    assert fit.predict(data[:1])["sigma"].item() == pytest.approx(np.sqrt(mixed.scale), rel=0.03)


def test_solving_level_by_level_is_exact(rng, monkeypatch):
    data = sites(rng, 60, 15).assign(other=lambda d: rng.integers(8, size=len(d)))
    results = []
    for threshold in (10**9, 50):
        monkeypatch.setattr(building, "_MANY_LEVELS", threshold)
        terms = (
            "pb(x, lambda=9) + re(site, lambda=1) + re(site, x, lambda=4) + re(other, lambda=50)"
        )
        fit = gp.gamlss(f"sloped ~ {terms}", data, sigma="re(site, lambda=100)")
        effects = fit.random_effects().sort_values(["parameter", "term", "level"])
        ((_, functions),) = fit._scoring(data[:9]).matrix.functions(np.ones((2, 9)))
        results.append(
            [
                [fit.edf],
                effects["estimate"],
                effects["std_error"],
                fit.uncertainty.errors(functions)[0],
            ]
        )
    for dense, sparse in zip(*results, strict=True):
        assert_allclose(sparse, dense, atol=1e-8)


def test_thousands_of_levels(rng):
    fit = gp.gamlss("y ~ x + re(site)", sites(rng, 5000, 8))
    assert fit.design.dense_size == 3
    assert fit.smooths()["sd"].item() == pytest.approx(1, abs=0.04)


def test_prediction_for_the_population_or_a_level(rng, algebra):
    fit = gp.gamlss("y ~ x + re(site)", sites(rng, 12, 20))
    typical = fit.predict({"x": 0}, population=True)["mu"].item()
    assert typical == pytest.approx(fit.coefficients()["estimate"][0])
    known = fit.predict({"x": 0, "site": range(12)})["mu"]
    assert_allclose(known - typical, fit.random_effects()["estimate"], atol=1e-12)
    with pytest.raises(gp.DataError, match=r"category 99.*population=True.*adapt"):
        fit.predict({"x": 0, "site": 99})


def test_adapting_to_new_sites(rng, algebra):
    data = sites(rng, 22, 20)
    old, new = data[data["site"] < 20], data[data["site"] >= 20]
    fit = gp.gamlss("y ~ x + re(site)", old)
    adapted = fit.adapt(new)
    assert_allclose(adapted.centile_intervals(old), fit.centile_intervals(old), rtol=1e-9)
    assert_allclose(adapted.coefficients()["std_error"], fit.coefficients()["std_error"])

    # The textbook predictor: each site's mean residual, shrunk.
    typical, variance = fit.predict(new, population=True), fit.smooths()["sd"].item() ** 2
    kept = variance / (variance + typical["sigma"].iloc[0] ** 2 / 20)
    effects = adapted.random_effects()[-2:]
    assert_allclose(
        effects["estimate"],
        kept * (new["y"] - typical["mu"]).groupby(new["site"]).mean(),
        atol=1e-4,
    )
    error = np.hypot(np.sqrt(variance * (1 - kept)), kept * fit.coefficients()["std_error"][0])
    assert_allclose(effects["std_error"], error, rtol=0.03)
    with pytest.raises(gp.DataError, match="no new level"):
        adapted.adapt(new)
    with pytest.raises(gp.DataError, match="did not see"):
        fit.predict(new)
