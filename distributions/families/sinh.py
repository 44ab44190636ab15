"""Shapes that become standard normal through a function of arcsinh z."""

from abc import abstractmethod
from typing import Any

import numpy as np
import scipy.special as sc

from ..arrays import Array, arcsinh, clip, exp, expm1, log, log1p, sinh, where
from ..base import Average, Parameter, Starts
from ..special import LOG_SQRT_2PI
from ..support import POSITIVE, REAL
from .converted import Converted
from .location_scale import LocationScale
from .standard import HEAVIEST, Normal, Standard

_STEP = 0.05
# Beyond this exponent the square of the normal value would overflow.
_REACH = 350


class ThroughArcsinh(Standard):
    """A shape for which a rising function of arcsinh Z is standard normal."""

    @abstractmethod
    def to_normal(self, u: Array, *shape: Any) -> tuple[Array, Array]:
        """Return the function at u = arcsinh z, and the log of its slope."""

    @abstractmethod
    def from_normal(self, normal: Array, *shape: Any) -> Array:
        """Invert `to_normal`."""

    def log_density(self, z: Array, *shape: Array) -> Array:
        normal, log_slope = self.to_normal(arcsinh(z), *shape)
        return log_slope - 0.5 * (normal * normal + log1p(z * z)) - LOG_SQRT_2PI

    def cdf(self, z: Array, *shape: Array) -> Array:
        return sc.ndtr(self.to_normal(np.arcsinh(z), *shape)[0])

    def sf(self, z: Array, *shape: Array) -> Array:
        return sc.ndtr(-self.to_normal(np.arcsinh(z), *shape)[0])

    def log_tail(self, upper: bool, z: Array, *shape: Array) -> Array:
        return Normal().log_tail(upper, self.to_normal(arcsinh(z), *shape)[0])

    def ppf(self, p: Array, *shape: Array) -> Array:
        return np.sinh(self.from_normal(sc.ndtri(p), *shape))

    def isf(self, p: Array, *shape: Array) -> Array:
        return np.sinh(self.from_normal(-sc.ndtri(p), *shape))

    def _moment_about(self, centre: Array, order: int, *shape: Array) -> Array:
        """Apply the trapezium rule in arcsinh of the normal, where the integrand is smooth."""
        total: Array = 0.0
        for step in np.arange(-4, 4, _STEP):
            normal = np.sinh(step)
            weight = _STEP * np.cosh(step) * np.exp(-0.5 * normal**2 - LOG_SQRT_2PI)
            total = total + weight * (np.sinh(self.from_normal(normal, *shape)) - centre) ** order
        return total

    def mean(self, *shape: Array) -> Array:
        return self._moment_about(0.0, 1, *shape)

    def variance(self, *shape: Array) -> Array:
        return self._moment_about(self.mean(*shape), 2, *shape)


class JohnsonSU(ThroughArcsinh):
    """skew + lightness arcsinh Z is standard normal."""

    parameters = (
        Parameter("", "identity", REAL, "skewness", "a log-normal shape", "a log-normal shape"),
        Parameter("", "log", POSITIVE, "lightness of the tails", HEAVIEST, "normal tails"),
    )
    starts, other_starts = (0.0, 2.0), ((0.0, 20.0), (-1.5, 2.0), (1.5, 2.0), (0.0, 0.8))

    def to_normal(self, u: Array, skew: Array, lightness: Array) -> tuple[Array, Array]:
        return skew + lightness * u, log(lightness)

    def from_normal(self, normal: Array, skew: Array, lightness: Array) -> Array:
        return (normal - skew) / lightness

    def mean(self, skew: Array, lightness: Array) -> Array:
        return -exp(0.5 / lightness**2) * sinh(skew / lightness)

    def variance(self, skew: Array, lightness: Array) -> Array:
        excess = expm1(1 / lightness**2)
        return excess * (1 + excess / 2 + self.mean(skew, lightness) ** 2)


class SinhArcsinh(ThroughArcsinh):
    """sinh(lightness arcsinh Z - skew) is standard normal."""

    parameters = (
        Parameter("", "identity", REAL, "skewness", "no right tail", "no left tail"),
        Parameter(
            "",
            "log",
            POSITIVE,
            "lightness of the tails (1 is normal)",
            HEAVIEST,
            "the lightest tails",
        ),
    )
    starts, other_starts = (0.0, 1.0), ((0.0, 0.5), (-0.7, 1.0), (0.7, 1.0), (0.0, 2.5))

    def to_normal(self, u: Array, skew: Array, lightness: Array) -> tuple[Array, Array]:
        normal = sinh(clip(lightness * u - skew, -_REACH, _REACH))
        return normal, log(lightness) + 0.5 * log1p(normal * normal)

    def from_normal(self, normal: Array, skew: Array, lightness: Array) -> Array:
        return (np.arcsinh(normal) + skew) / lightness


class TwoTailedSinhArcsinh(ThroughArcsinh):
    """(exp(right arcsinh Z) - exp(-left arcsinh Z)) / 2 is standard normal."""

    parameters = tuple(
        Parameter(
            "",
            "log",
            POSITIVE,
            f"lightness of the {side} tail (1 is normal)",
            f"an extremely heavy {side} tail",
            f"no {side} tail",
        )
        for side in ("left", "right")
    )
    starts, other_starts = (1.0, 1.0), ((0.5, 0.5), (0.6, 1.6), (1.6, 0.6), (2.5, 2.5))

    def to_normal(self, u: Array, left: Array, right: Array) -> tuple[Array, Array]:
        rising, falling = (exp(clip(x, -_REACH, _REACH)) for x in (right * u, -left * u))
        return (rising - falling) / 2, log((right * rising + left * falling) / 2)

    def from_normal(self, normal: Array, left: Array, right: Array) -> Array:
        own, other = where(normal > 0, right, left), where(normal > 0, left, right)
        u = np.zeros_like(own)
        # own u - log(2 |normal| + exp(-other u)) is concave, so Newton's steps rise to its root.
        for _ in range(100):
            excess = 2 * np.abs(normal) + np.expm1(-other * u)
            step = (np.log1p(excess) - own * u) / (own + other * np.exp(-other * u) / (1 + excess))
            u = u + step
            if not (np.abs(step) > 1e-13 * u).any():
                break
        return np.sign(normal) * u


class RescaledSinhArcsinh(Converted):
    """The sinh-arcsinh family with scale sigma tau, which keeps sigma steady as tau grows."""

    name, title = "SHASHo2", "rescaled sinh-arcsinh"
    use = "as SHASHo, and steadier with light tails"
    base = LocationScale(SinhArcsinh())
    support, parameters = REAL, base.parameters

    def convert(self, mu: Array, sigma: Array, nu: Array, tau: Array) -> tuple[Array, ...]:
        return mu, sigma * tau, nu, tau

    def start(self, y: Array, mu: Array, average: Average, **known: Array) -> tuple[float, ...]:
        sigma, nu, tau = self.base.start(y, mu, average)
        return sigma / tau, nu, tau

    def other_starts(self, y: Array, mu: Array, average: Average, **known: Array) -> Starts:
        return [(sigma / tau, nu, tau) for sigma, nu, tau in self.base.other_starts(y, mu, average)]
