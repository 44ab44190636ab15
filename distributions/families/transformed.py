"""Families for a response whose logarithm follows a family on the real line."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array, log
from ..base import Average, Family
from ..registry import family
from ..support import POSITIVE, REAL


class LogOf(Family):
    """log Y follows `base`."""

    support = POSITIVE

    def __init__(self, base: Family) -> None:
        if base.support != REAL:
            raise ValueError(f"{base.name} does not cover the real line, as a logarithm needs.")
        self.base, self.has_cusp = base, base.has_cusp
        self.name, self.title = f"log{base.name}", f"log-{base.title}"
        self.parameters = tuple(
            replace(p, meaning=f"{p.meaning} of log y") for p in base.parameters
        )

    def log_density(self, y: Array, *theta: Array, **options: Any) -> Array:
        return self.base.log_density(log(y), *theta, **options) - log(y)

    def cdf(self, y: Array, *theta: Array) -> Array:
        return self.base.cdf(np.log(y), *theta)

    def sf(self, y: Array, *theta: Array) -> Array:
        return self.base.sf(np.log(y), *theta)

    def ppf(self, p: Array, *theta: Array) -> Array:
        return np.exp(self.base.ppf(p, *theta))

    def isf(self, p: Array, *theta: Array) -> Array:
        return np.exp(self.base.isf(p, *theta))

    def moment_exists(self, order: int, *theta: Array) -> Array:
        return np.full(len(theta[0]), self.base.name == "NO")

    def first_guess(self, y: Array, average: Average) -> Array:
        return self.base.first_guess(np.log(y), average)

    def start(self, y: Array, mu: Array, average: Average) -> tuple[float, ...]:
        return self.base.start(np.log(y), mu, average)


def log_of(base: str | Family) -> Family:
    """Return the family of a positive response whose logarithm follows `base`."""
    return LogOf(family(base))
