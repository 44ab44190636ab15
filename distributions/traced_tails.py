"""The t and gamma tails for JAX, which has no second derivative in their shape.

Each is a continued fraction in the far tail and a power series near the centre. The loops run
only as long as the block's hardest row needs, and only the shape is differentiated through them:
the derivative in the argument is the density.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from .arrays import Array
from .special import log_gamma, t_log_density

_TOLERANCE = 1e-14
_MAX_TERMS = 300

Terms = Callable[[Array], tuple[Array, Array]]


def _continued_fraction(terms: Terms, factor: Array) -> Array:
    """Return factor / (b0 + a1 / (b1 + a2 / ...)), where ``terms(n)`` is (a_n, b_n)."""

    def unfinished(state: tuple[Array, Array, Array]) -> Array:
        depth, _, change = state
        return (depth < _MAX_TERMS) & (jnp.max(jnp.abs(change)) > _TOLERANCE)

    def deepen(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        depth, ratio, change = state
        a, b = lax.stop_gradient(terms(depth + 1.0))
        ratio = 1 / (b + a * ratio)
        return depth + 1, ratio, change * (b * ratio - 1)

    first = 1 / terms(0.0)[1]
    depth, _, _ = lax.while_loop(unfinished, deepen, lax.stop_gradient((0, first, factor * first)))

    def unwind(done: Array, rest: Array) -> Array:
        a, b = terms((depth - done).astype(float))
        return a / (b + rest)

    return factor / (terms(0.0)[1] + lax.fori_loop(0, depth, unwind, jnp.zeros_like(factor)))


def _series(ratio: Callable[[Array], Array], first: Array) -> Array:
    """Sum the series whose term n + 1 is term n times ``ratio(n)``."""

    def unfinished(state: tuple[Array, Array, Array]) -> Array:
        n, term, _ = state
        return (n < _MAX_TERMS) & (jnp.max(jnp.abs(term)) > _TOLERANCE / 100)

    def add(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        n, term, total = state
        return n + 1, term * ratio(n), total + term

    return lax.while_loop(unfinished, add, (0.0, first, jnp.zeros_like(first)))[2]


def _second_order(
    tail: Callable[[Array, Array], Array],
    density: Callable[[Array, Array], Array],
    x: Array,
    shape: Array,
) -> Array:
    """Return an expression with the value and first two derivatives of ``tail(x, shape)``."""
    x, shape = jnp.broadcast_arrays(x, shape)
    x0, shape0 = lax.stop_gradient((x, shape))

    def with_slope(shape: Array) -> tuple[Array, Array]:
        return jax.jvp(lambda shape: tail(x0, shape), (shape,), (shape,))

    # Differentiating in log(shape) keeps every term in range when the shape is huge.
    (value, slope), (_, curvature) = jax.jvp(with_slope, (shape0,), (shape0,))
    along = (shape - shape0) / shape0
    in_shape = value + along * (slope + 0.5 * (curvature - slope) * along)
    return in_shape - (x - x0) * density((x + x0) / 2, shape)


def _t_density(z: Array, df: Array) -> Array:
    return jnp.exp(t_log_density(z, df))


def _t_tail(z: Array, df: Array) -> Array:
    far = z * z > jnp.minimum(9.0, df)
    density, inverse_df = _t_density(z, df), 1 / df
    inverse_square = jnp.where(far, 1 / (z * z), 0.0)
    fraction = _continued_fraction(
        lambda n: (n * (1 + (n - 1) * inverse_df) * inverse_square, 1 + 2 * n * inverse_df),
        jnp.where(far, density * z * (inverse_square + inverse_df), 0.0),
    )
    share = z * z / (df + z * z)
    centre = _series(
        lambda n: share * (df + 1 + 2 * n) / (3 + 2 * n), jnp.where(far, 0.0, z * density)
    )
    return jnp.where(far, fraction, 0.5 - centre)


def t_upper_tail(z: Array, df: Array) -> Array:
    """Return P(T > z) for positive z."""
    return _second_order(_t_tail, _t_density, z, df)


def _log_gamma_density(log_x: Array, shape: Array) -> Array:
    """Return the density of log G."""
    return jnp.exp(shape * log_x - jnp.exp(log_x) - log_gamma(shape))


def _gamma_tail(log_x: Array, shape: Array) -> Array:
    x, density = jnp.exp(log_x), _log_gamma_density(log_x, shape)
    far = x > shape + 3
    gap = jnp.where(far, x - shape, 3.0)
    fraction = _continued_fraction(
        lambda n: (n * (shape - n), gap + 2 * n + 1), jnp.where(far, density, 0.0)
    )
    below = _series(lambda n: x / (shape + n + 1), jnp.where(far, 0.0, density / shape))
    return jnp.where(far, fraction, 1 - below)


def gamma_upper_tail(shape: Array, log_x: Array) -> Array:
    """Return P(G > x) from log x."""
    return _second_order(_gamma_tail, _log_gamma_density, jnp.minimum(log_x, 20.0), shape)
