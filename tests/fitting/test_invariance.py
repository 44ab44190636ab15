"""Things that must not change a fit."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pandas as pd
import polars as pl
import pytest
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gamlss_py as gp
from gamlss_py.engine import problem
from gamlss_py.formulas import columns

BMI = {"formula": "bmi ~ pb(age) + sex", "family": "BCCG", "sigma": "pb(age)"}
quick = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def assert_same(first, second):
    assert_allclose(
        [first.deviance, first.edf, first.bic], [second.deviance, second.edf, second.bic], rtol=1e-7
    )
    for column in ("estimate", "std_error"):
        assert_allclose(first.coefficients()[column], second.coefficients()[column], rtol=1e-5)


@quick
@given(
    st.sampled_from(["NO", "GA", "IG", "BCT", "JSU", "WEI"]), st.integers(-8, 8), st.integers(-6, 6)
)
def test_units_do_not_matter(family, y_power, x_power):
    kids = gp.datasets.nhanes_children()[:700]
    y_unit, x_unit = 10.0**y_power, 10.0**x_power
    other = kids.assign(bmi=kids["bmi"] * y_unit, age=(kids["age"] + 2000) * x_unit)
    plain, scaled = (gp.gamlss("bmi ~ pb(age)", d, family, sigma="pb(age)") for d in (kids, other))
    assert scaled.edf == pytest.approx(plain.edf, abs=1e-3)
    assert_allclose(scaled.centiles() / y_unit, plain.centiles(), rtol=1e-5)


def test_a_response_far_from_zero(kids):
    plain = gp.gamlss("bmi ~ pb(age)", kids, sigma="age")
    moved = gp.gamlss("I(bmi + 1e8) ~ pb(age)", kids, sigma="age")
    assert moved.deviance == pytest.approx(plain.deviance, abs=1e-3)


def test_frequency_weights_equal_the_expanded_rows(kids):
    kids["bmi"] = kids["bmi"].round()
    table = kids.groupby(["age", "sex", "bmi"]).size().reset_index(name="n")
    table.loc[len(table)] = [99, "Other", 1000, 0]
    weighted, expanded = gp.gamlss(data=table, freq_weights="n", **BMI), gp.gamlss(data=kids, **BMI)
    assert_same(weighted, expanded)
    assert weighted.nobs == expanded.nobs == len(kids)
    assert_allclose(weighted.q_statistics(), expanded.q_statistics(), rtol=1e-4)


def test_row_order_does_not_matter(simulated):
    shuffled = simulated.sample(frac=1, random_state=1)
    simulated.loc[::4, "count"] = shuffled.loc[simulated.index[::4], "count"] = 0
    assert_same(*(gp.gamlss("count ~ pb(x)", d, "ZINBI", nu="z") for d in (simulated, shuffled)))


def test_chunks_do_not_matter(kids, monkeypatch):
    whole = gp.gamlss(data=kids, robust=True, **BMI)
    monkeypatch.setattr(columns, "CHUNK_ROWS", 700)
    monkeypatch.setattr(columns, "_BYTES_FOR_PRODUCTS", 3e5)
    monkeypatch.setattr(problem, "_MOST_SCORES_KEPT", 0)
    assert_same(gp.gamlss(data=kids, robust=True, **BMI), whole)


def test_polars_and_dicts_give_the_same_fit(kids):
    plain = {name: kids[name].tolist() for name in ("bmi", "age", "sex")}
    for data in (plain, pl.DataFrame(plain)):
        fit = gp.gamlss(data=data, **BMI)
        assert_same(fit, gp.gamlss(data=kids, **BMI))
        assert_allclose(fit.zscores(data), fit.zscores(kids))


@pytest.mark.parametrize("family", ["GA", "BCPE", "SHASHo"])
def test_rs_reaches_the_same_fit(kids, family):
    mixed, rs = (
        gp.gamlss("bmi ~ pb(age)", kids, family, sigma="pb(age)", method=m) for m in ("mixed", "rs")
    )
    assert rs.deviance == pytest.approx(mixed.deviance, abs=0.05)
    assert_allclose(rs.centiles(), mixed.centiles(), rtol=2e-4)


def test_missing_values(kids):
    assert kids["sbp_mmhg"].isna().any()
    assert gp.gamlss(data=kids, **BMI).nobs == len(kids)
    complete = kids.dropna(subset="income_poverty_ratio")
    fit, clean = (
        gp.gamlss("bmi ~ scale(age)", d, sigma="income_poverty_ratio") for d in (kids, complete)
    )
    assert_same(fit, clean)
    assert f"{len(kids) - len(complete)} more dropped" in fit.summary()
    assert fit.residuals().dropna().index.equals(complete.index)


@pytest.mark.parametrize("family", ["ZINBI", "ZANBI", "ZIP"])
def test_doubling_the_exposure_lowers_the_intercept(simulated, family):
    simulated.loc[::4, "count"] = 0
    once, twice = (
        gp.gamlss("count ~ x + offset(log(t))", simulated.assign(t=k * simulated["limit"]), family)
        for k in (1, 2)
    )
    change = (twice.coefficients()["estimate"] - once.coefficients()["estimate"]).to_numpy()
    assert_allclose(change, -np.log(2) * (np.arange(len(change)) == 0), atol=1e-4)


def test_a_second_fit_compiles_nothing(kids, caplog):
    gp.gamlss("bmi ~ age", kids, "BCT")
    with jax.log_compiles():
        gp.gamlss("bmi ~ pb(age) + sex", pd.concat([kids, kids[:77]]), "BCT", sigma="pb(age)")
        assert not caplog.records
        jax.jit(lambda x: x + 1)(1.0)
    assert caplog.records


def test_threads_do_not_disturb_each_other_or_the_host(kids):
    def host_threads():
        return {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}

    before = host_threads(), np.random.get_state()[1].copy()  # noqa: NPY002
    alone = gp.gamlss(data=kids, **BMI)
    with ThreadPoolExecutor(4) as pool:
        for fit in pool.map(lambda _: gp.gamlss(data=kids, **BMI), range(8)):
            assert fit.deviance == alone.deviance
    assert before[0].items() <= host_threads().items()
    assert (np.random.get_state()[1] == before[1]).all()  # noqa: NPY002
    assert not jax.config.jax_enable_x64


def test_importing_loads_no_heavy_library(tmp_path):
    heavy = {"jax", "matplotlib", "formulaic", "scipy.stats"}
    code = f"import sys, gamlss_py; print({heavy} & set(sys.modules))"
    (tmp_path / "quantile.py").write_text("raise SystemExit('a file of the user was imported')")
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip()
        == "set()"
    )
