"""Families for positive responses."""

import numpy as np
import scipy.special as sc

from ..arrays import Array, log
from ..base import Average, Family, Parameter
from ..special import LOG_SQRT_2PI, stirling_error
from ..support import POSITIVE
from .location_scale import robust_spread

MEAN = Parameter("mu", "log", POSITIVE, "mean")


class Gamma(Family):
    """The gamma with mean mu and variance (sigma mu)**2."""

    name, title, use = "GA", "gamma", "right-skewed, with spread in proportion to the mean"
    support = POSITIVE
    parameters = (MEAN, Parameter("sigma", "log", POSITIVE, "coefficient of variation"))

    def log_density(self, y: Array, mu: Array, sigma: Array) -> Array:
        shape, ratio = 1 / (sigma * sigma), y / mu
        constant = log(y * sigma) + LOG_SQRT_2PI + stirling_error(shape)
        return shape * (log(ratio) - (ratio - 1)) - constant

    def cdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return sc.gammainc(sigma**-2, y / (mu * sigma**2))

    def sf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return sc.gammaincc(sigma**-2, y / (mu * sigma**2))

    def ppf(self, p: Array, mu: Array, sigma: Array) -> Array:
        return mu * sigma**2 * sc.gammaincinv(sigma**-2, p)

    def isf(self, p: Array, mu: Array, sigma: Array) -> Array:
        return mu * sigma**2 * sc.gammainccinv(sigma**-2, p)

    def sample(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        return rng.gamma(sigma**-2, mu * sigma**2)

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu

    def variance(self, mu: Array, sigma: Array) -> Array:
        return (mu * sigma) ** 2

    def start(self, y: Array, mu: Array, average: Average) -> tuple[float, ...]:
        return (robust_spread(np.log(y / mu), average),)


class InverseGaussian(Family):
    """The inverse Gaussian with mean mu and variance sigma**2 mu**3."""

    name, title, use = "IG", "inverse Gaussian", "strongly right-skewed, such as waiting times"
    support = POSITIVE
    parameters = (MEAN, Parameter("sigma", "log", POSITIVE, "dispersion"))

    def log_density(self, y: Array, mu: Array, sigma: Array) -> Array:
        return -0.5 * ((y / mu - 1) / sigma) ** 2 / y - log(sigma) - 1.5 * log(y) - LOG_SQRT_2PI

    @staticmethod
    def _parts(y: Array, mu: Array, sigma: Array) -> tuple[Array, Array]:
        """Return z, and exp(2 / (mu sigma**2)) Phi(-z') in a form that cannot overflow."""
        z, mirrored = (y / mu - 1) / (sigma * np.sqrt(y)), (y / mu + 1) / (sigma * np.sqrt(y))
        return z, 0.5 * np.exp(-0.5 * z * z) * sc.erfcx(mirrored / np.sqrt(2))

    def cdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        z, reflection = self._parts(y, mu, sigma)
        return sc.ndtr(z) + reflection

    def sf(self, y: Array, mu: Array, sigma: Array) -> Array:
        z, reflection = self._parts(y, mu, sigma)
        return sc.ndtr(-z) - reflection

    def sample(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        return rng.wald(mu, sigma**-2)

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu

    def variance(self, mu: Array, sigma: Array) -> Array:
        return sigma**2 * mu**3

    def start(self, y: Array, mu: Array, average: Average) -> tuple[float, ...]:
        return (average((y / mu - 1) ** 2 / y) ** 0.5,)
