"""Families that users define by a log-density."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.special import betainc, gammaln
from scipy import stats

from distributions import checks
from gamlss_py.distributions import (
    COUNTS,
    POSITIVE,
    REAL,
    UNIT,
    MomentWarning,
    Support,
    hurdle,
    own_family,
    truncated,
    zero_inflated,
)

LOCATION_SCALE, BOTH_LOG = {"mu": "identity", "sigma": "log"}, {"mu": "log", "sigma": "log"}


def log_logistic(y, mu, sigma):
    z = sigma * jnp.log(y / mu)
    return jnp.log(sigma / y) + z - 2 * jnp.logaddexp(0, z)


def laplace(y, mu, sigma):
    return -jnp.abs(y - mu) / sigma - jnp.log(2 * sigma)


def student(y, mu, sigma, nu):
    return jax.scipy.stats.t.logpdf(y, nu, mu, sigma)


def beta(y, mu, sigma):
    return jax.scipy.stats.beta.logpdf(y, mu, sigma)


def poisson(y, mu):
    return y * jnp.log(mu) - mu - gammaln(y + 1)


def by_rate(y, mu, sigma):
    return stats.gamma.logpdf(y, sigma, scale=1 / mu)


LOG_LOGISTIC = own_family("log-logistic", log_logistic, BOTH_LOG, POSITIVE)
LAPLACE = own_family("Laplace", laplace, LOCATION_SCALE)
STUDENT = own_family("t", student, {**LOCATION_SCALE, "nu": "log"}, REAL)
POISSON = own_family("Poisson", poisson, {"mu": "log"}, COUNTS)
BY_RATE = own_family("gamma by its rate", by_rate, BOTH_LOG, POSITIVE, traceable=False)
WITH_CDF = own_family(
    "with cdf",
    log_logistic,
    BOTH_LOG,
    POSITIVE,
    cdf=lambda y, mu, sigma: 1 / (1 + (mu / y) ** sigma),
)
WITH_PPF = own_family(
    "with ppf",
    log_logistic,
    BOTH_LOG,
    POSITIVE,
    ppf=lambda p, mu, sigma: stats.fisk.ppf(p, sigma, scale=mu),
)

CASES = {
    "log-logistic": (LOG_LOGISTIC, (3, 5), stats.fisk(5, scale=3)),
    "tiny units": (LOG_LOGISTIC, (3e-9, 5), stats.fisk(5, scale=3e-9)),
    "given cdf": (WITH_CDF, (3, 5), stats.fisk(5, scale=3)),
    "given ppf": (WITH_PPF, (3, 5), stats.fisk(5, scale=3)),
    "cusp": (LAPLACE, (-2, 0.5), stats.laplace(-2, 0.5)),
    "far from zero": (LAPLACE, (1e6, 30), stats.laplace(1e6, 30)),
    "three parameters": (STUDENT, (10, 2e-3, 5), stats.t(5, 10, 2e-3)),
    "unit": (own_family("beta", beta, BOTH_LOG, UNIT), (0.6, 3), stats.beta(0.6, 3)),
    "counts": (POISSON, (4,), stats.poisson(4)),
    "large counts": (POISSON, (3000,), stats.poisson(3000)),
    "scipy": (BY_RATE, (0.01, 2.5), stats.gamma(2.5, scale=100)),
}
cases = pytest.mark.parametrize(("chosen", "theta", "truth"), CASES.values(), ids=CASES)


def at(chosen, theta):
    return chosen(**dict(zip(chosen.parameter_names, theta, strict=True)))


@cases
def test_tails_quantiles_and_moments_match_scipy(chosen, theta, truth):
    ours, p = at(chosen, theta), np.array([1e-6, 0.03, 0.4, 0.8])
    for tail, quantile in (("cdf", "ppf"), ("sf", "isf")):
        y = getattr(truth, quantile)(p)
        np.testing.assert_allclose(getattr(ours, quantile)(p), y, rtol=1e-8)
        np.testing.assert_allclose(getattr(ours, tail)(y), getattr(truth, tail)(y), rtol=1e-8)
    assert ours.mean() == pytest.approx(truth.mean(), rel=1e-8)
    assert ours.var() == pytest.approx(truth.var(), rel=1e-8, abs=0)


@cases
def test_starts_are_near_the_truth(chosen, theta, truth):
    y = truth.rvs(1500, random_state=0).astype(float)
    (start,) = checks.starting_points(chosen, y, {})
    assert at(chosen, start).logpdf(y).mean() > at(chosen, theta).logpdf(y).mean() - 0.1


def test_first_guess_follows_the_response():
    y = stats.fisk(5, scale=3).rvs(200, random_state=0)
    assert stats.spearmanr(y, LOG_LOGISTIC.first_guess(y, np.mean)).statistic > 0.999
    assert stats.spearmanr(y, BY_RATE.first_guess(y, np.mean)).statistic < -0.999


def test_rows_with_their_own_parameters_are_scored_apart():
    mu, y = np.linspace(1, 9, 300), np.linspace(8, 2, 300)
    expected = stats.norm.ppf(stats.fisk.cdf(y, 4, scale=mu))
    np.testing.assert_allclose(LOG_LOGISTIC(mu=mu, sigma=4).zscore(y), expected, atol=1e-9)


def test_far_tails_keep_their_digits():
    assert WITH_CDF(mu=1, sigma=5).sf(1e6) == pytest.approx(1e-30, rel=1e-8, abs=0)
    assert WITH_PPF(mu=1, sigma=5).isf(1e-30) == pytest.approx(1e6, rel=1e-8)
    assert LAPLACE(mu=0, sigma=1).logsf(2000) == pytest.approx(-2000 - np.log(2), rel=1e-10)


def test_a_missing_moment_is_reported():
    with pytest.warns(MomentWarning):
        assert LOG_LOGISTIC(mu=1, sigma=1.5).var() == np.inf


def test_double_precision_needs_no_global_flag():
    found = LOG_LOGISTIC(mu=3, sigma=5).logpdf(2.2)
    assert found == pytest.approx(stats.fisk.logpdf(2.2, 5, scale=3), rel=1e-14)
    untraced = own_family("untraced", log_logistic, BOTH_LOG, POSITIVE, traceable=False)
    assert untraced(mu=3, sigma=5).logpdf(2.2) == pytest.approx(found, rel=1e-14)
    assert jnp.ones(1).dtype == jnp.float32


@pytest.mark.parametrize(
    ("chosen", "values"),
    [
        (LOG_LOGISTIC, {"mu": 3, "sigma": 5}),
        (hurdle(LOG_LOGISTIC), {"mu": 3, "sigma": 5, "nu": 0.2}),
        (zero_inflated(POISSON), {"mu": 3, "sigma": 0.2}),
        (hurdle(POISSON), {"mu": 3, "sigma": 0.2}),
    ],
)
def test_kernel_and_samples_alone_and_combined(chosen, values):
    checks.assert_kernel_matches_differences(chosen, chosen(**values).ppf([0.1, 0.5, 0.9]), values)
    checks.assert_samples_follow_the_cdf(chosen(**values), 300)


def test_truncation_rescales_the_density():
    truth, found = stats.fisk(5, scale=3), truncated(LOG_LOGISTIC, lower=2)(mu=3, sigma=5).pdf(4)
    assert found == pytest.approx(truth.pdf(4) / truth.sf(2), rel=1e-9)


def test_a_given_start_and_domain_are_used():
    domains = {"sigma": Support(50)}
    chosen = own_family(
        "given", laplace, LOCATION_SCALE, domains=domains, start=lambda y: {"mu": 0, "sigma": 77}
    )
    y = np.arange(5.0)
    assert chosen.start(y, y, np.mean) == (77,)
    searched = own_family("searched", laplace, LOCATION_SCALE, domains=domains)
    assert searched.start(y, y[::-1], np.mean)[0] > 50


@pytest.mark.parametrize(
    ("density", "message"),
    [
        (lambda y, mu, sigma: stats.norm.logpdf(y, mu, sigma), "cannot trace.*traceable=False"),
        (lambda y, mu, sigma: -np.abs(y - mu) / sigma, "cannot trace"),
        (lambda y, mu, sigma: y if y > mu else sigma, "cannot trace"),
        (lambda y, mu, sigma: laplace(y, mu, sigma).sum(), "one value for each row"),
        (lambda y, mu, sigma: jnp.log(betainc(mu, sigma, y)), "cannot differentiate"),
    ],
)
def test_an_unusable_density_is_refused_at_once(density, message):
    with pytest.raises(ValueError, match=message):
        own_family("faulty", density, LOCATION_SCALE)


@pytest.mark.parametrize(
    ("density", "options", "message"),
    [
        (lambda y, mu, sigma: laplace(y, mu, sigma) + np.log(2), {}, "adds up to 2 "),
        (lambda y, mu, sigma: laplace(y, mu, sigma) + jnp.log(sigma), {}, "not to 1"),
        (lambda y, mu, sigma: laplace(y, mu, sigma) * jnp.nan, {}, "not finite"),
        (laplace, {"support": POSITIVE}, "not to 1"),
        (laplace, {"cdf": lambda y, mu, sigma: stats.norm.cdf(y, mu, sigma)}, "The cdf of"),
        (laplace, {"ppf": lambda p, mu, sigma: stats.norm.ppf(p, mu, sigma)}, "The ppf of"),
        (laplace, {"start": lambda y: {"mu": 1}}, "must give mu, sigma"),
    ],
)
def test_an_inconsistent_family_is_refused_before_fitting(density, options, message):
    chosen = own_family("faulty", density, LOCATION_SCALE, **options)
    with pytest.raises(ValueError, match=message):
        chosen.first_guess(np.array([0.3, 1, 2, 3.5, 9]), np.mean)


def test_a_wrong_constant_is_refused_when_scoring():
    halved = own_family("half", lambda y, mu, sigma: laplace(y, mu, sigma) - np.log(2), BOTH_LOG)
    with pytest.raises(ValueError, match=r"adds up to 0\.5 "):
        halved(mu=1, sigma=2).cdf(1)


@pytest.mark.parametrize(
    ("links", "support", "message"),
    [
        ({}, REAL, "links must name"),
        ({"mu": "logg", "sigma": "log"}, REAL, "Did you mean 'log'"),
        (LOCATION_SCALE, "positive", "must be REAL"),
        (LOCATION_SCALE, Support(0, atoms=(0.0,)), "hurdle"),
    ],
)
def test_bad_declarations_are_refused(links, support, message):
    with pytest.raises(ValueError, match=message):
        own_family("faulty", laplace, links, support)
