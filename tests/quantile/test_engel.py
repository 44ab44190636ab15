"""Koenker's "Quantile Regression in R: a vignette", and quantreg's output on the same data."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import gamlss_py as gp

R = json.loads(Path(__file__).with_name("reference_engel.json").read_text())


@pytest.fixture(scope="module")
def engel():
    return pytest.importorskip("statsmodels.datasets.engel").load_pandas().data


def test_median_with_rank_intervals_and_sandwich_errors(engel):
    fit = gp.quantreg("foodexp ~ income", engel)
    ranks = fit.coefficients(se="rank", level=0.9)
    assert_allclose(ranks["estimate"], [81.4822474, 0.5601806], atol=5e-8, rtol=0)
    assert_allclose(ranks["lower"], [53.25915, 0.48702], atol=5e-6, rtol=0)
    assert_allclose(ranks["upper"], [114.01156, 0.60199], atol=5e-6, rtol=0)
    errors = fit.coefficients(se="nid")["std_error"]
    assert_allclose(errors, [19.25066, 0.02828], atol=5e-6, rtol=0)


def test_table_of_five_quantiles(engel):
    published = {
        0.05: [462.223, 450.572, 480.503, 0.343, 0.343, 0.390],
        0.25: [561.277, 542.572, 570.726, 0.474, 0.420, 0.494],
        0.50: [631.845, 623.706, 645.461, 0.560, 0.487, 0.602],
        0.75: [695.123, 678.663, 704.105, 0.644, 0.580, 0.690],
        0.95: [760.745, 751.092, 771.916, 0.709, 0.674, 0.734],
    }
    fit = gp.quantreg("foodexp ~ center(income)", engel, list(published), se="rank")
    table = fit.coefficients(level=0.9)[["estimate", "lower", "upper"]].to_numpy()
    assert_allclose(table.reshape(5, 6), list(published.values()), atol=5e-4, rtol=0)


@pytest.mark.parametrize("se", ["nid", "ker"])
def test_errors_are_those_of_quantreg(engel, se):
    errors = gp.quantreg("foodexp ~ income", engel, R["quantiles"], se=se).coefficients()
    assert_allclose(errors["std_error"].to_numpy().reshape(3, 2), R[se], rtol=1e-6)


def test_equal_slopes_and_r1_are_those_of_quantreg(engel):
    test = gp.quantreg("foodexp ~ income", engel, [0.25, 0.5, 0.75]).equal_slopes(se="nid")
    assert_allclose(test.set_index("term").loc["all"], R["equal_slopes"], rtol=1e-6)
    assert_allclose(gp.quantreg("foodexp ~ income", engel, R["quantiles"]).r1, R["r1"], rtol=1e-9)
