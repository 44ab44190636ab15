"""Fits in the gamlss manual (2nd ed., 2008) and in Zeileis, Kleiber and Jackman's Table 2."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import gamlss_py as gp

CURVES = {"sigma": "pb(x)", "nu": "pb(x)", "tau": "pb(x)"}


@pytest.mark.parametrize("method", ["mixed", "rs"])
def test_dutch_boys_bmi_matches_r(outside, peers, method):
    boys = outside("dbbmi").assign(x=lambda d: d["age"] ** (1 / 3))
    fit = gp.gamlss("bmi ~ pb(x)", boys, "BCT", method=method, **CURVES)
    assert fit.deviance == pytest.approx(29146.5, abs=2)
    assert_allclose(fit.parameter_edf, [12.66, 6.29, 5.55, 2.00], atol=0.5)
    ages = {"x": np.array(peers["dbbmi"]["age"]) ** (1 / 3)}
    assert_allclose(fit.centiles(ages, [3, 50, 97]), peers["dbbmi"]["centiles"], rtol=0.002)


def test_abdomen_cubic(outside):
    fit = gp.gamlss("y ~ poly(x, 3)", outside("abdom"))
    assert_allclose([fit.deviance, fit.aic, fit.bic], [4939.735, 4949.735, 4971.802], atol=5e-4)
    table = fit.coefficients()
    assert_allclose(table["estimate"], [226.7, 2157.7, -109.6, -26.7, 2.63], atol=0.05)
    assert_allclose(table["std_error"], [0.5617, 13.8741, 13.8741, 13.8741, 0.02863], rtol=2e-4)


def test_abdomen_constant_bcpe(outside):
    fit = gp.gamlss("y ~ 1", outside("abdom"), "BCPE")
    assert 7092.9 < fit.deviance < 7092.995
    assert_allclose([fit.aic, fit.bic], [7100.99, 7118.64], atol=0.02)
    assert_allclose(fit.coefficients()["estimate"], [226.2, -0.9291, 1.014, 2.327], rtol=0.005)


def test_aids_negative_binomial(outside):
    aids = outside("aids")
    assert gp.gamlss("y ~ poly(x, 3) + factor(qrt)", aids, "NBI").deviance == pytest.approx(
        381.7145, abs=5e-5
    )
    fit = gp.gamlss("y ~ x + factor(qrt)", aids, "NBI")
    assert_allclose([fit.deviance, fit.aic, fit.bic], [492.6373, 504.6373, 515.4773], atol=5e-5)
    table = fit.coefficients()
    assert_allclose(
        table["estimate"], [2.8854, 0.08744, -0.12038, 0.11176, -0.07554, -1.603], atol=1e-3
    )
    # The manual's errors come from the expected information, and ours from the observed.
    errors = [0.185279, 0.005382, 0.193843, 0.192855, 0.19316, 0.2533]
    assert_allclose(table["std_error"][2:5], errors[2:5], rtol=0.02)
    assert_allclose(table["std_error"], errors, rtol=0.25)


@pytest.mark.parametrize(
    ("data", "family", "mu", "sigma", "deviance", "edf"),
    [
        ("abdom", "NO", "cs(x, 3)", None, 4937.16, 6),
        ("abdom", "NO", "cs(x, 3)", "cs(x, 3)", 4784.718, 10),
        ("abdom", "TF", "cs(x, 3)", "cs(x, 3)", 4776.544, 11),
        ("abdom", "BCT", "cs(x, 3)", "cs(x, 3)", 4772.422, 12),
        ("aids", "PO", "cs(x, 2) + factor(qrt)", None, 448.1315, 7),
    ],
)
def test_smoothing_splines(outside, data, family, mu, sigma, deviance, edf):
    fit = gp.gamlss(f"y ~ {mu}", outside(data), family, sigma=sigma)
    assert fit.deviance == pytest.approx(deviance, abs=0.1)
    assert fit.edf == pytest.approx(edf, abs=0.01)


VISITS = (
    "visits ~ hospital + relevel(health, ref='average') + chronic + gender + school + insurance"
)
ZEROS = "hospital + chronic + insurance + school + gender"
# In the order: intercept, hospital, excellent, poor, chronic, male, school, insured.
TABLE_2 = {
    "PO": (
        (-17971.613, 35959.2, 36010.4, 47),
        [1.029, 0.165, -0.362, 0.248, 0.147, -0.112, 0.026, 0.202],
        [0.024, 0.006, 0.030, 0.018, 0.005, 0.013, 0.002, 0.017],
    ),
    "NBI": (
        (-12170.554, 24359.1, 24416.6, 608),
        [0.929, 0.218, -0.342, 0.305, 0.175, -0.126, 0.027, 0.224],
        [0.055, 0.020, 0.061, 0.049, 0.012, 0.031, 0.004, 0.039],
    ),
    "ZANBI": (
        (-12090.072, 24210.1, 24306.0, 683),
        # The paper's hurdle models P(y > 0) and ours P(y = 0), so those signs are reversed.
        [1.198, 0.212, -0.332, 0.316, 0.126, -0.068, 0.021, 0.100,
         -0.016, -0.318, -0.548, -0.746, -0.057, 0.419],
        [0.059, 0.021, 0.066, 0.048, 0.012, 0.032, 0.005, 0.043,
         0.138, 0.091, 0.044, 0.100, 0.012, 0.088],
    ),
    "ZINBI": (
        (-12090.722, 24211.4, 24307.3, 709),
        [1.194, 0.201, -0.319, 0.285, 0.129, -0.080, 0.021, 0.126,
         -0.047, -0.800, -1.248, -1.176, -0.084, 0.648],
        [0.057, 0.020, 0.060, 0.045, 0.012, 0.031, 0.004, 0.042,
         0.269, 0.421, 0.178, 0.220, 0.026, 0.200],
    ),
}  # fmt: skip


@pytest.mark.parametrize("family", TABLE_2)
def test_physician_visits(outside, family):
    (loglik, aic, bic, zeros), estimates, errors = TABLE_2[family]
    fit = gp.gamlss(VISITS, outside("nmes1988"), family, nu=ZEROS if family[0] == "Z" else None)
    assert fit.loglik == pytest.approx(loglik, abs=6e-4)
    assert_allclose([fit.aic, fit.bic], [aic, bic], atol=0.06)
    assert fit.distribution().pmf(0).sum() == pytest.approx(zeros, abs=0.5)
    table = fit.coefficients().query("parameter != 'sigma'")
    assert_allclose(table["estimate"], estimates, atol=6e-4)
    if family == "NBI":
        # The paper's errors use the expected information here. statsmodels' use the observed.
        formula = VISITS.replace("relevel(health, ref='average')", "C(health)")
        order = ["Intercept", "hospital", "C(health)[T.excellent]", "C(health)[T.poor]", "chronic"]
        order += ["gender[T.male]", "school", "insurance[T.yes]"]
        errors = (
            smf.negativebinomial(formula, outside("nmes1988")).fit(disp=0, maxiter=200).bse[order]
        )
    assert_allclose(table["std_error"], errors, atol=6e-4)


def test_physician_visits_sandwich(outside):
    errors = gp.gamlss(VISITS, outside("nmes1988"), "PO", robust=True).coefficients()["std_error"]
    assert_allclose(errors, [0.065, 0.022, 0.077, 0.054, 0.013, 0.035, 0.005, 0.043], atol=6e-4)


@pytest.mark.parametrize(
    ("family", "loglik", "limit"),
    [
        ("PO", -614.63506, ""),
        ("NBI", -471.77837, ""),
        ("ZIP", -521.23587, ""),
        ("ZAP", -521.23587, ""),
        ("ZINBI", -471.77857, "no excess zeros"),
        ("ZANBI", -469.55196, "logarithmic"),
    ],
)
def test_synthetic_falls_table(outside, family, loglik, limit):
    fit = gp.gamlss("falls ~ 1", outside("falls_synthetic_tail"), family, freq_weights="n_women")
    assert fit.converged
    assert loglik - 5e-6 <= fit.loglik < loglik + 0.01
    assert bool(fit.boundaries) == bool(limit)
    assert limit in fit.summary()


@pytest.mark.filterwarnings("ignore::gamlss_py.FitWarning")
@pytest.mark.parametrize("share", range(7))
def test_hard_cases(reference, share):
    folder = reference / "hard-cases"
    cases = json.loads((folder / "cases.json").read_text())[share::7]
    assert cases
    for case in cases:
        formulas, data = dict(case["formulas"]), pd.read_csv(folder / case["csv"])
        options = {"links": case["links"], "freq_weights": case["freq_weights"]}
        fit = gp.gamlss(formulas.pop("mu"), data, case["family"], **options, **formulas)
        assert fit.converged, case["name"]
        assert fit.deviance <= case["deviance_at_most"], case["name"]
        # A low deviance must also be what the density, without the kernel, gives.
        weights = data[case["freq_weights"]] if case["freq_weights"] else 1
        logs = fit.distribution().logpdf(data["y"].to_numpy())
        assert -2 * np.nansum(weights * logs) == pytest.approx(fit.deviance, abs=1e-5), case["name"]
