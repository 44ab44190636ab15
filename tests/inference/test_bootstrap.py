import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import gamlss_py as gp


def errors(fit, replicates=400, **options):
    return gp.bootstrap(fit, replicates=replicates, **options).intervals()["std_error"].to_numpy()


def test_each_kind_matches_its_analytic_errors(simulated):
    plain = gp.gamlss("count ~ x", simulated, "PO")
    for options, analytic in (
        ({"kind": "parametric"}, {}),
        ({}, {"robust": True}),
        ({"cluster": simulated["site"]}, {"cluster": "site"}),
    ):
        expected = gp.gamlss("count ~ x", simulated, "PO", **analytic).coefficients()["std_error"]
        assert_allclose(errors(plain, **options), expected, rtol=0.12)


def test_a_survey_is_resampled_by_its_design(simulated):
    data = simulated.assign(stratum=simulated["site"] // 2, psu=simulated["site"] % 2).query(
        "site > 1"
    )
    fit = gp.gamlss(
        "count ~ x", data, "PO", survey_weights="limit", strata="stratum", cluster="psu"
    )
    assert_allclose(errors(fit), fit.coefficients()["std_error"], rtol=0.12)


@pytest.mark.parametrize("kind", ["cases", "parametric"])
def test_frequency_weights_are_resampled_as_their_rows(kind):
    table = {"y": np.arange(8), "n": np.round(1000 * scipy.stats.poisson.pmf(np.arange(8), 2))}
    fit = gp.gamlss("y ~ 1", table, "PO", freq_weights="n")
    assert_allclose(errors(fit, kind=kind), fit.coefficients()["std_error"], rtol=0.12)


@pytest.mark.parametrize("kind", [None, "parametric"])
def test_the_sites_of_random_effects_are_resampled(simulated, kind):
    fit = gp.gamlss("normal_re ~ re(site)", simulated)
    assert errors(fit, 200, kind=kind)[0] == pytest.approx(
        fit.coefficients()["std_error"][0], rel=0.15
    )


def test_bca_matches_scipy(rng):
    y = rng.lognormal(size=40)
    result = gp.bootstrap(
        gp.gamlss("y ~ 1", {"y": y}, "EXP"), lambda fit: fit.predict({"a": 0})["mu"], 2000
    )
    for method in ("percentile", "BCa"):
        expected = scipy.stats.bootstrap(
            (y,), np.mean, method=method, confidence_level=0.9, rng=1
        ).confidence_interval
        assert_allclose(
            result.intervals(0.9, method)[["lower", "upper"]].iloc[0], expected, rtol=0.025
        )


def test_the_seed_alone_decides_the_replicates(kids):
    fit = gp.gamlss("bmi ~ pb(age)", kids, "GA")

    def run(**options):
        return gp.bootstrap(
            fit, lambda refit: refit.centiles({"age": [5, 10]}, [3, 97]), 6, **options
        ).replicates

    assert run(n_jobs=1).shape == (6, 4)
    assert run(n_jobs=1).equals(run(n_jobs=2))
    assert not run().equals(run(seed=1))
    with joblib.parallel_config("loky"):
        assert_allclose(run(n_jobs=2), run(n_jobs=1))


def test_failures_are_counted_and_shown(rng, capsys):
    data = pd.DataFrame({"y": rng.normal(size=60), "g": ["rare"] * 2 + ["common"] * 58})
    with pytest.warns(gp.FitWarning, match="of 100 replicates failed.*level has no rows"):
        result = gp.bootstrap(gp.gamlss("y ~ g", data), replicates=100, progress=True)
    assert 3 < result.failed < 25
    assert len(result.replicates) == 100 - result.failed
    assert f"{result.failed} failed" in repr(result)
    assert "bootstrap" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "wild"}, "kind must be"),
        ({"kind": "clusters"}, "what the clusters are"),
        ({"cluster": "site"}, "Pass the column itself"),
        ({"cluster": [1, 2]}, "has 2 values"),
        ({"statistic": lambda fit: fit.coefficients()}, "numbers alone"),
        ({"replicates": 0}, "from 2 up"),
    ],
)
def test_bad_requests(simulated, options, message):
    with pytest.raises(ValueError, match=message):
        gp.bootstrap(gp.gamlss("time ~ x", simulated), **options)
