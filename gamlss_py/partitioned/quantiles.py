"""Exact quantiles of all the rows, in two passes that each return little."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gamlss_py.formulas.variables import Values
from gamlss_py.smoothers.bsplines import weighted_quantiles
from gamlss_py.smoothers.rows import Floats

from .rows import AllRows, Share

Reader = Callable[[Values], Floats]


def exact_quantiles(rows: AllRows, read: Reader, skeleton: Values, shares: Floats) -> Floats:
    """Return the `weighted_quantiles` of a variable.

    The skeleton's values cut its range into narrow bins. One pass weighs the bins, and a second
    fetches the distinct values of the few that hold a quantile. Each other bin counts as one value.
    """
    edges = np.unique(read(skeleton))
    weights = rows.sum(partial(_weigh_bins, read, edges))
    ends = np.cumsum(weights)
    position = shares * (ends[-1] - 1)
    wanted = np.zeros(len(weights), bool)
    wanted[np.searchsorted(ends, [np.floor(position), np.ceil(position)], side="right")] = True
    lumped = ~wanted & (weights > 0)
    lumps = np.array([np.append(edges, np.inf)[lumped], weights[lumped]])
    values, counts = np.hstack([lumps, *rows.map(partial(_open_bins, read, edges, wanted))])
    return weighted_quantiles(values, counts, shares)


def _weigh_bins(read: Reader, edges: Floats, share: Share) -> Floats:
    bins = np.searchsorted(edges, read(share.values))
    return np.bincount(bins, share.sample.weights, len(edges) + 1)


def _open_bins(read: Reader, edges: Floats, wanted: Floats, share: Share) -> Floats:
    x = read(share.values)
    inside = wanted[np.searchsorted(edges, x)]
    values, which = np.unique(x[inside], return_inverse=True)
    return np.array([values, np.bincount(which, share.sample.weights[inside])])
