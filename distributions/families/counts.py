"""Families for unbounded counts."""

import numpy as np
import scipy.special as sc

from ..arrays import Array, log, log1p
from ..base import Average, Family, Parameter
from ..special import log1p_ratio, log_gamma, log_gamma_ratio, log_poisson
from ..support import COUNTS, POSITIVE

MEAN = Parameter("mu", "log", POSITIVE, "mean", at_lower="only zeros")
DISPERSION = Parameter("sigma", "log", POSITIVE, "overdispersion", at_lower="no overdispersion")


class CountWithMean(Family):
    """A family for counts whose first parameter is its mean."""

    support = COUNTS

    def mean(self, mu: Array, *others: Array) -> Array:
        return mu

    def first_guess(self, y: Array, average: Average) -> Array:
        return (y + average(y)) / 2


class Poisson(CountWithMean):
    """The Poisson with mean mu."""

    name, title, use = "PO", "Poisson", "counts whose variance equals their mean"
    parameters = (MEAN,)

    def log_density(self, y: Array, mu: Array) -> Array:
        return log_poisson(y, mu)

    def cdf(self, y: Array, mu: Array) -> Array:
        return sc.gammaincc(y + 1, mu)

    def sf(self, y: Array, mu: Array) -> Array:
        return sc.gammainc(y + 1, mu)

    def sample(self, rng: np.random.Generator, mu: Array) -> Array:
        return rng.poisson(mu)

    def variance(self, mu: Array) -> Array:
        return mu

    def start(self, y: Array, mu: Array, average: Average) -> tuple[float, ...]:
        return ()


class NegativeBinomial(CountWithMean):
    """The negative binomial with mean mu and variance mu + sigma mu**2."""

    name, title, use = "NBI", "negative binomial", "overdispersed counts"
    parameters = (MEAN, DISPERSION)

    def log_density(self, y: Array, mu: Array, sigma: Array) -> Array:
        odds = sigma * mu
        rising = log_gamma_ratio(1 / sigma, y) - log_gamma(y + 1)
        return rising + y * (log(mu) - log1p(odds)) - mu * log1p_ratio(odds)

    def cdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return sc.betaincc(y + 1, 1 / sigma, sigma * mu / (1 + sigma * mu))

    def sf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return sc.betainc(y + 1, 1 / sigma, sigma * mu / (1 + sigma * mu))

    def sample(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        return rng.poisson(rng.gamma(1 / sigma, sigma * mu))

    def variance(self, mu: Array, sigma: Array) -> Array:
        return mu + sigma * mu**2

    def start(self, y: Array, mu: Array, average: Average) -> tuple[float, ...]:
        excess = average((y - mu) ** 2 - mu) / average(mu**2)
        return (float(np.clip(excess, 0.1 / (1 + average(mu)), 5)),)
