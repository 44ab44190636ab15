"""The frame that shifts and stretches a standard shape."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array, log
from ..base import Average, Family, Parameter
from ..support import POSITIVE, REAL
from .standard import Standard

_NAMES = ("mu", "sigma", "nu", "tau")


def in_order(*parameters: Parameter) -> tuple[Parameter, ...]:
    """Name the parameters mu, sigma, nu and tau, by their position."""
    if len(parameters) > len(_NAMES):
        raise ValueError("A family can have at most four parameters: mu, sigma, nu and tau.")
    return tuple(replace(p, name=name) for p, name in zip(parameters, _NAMES, strict=False))


def robust_spread(residuals: Array, average: Average) -> float:
    """Estimate a normal's standard deviation by the mean absolute residual."""
    return math.sqrt(math.pi / 2) * average(np.abs(residuals))


class LocationScale(Family):
    """Y = mu + sigma Z, for a standard shape Z."""

    support = REAL

    def __init__(self, shape: Standard, location: str = "location", scale: str = "scale") -> None:
        self.shape = shape
        self.has_cusp = shape.has_cusp
        self.parameters = in_order(
            Parameter("mu", "identity", REAL, location),
            Parameter("sigma", "log", POSITIVE, scale),
            *shape.parameters,
        )

    def log_density(
        self, y: Array, mu: Array, sigma: Array, *shape: Array, **options: Any
    ) -> Array:
        return self.shape.log_density((y - mu) / sigma, *shape, **options) - log(sigma)

    def cdf(self, y: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        return self.shape.cdf((y - mu) / sigma, *shape)

    def sf(self, y: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        return self.shape.sf((y - mu) / sigma, *shape)

    def ppf(self, p: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        return mu + sigma * self.shape.ppf(p, *shape)

    def isf(self, p: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        return mu + sigma * self.shape.isf(p, *shape)

    def mean(self, mu: Array, sigma: Array, *shape: Array) -> Array:
        return mu + sigma * self.shape.mean(*shape)

    def variance(self, mu: Array, sigma: Array, *shape: Array) -> Array:
        return sigma**2 * self.shape.variance(*shape)

    def start(self, y: Array, mu: Array, average: Average) -> tuple[float, ...]:
        return robust_spread(y - mu, average), *self.shape.starts
