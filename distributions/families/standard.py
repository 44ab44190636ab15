"""Shapes without a location or a scale, which location-scale and Box-Cox families frame."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import scipy.special as sc

from ..arrays import Array, exp, log
from ..base import Parameter
from ..special import (
    LOG_SQRT_2PI,
    Rounding,
    abs_power,
    gamma_upper_tail,
    log_gamma,
    normal_cdf,
    t_log_density,
    t_upper_tail,
)
from ..support import POSITIVE


class Standard(ABC):
    """A distribution on the real line with shape parameters only.

    Its methods are those of `Family`. The frame that holds it names the parameters.

    Attributes
    ----------
    starts
        Starting values of the shape parameters.
    """

    parameters: tuple[Parameter, ...] = ()
    starts: tuple[float, ...] = ()
    has_cusp: bool = False

    @abstractmethod
    def log_density(self, z: Array, *shape: Any, **options: Any) -> Array: ...

    @abstractmethod
    def cdf(self, z: Array, *shape: Any) -> Array: ...

    @abstractmethod
    def sf(self, z: Array, *shape: Any) -> Array: ...

    @abstractmethod
    def ppf(self, p: Array, *shape: Any) -> Array: ...

    @abstractmethod
    def isf(self, p: Array, *shape: Any) -> Array: ...

    @abstractmethod
    def mean(self, *shape: Any) -> Array: ...

    @abstractmethod
    def variance(self, *shape: Any) -> Array: ...

    def tail_index(self, *shape: Any) -> Array:
        """Return the order from which moments are infinite."""
        return math.inf


class Symmetric(Standard):
    """A shape that is symmetric about 0, and so is defined by its upper tail."""

    @abstractmethod
    def upper_tail(self, z: Array, *shape: Any) -> Array:
        """Return P(Z > z) for z >= 0. A Box-Cox frame needs this to be traceable."""

    @abstractmethod
    def upper_quantile(self, p: Array, *shape: Any) -> Array:
        """Return the z with P(Z > z) = p, for p <= 1/2."""

    def sf(self, z: Array, *shape: Any) -> Array:
        tail = self.upper_tail(np.abs(z), *shape)
        return np.where(z < 0, 1 - tail, tail)

    def cdf(self, z: Array, *shape: Any) -> Array:
        return self.sf(-z, *shape)

    def isf(self, p: Array, *shape: Any) -> Array:
        return np.copysign(self.upper_quantile(np.minimum(p, 1 - p), *shape), 0.5 - p)

    def ppf(self, p: Array, *shape: Any) -> Array:
        return -self.isf(p, *shape)

    def mean(self, *shape: Any) -> Array:
        return np.where(self.tail_index(*shape) > 1, 0.0, np.nan)


class Normal(Symmetric):
    """The standard normal."""

    def log_density(self, z: Array) -> Array:
        return -0.5 * z * z - LOG_SQRT_2PI

    def upper_tail(self, z: Array) -> Array:
        return normal_cdf(-z)

    def upper_quantile(self, p: Array) -> Array:
        return -sc.ndtri(p)

    def variance(self) -> Array:
        return 1.0


class StudentT(Symmetric):
    """Student's t."""

    parameters = (Parameter("df", "log", POSITIVE, "degrees of freedom", at_upper="normal tails"),)
    starts = (10.0,)

    def log_density(self, z: Array, df: Array) -> Array:
        return t_log_density(z, df)

    def upper_tail(self, z: Array, df: Array) -> Array:
        return t_upper_tail(z, df)

    def upper_quantile(self, p: Array, df: Array) -> Array:
        return np.abs(sc.stdtrit(df, p))

    def variance(self, df: Array) -> Array:
        return np.where(df > 2, df / (df - 2), np.where(df > 1, np.inf, np.nan))

    def tail_index(self, df: Array) -> Array:
        return df


class PowerExponential(Symmetric):
    """The density proportional to exp(-|z / c|**power), with c set for a variance of 1."""

    parameters = (
        Parameter("power", "log", POSITIVE, "tail power (2 is normal)", at_upper="a uniform shape"),
    )
    starts = (2.0,)
    has_cusp = True

    @staticmethod
    def _log_scale(power: Array) -> Array:
        return 0.5 * (log_gamma(1 + 1 / power) - log_gamma(1 + 3 / power) + math.log(3))

    def log_density(self, z: Array, power: Array, rounding: Rounding | None = None) -> Array:
        log_scale = self._log_scale(power)
        constant = math.log(2) + log_scale + log_gamma(1 + 1 / power)
        if rounding is not None:
            rounding = Rounding(*(width * exp(-log_scale) for width in rounding))
        return -abs_power(z * exp(-log_scale), power, rounding) - constant

    def upper_tail(self, z: Array, power: Array) -> Array:
        return 0.5 * gamma_upper_tail(1 / power, power * (log(z) - self._log_scale(power)))

    def upper_quantile(self, p: Array, power: Array) -> Array:
        gamma = sc.gammainccinv(1 / power, 2 * p)
        # With a large power the gamma quantile underflows, where the shape is as good as uniform.
        flat = (1 - 2 * p) * sc.gamma(1 + 1 / power)
        return np.where(gamma < 1e-40, flat, gamma ** (1 / power)) * exp(self._log_scale(power))

    def variance(self, power: Array) -> Array:
        return 1.0
