"""What every family promises. Registering a family enrols it here."""

import itertools
import json
import warnings
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from distributions.checks import TAILS, weighted_points
from distributions.examples import EXAMPLES, LIMITS
from distributions.oracle import DIGITS, LINKS, ORACLES

from distributions import checks
from gamlss_py.distributions import MomentWarning, family, kernel, registered

NAMES = [each.name for each in registered()]
R = json.loads((Path(__file__).parent / "reference" / "gamlss_dist.json").read_text())


def cases(*tables):
    chosen = [(name, values) for name in NAMES for t in tables for values in t.get(name, [])]
    ids = [f"{name}({','.join(f'{v:.3g}' for v in values.values())})" for name, values in chosen]
    return pytest.mark.parametrize(("name", "values"), chosen, ids=ids)


ordinary, everywhere = cases(EXAMPLES), cases(EXAMPLES, LIMITS)


@pytest.fixture(autouse=True)
def precision():
    with mp.workdps(DIGITS):
        yield


def split(name, values):
    chosen = family(name)
    return [values[p] for p in chosen.parameter_names], {k: values[k] for k in chosen.known}


def exact(name, values):
    theta, known = split(name, values)
    return ORACLES[name](*map(mp.mpf, theta), **known)


def points(name, values, tails=TAILS):
    """Return values of the response from one far tail to the other."""
    chosen = family(name)
    distribution = chosen(**values)
    y = np.unique(np.r_[distribution.ppf(tails), distribution.isf(tails)])
    if chosen.support.discrete:
        y = np.union1d(y, [0, 1, 2, 20, 21])
        # The oracle's Bessel function takes a step for each count.
        y = y[y < 3000] if "PIG" in name else y
    y = y[chosen.allows(y, **split(name, values)[1])]
    return y[(y == 0) | ((np.abs(y) > 1e-100) & (np.abs(y) < 1e100))]


def rounding_of(distribution, y):
    """Return how much of the probability the last digits of y decide."""
    if distribution.family.support.discrete:
        return np.zeros(len(y))
    scale = np.abs(y) + (abs(distribution.values["mu"]) if distribution.family.support.lower else 0)
    return np.where(np.isin(y, distribution.family.support.atoms), 0, distribution.pdf(y)) * (
        8 * np.spacing(scale)
    )


@pytest.mark.parametrize("name", NAMES)
def test_has_an_oracle_examples_and_words(name):
    chosen = family(name)
    assert name in ORACLES
    assert EXAMPLES[name]
    assert chosen.traceable
    assert chosen.use
    assert all(parameter.meaning for parameter in chosen.parameters)


@everywhere
def test_log_density_matches_mpmath(name, values):
    y, (pdf, _) = points(name, values), exact(name, values)
    expected = [float(mp.log(pdf(mp.mpf(v)))) for v in y]
    np.testing.assert_allclose(family(name)(**values).logpdf(y), expected, rtol=1e-11, atol=1e-10)


def exact_derivatives(name, y, predictors, known):
    """Return the rows of `kernel.derivatives`, by differences in high precision."""
    inverses = [LINKS[parameter.link][1] for parameter in family(name).parameters]
    step, count, seen = mp.mpf(10) ** -22, len(predictors), {}

    def at(*moves):
        shift = tuple(sum(way for i, way in moves if i == k) for k in range(count))
        if shift not in seen:
            theta = (
                f(eta + step * s) for f, eta, s in zip(inverses, predictors, shift, strict=True)
            )
            pdf, _ = ORACLES[name](*theta, **known)
            seen[shift] = np.array([mp.log(pdf(mp.mpf(v))) for v in y])
        return seen[shift]

    def along(*axes):
        return at(*((i, 1) for i in axes)) + at(*((i, -1) for i in axes)) - 2 * at()

    first = [(at((i, 1)) - at((i, -1))) / (2 * step) for i in range(count)]
    second = [(along(i, j) - along(i) - along(j)) / (2 * step**2) for i, j in kernel.pairs(count)]
    return np.array([at(), *first, *second], dtype=float)


def assert_kernel_is_exact(name, values, y):
    chosen = family(name)
    predictors, found = checks.kernel_at(chosen, y, values)
    expected = exact_derivatives(name, y, predictors[:, 0].tolist(), split(name, values)[1])
    np.testing.assert_allclose(found[0], chosen(**values).logpdf(y), rtol=1e-9, atol=1e-10)
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-9)


@everywhere
def test_kernel_matches_differences_of_mpmath(name, values):
    assert_kernel_is_exact(name, values, points(name, values, TAILS[1:4]))


@pytest.mark.parametrize("predictor", [-30, 30])
@pytest.mark.parametrize(
    ("name", "place"),
    [(f.name, k) for f in registered() for k, link in enumerate(f.links) if not link.has_units],
)
def test_kernel_holds_where_one_predictor_has_run_far(name, place, predictor):
    chosen, usual = family(name), EXAMPLES[name][0]
    far = {**usual, chosen.parameter_names[place]: float(chosen.links[place].inverse(predictor))}
    y = points(name, usual, TAILS[2:4])[::2]
    density = chosen(**far).logpdf(y)
    assert not np.isnan(density).any()
    # A fit cannot end where a row is this unlikely.
    if (likely := density > -1e3).any():
        assert_kernel_is_exact(name, far, y[likely])


def integrated_tails(distribution, pdf, y):
    """Integrate the oracle's density between breakpoints, out to where nothing is left."""
    ladder = 10.0 ** -np.array([40, 35, 30, 20, 15, 6, 2])
    edges = np.unique(np.r_[y, distribution.ppf(ladder), distribution.isf(ladder)])
    nodes, weights = np.polynomial.legendre.leggauss(24)
    parts = [
        (b - a)
        / 2
        * mp.fdot(weights, [pdf(mp.mpf(a) + (b - a) * mp.mpf(1 + x) / 2) for x in nodes])
        for a, b in itertools.pairwise(edges)
    ]
    places = np.searchsorted(edges, y)
    return [sum(parts[:k]) for k in places], [sum(parts[k:]) for k in places]


def summed_tails(distribution, pmf, y):
    """Add up the oracle's probabilities if they are few, and otherwise the package's own."""
    if y.max() < 150:
        below = np.cumsum([pmf(mp.mpf(k)) for k in range(int(y.max()) + 1)])[y.astype(int)]
        return below, 1 - below
    mass = distribution.pmf(np.arange(2 * distribution.isf(1e-25) + 100)).astype(np.longdouble)
    return np.cumsum(mass)[y.astype(int)], np.cumsum(mass[::-1])[::-1][y.astype(int) + 1]


@everywhere
def test_tails_match_mpmath(name, values):
    distribution, y = family(name)(**values), points(name, values)
    pdf, cdf = exact(name, values)
    if cdf:
        below = np.array([cdf(mp.mpf(v)) for v in y])
        above = 1 - below
    else:
        add_up = summed_tails if distribution.family.support.discrete else integrated_tails
        below, above = add_up(distribution, pdf, y)
    for found, expected in ((distribution.cdf(y), below), (distribution.sf(y), above)):
        expected = np.array(expected, dtype=float)
        allowed = 1e-9 * expected + rounding_of(distribution, y) + 1e-70
        assert (np.abs(found - expected) <= allowed).all(), (y, found / expected - 1)


@ordinary
def test_traceable_tails_match_the_others(name, values):
    chosen, y = family(name), points(name, values)
    distribution, theta = (
        chosen(**values),
        [np.full(len(y), float(v)) for v in split(name, values)[0]],
    )
    for upper, tail in ((False, distribution.cdf(y)), (True, distribution.sf(y))):
        log_tail = chosen.log_tail(upper, y, *theta)
        assert log_tail is None or np.allclose(np.exp(log_tail), tail, rtol=1e-11, atol=0)


@everywhere
@pytest.mark.parametrize("upper", [False, True], ids=["ppf", "isf"])
def test_quantiles_invert_tails(name, values, upper):
    checks.assert_quantiles_invert_tails(family(name)(**values), upper)


@ordinary
def test_adds_up_to_one(name, values):
    assert weighted_points(family(name)(**values), 14)[1].sum() == pytest.approx(1, abs=1e-9)


@ordinary
@pytest.mark.parametrize("verb", ["mean", "var"])
def test_moments_match_integration_or_are_reported_missing(name, values, verb):
    distribution = family(name)(**values)

    def integral(depth, size=lambda x: x):
        y, mass = weighted_points(distribution, depth)
        return mass @ size(y) if verb == "mean" else mass @ (y - mass @ y) ** 2

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        moment = getattr(distribution, verb)()
    assert [each.category for each in caught] == ([] if np.isfinite(moment) else [MomentWarning])
    if np.isfinite(moment):
        assert moment == pytest.approx(integral(50), rel=1e-7, abs=1e-9)
    else:
        assert integral(30, np.abs) > 1.001 * integral(15, np.abs)


@ordinary
def test_samples_follow_the_cdf(name, values):
    checks.assert_samples_follow_the_cdf(family(name)(**values))


@ordinary
def test_zscores_are_finite_and_increasing_40_sd_out(name, values):
    chosen, known = family(name), split(name, values)[1]
    distribution = chosen(**values)
    low, centre, high = distribution.ppf([0.1, 0.5, 0.95])
    y = centre + max(high - low, chosen.support.discrete) / 2.9 * np.linspace(-40, 40, 81)
    y = np.unique(np.round(y) if chosen.support.discrete else y)
    z = distribution.zscore(
        np.union1d(y[chosen.allows(y, **known)], distribution.ppf([0.01, 0.99]))
    )
    assert np.isfinite(z).all()
    assert (np.diff(z) > 0).all()


@ordinary
def test_nothing_falls_outside_the_support(name, values):
    distribution, support = family(name)(**values), family(name).support
    below, above = support.lower - 1, min(support.upper, values.get("trials", np.inf)) + 1
    ends = [end for end in (support.lower, support.upper) if end not in support.atoms]
    assert np.isneginf(
        distribution.logpdf([below, above, *([1.5] if support.discrete else ends)])
    ).all()
    assert distribution.cdf([below, above]).tolist() == [0, 1]
    assert distribution.sf([below, above]).tolist() == [1, 0]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("trouble", ["none", "ties", "outlier", "zeros"])
def test_starting_values_give_a_finite_likelihood(name, trouble):
    chosen, values = family(name), EXAMPLES[name][0]
    y = chosen(**values).rvs(200, 0)
    known = {key: np.full(len(y), float(values[key])) for key in chosen.known}
    if trouble == "ties":
        y[10:] = np.sort(y)[100]
    elif trouble == "outlier":
        y[0] = min(1e4 * y.max(), values.get("trials", chosen.support.upper - 1e-12))
    elif trouble == "zeros":
        y[10:] = chosen(**values).ppf(1e-4)
    for theta in checks.starting_points(chosen, y, known):
        start = dict(zip(chosen.parameter_names, theta, strict=True))
        assert np.isfinite(checks.kernel_at(chosen, y, {**start, **known})[1]).all()


@pytest.mark.parametrize("name", NAMES)
def test_links_are_those_of_r(name):
    assert [(p.name, p.link) for p in family(name).parameters] == list(R[name]["links"].items())


# R's own values are less accurate than 1e-8 in these families, so mpmath is the judge.
ROUGH_CDF_IN_R = {"SN1", "GT"}
ROUGH_QUANTILE_IN_R = {"SN1", "GT", "exGAUS", "SHASH", "IG", "ZAIG"}


@ordinary
def test_density_cdf_and_quantile_agree_with_r(name, values):
    (case,) = (case for case in R[name]["cases"] if case["values"] == values)
    distribution, p, y = family(name)(**values), np.array(case["p"]), np.array(case["y"], float)
    np.testing.assert_allclose(distribution.pdf(y), case["density"], rtol=1e-8)
    if name in ROUGH_CDF_IN_R:
        pdf, cdf = exact(name, values)
        below = [cdf(mp.mpf(v)) for v in y] if cdf else integrated_tails(distribution, pdf, y)[0]
        np.testing.assert_allclose(distribution.cdf(y), np.array(below, float), rtol=1e-10)
    else:
        np.testing.assert_allclose(distribution.cdf(y), case["cdf"], rtol=1e-8)
    if name in ROUGH_QUANTILE_IN_R:
        # R's root search stops early, so its value is the quantile of a slightly different p.
        reached = distribution.cdf(y) if name in ROUGH_CDF_IN_R else np.array(case["cdf"])
        p = np.where(y == 0, p, reached)
    np.testing.assert_allclose(distribution.ppf(p), y, rtol=1e-8)
