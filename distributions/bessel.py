"""The Bessel function K at half-integer orders, for the Poisson-inverse Gaussian."""

import numpy as np
from numpy.polynomial import Polynomial

from .arrays import Array, log, log1p, where
from .special import polynomial

RECURRENCE_LIMIT = 20
"""Counts up to this use the recurrence. Beyond it, Debye's expansion is good to 1e-12."""


def _debye_polynomials(count: int) -> list[list[float]]:
    """Return U_k(p) / p**k as polynomials in p**2, by their recurrence (DLMF 10.41.9)."""
    p, terms = Polynomial([0, 1]), [Polynomial([1])]
    while len(terms) < count:
        last = terms[-1]
        terms.append(p**2 * (1 - p**2) * last.deriv() / 2 + ((1 - 5 * p**2) * last).integ() / 8)
    return [np.asarray(term.coef)[k::2].tolist() for k, term in enumerate(terms)]


_DEBYE = _debye_polynomials(9)


def log_debye_series(order: Array, p: Array) -> Array:
    """Return the log of the series in Debye's expansion of K (DLMF 10.41.4)."""
    return log(polynomial(-p / order, [polynomial(p * p, terms) for terms in _DEBYE]))


def log_bessel_polynomial(count: Array, t: Array) -> Array:
    """Return log(K(count - 1/2, 1 / t) / K(1/2, 1 / t)) for counts from 1 to the limit."""
    # Each step is divided by 1 + t, so that nothing overflows.
    shrink = 1 / (1 + t)
    square, share = shrink * shrink, t * shrink
    before: Array = 1.0
    value: Array = 1.0
    chosen: Array = 1.0
    for n in range(3, RECURRENCE_LIMIT + 1):
        before, value = value, square * before + (2 * n - 3) * share * value
        chosen = where(count == n, value, chosen)
    return log(chosen) + (count - 1) * log1p(t)
