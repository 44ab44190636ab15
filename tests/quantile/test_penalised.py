import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from gamlss_py.quantile import (
    DenseColumns,
    Penalised,
    check_loss,
    penalised,
    smooth_quantiles,
    solve,
)
from gamlss_py.smoothers.smoothness import Rule
from gamlss_py.smoothers.splines import MonotonePSpline, PSpline

REML = Rule()


def curves(x, y, quantiles, rule=REML, weights=None, kind=PSpline):
    weights = np.ones(len(y)) if weights is None else weights
    basis = kind(x, weights=weights)
    (curve,) = basis.curves()
    mixing = np.hstack([curve.free, curve.penalised])
    diagonals = np.column_stack([np.zeros((1, 2)), curve.diagonals])
    columns = DenseColumns(basis.rows(x).matrix @ mixing)
    constraints, shared = basis.constraints() @ mixing, rule.kind == "reml"
    problem = Penalised(columns, y, weights, diagonals, [rule], constraints, shared)
    fits = smooth_quantiles(problem, np.array(quantiles))
    return fits, np.array([columns.times(fit.coefficients) for fit in fits])


def wave(x, share):
    """The true quantiles: the spread grows and the skewness fades from left to right."""
    shape = 1 + 8 * x**2
    return 2 * np.sin(6 * x) + (0.3 + x) * (stats.gamma.ppf(share, shape) - shape) / np.sqrt(shape)


def simulated(rows, seed=0):
    x, shares = np.random.default_rng(seed).random((2, rows))
    return x, wave(x, shares)


def test_curves_recover_the_true_quantiles():
    x, y = simulated(8000)
    quantiles = [0.03, 0.5, 0.9, 0.97]
    fits, fitted = curves(x, y, quantiles)
    assert all(fit.converged and 5 < fit.edf < 16 for fit in fits)
    assert_allclose((y < fitted).mean(axis=1), quantiles, atol=0.006)
    for quantile, curve in zip(quantiles, fitted, strict=True):
        best = check_loss(y - wave(x, quantile), quantile).mean()
        fresh = wave(x, np.random.default_rng(1).random(len(x)))
        ideal = check_loss(fresh - wave(x, quantile), quantile).mean()
        assert check_loss(fresh - curve, quantile).mean() < ideal + 0.01 * best


def test_a_straight_line_is_found_and_agrees_with_the_exact_fit():
    rng = np.random.default_rng(2)
    x = rng.random(5000)
    y = 3 * x + rng.gamma(3, size=5000)
    (fit,), (fitted,) = curves(x, y, [0.9])
    design = np.column_stack([np.ones(5000), x])
    assert fit.edf < 3.5
    assert check_loss(y - fitted, 0.9).sum() == pytest.approx(
        solve(design, y, 0.9).loss[0], rel=2e-3
    )


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_units_and_origin_do_not_matter(unit, origin):
    x, y = simulated(1500)
    moved = curves(x, y * unit + origin, [0.1, 0.97])[1]
    assert_allclose((moved - origin) / unit, curves(x, y, [0.1, 0.97])[1], atol=1e-3)


def test_weights_count_as_repeated_rows():
    x, y = simulated(600)
    counts = np.random.default_rng(3).integers(1, 5, 600)
    table = curves(x, y, [0.9], weights=counts.astype(float))[1]
    repeated = curves(x.repeat(counts), y.repeat(counts), [0.9])[1]
    assert_allclose(table.repeat(counts, axis=1), repeated, atol=1e-6)


def test_wild_outliers_pull_no_harder_than_mild_ones():
    x, y = simulated(3000)
    far = y > wave(x, 0.99)
    plain, wild = (curves(x, values, [0.5, 0.9])[1] for values in (y, y + 1e9 * far))
    assert np.abs(wild - plain).max() < 0.05


def test_fixed_degrees_of_freedom_count_beyond_the_line():
    fits, _ = curves(*simulated(2000), [0.1, 0.9], Rule("df", 3))
    assert_allclose([fit.edf for fit in fits], 5, atol=0.1)


def test_monotone_curves_never_fall():
    x, y = simulated(2000)
    fits, fitted = curves(x, y + 6 * x, [0.1, 0.9], kind=MonotonePSpline)
    assert all(fit.converged for fit in fits)
    assert np.diff(fitted[:, np.argsort(x)]).min() > -1e-8


def test_response_that_is_mostly_zero():
    rng = np.random.default_rng(4)
    x = rng.random(4000)
    y = (rng.random(4000) < 0.3) * (1 + x) * rng.exponential(size=4000)
    fits, (median, upper) = curves(x, y, [0.5, 0.9])
    assert all(fit.converged for fit in fits)
    assert np.abs(median).max() < 0.02
    design = np.column_stack([np.ones(4000), x])
    assert_allclose(upper, design @ solve(design, y, 0.9).coefficients[0], rtol=0.1)


def test_running_out_of_steps_is_reported(monkeypatch):
    monkeypatch.setattr(penalised, "_MOST_STEPS", 1)
    assert not curves(*simulated(500), [0.9])[0][0].converged
