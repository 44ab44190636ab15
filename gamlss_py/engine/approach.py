"""Finishing a climb that snags, by way of ever less softened likelihoods."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gamlss_py.smoothers.rows import Floats

from .climb import TOLERANCE, Climb, Status
from .problem import Point
from .softening import WEAKEST_TETHER

_SOFTNESSES = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
_CLOSE_ENOUGH = 3e-3
# How many poor steps to bear, without and with a cusp in the density.
_PATIENCE = (15, 5)


def finish(climb: Climb, tolerance: float = TOLERANCE, seen: Point | None = None) -> Climb:
    """Run a climb to its end. If it snags, approach the maximum through softened likelihoods.

    An approach that begins at the peak that an earlier one began at, `seen`, is given up.
    """
    start, smoothness = climb.point, climb.smoothness.restarted()
    patience = _PATIENCE[climb.problem.family.has_cusp] * (1 if climb.method == "mixed" else 3)
    adapting = climb.adapting
    if climb.run(tolerance, patience) in (Status.STALLED, Status.EXHAUSTED):
        climb.point, climb.smoothness, climb.adapting = start, smoothness, adapting
        _approach(climb, seen)
    return climb


class _Peak(NamedTuple):
    point: Point
    softness: float
    height: float


def _approach(climb: Climb, seen: Point | None) -> None:
    peaks: list[_Peak] = []
    for softness in _SOFTNESSES:
        climb.soften(softness)
        climb.run(tolerance=1e-6)
        if seen and not peaks and abs(climb.point.sums.value - seen.sums.value) < 1e-3:
            climb.status = Status.STALLED
        if climb.converged:
            peaks.append(_Peak(climb.point, softness, height(climb)))
            rise = peaks[-1].height - peaks[-2].height if peaks[1:] else np.inf
            if softness <= WEAKEST_TETHER and abs(rise) < 1e-3:
                break
        elif not peaks or climb.status is Status.UNBOUNDED:
            return
        elif peaks[-1].softness <= _CLOSE_ENOUGH:
            # Rounding error now hides the peak, which the last stage had all but reached.
            (climb.point, climb.softness, _), climb.status = peaks[-1], Status.CONVERGED
            break
        elif softness < peaks[-1].softness / 20:
            return
    if climb.converged:
        climb.mildest = peaks[0].point
        climb.drift = _drift(climb, [p.point for p in peaks if p.softness >= WEAKEST_TETHER])


def _drift(climb: Climb, peaks: Sequence[Point]) -> Floats | None:
    """Return the last move that slackening the tether caused, if it was a large one."""
    if len(peaks) < 2:
        return None
    problem, change = climb.problem, peaks[-1].coefficients - peaks[-2].coefficients
    moves = problem.matrix.predictors(change, offsets=False)[1:] / problem.units[1:, None]
    return change if np.abs(moves).max(initial=0) > 0.4 else None


def height(climb: Climb) -> float:
    """Return the objective without any softening."""
    point = climb.point
    exact = climb.softness and climb.problem.at(point.coefficients, blur=point.blur)
    return climb.objective + (exact or point).sums.value - point.sums.value
