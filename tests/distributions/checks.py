"""Checks that hold for any distribution, whether or not there is an oracle for it."""

import numpy as np
from scipy import stats

from gamlss_py.distributions import kernel

TAILS = np.array([1e-25, 1e-9, 1e-3, 0.11, 0.43])


def assert_quantiles_invert_tails(distribution, upper, tails=TAILS):
    """The quantile is the least value whose tail reaches p, to within its own rounding."""
    support, verbs = distribution.family.support, ("isf", "sf") if upper else ("ppf", "cdf")
    quantile, tail = (getattr(distribution, verb) for verb in verbs)
    p, sign = np.r_[tails, 0.8, 0.999], -1 if upper else 1
    y = quantile(p)
    assert (sign * y[1:] >= sign * y[:-1]).all()
    finite = np.minimum(y, 1e308)
    centre = abs(distribution.values["mu"]) if support.lower < 0 else 0
    slack = 8 * np.spacing(np.abs(finite) + centre)
    before, after = (y - 1, y) if support.discrete else (finite - slack, y + slack)
    assert (sign * (tail(after) - p) >= -1e-9 * p).all()
    assert (sign * (tail(before) - p) <= 1e-9 * p).all()
    if support.discrete:
        inner = y[(p > 1e-4) & (p < 0.9) & (tail(y) > 0) & (tail(y) < 1)]
        np.testing.assert_array_equal(quantile(tail(inner)), inner)


def weighted_points(distribution, depth):
    """Return points and probabilities that integrate the density, but for tails of 10**-depth."""
    support = distribution.family.support
    if support.discrete:
        y = np.arange(distribution.isf(10.0**-depth) + 1)
        return y, distribution.pmf(y)
    ladder = np.r_[10 ** np.arange(-depth, -1, 0.25), np.arange(0.1, 0.51, 0.02)]
    # Where there is a cusp, it is at mu or at its image under a transform.
    mu = distribution.values["mu"]
    cusps = np.array([mu, np.exp(min(mu, 9)), 1 / (1 + np.exp(-mu))])[:, None]
    offsets = np.outer([-1, 0, 1], 2.0 ** -np.arange(40)).ravel()
    near = (cusps + np.where(cusps == 0, 1, cusps) * offsets).ravel()
    edges = np.r_[distribution.ppf(ladder), distribution.isf(ladder)]
    edges = np.unique(np.r_[edges, np.clip(near, edges.min(), edges.max())])
    if support.atoms:
        graded = 2.0 ** -np.arange(120)
        edges = np.unique(np.r_[edges, graded, 1 - graded])
    nodes, weights = np.polynomial.legendre.leggauss(30)
    half = np.diff(edges)[:, None] / 2
    y, weights = (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()
    weights[np.isin(y, support.atoms)] = 0
    y, weights = np.r_[y, support.atoms], np.r_[weights, np.ones(len(support.atoms))]
    return y, weights * distribution.pdf(y)


def assert_samples_follow_the_cdf(distribution, size=3000):
    rng = np.random.default_rng(1)
    y = distribution.rvs(size, rng)
    assert stats.kstest(distribution.zscore(y, rng.random(size)), "norm").pvalue > 1e-4


def starting_points(family, y, known):
    """Return the parameters at each start of a model without covariates."""
    link = family.links[0]
    guess = family.first_guess(y, np.mean, **known)
    mu = np.full(len(y), link.inverse(np.mean(link.forward(guess))))
    starts = family.start(y, mu, np.mean, **known), *family.other_starts(y, mu, np.mean, **known)
    return [[mu, *(np.full(len(y), value) for value in start)] for start in starts]


def kernel_at(family, y, values):
    """Return the predictors at these parameter values, and the kernel's lines there."""
    columns = {name: np.zeros(len(y)) + value for name, value in values.items()}
    pairs = zip(family.links, family.parameter_names, strict=True)
    predictors = np.array([link.forward(columns[name]) for link, name in pairs])
    return predictors, kernel.derivatives(family, y, predictors, columns)


def assert_kernel_matches_differences(family, y, values, step=1e-5):
    """Scores are slopes of `logpdf`, and second derivatives are slopes of the scores."""
    predictors, found = kernel_at(family, y, values)
    count = len(predictors)

    def slopes(shift):
        sides = []
        for etas in (predictors + shift[:, None], predictors - shift[:, None]):
            theta = (link.inverse(eta) for link, eta in zip(family.links, etas, strict=True))
            moved = {**values, **dict(zip(family.parameter_names, theta, strict=True))}
            scores = kernel_at(family, y, moved)[1][1 : 1 + count]
            sides.append(np.vstack([family(**moved).logpdf(y), scores]))
        return (sides[0] - sides[1]) / (2 * step)

    table = np.array([slopes(shift) for shift in step * np.eye(count)])
    expected = [*table[:, 0], *(table[i, 1 + j] for i, j in kernel.pairs(count))]
    np.testing.assert_allclose(found[0], family(**values).logpdf(y), rtol=1e-11, atol=1e-11)
    np.testing.assert_allclose(found[1:], expected, rtol=1e-6, atol=1e-7)
