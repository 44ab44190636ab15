"""Formulas mean what they do in R, whatever the columns' names and types."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gamlss_py as gp


def estimates(formula, data):
    return (
        gp.gamlss(formula, data)
        .coefficients()
        .query("parameter == 'mu'")
        .set_index("term")["estimate"]
    )


@pytest.mark.parametrize(
    ("case", "terms"),
    [
        ("poly", "poly(x, 3)"),
        ("bs", "bs(x, df=5)"),
        ("ns", "ns(x, df=4)"),
        ("crossed", "(x + z + g)^2"),
        ("nested", "g / x"),
    ],
)
def test_coefficients_match_r(simulated, peers, case, terms):
    assert_allclose(estimates(f"normal_by ~ {terms}", simulated), peers["columns"][case], atol=1e-6)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(k^2)", lambda d: d["k"].astype(float) ** 2),
        ("I((k/10)^2)", lambda d: (d["k"] / 10) ** 2),
        ("I(-x^2 + 2^-z)", lambda d: -(d["x"] ** 2) + 2 ** -d["z"]),
        ("I(k %% 7)", lambda d: d["k"] % 7),
        ("sqrt(x)", lambda d: np.sqrt(d["x"])),
        ("np.log(x)", lambda d: np.log(d["x"])),
        ("scale(x)", lambda d: (d["x"] - d["x"].mean()) / d["x"].std()),
        ("I(x - mean(x))", lambda d: d["x"] - d["x"].mean()),
        ("I(x > 0.5 & g != 'a')", lambda d: (d["x"] > 0.5) & (d["g"] != "a")),
        ("I(g %in% c('a', 'c'))", lambda d: d["g"] != "b"),
        ("ifelse(x < z, x, z)", lambda d: np.minimum(d["x"], d["z"])),
    ],
)
def test_expressions(simulated, term, expected):
    data = simulated.assign(k=simulated["site"].astype("int8"))
    data["plain"] = expected(data).astype(float)
    fit, plain = gp.gamlss(f"time ~ {term}", data), gp.gamlss("time ~ plain", data)
    assert_allclose(fit.coefficients()["estimate"], plain.coefficients()["estimate"], rtol=1e-7)
    assert_allclose(fit.predict(data[5:6]), plain.predict(data[5:6]), rtol=1e-7)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.text(min_size=1, max_size=8).filter(lambda name: "`" not in name and name != "y"))
def test_any_name_works_between_backticks(name):
    x = np.arange(1.0, 30)
    data = {"y": 2 * np.log(x) + np.sin(x) / 100, name: x}
    assert estimates(f"y ~ log(`{name}`)", data).iloc[1] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    "name", ["body.mass", "âge", "µg", "lambda", "C", "log", "scale", "体重", "class"]
)
def test_awkward_names_work_bare(simulated, name):
    data = simulated.assign(**{name: simulated["x"]}, body_mass=simulated["z"])
    fit = gp.gamlss(f"time ~ center({name}) + log({name})", data, sigma=f"pb({name})")
    assert fit.deviance == gp.gamlss("time ~ center(x) + log(x)", data, sigma="pb(x)").deviance


@pytest.mark.parametrize("dtype", ["string", "category", object])
def test_text_of_any_type_is_a_factor(simulated, dtype):
    assert estimates("time ~ g", simulated.astype({"g": dtype})).equals(
        estimates("time ~ g", simulated)
    )


@pytest.mark.parametrize("dtype", ["Float64", object, str])
def test_numbers_of_any_type_are_numbers(simulated, dtype):
    assert_allclose(
        estimates("time ~ x", simulated.astype({"x": dtype})), estimates("time ~ x", simulated)
    )


def test_declared_levels_set_the_order_and_unused_ones_vanish(simulated):
    simulated["g"] = pd.Categorical(simulated["g"], ["unused", "c", "b", "a"])
    assert list(estimates("time ~ g", simulated).index) == ["Intercept", "g[T.b]", "g[T.a]"]


def test_no_intercept_and_the_dot(simulated):
    assert_allclose(estimates("time ~ 0 + g", simulated), simulated.groupby("g")["time"].mean())
    assert list(estimates("time ~ . - z", simulated[["time", "x", "z"]]).index) == [
        "Intercept",
        "x",
    ]


def test_a_duplicate_index_with_a_dropped_row(simulated):
    simulated.index = simulated.index // 2
    simulated.iloc[3, 0] = np.nan
    residuals = gp.gamlss("time ~ x", simulated).residuals()
    assert residuals.index.equals(simulated.index)
    assert list(np.flatnonzero(residuals.isna())) == [3]


def test_restricted_cubic_splines_use_harrells_knots(simulated):
    knots = ", ".join(map(str, simulated["x"].quantile([0.05, 0.35, 0.65, 0.95])))
    fits = [gp.gamlss(f"normal_by ~ rcs(x, {k})", simulated) for k in (4, f"c({knots})")]
    assert fits[0].deviance == pytest.approx(fits[1].deviance)
    tails = fits[0].predict({"x": [-2, -1, 0.01, 0.99, 2, 3]}, extrapolate=True)["mu"].to_numpy()
    slopes = np.diff(tails) / np.diff([-2, -1, 0.01, 0.99, 2, 3])
    assert_allclose(slopes[[0, 3]], slopes[[1, 4]], rtol=1e-6)
