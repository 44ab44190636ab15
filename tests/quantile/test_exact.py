import numpy as np
import pytest
from awkward_regressions import DESIGNS, QUANTILES, RESPONSES, highs_loss, simulate
from numpy.testing import assert_allclose, assert_array_equal

from gamlss_py.quantile import check_loss, solve
from gamlss_py.quantile.problem import Core
from gamlss_py.quantile.simplex import descend


def heavy_tailed(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(rows), rng.normal(size=(rows, 3)), rng.random((rows, 2)) < 0.2])
    return x, x.sum(axis=1) + (1 + x[:, 4]) * rng.standard_t(3, rows)


def assert_optimal(x, y, quantile, coefficients):
    """The rows in the plane can balance all the others, each with a slope in [q - 1, q]."""
    residuals = y - x @ coefficients
    inside = np.argsort(np.abs(residuals))[: x.shape[1]]
    slopes = quantile - (residuals < 0)
    slopes[inside] = 0
    balance = np.linalg.solve(x[inside].T, -slopes @ x)
    assert np.abs(residuals[inside]).max() < 1e-10
    assert np.abs(balance - quantile + 0.5).max() <= 0.5 + 1e-7


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("design", DESIGNS)
def test_loss_is_that_of_linear_programming(design, response):
    rng = np.random.default_rng([list(DESIGNS).index(design), list(RESPONSES).index(response)])
    for rows in (40, 300, 2500):
        x, y, weights = simulate(rng, design, response, rows)
        quantiles = rng.choice(QUANTILES, 2)
        expected = [highs_loss(x, y, quantile, weights) for quantile in quantiles]
        assert_allclose(solve(x, y, quantiles, weights).loss, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("quantile", [1e-6, 0.001, 0.5, 0.9, 0.999])
def test_large_sorted_sample_with_a_category_of_three_rows(quantile):
    x, y = heavy_tailed(120_000)
    x = np.column_stack([x, np.arange(len(y)) < 3])
    order = np.argsort(y)
    assert_optimal(x, y, quantile, solve(x[order], y[order], quantile).coefficients[0])


def test_large_discrete_sample_gives_each_group_its_own_quantile():
    rng = np.random.default_rng(1)
    group = rng.integers(4, size=60_000)
    y = rng.poisson(1 + 2 * group)
    fit = solve(group[:, None] == np.arange(4), y, [0.1, 0.5, 0.97])
    expected = [np.quantile(y[group == g], fit.quantiles, method="inverted_cdf") for g in range(4)]
    assert_array_equal(fit.coefficients.T, expected)


def test_many_quantiles_together_are_each_optimal():
    x, y = heavy_tailed(4000)
    fit = solve(x, y, np.random.default_rng(0).permutation(np.arange(1, 100) / 100))
    for quantile, coefficients in zip(fit.quantiles, fit.coefficients, strict=True):
        assert_optimal(x, y, quantile, coefficients)


@pytest.mark.parametrize("unit", [1e-100, 1e-6, 1e6, 1e100])
def test_units_do_not_matter(unit):
    x, y = heavy_tailed(2001)
    units = 10.0 ** np.array([0, -12, 9, 3, 0, -5])
    rescaled = solve(x * units, y * unit, 0.97).coefficients * units / unit
    assert_allclose(rescaled, solve(x, y, 0.97).coefficients, rtol=1e-10)


def test_origins_do_not_matter():
    x, y = heavy_tailed(2001)
    moved = solve(x + np.array([0, 1e6, 0, 0, 0, 0]), y + 1e7, 0.9).coefficients
    assert_allclose(moved[:, 1:], solve(x, y, 0.9).coefficients[:, 1:], rtol=1e-6)


def test_moving_rows_away_from_the_plane_changes_nothing():
    x, y = heavy_tailed(3001)
    fit = solve(x, y, 0.8)
    wild = y + 1e15 * np.sign(fit.residuals(0)) * (np.abs(fit.residuals(0)) > 2)
    assert_allclose(solve(x, wild, 0.8).coefficients, fit.coefficients, rtol=1e-12)


def test_nearly_perfect_fit_is_still_exact():
    x, y = heavy_tailed(3001)
    tiny = solve(x, x[:, 1] + 1e-9 * y, 0.7).coefficients - np.eye(6)[1]
    assert_allclose(tiny / 1e-9, solve(x, y, 0.7).coefficients, rtol=1e-5)


@pytest.mark.parametrize("coefficients", [np.zeros(6), 3 * np.eye(6)[0], np.arange(6)])
def test_perfect_fit(coefficients):
    x, _ = heavy_tailed(500)
    assert_allclose(solve(x, x @ coefficients, 0.9).coefficients[0], coefficients, atol=1e-12)


def test_weights_count_as_repeated_rows():
    x, y = heavy_tailed(401)
    counts = np.random.default_rng(2).poisson(1.5, len(y))
    repeated = solve(x.repeat(counts, axis=0), y.repeat(counts), [0.3, 0.9])
    assert_allclose(solve(x, y, [0.3, 0.9], counts).loss, repeated.loss, rtol=1e-12)


def test_a_repeated_column_gets_zero():
    x, y = heavy_tailed(301)
    doubled = solve(np.insert(x, 3, 2 * x[:, 1], axis=1), y, 0.6).coefficients
    assert_allclose(doubled, np.insert(solve(x, y, 0.6).coefficients, 3, 0, axis=1))


def test_more_columns_than_rows_interpolates():
    x, y = heavy_tailed(3)
    assert_array_equal(solve(x, y).residuals(0), 0)


def test_simplex_reaches_the_optimum_from_any_vertex():
    x, y = heavy_tailed(300)
    x, quantiles = x[:, :4], np.array([[0.02], [0.5], [0.9]])
    stacked = (np.array([array] * 3) for array in (x, y, np.ones(300)))
    ends = descend(Core(*stacked, quantiles, np.zeros((3, 4))), np.arange(12).reshape(3, 4), 300)
    assert ends.optimal.all()
    for (quantile,), rows in zip(quantiles, ends.rows, strict=True):
        loss = check_loss(y - x @ np.linalg.solve(x[rows], y[rows]), quantile).sum()
        assert loss == pytest.approx(highs_loss(x, y, quantile), rel=1e-10)


def test_inputs_and_global_random_state_are_untouched():
    x, y = heavy_tailed(20_000)
    x.flags.writeable = y.flags.writeable = False
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert_array_equal(solve(x, y).coefficients, solve(x, y).coefficients)
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"quantiles": 90}, r"did you mean 0\.9\?"),
        ({"quantiles": [0.5, 1]}, "strictly between 0 and 1, not 1"),
        ({"quantiles": 0}, "strictly between"),
        ({"quantiles": np.nan}, "not nan"),
        ({"quantiles": []}, "a number or a list"),
        ({"quantiles": "median"}, "a number or a list"),
        ({"y": [1, 2]}, "shape"),
        ({"y": [1, np.nan, 2]}, "y has missing"),
        ({"x": [[1], [np.inf], [1]]}, "x has missing"),
        ({"x": [[0], [0], [0]]}, "zero everywhere"),
        ({"weights": [1, -1, 1]}, "none negative"),
        ({"weights": [0, 0, 0]}, "Every weight is zero"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        solve(**{"x": np.ones((3, 1)), "y": [1, 2, 4], **change})
