"""Families for proportions."""

from dataclasses import replace

import numpy as np
import scipy.special as sc

from .. import tails
from ..arrays import Array, log, log1p
from ..base import Average, Family, Parameter
from ..special import log_beta_kernel
from ..support import UNIT
from .converted import Converted
from .location_scale import NO_SPREAD, LocationScale
from .standard import Normal
from .transformed import LogitOf

_ENDS = "only values next to 0", "only values next to 1"


class Beta(Family):
    """The beta with mean mu and variance sigma**2 mu (1 - mu)."""

    name, title, use = "BE", "beta", "proportions strictly between 0 and 1"
    support = UNIT
    parameters = (
        Parameter("mu", "logit", UNIT, "mean", *_ENDS),
        Parameter(
            "sigma",
            "logit",
            UNIT,
            "spread, as a share of the largest possible",
            NO_SPREAD,
            "only values next to 0 and 1",
        ),
    )

    @staticmethod
    def _shapes(mu: Array, sigma: Array) -> tuple[Array, Array]:
        total = (1 - sigma) * (1 + sigma) / (sigma * sigma)
        return mu * total, (1 - mu) * total

    def log_density(self, y: Array, mu: Array, sigma: Array) -> Array:
        return log_beta_kernel(*self._shapes(mu, sigma), log(y), log1p(-y)) - log(y) - log1p(-y)

    def cdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return tails.beta_cdf(y, 1 - y, *self._shapes(mu, sigma))

    def sf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return tails.beta_cdf(1 - y, y, *self._shapes(mu, sigma)[::-1])

    def ppf(self, p: Array, mu: Array, sigma: Array) -> Array:
        return sc.expit(tails.logit_beta_ppf(p, *self._shapes(mu, sigma)))

    def isf(self, p: Array, mu: Array, sigma: Array) -> Array:
        return sc.expit(-tails.logit_beta_ppf(p, *self._shapes(mu, sigma)[::-1]))

    def sample(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        return rng.beta(*self._shapes(mu, sigma))

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu

    def variance(self, mu: Array, sigma: Array) -> Array:
        return sigma**2 * mu * (1 - mu)

    def first_guess(self, y: Array, average: Average, **known: Array) -> Array:
        # The logit of a value next to 0 or 1 would drag the first fit far from the mean.
        return 0.9 * y + 0.1 * average(y)

    def start(self, y: Array, mu: Array, average: Average, **known: Array) -> tuple[float, ...]:
        return (min(0.9, (average((y - mu) ** 2) / average(mu * (1 - mu))) ** 0.5),)


class LogitNormal(Converted):
    """logit Y is normal with mean logit mu and standard deviation sigma."""

    name, title, use = "LOGITNO", "logit-normal", "proportions; effects act on the median's odds"
    base, support = LogitOf(LocationScale(Normal())), UNIT
    parameters = (
        Parameter("mu", "logit", UNIT, "median", *_ENDS),
        replace(base.parameters[1], meaning="standard deviation of logit y"),
    )

    def convert(self, mu: Array, sigma: Array) -> tuple[Array, ...]:
        return log(mu) - log1p(-mu), sigma

    def start(self, y: Array, mu: Array, average: Average, **known: Array) -> tuple[float, ...]:
        return self.base.start(y, sc.logit(mu), average)
