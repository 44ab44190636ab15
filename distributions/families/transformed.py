"""Families for a response whose logarithm or logit follows a family on the real line."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.special as sc

from ..arrays import Array, log, log1p
from ..base import Average, Family, Starts
from ..registry import family
from ..support import POSITIVE, REAL, UNIT


def variance_from_logs(first: Array, second: Array) -> Array:
    """Return the variance of a positive variable from the logs of its first two moments."""
    return np.where(second < np.inf, np.exp(2 * first) * np.expm1(second - 2 * first), np.inf)


class Transformed(Family):
    """A rising function of Y follows `base`."""

    function: str

    def __init__(self, base: Family) -> None:
        if base.support != REAL:
            raise ValueError(
                f"{base.name} does not cover the real line, as a {self.function} needs."
            )
        self.base, self.known = base, base.known
        self.has_cusp, self.traceable = base.has_cusp, base.traceable
        self.name, self.title = f"{self.function}{base.name}", f"{self.function}-{base.title}"
        self.parameters = tuple(
            replace(p, meaning=f"{p.meaning or p.name} of {self.function} y")
            for p in base.parameters
        )

    @abstractmethod
    def forward(self, y: Array) -> tuple[Array, Array]:
        """Return the function of y, and the log of its slope."""

    @abstractmethod
    def backward(self, x: Array) -> Array:
        """Invert `forward`."""

    def log_density(self, y: Array, *theta: Array, **options: Any) -> Array:
        x, log_slope = self.forward(y)
        return self.base.log_density(x, *theta, **options) + log_slope

    def cdf(self, y: Array, *theta: Array, **known: Array) -> Array:
        return self.base.cdf(self.forward(y)[0], *theta, **known)

    def sf(self, y: Array, *theta: Array, **known: Array) -> Array:
        return self.base.sf(self.forward(y)[0], *theta, **known)

    def log_tail(self, upper: bool, y: Array, *theta: Array) -> Array | None:
        return self.base.log_tail(upper, self.forward(y)[0], *theta)

    def ppf(self, p: Array, *theta: Array, **known: Array) -> Array:
        return self.backward(self.base.ppf(p, *theta, **known))

    def isf(self, p: Array, *theta: Array, **known: Array) -> Array:
        return self.backward(self.base.isf(p, *theta, **known))

    def kink(self, *theta: Array, **known: Array) -> Array | None:
        x = self.base.kink(*theta, **known)
        return None if x is None else self.backward(x)

    def first_guess(self, y: Array, average: Average, **known: Array) -> Array:
        return self.base.first_guess(self.forward(y)[0], average, **known)

    def start(self, y: Array, mu: Array, average: Average, **known: Array) -> tuple[float, ...]:
        return self.base.start(self.forward(y)[0], mu, average, **known)

    def other_starts(self, y: Array, mu: Array, average: Average, **known: Array) -> Starts:
        return self.base.other_starts(self.forward(y)[0], mu, average, **known)


class LogOf(Transformed):
    """log Y follows `base`."""

    function, support = "log", POSITIVE

    def forward(self, y: Array) -> tuple[Array, Array]:
        return log(y), -log(y)

    def backward(self, x: Array) -> Array:
        return np.exp(x)

    def mean(self, *theta: Array, **known: Array) -> Array:
        first = self.base.log_mgf(1, *theta)
        return super().mean(*theta, **known) if first is None else np.exp(first)

    def variance(self, *theta: Array, **known: Array) -> Array:
        if (first := self.base.log_mgf(1, *theta)) is None:
            return super().variance(*theta, **known)
        return variance_from_logs(first, self.base.log_mgf(2, *theta))

    def moment_exists(self, order: int, *theta: Array, **known: Array) -> Array:
        # Nothing is known of the base's tail, so the integral must show that it settles.
        return np.zeros(len(theta[0]), dtype=bool)


class LogitOf(Transformed):
    """logit Y follows `base`."""

    function, support = "logit", UNIT

    def forward(self, y: Array) -> tuple[Array, Array]:
        return log(y) - log1p(-y), -log(y) - log1p(-y)

    def backward(self, x: Array) -> Array:
        return sc.expit(x)


def log_of(base: str | Family) -> Family:
    """Return the family of a positive response whose logarithm follows `base`.

    The parameters are those of `base`, so they describe log y.
    """
    return LogOf(family(base))


def logit_of(base: str | Family) -> Family:
    """Return the family of a response in (0, 1) whose logit follows `base`.

    The parameters are those of `base`, so they describe logit y.
    """
    return LogitOf(family(base))
