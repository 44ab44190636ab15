"""Gamma, beta and normal tails on NumPy, right in the corners where SciPy's are not."""

from collections.abc import Callable

import numpy as np
import scipy.special as sc

from .arrays import Array
from .numerics import least_float
from .special import (
    LOG_SQRT_2PI,
    exp_remainder,
    log_beta_kernel,
    log_logistic_tails,
    log_tilted_tail,
    polynomial,
)

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)

# Temme's uniform expansion (DLMF 8.12.12): power series of its first three coefficients.
_TEMME = (
    (-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515, -571 / 261273600),
    (-1 / 540, -1 / 288, 1 / 378, -77 / 77760, 1 / 4860),
    (25 / 6048, -139 / 51840),
)
# Beyond this gamma shape, SciPy's series stops before it has converged.
_LARGE_SHAPE = 5e4
_LOG_UNDERFLOW = -600


def checked(
    guess: Array, falling: Callable[..., Array], p: Array, *shape: Array, lowest: float = -np.inf
) -> Array:
    """Return `guess` where ``falling(guess, *shape)`` is `p`, and solve for it elsewhere."""
    guess, p, *shapes = np.broadcast_arrays(guess, p, *shape)
    wrong = np.flatnonzero(~(np.abs(falling(guess, *shapes) - p) <= 1e-11 * p))

    def reached(x: Array, rows: Array) -> Array:
        return falling(x, *(values[wrong[rows]] for values in shapes)) <= p[wrong[rows]]

    result = guess.copy()
    result[wrong] = least_float(reached, np.full(len(wrong), lowest), np.full(len(wrong), np.inf))
    return result


def log_gamma_sf(w: Array, q: Array) -> Array:
    """Return P(W > w), where exp(q W) is gamma with mean 1 and variance q**2.

    W is standard normal at q = 0, and -W belongs to -q.
    """
    shape, log_x = q**-2.0, q * w - 2 * np.log(np.abs(q))
    large, result = shape > _LARGE_SHAPE, np.empty(len(w))
    for rows, tail in ((~large & (q > 0), sc.gammaincc), (~large & (q < 0), sc.gammainc)):
        result[rows] = tail(shape[rows], shape[rows] * np.exp(q[rows] * w[rows]))
    if (tiny := ~large & (log_x < _LOG_UNDERFLOW)).any():
        log_below = shape[tiny] * log_x[tiny] - sc.gammaln(shape[tiny] + 1)
        result[tiny] = np.where(q[tiny] > 0, -np.expm1(log_below), np.exp(log_below))
    if large.any():
        result[large] = _temme(np.clip(w[large], -60, 60), q[large])
    return result


def _temme(w: Array, q: Array) -> Array:
    z = w * np.sqrt(2 * exp_remainder(q * w))
    series = polynomial(q * q, [polynomial(q * z, terms) for terms in _TEMME])
    return sc.ndtr(-z) + q * series * np.exp(-0.5 * z * z - LOG_SQRT_2PI)


def log_gamma_isf(p: Array, q: Array) -> Array:
    """Invert `log_gamma_sf`."""
    # Solving in the smaller tail keeps the digits of a p close to 1.
    sign, p = np.where(p > 0.5, -1.0, 1.0), np.minimum(p, 1 - p)
    q, gamma = sign * q, np.ones(len(p))
    for rows, inverse in ((q > 0, sc.gammainccinv), (q < 0, sc.gammaincinv)):
        gamma[rows] = inverse(q[rows] ** -2.0, p[rows])
    guess = np.where(q == 0, -sc.ndtri(p), np.log(gamma * q * q) / q)
    return sign * checked(guess, log_gamma_sf, p, q)


def beta_cdf(x: Array, rest: Array, a: Array, b: Array) -> Array:
    """Return P(B <= x) for a beta variable, from whichever of x and rest = 1 - x is exact."""
    low = x <= 0.5
    result = sc.betainc(np.where(low, a, b), np.where(low, b, a), np.where(low, x, rest))
    result = np.where(low, result, 1 - result)
    # SciPy's complement is several times slower, so it serves only where digits were lost.
    lost = ~low & (result < 0.01)
    result[lost] = sc.betaincc(b[lost], a[lost], rest[lost])
    return result


def logit_beta_cdf(z: Array, a: Array, b: Array) -> Array:
    """Return P(logit B <= z) for a beta variable."""
    result = beta_cdf(sc.expit(z), sc.expit(-z), a, b)
    # With a tiny shape, x underflows long before the probability below it does.
    if (far := np.abs(z) > -_LOG_UNDERFLOW).any():
        z, a, b = z[far], a[far], b[far]
        log_beyond = log_beta_kernel(a, b, *log_logistic_tails(z)) - np.log(np.where(z < 0, a, b))
        result[far] = np.where(z < 0, np.exp(log_beyond), -np.expm1(log_beyond))
    return result


def logit_beta_ppf(p: Array, a: Array, b: Array) -> Array:
    """Invert `logit_beta_cdf`."""
    high = p > 0.5
    p, a, b = np.minimum(p, 1 - p), np.where(high, b, a), np.where(high, a, b)
    guess = -sc.logit(sc.betaincinv(a, b, p))
    mirrored = checked(guess, lambda z, a, b: logit_beta_cdf(-z, a, b), p, a, b)
    return np.where(high, mirrored, -mirrored)


def normal_less_tilted(z: Array, tilt: Array) -> Array:
    """Return P(N > z) less the tail of `log_tilted_tail`, even where the two nearly cancel."""
    whole = sc.ndtr(-z)
    result = whole - np.exp(log_tilted_tail(z, tilt))
    if (close := result < 0.05 * whole).any():
        z, tilt = z[close], tilt[close]
        steps = tilt * (1 + _NODES[:, None]) / 2
        slopes = np.exp(-0.5 * z * z - LOG_SQRT_2PI) - (z + steps) * np.exp(
            log_tilted_tail(z, steps)
        )
        result[close] = tilt * (_WEIGHTS / 2 @ slopes)
    return result
