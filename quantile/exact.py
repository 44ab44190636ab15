"""Exact optima of many problems at once.

Only rows near the optimal plane decide where it lies: the others matter by their side alone. So
each problem is solved on the rows near a good guess, and the answer stands if no other row has
changed sides. Otherwise it is solved again with more rows, at worst with all of them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gamlss_py.smoothers.rows import Floats

from .approach import Planes, approach
from .interior import propose_vertices
from .problem import Core, Problems, Sample, Whitened, gather, nearest
from .simplex import descend

# Problems are stacked until their residuals would overflow the processor's cache.
_STACKED_RESIDUALS = 200_000
# Reweighted problems share this many rows for each that they typically move across the plane.
_SHARED_ROWS = 14
_MOST_ROUNDS = 40
_JITTER = 1e-11
_LOST = (
    "Rounding error kept the quantile regression from reaching a provable optimum. "
    "Look for columns that are nearly collinear, or weights of wildly different sizes."
)


class Optima(NamedTuple):
    """The rows that each optimal plane goes through, and whether the problem has an optimum."""

    rows: Floats
    bounded: Floats

    def coefficients(self, sample: Sample) -> Floats:
        """Return the planes of problems that cannot lack an optimum but for rounding error."""
        if not self.bounded.all():
            raise ArithmeticError(_LOST)
        return sample.through(self.rows)


def optimise(sample: Sample, problems: Problems) -> Optima:
    """Solve problems exactly."""
    return _optimise(sample.rows, problems, None)


def optimise_near(sample: Sample, problems: Problems, coefficients: Floats) -> Optima:
    """Solve reweightings of one problem exactly, given its own optimum.

    They are all solved on one set of rows around that plane, and again in full where that fails.
    """
    rows, start = sample.rows, sample.triangle @ coefficients[sample.kept]
    assert problems.weights is not None
    residuals = rows.y - rows.z @ start
    scores = problems.quantiles[0] - (residuals < 0)
    gradients = (problems.weights * scores) @ rows.z + problems.force
    count = int(_SHARED_ROWS * (len(start) + np.median(np.linalg.norm(gradients, axis=1))))
    if count > len(residuals) / 2:
        return _optimise(rows, problems, start)
    (near,) = nearest((np.abs(residuals) * rows.closeness)[None], count)
    inner, weights = rows.subset(near), problems.weights[:, near]
    force = gradients - (weights * scores[near]) @ inner.z
    corners, bounded = _optimise(inner, Problems(problems.quantiles, weights, force), start)
    optima = Optima(near[corners], bounded)
    held, moves = optima.rows[bounded], np.zeros(force.shape)
    moves[bounded] = np.linalg.solve(rows.z[held], residuals[held][..., None])[..., 0]
    crossed = (residuals < moves @ rows.z.T) != (residuals < 0)
    crossed[:, near] = False
    if (again := crossed.any(axis=1) | ~bounded).any():
        optima.rows[again], optima.bounded[again] = _optimise(rows, problems.pick(again), start)
    return optima


def _optimise(rows: Whitened, problems: Problems, start: Floats | None) -> Optima:
    stack = max(1, _STACKED_RESIDUALS // max(len(rows.y), 10 * rows.z.shape[1] ** 2))
    parts = [
        _optimise_stack(rows, problems.pick(slice(first, first + stack)), start)
        for first in range(0, len(problems.force), stack)
    ]
    return Optima(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _optimise_stack(rows: Whitened, problems: Problems, start: Floats | None) -> Optima:
    total, size = rows.z.shape
    planes = approach(rows, problems, start)
    pending = np.arange(len(problems.force))
    optima = Optima(np.empty((len(pending), size), dtype=np.intp), np.empty(len(pending), bool))
    count = int(20 + 8 * size + 5 * np.sort(planes.misplaced)[3 * len(pending) // 4])
    suspects = None
    for number in range(_MOST_ROUNDS):
        count = total if count > 0.7 * total else count
        attempt = _Attempt(rows, problems, planes, _near(rows, problems, planes, suspects, count))
        attempt.solve(number)
        optima.rows[pending], optima.bounded[pending] = attempt.vertices, ~attempt.unbounded
        again = ~(attempt.proved | (attempt.unbounded & (count == total)))
        if not again.any():
            return optima
        pending, problems, suspects = pending[again], problems.pick(again), attempt.crossed[again]
        suspects[suspects.sum(axis=1) > count] = False
        centres, moves = planes.coefficients[again], attempt.move[again]
        planes = Planes(rows, problems, centres)
        planes.improve(Planes(rows, problems, centres + moves))
        count *= 2
    raise ArithmeticError(_LOST)


def _near(
    rows: Whitened, problems: Problems, planes: Planes, suspects: Floats | None, count: int
) -> Floats:
    """Return the `count` rows that are likeliest to change sides."""
    distances = np.abs(planes.residuals)
    distances *= rows.closeness
    if problems.weights is not None:
        distances += (problems.weights == 0) * 1e300
    if suspects is not None:
        distances[suspects] = 0
    return nearest(distances, count)


class _Attempt:
    """One try at the optima, on the rows `near` each plane.

    Attributes
    ----------
    vertices, move
        The rows that each new plane goes through, and the change in its coefficients.
    crossed
        The rows that are not on the side that was assumed.
    proved, unbounded
        Whether the new plane is optimal, and whether these rows were too few to hold it.
    """

    def __init__(self, rows: Whitened, problems: Problems, planes: Planes, near: Floats) -> None:
        self.rows, self.problems, self.planes, self.near = rows, problems, planes, near
        self.move = np.zeros(problems.force.shape)
        self.proved, self.unbounded = np.zeros(len(near), bool), np.ones(len(near), bool)

    def solve(self, number: int) -> None:
        """Make the attempt. `number` counts those before it."""
        core = self._core()
        typical = _typical(core.residuals)
        corners, spanned = propose_vertices(core, typical)
        below = self.planes.residuals < 0
        if len(which := np.flatnonzero(spanned)):
            core = core if spanned.all() else core.pick(which)
            ends = descend(_untied(core, typical[which], number), corners[which], len(self.rows.y))
            corners[which], below[which[:, None], self.near[which]] = ends.rows, ends.below
            heights = gather(core.residuals, ends.rows)[:, :, None]
            self.move[which] = np.linalg.solve(gather(core.z, ends.rows), heights)[:, :, 0]
            self.proved[which], self.unbounded[which] = ends.optimal, ends.unbounded
        self.vertices = gather(self.near, corners)
        self._check_sides(below, typical[:, 0])

    def _core(self) -> Core:
        problems, planes, near = self.problems, self.planes, self.near
        z = self.rows.take(near)
        weights = (
            np.ones(near.shape) if problems.weights is None else gather(problems.weights, near)
        )
        force = planes.gradient - (gather(planes.scores, near)[:, None, :] @ z)[:, 0]
        return Core(z, gather(planes.residuals, near), weights, problems.quantiles, force)

    def _check_sides(self, below: Floats, typical: Floats) -> None:
        residuals, rise = self.planes.residuals, self.move @ self.rows.z.T
        self.crossed = (residuals < rise) != below
        if self.problems.weights is not None:
            self.crossed &= self.problems.weights > 0
        problem, row = np.divmod(np.flatnonzero(self.crossed), len(self.rows.y))
        moved = np.abs(self.move).max(axis=1)
        height = np.abs(self.planes.coefficients).max(axis=1) + moved
        # A row that lies in the plane, to rounding error, may count on either side.
        slack = np.minimum(1e-8 * (typical + moved), 1e-13 * height)
        wrong = np.abs(residuals[problem, row] - rise[problem, row]) > slack[problem]
        self.proved[problem[wrong]] = False


def _typical(residuals: Floats) -> Floats:
    """Return the median size of each problem's residuals that are not zero."""
    sizes = np.sort(np.abs(residuals), axis=1)
    middle = (sizes.shape[1] - 1 + (sizes == 0).sum(axis=1, keepdims=True)) // 2
    return np.maximum(gather(sizes, middle), 1e-280)


def _untied(core: Core, typical: Floats, number: int) -> Core:
    """Break ties, which could make the simplex method cycle, by a jitter that shrinks each round.

    It only decides the side of rows that lie in the plane: the answer comes from the true values.
    """
    noise = np.random.default_rng(number).uniform(-1, 1, core.residuals.shape[1])
    size = _JITTER * (np.abs(core.residuals) + typical * 0.1**number)
    return replace(core, residuals=core.residuals + size * noise)
