"""Special functions for log-densities, in forms whose two derivatives stay exact at the limits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import scipy.special as sc

from .arrays import Array, absolute, exp, is_traced, log, log1p, where

LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)

# Stirling's series is good to 1e-15 from 8 upwards; smaller arguments are shifted there.
_SHIFT = 8
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)


def polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """Evaluate a polynomial, constant term first."""
    total: Array = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def exprel(x: Array) -> Array:
    """Return (exp(x) - 1) / x, which is 1 at 0."""
    if not is_traced(x):
        return sc.exprel(x)
    small = absolute(x) < 0.05
    series = polynomial(where(small, x, 0.0), [1 / math.factorial(k + 1) for k in range(9)])
    large = where(small, 1.0, x)
    return where(small, series, (exp(large) - 1) / large)


def log1p_ratio(x: Array) -> Array:
    """Return log(1 + x) / x, which is 1 at 0."""
    small = absolute(x) < 0.01
    series = polynomial(where(small, -x, 0.0), [1 / (k + 1) for k in range(9)])
    large = where(small, 1.0, x)
    return where(small, series, log1p(large) / large)


def _stirling_series(reciprocal: Array) -> Array:
    return reciprocal * polynomial(reciprocal * reciprocal, _STIRLING)


def _shift_product(x: Array, scale: Array) -> Array:
    """Return x (x + 1) ... (x + 7) scale**8, multiplying the factors in pairs."""
    pair, square = (x * scale) * ((x + 7) * scale), scale * scale
    return pair * (pair + 6 * square) * (pair + 10 * square) * (pair + 12 * square)


def stirling_error(x: Array) -> Array:
    """Return log Gamma(x) less Stirling's (x - 1/2) log x - x + log sqrt(2 pi)."""
    scale = 1 / (x + _SHIFT)
    small = x < _SHIFT
    low = where(small, x, 1.0)
    shifted = -(low - 0.5) * log(low * scale) - _SHIFT - log(_shift_product(low, scale))
    return _stirling_series(where(small, scale, 1 / x)) + where(small, shifted, 0.0)


def log_gamma(x: Array) -> Array:
    """Return log Gamma(x) for positive x; JAX's own is several times slower to differentiate."""
    if not is_traced(x):
        return sc.gammaln(x)
    scale = 1 / (x + _SHIFT)
    stirling = -(x - 0.5) * log(scale) - (x + _SHIFT) + LOG_SQRT_2PI + _stirling_series(scale)
    return stirling - log(_shift_product(x, scale))


def log_gamma_ratio(x: Array, a: Array) -> Array:
    """Return log(Gamma(x + a) / (Gamma(x) x**a)), which falls to 0 as x grows."""
    scale, upper_scale = 1 / (x + _SHIFT), 1 / (x + a + _SHIFT)
    stirling = a * ((1 + (a - _SHIFT - 0.5) * scale) * log1p_ratio(a * scale) - 1)
    series = _stirling_series(upper_scale) - _stirling_series(scale)
    shift = log(_shift_product(x, scale) / _shift_product(x + a, upper_scale))
    return stirling + series + shift - a * log(x * scale)


def log_poisson(y: Array, mean: Array) -> Array:
    """Return the Poisson log-probability, without the cancellation that large counts cause."""
    count = where(y > 0, y, 1.0)
    excess = (count - mean) / mean
    near = absolute(excess) < 0.5
    log_ratio = where(near, log1p(where(near, excess, 0.0)), log(count / mean))
    constant = stirling_error(count) + 0.5 * log(count) + LOG_SQRT_2PI
    return where(y > 0, count - mean - count * log_ratio - constant, -mean)


def t_log_density(z: Array, df: Array) -> Array:
    """Return the log-density of Student's t, exact as `df` grows without bound."""
    return log_gamma_ratio(df / 2, 0.5) - LOG_SQRT_2PI - (df + 1) / 2 * log1p(z * z / df)


def normal_cdf(z: Array) -> Array:
    """Return the standard normal distribution function."""
    if not is_traced(z):
        return sc.ndtr(z)
    from jax.scipy.special import erfc

    return 0.5 * erfc(-z / math.sqrt(2))


def t_upper_tail(z: Array, df: Array) -> Array:
    """Return P(T > z) for positive z; traced, its absolute error is below 1e-13."""
    if not is_traced(z, df):
        return sc.stdtr(df, -z)
    from . import traced_tails

    return traced_tails.t_upper_tail(z, df)


def gamma_upper_tail(shape: Array, log_x: Array) -> Array:
    """Return P(G > x) from log x; traced, its absolute error is below 1e-13."""
    if is_traced(shape, log_x):
        from . import traced_tails

        return traced_tails.gamma_upper_tail(shape, log_x)
    # With a tiny shape, x underflows long before the probability below it does.
    underflowed = -sc.expm1(shape * log_x - sc.gammaln(shape + 1))
    return where(log_x < -100, underflowed, sc.gammaincc(shape, exp(log_x)))


class Rounding(NamedTuple):
    """Widths over which the fitting loop rounds off the cusp of |z|**power.

    Attributes
    ----------
    value
        Rounds the function itself, so that Newton steps can follow it into the cusp.
    curvature
        Rounds the second derivative alone. Below power 2 that is unbounded near 0, and one row
        close to the centre would otherwise decide the standard errors and the smoothness.
    """

    value: Array = 0.0
    curvature: Array = 0.0


def abs_power(z: Array, power: Array, rounding: Rounding | None = None) -> Array:
    """Return |z|**power, with its cusp rounded off as `rounding` asks."""
    if rounding is None:
        return absolute(z) ** power
    square = z * z + rounding.value**2 + 1e-60
    value = exp(power / 2 * log(square))
    if not is_traced(z, power):
        return value
    from jax.lax import stop_gradient

    def curvature(square: Array, value: Array) -> Array:
        return power * value / square * (1 + (power - 2) * z * z / square)

    wide = square + where(power < 2, rounding.curvature**2, 0.0)
    change = curvature(wide, exp(power / 2 * log(wide))) - curvature(square, value)
    return value + 0.5 * stop_gradient(change) * (z - stop_gradient(z)) ** 2
