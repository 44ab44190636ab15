"""The log-density of each row with its derivatives in the predictors, from compiled code."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import cache
from .arrays import Array
from .base import Family
from .special import Rounding

BLOCK_ROWS = 2048
"""Rows go through in padded blocks of this one size, so no data set needs its own compilation."""

_loaded: dict[object, Any] = {}
_loading = threading.Lock()


def pairs(count: int) -> list[tuple[int, int]]:
    """Return the pairs of parameters, in the order in which second derivatives are listed."""
    return [(i, j) for i in range(count) for j in range(i, count)]


def derivatives(
    family: Family,
    y: Array,
    predictors: Sequence[Array],
    known: Mapping[str, Array] | None = None,
    rounding: Rounding | None = None,
) -> Array:
    """Return the log-density of each row, with its derivatives in the predictors.

    Returns
    -------
    ndarray of shape (1 + K + K (K + 1) / 2, rows)
        The log-density, the K scores, and the second derivatives in the order of `pairs`. The
        log-density is NaN where a parameter is outside its domain.
    """
    import jax

    kernel, count = _kernel(family), len(predictors)
    columns = [y, *predictors, *((known or {})[name] for name in family.known)]
    widths = np.array(rounding or Rounding(), dtype=float)
    starts = range(0, len(y), BLOCK_ROWS)
    with jax.enable_x64(True):
        pending = [kernel(_padded_block(columns, start), widths) for start in starts]
    result = np.empty((1 + count + len(pairs(count)), len(y)))
    for start, block in zip(starts, pending, strict=True):
        result[:, start : start + BLOCK_ROWS] = np.asarray(block)[:, : len(y) - start]
    return result


def _padded_block(columns: Sequence[Array], start: int) -> Array:
    block = np.empty((len(columns), BLOCK_ROWS))
    rows = min(BLOCK_ROWS, len(columns[0]) - start)
    for line, column in zip(block, columns, strict=True):
        line[:rows] = column[start : start + rows]
    block[:, rows:] = block[:, :1]
    return block


def _kernel(family: Family) -> Any:
    key = cache.identity(family)
    with _loading:
        if key not in _loaded:
            _loaded[key] = cache.load_or_compile(family, lambda: _compile(family))
        return _loaded[key]


def _compile(family: Family) -> Any:
    import jax

    on_cpu = jax.sharding.SingleDeviceSharding(jax.devices("cpu")[0])
    lines = 1 + len(family.parameters) + len(family.known)
    with jax.enable_x64(True), jax.numpy_rank_promotion("allow"), jax.disable_jit(False):
        shapes = [
            jax.ShapeDtypeStruct(s, float, sharding=on_cpu) for s in ((lines, BLOCK_ROWS), (2,))
        ]
        with jax.numpy_dtype_promotion("standard"):
            return jax.jit(_differentiated(family)).lower(*shapes).compile()


def _differentiated(family: Family) -> Callable[[Array, Array], Array]:
    """Return the function that `derivatives` runs on one block."""
    import jax
    import jax.numpy as jnp

    count = len(family.parameters)

    def block_derivatives(block: Array, widths: Array) -> Array:
        y, predictors, ones = block[0], list(block[1 : 1 + count]), jnp.ones(BLOCK_ROWS)
        options = dict(zip(family.known, block[1 + count :], strict=True))
        if family.has_cusp:
            options["rounding"] = Rounding(*widths)

        def parameters(predictors: Sequence[Array]) -> list[Array]:
            return [link.inverse(eta) for link, eta in zip(family.links, predictors, strict=True)]

        # Rows are independent, so one pullback of ones yields every row's scores.
        @jax.jit
        def scores(predictors: list[Array]) -> tuple[list[Array], Array]:
            value, pullback = jax.vjp(
                lambda etas: family.log_density(y, *parameters(etas), **options), predictors
            )
            return pullback(ones)[0], value

        second: list[Array] = []
        for i in range(count):
            first, row, value = jax.jvp(
                lambda eta, i=i: scores([*predictors[:i], eta, *predictors[i + 1 :]]),
                (predictors[i],),
                (ones,),
                has_aux=True,
            )
            second += row[i:]
        for parameter, theta in zip(family.parameters, parameters(predictors), strict=True):
            value = jnp.where(parameter.domain.contains(theta), value, jnp.nan)
        return jnp.stack([value, *first, *second])

    return block_derivatives
