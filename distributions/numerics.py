"""Quantiles, moments and far tails for families that have no closed form for them."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import scipy.special as sc

from .arrays import Array
from .support import Support

if TYPE_CHECKING:
    from .base import Family

Known = Mapping[str, Array]
Condition = Callable[[Array, Array], Array]
"""Takes a point for each of some rows, and the numbers of those rows."""

_LARGEST_COUNT = 2.0**53
_MOST_VALUES_AT_ONCE = 1 << 18
_LOG_STEP = 0.2
_UNSEEN = 1e-17

# The tanh-sinh rule on (0, 1), carried furthest at 0, where a quantile can be unbounded.
_STEPS = np.arange(-21, 40) / 7
_SHARES = sc.expit(-np.pi * np.sinh(_STEPS))
_SHARE_WEIGHTS = np.pi / 7 * np.cosh(_STEPS) * _SHARES * sc.expit(np.pi * np.sinh(_STEPS))


def on_rows(
    method: Callable[..., Array], rows: Array, columns: Sequence[Array], known: Known
) -> Array:
    """Call a family's method on some rows of its arguments."""
    return method(*(column[rows] for column in columns), **{k: v[rows] for k, v in known.items()})


def distinct(theta: Sequence[Array], known: Known) -> tuple[list[Array], Known, Array]:
    """Return each different set of values once, and which of those each row has."""
    lines, which = np.unique(np.stack([*theta, *known.values()]), axis=1, return_inverse=True)
    own = dict(zip(known, lines[len(theta) :], strict=True))
    return list(lines[: len(theta)]), own, which.ravel()


def _on_grid(
    method: Callable[..., Array], grid: Array, rows: Array, theta: Sequence[Array], known: Known
) -> Array:
    """Call a family's method at several points, one line of `grid`, for each of `rows`."""
    repeated = np.repeat(rows, grid.shape[1])
    values = on_rows(lambda *a, **k: method(grid.ravel(), *a, **k), repeated, theta, known)
    return values.reshape(grid.shape)


def log_density_on_grid(
    family: "Family", grid: Array, rows: Array, theta: Sequence[Array], known: Known
) -> Array:
    """Return the log-density on one line of `grid` for each of `rows`, -inf where there is none."""

    def log_density(points: Array, *theta: Array, **known: Array) -> Array:
        inside = family.allows(points, **known)
        result = np.full(len(points), -np.inf)
        if inside.any():
            result[inside] = on_rows(family.log_density, inside, (points, *theta), known)
        return np.where(result < np.inf, result, -np.inf)

    return _on_grid(log_density, grid, rows, theta, known)


def batches(rows: Array, width: int) -> list[Array]:
    """Split rows that need `width` values each, so that memory stays flat."""
    return np.array_split(
        rows, max(1, min(len(rows), 1 + len(rows) * width // _MOST_VALUES_AT_ONCE))
    )


def invert(
    family: "Family",
    p: Array,
    theta: Sequence[Array],
    known: Known,
    upper: bool,
    guess: Array = None,
) -> Array:
    """Find the least y whose lower tail reaches `p`, or whose upper tail has fallen to it."""
    support, tail = family.support, family.sf if upper else family.cdf
    if support.discrete:
        p = with_slack(p, upper)

    def reached(y: Array, rows: Array) -> Array:
        value = on_rows(lambda *a, **k: tail(y, *a, **k), rows, theta, known)
        return value <= p[rows] if upper else value >= p[rows]

    if not support.discrete:
        return least_float(reached, np.full(len(p), support.lower), np.full(len(p), support.upper))
    if guess is None:
        z = -sc.ndtri(p) if upper else sc.ndtri(p)
        guess = family.mean(*theta, **known) + z * np.sqrt(family.variance(*theta, **known))
    last = np.broadcast_to(last_count(support, known), p.shape)
    low, high = _bracket(reached, guess, support.lower, last)
    return least_integer(lambda k, rows: reached(k.astype(float), rows), low, high).astype(float)


def with_slack(p: Array, upper: bool) -> Array:
    """Nudge `p` so that a count's own tail leads back to it, whichever way that was rounded."""
    slack = np.maximum(1e-11 * np.minimum(p, 1 - p), 4 * np.spacing(p))
    return p + slack if upper else p - slack


def last_count(support: Support, known: Known) -> Array:
    """Return the largest count that a row can have."""
    return np.minimum(min(support.upper, _LARGEST_COUNT), known.get("trials", np.inf))


def least_float(reached: Condition, low: Array, high: Array) -> Array:
    """Find, for each row, the least float in (low, high] from which a condition holds."""
    ends = (_float_rank(end.astype(float)) for end in (low, high))
    return _float_at(least_integer(lambda rank, rows: reached(_float_at(rank), rows), *ends))


def _float_rank(x: Array) -> Array:
    """Number the floats in order: bisecting the numbers finds a root whatever its magnitude."""
    return np.sign(x).astype(np.int64) * np.abs(x).view(np.int64)


def _float_at(rank: Array) -> Array:
    return np.sign(rank) * np.abs(rank).view(float)


def _bracket(reached: Condition, guess: Array, first: float, last: Array) -> tuple[Array, Array]:
    """Stride away from a guess until the answer lies in (low, high]."""
    low, high = np.full(len(guess), first - 1.0), last.astype(float)
    probe = np.clip(np.round(np.nan_to_num(guess, posinf=first)), first, last - 1)
    rows, stride = np.flatnonzero(probe >= first), 1.0
    while len(rows):
        hit = reached(probe[rows], rows)
        high[rows[hit]], low[rows[~hit]] = probe[rows[hit]], probe[rows[~hit]]
        probe[rows] += np.where(hit, -stride, stride)
        rows = rows[(probe[rows] > low[rows]) & (probe[rows] < high[rows])]
        stride *= 2
    return low, high


def least_integer(reached: Condition, low: Array, high: Array) -> Array:
    """Find, for each row, the least integer in (low, high] from which a condition holds."""
    low, high = low.astype(np.int64), high.astype(np.int64)
    while len(rows := np.flatnonzero(low + 1 < high)):
        middle = (low[rows] >> 1) + (high[rows] >> 1) + (low[rows] & high[rows] & 1)
        hit = reached(middle, rows)
        high[rows[hit]], low[rows[~hit]] = middle[hit], middle[~hit]
    return high


def moment(family: "Family", order: int, theta: Sequence[Array], known: Known) -> Array:
    """Integrate the quantile function for the mean (order 1) or the variance (order 2).

    A moment can diverge through a tail too thin ever to be seen: a Box-Cox normal with sigma 0.1
    and nu -0.5 has no mean because of a tail of probability 1e-89. Where the family denies a
    moment, the tails beyond probability 1e-17 are therefore left out, and the moment is infinite
    unless it has settled by then.
    """
    theta, known, which = distinct(theta, known)

    def integrate(*theta: Array, **known: Array) -> Array:
        exists = family.moment_exists(order, *theta, **known)
        used = (_SHARES > _UNSEEN) | exists.any()
        shares = _SHARES[used]
        y, weights = _quantile_rule(family, used, theta, known)
        counted = (exists[:, None] & (np.abs(y) < 1e150)) | (shares > _UNSEEN)
        centre = np.sum(np.where(counted, y * weights, 0), axis=(0, 2))
        terms = np.where(counted, (y if order == 1 else (y - centre[:, None]) ** 2) * weights, 0)
        far = np.abs(terms[..., shares < 1e-12]).sum(axis=(0, 2))
        settled = far < 1e-6 * np.abs(terms).sum(axis=(0, 2))
        return np.where(exists | settled, terms.sum(axis=(0, 2)), np.inf)

    parts = batches(np.arange(len(theta[0])), len(_SHARES))
    return np.concatenate([on_rows(integrate, rows, theta, known) for rows in parts])[which]


def _quantile_rule(
    family: "Family", used: Array, theta: Sequence[Array], known: Known
) -> tuple[Array, Array]:
    """Return quantiles and their weights by side of the kink, row and node."""
    rows, support = np.arange(len(theta[0])), family.support
    ends = np.array([support.lower, support.upper])
    atoms = np.zeros((2, len(rows)))
    for side in np.flatnonzero(np.isin(ends, support.atoms)):
        atoms[side] = np.exp(family.log_density(np.full(len(rows), ends[side]), *theta, **known))
    between, share = 1 - atoms.sum(axis=0), np.full(len(rows), 0.5)
    kink = family.kink(*theta, **known)
    if kink is not None and (inside := family.allows(kink, **known)).any():
        below = on_rows(family.cdf, inside, (kink, *theta), known)
        share[inside] = (below - atoms[0, inside]) / between[inside]
    share = np.where(np.abs(share - 0.5) < 0.499, share, 0.5)
    sides = (between * np.stack([share, 1 - share]))[:, :, None]
    grids = zip((family.ppf, family.isf), atoms[:, :, None] + sides * _SHARES[used], strict=True)
    y = np.stack([_on_grid(quantile, grid, rows, theta, known) for quantile, grid in grids])
    weights = sides * _SHARE_WEIGHTS[used]
    # The first node has no weight to speak of, so it can stand for the mass at that end.
    y[:, :, 0] = np.where(atoms > 0, ends[:, None], y[:, :, 0])
    weights[:, :, 0] += atoms
    return y, weights


def log_far_tail(
    family: "Family", y: Array, theta: Sequence[Array], known: Known, upper: bool
) -> Array:
    """Return log P(Y > y) or log P(Y <= y) from the density, where the tail itself underflows."""

    def add_up(rows: Array, points: Array, log_weight: Array = 0.0) -> Array:
        return sc.logsumexp(
            log_density_on_grid(family, points, rows, theta, known) + log_weight, axis=1
        )

    if family.support.discrete:
        return _sum_outwards(add_up, y + 1 if upper else y, 1 if upper else -1)
    end = family.support.upper if upper else family.support.lower
    # Steps that are even in the log of the distance need no knowledge of the density's scale.
    log_distance = np.arange(-60, 60, _LOG_STEP)
    distance, result = np.exp(log_distance), np.empty(len(y))
    for rows in batches(np.arange(len(y)), len(distance)):
        start = y[rows, None]
        if np.isfinite(end):
            points = end + (start - end) * np.exp(-distance)
            log_weight = np.log(np.abs(start - end)) - distance + log_distance
        else:
            unit = np.where(start == 0, 1.0, np.abs(start))
            points = start + np.sign(end) * unit * distance
            log_weight = np.log(unit) + log_distance
        result[rows] = add_up(rows, points, log_weight + np.log(_LOG_STEP))
    return result


def _sum_outwards(add_up: Callable[[Array, Array], Array], first: Array, sign: int) -> Array:
    """Add log-probabilities from `first` outwards until the rest no longer counts."""
    total, open_rows = np.full(len(first), -np.inf), np.arange(len(first))
    done, width = 0, 64
    while len(open_rows) and width <= 1 << 22:
        part = np.concatenate(
            [
                add_up(rows, first[rows, None] + sign * np.arange(done, done + width))
                for rows in batches(open_rows, width)
            ]
        )
        total[open_rows] = np.logaddexp(total[open_rows], part)
        open_rows = open_rows[part > total[open_rows] - 20]
        done, width = done + width, 2 * width
    return total
