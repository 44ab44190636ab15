"""The simplex method, which ends on an exact vertex and so proves it optimal.

A vertex is a plane through as many rows as it has coefficients. Each step lets go of one row and
moves along that edge for as long as the loss falls (Barrodale and Roberts, 1973).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gamlss_py.smoothers.rows import Floats

from .problem import Core, gather

# A slope is flat below this share of the most that the whole sample could give it.
_FLAT = 1e-13


class Vertices(NamedTuple):
    """Where the simplex method ended in each problem."""

    rows: Floats
    below: Floats
    optimal: Floats
    unbounded: Floats


def descend(core: Core, rows: Floats, sample_size: int) -> Vertices:
    """Walk downhill from the vertices through `rows`. The residuals must be free of ties."""
    count, size = rows.shape
    flags = np.zeros((2, count), dtype=bool)
    ends = Vertices(rows.copy(), np.zeros(core.residuals.shape, dtype=bool), *flags)
    walk = _Walk(core, rows.copy())
    active = np.arange(count)
    for _ in range(200 + 50 * size):
        edge, slope, length = walk.steepest_edge()
        flat = _FLAT * sample_size * length
        ends.rows[active], ends.below[active] = walk.rows, walk.core.residuals < 0
        ends.optimal[active] = done = np.abs(slope) <= flat
        going = ~done & ~ends.unbounded[active]
        if not going.any():
            break
        if not going.all():
            walk.keep(going)
            active, edge, slope, flat = active[going], edge[going], slope[going], flat[going]
        ends.unbounded[active] = ~walk.follow(edge, slope, flat)
    return ends


class _Walk:
    """The current vertices. Column j of `edges` raises the plane by 1 at row j of a vertex."""

    def __init__(self, core: Core, rows: Floats) -> None:
        self.rows, self.each = rows, np.arange(len(rows))
        self.edges = np.linalg.inv(gather(core.z, rows))
        move = self.edges @ gather(core.residuals, rows)[:, :, None]
        self.core = replace(core, residuals=core.residuals - core.fitted(move[:, :, 0]))

    def keep(self, problems: Floats) -> None:
        self.core, self.edges = self.core.pick(problems), self.edges[problems]
        self.rows = self.rows[problems]
        self.each = np.arange(len(self.rows))

    def steepest_edge(self) -> tuple[Floats, Floats, Floats]:
        """Return the best edge, how fast the loss falls (signed by direction), and its length."""
        core = self.core
        core.residuals[self.each[:, None], self.rows] = 0
        gradient = core.force + core.total(core.weights * (core.quantiles - (core.residuals < 0)))
        half = gather(core.weights, self.rows) / 2
        pull = (gradient[:, None, :] @ self.edges)[:, 0] - half
        fall = np.maximum(np.abs(pull) - half, 0)
        lengths = np.sqrt(np.vecdot(self.edges.mT, self.edges.mT))
        edge = (fall / lengths).argmax(axis=1)
        return edge, np.copysign(fall, pull)[self.each, edge], lengths[self.each, edge]

    def follow(self, edge: Floats, slope: Floats, flat: Floats) -> Floats:
        """Move to the lowest point of each edge, and tell whether it has one."""
        core, each = self.core, self.each
        direction = self.edges[each, :, edge] * np.sign(slope)[:, None]
        rise = core.fitted(direction)
        rise[each[:, None], self.rows] = 0
        with np.errstate(all="ignore"):
            crosses = np.where(core.residuals < 0, rise < 0, rise > 0)
            times = np.where(crosses, core.residuals / rise, np.inf)
        order = np.argsort(times, axis=1)
        braking = gather(np.abs(rise) * core.weights * crosses, order).cumsum(axis=1)
        stopped = braking >= (np.abs(slope) - flat / 2)[:, None]
        bounded = stopped[:, -1]
        leaving = self.rows[each, edge]
        entering = np.where(bounded, order[each, stopped.argmax(axis=1)], leaving)
        rise[each, leaving] = np.sign(slope)
        core.residuals[:] -= rise * np.where(bounded, times[each, entering], 0)[:, None]
        pivot = direction / rise[each, entering][:, None]
        self.edges -= pivot[:, :, None] * (core.z[each, entering][:, None, :] @ self.edges)
        self.edges[each, :, edge] = pivot
        self.rows[each, edge] = entering
        return bounded
