"""A primal-dual interior point method that finds which rows the optimal plane goes through.

It follows Mehrotra's predictor and corrector on the dual linear programme (Portnoy and Koenker,
1997). It only proposes: the simplex method proves the proposal optimal, or mends it.
"""

import numpy as np
from scipy.linalg import lapack

from gamlss_py.smoothers.rows import Floats

from .problem import Core

_MOST_STEPS = 40
_SHRINKAGE = 1e-4
_SIGNS = np.array([1.0, -1.0])[:, None, None]


def propose_vertices(core: Core, typical: Floats) -> tuple[Floats, Floats]:
    """Return the rows of a nearly optimal vertex of each problem, and whether they span it.

    `typical` is the size of a residual in each problem.
    """
    with np.errstate(all="ignore"):
        tightness = _follow_path(core, typical)
        tightness = np.fmax(np.sqrt(tightness / tightness.max(axis=1, keepdims=True)), 1e-6)
    rows = np.empty(core.force.shape, dtype=np.intp)
    spanned = np.empty(len(rows), dtype=bool)
    # Gaussian elimination takes the tightest rows that are independent of each other.
    for k, (z, weights) in enumerate(zip(core.z, tightness, strict=True)):
        factors, swaps, _ = lapack.dgetrf(z * weights[:, None], overwrite_a=True)
        order: dict[int, int] = {}
        for i, j in enumerate(swaps.tolist()):
            order[i], order[j] = order.get(j, j), order.get(i, i)
        rows[k] = [order[i] for i in range(len(swaps))]
        spanned[k] = (np.abs(factors.diagonal()) > 1e-8 * weights[rows[k]]).all()
    return rows, spanned


def _follow_path(core: Core, typical: Floats) -> Floats:
    """Approach the optimum, and return weights that are large for the rows that it goes through.

    `shares` splits each row's weight between "above the plane" and "below", and `gaps` holds the
    negative and the positive part of its residual. Their products fall to zero together.
    """
    weights = np.maximum(core.weights, 1e-6)
    residuals = np.clip(core.residuals / typical, -1e6, 1e6)
    target = core.total((1 - core.quantiles) * core.weights) - core.force
    gaps = np.maximum(-_SIGNS * residuals, 0) + 0.3
    shares = weights * gaps[::-1] / (gaps[0] + gaps[1])
    ridge = np.eye(target.shape[1])
    goal = _SHRINKAGE * weights.mean(axis=1, keepdims=True) * 300 / max(weights.shape[1], 300)
    for _ in range(_MOST_STEPS):
        ratios = gaps / shares
        tightness = 1 / (ratios[0] + ratios[1])
        duality = _mean_product(shares, gaps)
        moving = duality > goal
        # The simplex method finishes a few stragglers faster than the whole stack can wait.
        if np.count_nonzero(moving) <= len(moving) // 8:
            break
        normal = (core.z.mT * tightness[:, None, :]) @ core.z
        normal += ridge * (1e-13 * normal.trace(axis1=1, axis2=2) + 1e-100)[:, None, None]
        newton = _Newton(core, np.linalg.inv(normal), tightness, ratios, target)
        d_shares, d_gaps, primal, dual = newton.step(shares, gaps, gaps)
        reached = _mean_product(shares + primal * d_shares, gaps + dual * d_gaps)
        centring = (reached**3 / duality**2 - d_shares * d_gaps) / shares
        d_shares, d_gaps, primal, dual = newton.step(shares, gaps, gaps - centring)
        shares += (0.99 * primal * moving) * d_shares
        gaps += (0.99 * dual * moving) * d_gaps
    return tightness


def _mean_product(shares: Floats, gaps: Floats) -> Floats:
    products = np.vecdot(shares, gaps)
    return ((products[0] + products[1]) / (2 * shares.shape[2]))[:, None]


class _Newton:
    """The linearised optimality conditions at one point."""

    def __init__(
        self, core: Core, inverse: Floats, tightness: Floats, ratios: Floats, target: Floats
    ) -> None:
        self.core, self.inverse, self.target = core, inverse, target
        self.tightness, self.ratios = tightness, ratios

    def step(self, shares: Floats, gaps: Floats, excess: Floats) -> tuple[Floats, ...]:
        """Return the changes that remove `excess` from the gaps, and how far each can go."""
        pull = excess[1] - excess[0]
        imbalance = self.core.total(self.tightness * pull + shares[0]) - self.target
        move = (self.inverse @ imbalance[:, :, None])[:, :, 0]
        d_shares = _SIGNS * (self.tightness * (pull - self.core.fitted(move)))
        d_gaps = -(excess + self.ratios * d_shares)
        return d_shares, d_gaps, _longest(shares, d_shares), _longest(gaps, d_gaps)


def _longest(values: Floats, changes: Floats) -> Floats:
    return -1 / (changes / values).min(axis=(0, 2), initial=-1.0)[:, None]
